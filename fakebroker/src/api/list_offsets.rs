//! ListOffsets, v1-11. Nothing is ever in tiered storage.

use kafka_protocol::ResponseError::{InvalidRequest, UnsupportedVersion};
use kafka_protocol::messages::list_offsets_request::ListOffsetsPartition;
use kafka_protocol::messages::list_offsets_response::{
    ListOffsetsPartitionResponse, ListOffsetsTopicResponse,
};
use kafka_protocol::messages::{ListOffsetsRequest, ListOffsetsResponse};

use super::call::Gate;
use super::{Call, distinct_by, repeated};
use crate::acl::Operation;
use crate::log::Found;
use crate::refusal::Outcome;
use crate::state::State;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const MAX_TIMESTAMP: i64 = -3;
const EARLIEST_LOCAL: i64 = -4;
const LATEST_TIERED: i64 = -5;
const EARLIEST_PENDING_UPLOAD: i64 = -6;

pub(super) fn handle(state: &mut State, call: &Call, request: ListOffsetsRequest) -> ListOffsetsResponse {
    let asked = request
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|p| (&topic.name, p.partition_index)));
    let twice = repeated(asked);
    let topics = request.topics.iter().map(|topic| {
        let partitions =
            distinct_by(&topic.partitions, |partition| partition.partition_index).map(|partition| {
                let outcome = match twice.contains(&(&topic.name, partition.partition_index)) {
                    true => Err(InvalidRequest),
                    false => find(state, call, &topic.name, partition, request.isolation_level == 1),
                };
                let answer =
                    ListOffsetsPartitionResponse::default().with_partition_index(partition.partition_index);
                match outcome {
                    Ok(Some(found)) => answer
                        .with_offset(found.offset)
                        .with_timestamp(found.timestamp)
                        .with_leader_epoch(if call.version >= 4 { found.leader_epoch } else { -1 }),
                    _ => answer.with_error_code(outcome.code()),
                }
            });
        ListOffsetsTopicResponse::default()
            .with_name(topic.name.clone())
            .with_partitions(partitions.collect())
    });
    ListOffsetsResponse::default().with_topics(topics.collect())
}

fn find(
    state: &State,
    call: &Call,
    topic: &str,
    asked: &ListOffsetsPartition,
    committed_only: bool,
) -> Gate<Option<Found>> {
    let log =
        &call.led(state, Operation::Describe, topic, asked.partition_index, asked.current_leader_epoch)?.log;
    let end = log.visible_end(committed_only);
    let at = |offset, leader_epoch| Some(Found { offset, timestamp: -1, leader_epoch });
    Ok(match (asked.timestamp, call.version) {
        (LATEST, _) => at(end, log.leader_epoch()),
        (EARLIEST, _) | (EARLIEST_LOCAL, 8..) => at(log.start(), log.epoch_at(log.start())),
        (MAX_TIMESTAMP, 7..) => log.find_max_time().filter(|found| found.offset < end),
        (LATEST_TIERED, 9..) | (EARLIEST_PENDING_UPLOAD, 11..) => None,
        (0.., _) => log.find_time(asked.timestamp).filter(|found| found.offset < end),
        _ => return Err(UnsupportedVersion),
    })
}
