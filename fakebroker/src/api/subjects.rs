//! The topics, partitions and groups that each request names, for faults to match.

use kafka_protocol::messages::*;
use uuid::Uuid;

use crate::fault::Subject;
use crate::state::State;

pub(super) trait Subjects {
    fn subjects<'a>(&'a self, _: &'a State) -> Vec<Subject<'a>> {
        Vec::new()
    }
}

/// A topic's name, whichever way the request's version gives it.
pub(super) fn named<'a>(state: &'a State, name: &'a str, id: Uuid) -> &'a str {
    state.topic_name(id).unwrap_or(name)
}

fn topic(name: &str) -> Subject<'_> {
    Subject { topic: Some(name), ..Subject::default() }
}

fn group(id: &str) -> Subject<'_> {
    Subject { group: Some(id), ..Subject::default() }
}

fn partitions(name: &str, indexes: impl Iterator<Item = i32>) -> impl Iterator<Item = Subject<'_>> {
    indexes.map(move |index| Subject { partition: Some(index), ..topic(name) })
}

fn in_group<'a>(
    id: &'a str,
    subjects: impl Iterator<Item = Subject<'a>>,
) -> impl Iterator<Item = Subject<'a>> {
    subjects.map(move |subject| Subject { group: Some(id), ..subject }).chain([group(id)])
}

/// Resource type 2 is a topic, and 32 a group.
fn configured(kind: i8, name: &str) -> Subject<'_> {
    Subject { topic: (kind == 2).then_some(name), group: (kind == 32).then_some(name), partition: None }
}

macro_rules! subjects {
    ($($request:ty $(: |$r:ident, $state:pat_param| $subjects:expr)?,)*) => {$(
        impl Subjects for $request {$(
            fn subjects<'a>(&'a self, $state: &'a State) -> Vec<Subject<'a>> {
                let $r = self;
                $subjects.into_iter().collect()
            }
        )?}
    )*};
}

