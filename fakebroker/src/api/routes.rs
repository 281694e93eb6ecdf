//! The APIs that are served, and the handler of each.

use std::io;
use std::ops::RangeInclusive;

use kafka_protocol::ResponseError::{DelegationTokenAuthDisabled, UnsupportedVersion};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Message;

use super::Peer;
use super::codec::malformed;
use super::serving::{Incoming, Reply};
use crate::Release;
use crate::server::Shared;

/// A handler answers `at_once`, `later`, or as part of a `login`. A response is `throttled` if it can say so.
macro_rules! routes {
    ($($key:ident: $request:ty => $module:ident $style:ident $($throttled:ident)?,)*) => {
        /// The versions served. The protocol crate's are exactly those of Kafka 4.4.
        pub(super) fn versions(key: ApiKey, release: Release) -> Option<RangeInclusive<i16>> {
            let known = match key {
                $(ApiKey::$key => <$request>::VERSIONS,)*
                _ => return None,
            };
            Some(known.min..=known.max.min(release.ceiling(key))).filter(|versions| !versions.is_empty())
        }

        #[cfg(test)]
        pub(super) fn fabricate(key: ApiKey, version: i16, source: &mut super::fuzz::Fabricator) -> bool {
            match key {
                $(ApiKey::$key => <$request as kafka_protocol::protocol::Decodable>::decode(source, version).is_ok(),)*
                _ => false,
            }
        }

        pub(super) async fn route(shared: &Shared, peer: &mut Peer, mut incoming: Incoming) -> io::Result<Reply> {
            match incoming.key {
                // Boxed, so that a connection's task is as large as one request's and not as all of them.
                $(ApiKey::$key => Box::pin(async move {
                    let request: $request = incoming.body.decode(incoming.call.version)?;
                    let delay = incoming.meet_faults(shared, &request)?;
                    if !delay.is_zero() {
                        tokio::time::sleep(delay).await;
                    }
                    let response = routes!(@$style $module, shared, peer, &incoming.call, request);
                    $(let response = routes!(@$throttled response, incoming);)?
                    incoming.reply(&response)
                }).await,)*
                _ => refuse(&incoming),
            }
        }
    };
    (@at_once $module:ident, $shared:ident, $peer:ident, $call:expr, $request:ident) => {
        super::$module::handle(&mut $shared.lock(), $call, $request)
    };
    (@later $module:ident, $shared:ident, $peer:ident, $call:expr, $request:ident) => {
        super::$module::handle($shared, $call, $request).await
    };
    (@login $module:ident, $shared:ident, $peer:ident, $call:expr, $request:ident) => {
        super::$module::handle(&mut $shared.lock(), $peer, $call, $request)
    };
    (@throttled $response:ident, $incoming:ident) => {
        $response.with_throttle_time_ms($incoming.throttle_ms())
    };
}

