//! DescribeQuorum, v0-2.
//!
//! There is no metadata log: the controller is the one voter, and the other brokers observe.

use kafka_protocol::ResponseError::UnknownTopicOrPartition;
use kafka_protocol::messages::describe_quorum_response::{
    Listener, Node, PartitionData, ReplicaState, TopicData,
};
use kafka_protocol::messages::{DescribeQuorumRequest, DescribeQuorumResponse};

use super::{Call, text};
use crate::acl::{Operation, Resource};
use crate::state::{METADATA_TOPIC, State};

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeQuorumRequest,
) -> DescribeQuorumResponse {
    let response = DescribeQuorumResponse::default();
    if let Err(error) = call.require(state, Operation::Describe, Resource::Cluster) {
        return response.with_error_code(error.code());
    }
    let asked = request.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|partition| (topic.topic_name.as_str(), partition.partition_index))
    });
    let is_about_the_log = asked.eq([(METADATA_TOPIC, 0)]);
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| match is_about_the_log {
            true => quorum(state),
            false => PartitionData::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(UnknownTopicOrPartition.code()),
        });
        TopicData::default().with_partitions(partitions.collect()).with_topic_name(topic.topic_name)
    });
    let voter = (is_about_the_log && call.version >= 2).then(|| {
        let (host, port) = call.address(state, state.controller());
        let listener =
            Listener::default().with_name(text("CONTROLLER")).with_host(host).with_port(port as u16);
        Node::default().with_node_id(state.controller().into()).with_listeners(vec![listener])
    });
    response.with_topics(topics.collect()).with_nodes(voter.into_iter().collect())
}

fn quorum(state: &State) -> PartitionData {
    let replica = |id: i32| {
        ReplicaState::default()
            .with_replica_id(id.into())
            .with_last_fetch_timestamp(state.now.log)
            .with_last_caught_up_timestamp(state.now.log)
    };
    let observers = state.running_brokers().into_iter().filter(|id| *id != state.controller());
    PartitionData::default()
        .with_leader_id(state.controller().into())
        .with_leader_epoch(1)
        .with_current_voters(vec![replica(state.controller())])
        .with_observers(observers.map(replica).collect())
}
