//! DescribeProducers, v0.

use kafka_protocol::ResponseError::NotLeaderOrFollower;
use kafka_protocol::messages::describe_producers_response::{
    PartitionResponse, ProducerState, TopicResponse,
};
use kafka_protocol::messages::{DescribeProducersRequest, DescribeProducersResponse, ProducerId};

use super::Call;
use crate::acl::Operation;
use crate::refusal::{Outcome, Verdict};
use crate::state::{State, check_topic_name};

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeProducersRequest,
) -> DescribeProducersResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partition_indexes.iter().map(|&index| {
            let verdict = describe(state, call, &topic.name, index);
            PartitionResponse::default()
                .with_partition_index(index)
                .with_error_code(verdict.code())
                .with_error_message(verdict.message())
                .with_active_producers(verdict.unwrap_or_default())
        });
        TopicResponse::default().with_partitions(partitions.collect()).with_name(topic.name)
    });
    DescribeProducersResponse::default().with_topics(topics.collect())
}

fn describe(state: &State, call: &Call, topic: &str, index: i32) -> Verdict<Vec<ProducerState>> {
    check_topic_name(topic)?;
    let partition = call.partition(state, Operation::Read, topic, index)?;
    if !partition.replicas.contains(&call.broker) {
        return Err(NotLeaderOrFollower.into());
    }
    let producers = partition.log.producers.states.iter().map(|(id, known)| {
        ProducerState::default()
            .with_producer_id(ProducerId(*id))
            .with_producer_epoch(known.epoch.into())
            .with_last_sequence(known.recent.back().map_or(-1, |written| written.last_sequence))
            .with_last_timestamp(known.last_timestamp)
            .with_coordinator_epoch(known.coordinator_epoch)
            .with_current_txn_start_offset(known.open_since.unwrap_or(-1))
    });
    Ok(producers.collect())
}