subjects! {
    ProduceRequest: |r, state| r.topic_data.iter().flat_map(|t| {
        partitions(named(state, &t.name, t.topic_id), t.partition_data.iter().map(|p| p.index))
    }),
    FetchRequest: |r, state| {
        let listed = r.topics.iter().flat_map(|t| {
            partitions(named(state, &t.topic, t.topic_id), t.partitions.iter().map(|p| p.partition))
        });
        let remembered = state.brokers.values().flat_map(|broker| broker.fetch_sessions.partitions(r.session_id));
        listed.chain(remembered.flat_map(|p| partitions(named(state, &p.topic, p.topic_id), [p.index].into_iter())))
    },
    ListOffsetsRequest: |r, _| {
        r.topics.iter().flat_map(|t| partitions(&t.name, t.partitions.iter().map(|p| p.partition_index)))
    },
    OffsetForLeaderEpochRequest: |r, _| {
        r.topics.iter().flat_map(|t| partitions(&t.topic, t.partitions.iter().map(|p| p.partition)))
    },
    DeleteRecordsRequest: |r, _| {
        r.topics.iter().flat_map(|t| partitions(&t.name, t.partitions.iter().map(|p| p.partition_index)))
    },
    DescribeProducersRequest: |r, _| {
        r.topics.iter().flat_map(|t| partitions(&t.name, t.partition_indexes.iter().copied()))
    },
    WriteTxnMarkersRequest: |r, _| {
        let topics = r.markers.iter().flat_map(|marker| &marker.topics);
        topics.flat_map(|t| partitions(&t.name, t.partition_indexes.iter().copied()))
    },
    AddPartitionsToTxnRequest: |r, _| {
        r.v3_and_below_topics.iter().flat_map(|t| partitions(&t.name, t.partitions.iter().copied()))
    },
    MetadataRequest: |r, state| {
        r.topics.iter().flatten().map(|t| topic(named(state, t.name.as_ref().map_or("", |name| name), t.topic_id)))
    },
    CreateTopicsRequest: |r, _| r.topics.iter().map(|t| topic(&t.name)),
    CreatePartitionsRequest: |r, _| r.topics.iter().map(|t| topic(&t.name)),
    DeleteTopicsRequest: |r, state| {
        let listed = r.topics.iter().map(|t| named(state, t.name.as_ref().map_or("", |name| name), t.topic_id));
        listed.chain(r.topic_names.iter().map(|name| name.as_str())).map(topic)
    },
    DescribeConfigsRequest: |r, _| r.resources.iter().map(|c| configured(c.resource_type, &c.resource_name)),
    AlterConfigsRequest: |r, _| r.resources.iter().map(|c| configured(c.resource_type, &c.resource_name)),
    IncrementalAlterConfigsRequest: |r, _| {
        r.resources.iter().map(|c| configured(c.resource_type, &c.resource_name))
    },
    OffsetCommitRequest: |r, state| in_group(&r.group_id, r.topics.iter().flat_map(|t| {
        partitions(named(state, &t.name, t.topic_id), t.partitions.iter().map(|p| p.partition_index))
    })),
    TxnOffsetCommitRequest: |r, state| in_group(&r.group_id, r.topics.iter().flat_map(|t| {
        partitions(named(state, &t.name, t.topic_id), t.partitions.iter().map(|p| p.partition_index))
    })),
    OffsetFetchRequest: |r, _| r.groups.iter().map(|g| &g.group_id).chain([&r.group_id]).map(|id| group(id)),
    FindCoordinatorRequest: |r, _| {
        r.coordinator_keys.iter().chain([&r.key]).filter(|_| r.key_type == 0).map(|id| group(id))
    },
    JoinGroupRequest: |r, _| [group(&r.group_id)],
    SyncGroupRequest: |r, _| [group(&r.group_id)],
    HeartbeatRequest: |r, _| [group(&r.group_id)],
    LeaveGroupRequest: |r, _| [group(&r.group_id)],
    AddOffsetsToTxnRequest: |r, _| [group(&r.group_id)],
    DescribeGroupsRequest: |r, _| r.groups.iter().map(|id| group(id)),
    DeleteGroupsRequest: |r, _| r.groups_names.iter().map(|id| group(id)),
    OffsetDeleteRequest: |r, _| in_group(&r.group_id, r.topics.iter().flat_map(|t| {
        partitions(&t.name, t.partitions.iter().map(|p| p.partition_index))
    })),
    DescribeTopicPartitionsRequest: |r, _| r.topics.iter().map(|t| topic(&t.name)),
    ConsumerGroupHeartbeatRequest: |r, _| [group(&r.group_id)],
    ConsumerGroupDescribeRequest: |r, _| r.group_ids.iter().map(|id| group(id)),
    ShareGroupHeartbeatRequest: |r, _| [group(&r.group_id)],
    ShareGroupDescribeRequest: |r, _| r.group_ids.iter().map(|id| group(id)),
    ShareFetchRequest: |r, state| in_group(r.group_id.as_ref().map_or("", |id| id), r.topics.iter().flat_map(|t| {
        partitions(named(state, "", t.topic_id), t.partitions.iter().map(|p| p.partition_index))
    })),
    ShareAcknowledgeRequest: |r, state| in_group(r.group_id.as_ref().map_or("", |id| id), r.topics.iter().flat_map(|t| {
        partitions(named(state, "", t.topic_id), t.partitions.iter().map(|p| p.partition_index))
    })),
    DescribeShareGroupOffsetsRequest: |r, _| r.groups.iter().map(|g| group(&g.group_id)),
    AlterShareGroupOffsetsRequest: |r, _| [group(&r.group_id)],
    DeleteShareGroupOffsetsRequest: |r, _| [group(&r.group_id)],
    AlterClientQuotasRequest,
    AlterPartitionReassignmentsRequest,
    AlterReplicaLogDirsRequest,
    AlterUserScramCredentialsRequest,
    ApiVersionsRequest,
    DescribeClientQuotasRequest,
    DescribeLogDirsRequest,
    DescribeTransactionsRequest,
    DescribeUserScramCredentialsRequest,
    ElectLeadersRequest,
    GetTelemetrySubscriptionsRequest,
    ListConfigResourcesRequest,
    ListPartitionReassignmentsRequest,
    ListTransactionsRequest,
    PushTelemetryRequest,
    UpdateFeaturesRequest,
    CreateAclsRequest,
    DeleteAclsRequest,
    DescribeAclsRequest,
    DescribeClusterRequest,
    DescribeQuorumRequest,
    EndTxnRequest,
    InitProducerIdRequest,
    ListGroupsRequest,
    SaslAuthenticateRequest,
    SaslHandshakeRequest,
}
