//! OffsetForLeaderEpoch, v2-4.

use kafka_protocol::messages::offset_for_leader_epoch_response::{
    EpochEndOffset, OffsetForLeaderTopicResult,
};
use kafka_protocol::messages::{OffsetForLeaderEpochRequest, OffsetForLeaderEpochResponse};

use super::Call;
use crate::acl::Operation;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: OffsetForLeaderEpochRequest,
) -> OffsetForLeaderEpochResponse {
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let gate = call.led(
                state,
                Operation::Describe,
                &topic.topic,
                asked.partition,
                asked.current_leader_epoch,
            );
            let (epoch, end) =
                gate.ok().and_then(|led| led.log.end_of_epoch(asked.leader_epoch)).unwrap_or((-1, -1));
            EpochEndOffset::default()
                .with_partition(asked.partition)
                .with_error_code(gate.code())
                .with_leader_epoch(epoch)
                .with_end_offset(end)
        });
        OffsetForLeaderTopicResult::default().with_partitions(partitions.collect()).with_topic(topic.topic)
    });
    OffsetForLeaderEpochResponse::default().with_topics(topics.collect())
}