routes! {
    Produce: ProduceRequest => produce at_once throttled,
    Fetch: FetchRequest => fetch later throttled,
    ListOffsets: ListOffsetsRequest => list_offsets at_once throttled,
    Metadata: MetadataRequest => metadata at_once throttled,
    OffsetCommit: OffsetCommitRequest => offset_commit at_once throttled,
    OffsetFetch: OffsetFetchRequest => offset_fetch at_once throttled,
    FindCoordinator: FindCoordinatorRequest => find_coordinator at_once throttled,
    JoinGroup: JoinGroupRequest => join_group later throttled,
    Heartbeat: HeartbeatRequest => heartbeat at_once throttled,
    LeaveGroup: LeaveGroupRequest => leave_group at_once throttled,
    SyncGroup: SyncGroupRequest => sync_group later throttled,
    DescribeGroups: DescribeGroupsRequest => describe_groups at_once throttled,
    ListGroups: ListGroupsRequest => list_groups at_once throttled,
    SaslHandshake: SaslHandshakeRequest => sasl_handshake login,
    ApiVersions: ApiVersionsRequest => api_versions at_once throttled,
    CreateTopics: CreateTopicsRequest => create_topics at_once throttled,
    DeleteTopics: DeleteTopicsRequest => delete_topics at_once throttled,
    DeleteRecords: DeleteRecordsRequest => delete_records at_once throttled,
    InitProducerId: InitProducerIdRequest => init_producer_id at_once throttled,
    OffsetForLeaderEpoch: OffsetForLeaderEpochRequest => offset_for_leader_epoch at_once throttled,
    AddPartitionsToTxn: AddPartitionsToTxnRequest => add_partitions_to_txn at_once throttled,
    AddOffsetsToTxn: AddOffsetsToTxnRequest => add_offsets_to_txn at_once throttled,
    EndTxn: EndTxnRequest => end_txn at_once throttled,
    WriteTxnMarkers: WriteTxnMarkersRequest => write_txn_markers at_once,
    TxnOffsetCommit: TxnOffsetCommitRequest => txn_offset_commit at_once throttled,
    DescribeAcls: DescribeAclsRequest => describe_acls at_once throttled,
    CreateAcls: CreateAclsRequest => create_acls at_once throttled,
    DeleteAcls: DeleteAclsRequest => delete_acls at_once throttled,
    DescribeConfigs: DescribeConfigsRequest => describe_configs at_once throttled,
    AlterConfigs: AlterConfigsRequest => alter_configs at_once throttled,
    AlterReplicaLogDirs: AlterReplicaLogDirsRequest => alter_replica_log_dirs at_once throttled,
    DescribeLogDirs: DescribeLogDirsRequest => describe_log_dirs at_once throttled,
    SaslAuthenticate: SaslAuthenticateRequest => sasl_authenticate login,
    CreatePartitions: CreatePartitionsRequest => create_partitions at_once throttled,
    DeleteGroups: DeleteGroupsRequest => delete_groups at_once throttled,
    ElectLeaders: ElectLeadersRequest => elect_leaders at_once throttled,
    IncrementalAlterConfigs: IncrementalAlterConfigsRequest => incremental_alter_configs at_once throttled,
    AlterPartitionReassignments: AlterPartitionReassignmentsRequest
        => alter_partition_reassignments at_once throttled,
    ListPartitionReassignments: ListPartitionReassignmentsRequest
        => list_partition_reassignments at_once throttled,
    OffsetDelete: OffsetDeleteRequest => offset_delete at_once throttled,
    DescribeClientQuotas: DescribeClientQuotasRequest => describe_client_quotas at_once throttled,
    AlterClientQuotas: AlterClientQuotasRequest => alter_client_quotas at_once throttled,
    DescribeUserScramCredentials: DescribeUserScramCredentialsRequest
        => describe_user_scram_credentials at_once throttled,
    AlterUserScramCredentials: AlterUserScramCredentialsRequest
        => alter_user_scram_credentials at_once throttled,
    UpdateFeatures: UpdateFeaturesRequest => update_features at_once throttled,
    DescribeQuorum: DescribeQuorumRequest => describe_quorum at_once,
    DescribeCluster: DescribeClusterRequest => describe_cluster at_once throttled,
    DescribeProducers: DescribeProducersRequest => describe_producers at_once throttled,
    DescribeTransactions: DescribeTransactionsRequest => describe_transactions at_once throttled,
    ListTransactions: ListTransactionsRequest => list_transactions at_once throttled,
    ConsumerGroupHeartbeat: ConsumerGroupHeartbeatRequest => consumer_group_heartbeat at_once throttled,
    ConsumerGroupDescribe: ConsumerGroupDescribeRequest => consumer_group_describe at_once throttled,
    GetTelemetrySubscriptions: GetTelemetrySubscriptionsRequest
        => get_telemetry_subscriptions at_once throttled,
    PushTelemetry: PushTelemetryRequest => push_telemetry at_once throttled,
    ListConfigResources: ListConfigResourcesRequest => list_config_resources at_once throttled,
    DescribeTopicPartitions: DescribeTopicPartitionsRequest => describe_topic_partitions at_once throttled,
    ShareGroupHeartbeat: ShareGroupHeartbeatRequest => share_group_heartbeat at_once throttled,
    ShareGroupDescribe: ShareGroupDescribeRequest => share_group_describe at_once throttled,
    ShareFetch: ShareFetchRequest => share_fetch later throttled,
    ShareAcknowledge: ShareAcknowledgeRequest => share_acknowledge at_once throttled,
    DescribeShareGroupOffsets: DescribeShareGroupOffsetsRequest
        => describe_share_group_offsets at_once throttled,
    AlterShareGroupOffsets: AlterShareGroupOffsetsRequest => alter_share_group_offsets at_once throttled,
    DeleteShareGroupOffsets: DeleteShareGroupOffsetsRequest => delete_share_group_offsets at_once throttled,
}

/// Answers an API that Kafka has and this broker has not, where its response has room for an error.
fn refuse(incoming: &Incoming) -> io::Result<Reply> {
    macro_rules! answer {
        ($response:ty, $error:expr) => {
            incoming.reply(&<$response>::default().with_error_code($error.code()))
        };
    }
    match incoming.key {
        ApiKey::CreateDelegationToken => answer!(CreateDelegationTokenResponse, DelegationTokenAuthDisabled),
        ApiKey::RenewDelegationToken => answer!(RenewDelegationTokenResponse, DelegationTokenAuthDisabled),
        ApiKey::ExpireDelegationToken => answer!(ExpireDelegationTokenResponse, DelegationTokenAuthDisabled),
        ApiKey::DescribeDelegationToken => {
            answer!(DescribeDelegationTokenResponse, DelegationTokenAuthDisabled)
        }
        ApiKey::AddRaftVoter => answer!(AddRaftVoterResponse, UnsupportedVersion),
        ApiKey::RemoveRaftVoter => answer!(RemoveRaftVoterResponse, UnsupportedVersion),
        ApiKey::UnregisterBroker => answer!(UnregisterBrokerResponse, UnsupportedVersion),
        ApiKey::UnregisterController => answer!(UnregisterControllerResponse, UnsupportedVersion),
        ApiKey::StreamsGroupHeartbeat => answer!(StreamsGroupHeartbeatResponse, UnsupportedVersion),
        key => Err(malformed(format!("{key:?} is not supported"))),
    }
}
