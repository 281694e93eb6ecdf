//! Requests in, responses out: one file for each API, and the table that routes to them.

mod assigned_groups;
mod call;
mod codec;
mod commits;
#[cfg(test)]
mod fuzz;
mod peer;
mod routes;
mod serving;
mod share_sessions;
mod subjects;

mod add_offsets_to_txn;
mod add_partitions_to_txn;
mod alter_client_quotas;
mod alter_configs;
mod alter_partition_reassignments;
mod alter_replica_log_dirs;
mod alter_share_group_offsets;
mod alter_user_scram_credentials;
mod api_versions;
mod consumer_group_describe;
mod consumer_group_heartbeat;
mod create_acls;
mod create_partitions;
mod create_topics;
mod delete_acls;
mod delete_groups;
mod delete_records;
mod delete_share_group_offsets;
mod delete_topics;
mod describe_acls;
mod describe_client_quotas;
mod describe_cluster;
mod describe_configs;
mod describe_groups;
mod describe_log_dirs;
mod describe_producers;
mod describe_quorum;
mod describe_share_group_offsets;
mod describe_topic_partitions;
mod describe_transactions;
mod describe_user_scram_credentials;
mod elect_leaders;
mod end_txn;
mod fetch;
mod find_coordinator;
mod get_telemetry_subscriptions;
mod heartbeat;
mod incremental_alter_configs;
mod init_producer_id;
mod join_group;
mod leave_group;
mod list_config_resources;
mod list_groups;
mod list_offsets;
mod list_partition_reassignments;
mod list_transactions;
mod metadata;
mod offset_commit;
mod offset_delete;
mod offset_fetch;
mod offset_for_leader_epoch;
mod produce;
mod push_telemetry;
mod sasl_authenticate;
mod sasl_handshake;
mod share_acknowledge;
mod share_fetch;
mod share_group_describe;
mod share_group_heartbeat;
mod sync_group;
mod txn_offset_commit;
mod update_features;
mod write_txn_markers;

use std::collections::HashSet;
use std::hash::Hash;

use call::Call;
use kafka_protocol::messages::BrokerId;
use kafka_protocol::protocol::StrBytes;
pub(crate) use peer::Peer;
pub(crate) use serving::serve;

/// A string as one of the protocol's types for names.
fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

/// Spelled out for where [`text`] cannot infer its type.
fn optional(text: Option<&str>) -> Option<StrBytes> {
    text.map(self::text)
}

fn broker_ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}

/// The items that occur more than once.
fn repeated<T: Hash + Eq + Clone>(items: impl IntoIterator<Item = T>) -> HashSet<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| !seen.insert(item.clone())).collect()
}

/// The items in their order, each once.
fn distinct_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(move |item| seen.insert(key(item)))
}

/// Gathers neighbours that share a key, such as the partitions of one topic.
fn runs<K: PartialEq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> impl Iterator<Item = (K, Vec<V>)> {
    let mut runs: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match runs.last_mut() {
            Some((last, values)) if *last == key => values.push(value),
            _ => runs.push((key, vec![value])),
        }
    }
    runs.into_iter()
}
