//! The request sequences.

mod acls;
mod classic_groups;
mod cluster;
mod configs;
mod consumer_groups;
mod fetch;
mod generated;
mod logins;
mod offsets;
mod produce;
mod quotas;
mod share_groups;
mod steps;
mod topics;
mod transactions;

use crate::Case;

macro_rules! cases {
    ($($module:ident::$script:ident: [$($api:ident),*],)*) => {
        vec![$(Case {
            name: stringify!($script),
            subjects: &[$(stringify!($api)),*],
            script: $module::$script,
            outcome: Default::default(),
        }),*]
    };
}

/// Each case, with the APIs whose versions it goes through. The slowest come first.
pub fn all() -> Vec<Case> {
    cases! {
        generated::generated_logs: [],
        generated::generated_transactions: [],
        generated::generated_topics: [],
        generated::generated_groups: [],
        generated::generated_consumer_groups: [],
        produce::produce_and_refuse: [Produce],
        produce::batch_validation: [],
        produce::topic_rules_for_records: [],
        produce::idempotence: [DescribeProducers],
        fetch::fetch_and_refuse: [Fetch],
        fetch::fetch_sessions: [],
        fetch::offsets_by_time: [ListOffsets],
        fetch::epochs_and_deletion: [OffsetForLeaderEpoch, DeleteRecords],
        topics::metadata: [Metadata],
        topics::topic_creation: [CreateTopics],
        topics::topic_growth_and_deletion: [CreatePartitions, DeleteTopics],
        topics::topic_pages: [DescribeTopicPartitions],
        topics::creation_on_first_use: [],
        topics::reassignment: [AlterPartitionReassignments, ListPartitionReassignments, ElectLeaders],
        topics::log_dirs: [DescribeLogDirs, AlterReplicaLogDirs],
        configs::topic_configs: [DescribeConfigs, AlterConfigs, IncrementalAlterConfigs],
        configs::config_values: [],
        configs::other_configs: [ListConfigResources],
        classic_groups::coordinators: [FindCoordinator],
        classic_groups::group_life: [JoinGroup, SyncGroup, Heartbeat, LeaveGroup, DescribeGroups, ListGroups],
        classic_groups::rebalance: [],
        classic_groups::static_members: [],
        offsets::commits: [OffsetCommit, OffsetFetch],
        offsets::group_deletion: [DeleteGroups, OffsetDelete],
        consumer_groups::consumer_group_life: [ConsumerGroupHeartbeat, ConsumerGroupDescribe],
        consumer_groups::uniform_assignment: [],
        consumer_groups::pattern_subscriptions: [],
        consumer_groups::consumer_group_refusals: [],
        share_groups::share_group_life: [ShareGroupHeartbeat, ShareGroupDescribe],
        share_groups::share_delivery: [ShareFetch, ShareAcknowledge],
        share_groups::share_fetch_sizes: [],
        share_groups::idle_share_fetches: [],
        share_groups::share_offsets: [DescribeShareGroupOffsets, AlterShareGroupOffsets, DeleteShareGroupOffsets],
        transactions::producer_ids: [InitProducerId],
        transactions::first_protocol: [AddPartitionsToTxn, AddOffsetsToTxn, TxnOffsetCommit, EndTxn],
        transactions::second_protocol: [TxnOffsetCommit, DescribeTransactions, ListTransactions],
        transactions::verification: [AddPartitionsToTxn],
        transactions::markers: [WriteTxnMarkers],
        acls::acl_life: [CreateAcls, DescribeAcls, DeleteAcls],
        acls::acl_enforcement: [],
        quotas::client_quotas: [AlterClientQuotas, DescribeClientQuotas],
        logins::logins: [SaslHandshake, SaslAuthenticate],
        logins::bearer_tokens: [],
        logins::scram_credentials: [AlterUserScramCredentials, DescribeUserScramCredentials],
        cluster::api_versions: [ApiVersions],
        cluster::cluster_description: [DescribeCluster],
        cluster::quorum: [DescribeQuorum],
        cluster::features: [UpdateFeatures],
        cluster::telemetry: [GetTelemetrySubscriptions, PushTelemetry],
    }
}
