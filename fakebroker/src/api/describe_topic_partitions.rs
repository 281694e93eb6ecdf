//! DescribeTopicPartitions, v0: Metadata in pages.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::{InvalidRequest, UnknownTopicOrPartition};
use kafka_protocol::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition, DescribeTopicPartitionsResponseTopic,
};
use kafka_protocol::messages::{DescribeTopicPartitionsRequest, DescribeTopicPartitionsResponse};

use super::{Call, broker_ids, text};
use crate::acl::{Operation, Resource};
use crate::state::{Partition, State, check_topic_name, is_internal};

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeTopicPartitionsRequest,
) -> DescribeTopicPartitionsResponse {
    let (from, first) = request
        .cursor
        .as_ref()
        .map_or(("", 0), |cursor| (cursor.topic_name.as_str(), cursor.partition_index));
    let mut names: BTreeSet<_> = request.topics.iter().map(|topic| topic.name.as_str()).collect();
    let has_bad_cursor =
        first < 0 || (request.cursor.is_some() && !names.is_empty() && !names.contains(from));
    if names.is_empty() {
        names.extend(
            state
                .topics
                .keys()
                .map(String::as_str)
                .filter(|name| call.may(state, Operation::Describe, Resource::Topic(name))),
        );
    }
    let mut room =
        request.response_partition_limit.min(state.configs.broker("max.request.partition.size.limit")).max(1)
            as usize;
    let mut response = DescribeTopicPartitionsResponse::default();
    for name in names.into_iter().filter(|name| has_bad_cursor || *name >= from) {
        let answer = DescribeTopicPartitionsResponseTopic::default().with_name(Some(text(name)));
        let gate =
            call.partition(state, Operation::Describe, name, 0).map_err(|error| {
                match check_topic_name(name) {
                    Err(refusal) if error == UnknownTopicOrPartition => refusal.error,
                    _ => error,
                }
            });
        if let Err(error) = if has_bad_cursor { Err(InvalidRequest) } else { gate } {
            let is_visible = !has_bad_cursor && call.may(state, Operation::Describe, Resource::Topic(name));
            let operations = call.operations(state, Resource::Topic(name), is_visible);
            response
                .topics
                .push(answer.with_error_code(error.code()).with_topic_authorized_operations(operations));
            continue;
        }
        let topic = &state.topics[name];
        let mut rest = (0..).zip(&topic.partitions).skip(if name == from { first as usize } else { 0 });
        if room > 0 {
            let partitions: Vec<_> = rest
                .by_ref()
                .take(room)
                .map(|(index, partition)| describe(state, index, partition))
                .collect();
            room -= partitions.len();
            let operations = call.operations(state, Resource::Topic(name), true);
            let answer = answer
                .with_topic_id(topic.id)
                .with_is_internal(is_internal(name))
                .with_partitions(partitions);
            response.topics.push(answer.with_topic_authorized_operations(operations));
        }
        if let Some((index, _)) = rest.next() {
            return response.with_next_cursor(Some(
                Cursor::default().with_topic_name(text(name)).with_partition_index(index),
            ));
        }
    }
    response
}

fn describe(state: &State, index: i32, partition: &Partition) -> DescribeTopicPartitionsResponsePartition {
    DescribeTopicPartitionsResponsePartition::default()
        .with_partition_index(index)
        .with_leader_id(partition.leader.unwrap_or(-1).into())
        .with_leader_epoch(partition.epoch())
        .with_replica_nodes(broker_ids(&partition.replicas))
        .with_isr_nodes(broker_ids(&partition.in_sync))
        .with_eligible_leader_replicas(Some(Vec::new()))
        .with_last_known_elr(Some(Vec::new()))
        .with_offline_replicas(broker_ids(&state.offline_replicas(partition)))
}
