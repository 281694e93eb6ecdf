//! DeleteRecords, v0-2.

use kafka_protocol::ResponseError::{InvalidTopicException, OffsetOutOfRange, PolicyViolation};
use kafka_protocol::messages::delete_records_request::DeleteRecordsPartition;
use kafka_protocol::messages::delete_records_response::{
    DeleteRecordsPartitionResult, DeleteRecordsTopicResult,
};
use kafka_protocol::messages::{DeleteRecordsRequest, DeleteRecordsResponse};

use super::Call;
use super::call::Gate;
use crate::acl::Operation;
use crate::refusal::Outcome;
use crate::state::{State, is_internal};

pub(super) fn handle(state: &mut State, call: &Call, request: DeleteRecordsRequest) -> DeleteRecordsResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let outcome = delete(state, call, &topic.name, asked);
            DeleteRecordsPartitionResult::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(outcome.code())
                .with_low_watermark(outcome.unwrap_or(-1))
        });
        DeleteRecordsTopicResult::default().with_partitions(partitions.collect()).with_name(topic.name)
    });
    DeleteRecordsResponse::default().with_topics(topics.collect())
}

fn delete(state: &mut State, call: &Call, topic: &str, asked: &DeleteRecordsPartition) -> Gate<i64> {
    call.led(state, Operation::Delete, topic, asked.partition_index, -1)?;
    state.stirred = true;
    let (partition, settings) = state.partition_mut(topic, asked.partition_index)?;
    let offset = if asked.offset == -1 { partition.log.end() } else { asked.offset };
    if is_internal(topic) {
        return Err(InvalidTopicException);
    }
    if settings.compacts && !settings.deletes {
        return Err(PolicyViolation);
    }
    if !(0..=partition.log.end()).contains(&offset) {
        return Err(OffsetOutOfRange);
    }
    partition.log.advance_start(offset);
    Ok(partition.log.start())
}
