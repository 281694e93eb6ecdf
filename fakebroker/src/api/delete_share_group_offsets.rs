//! DeleteShareGroupOffsets, v0.

use kafka_protocol::ResponseError::UnknownTopicOrPartition;
use kafka_protocol::messages::delete_share_group_offsets_response::DeleteShareGroupOffsetsResponseTopic;
use kafka_protocol::messages::{DeleteShareGroupOffsetsRequest, DeleteShareGroupOffsetsResponse};
use uuid::Uuid;

use super::Call;
use super::alter_share_group_offsets::idle_shares;
use crate::acl::Operation;
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DeleteShareGroupOffsetsRequest,
) -> DeleteShareGroupOffsetsResponse {
    let id = request.group_id.as_str();
    let gate = call.group(state, Operation::Delete, id).and_then(|()| idle_shares(state, id).map(drop));
    let topics = request.topics.into_iter().filter(|_| gate.is_ok()).map(|topic| {
        let verdict = delete(state, call, id, &topic.topic_name);
        DeleteShareGroupOffsetsResponseTopic::default()
            .with_topic_name(topic.topic_name)
            .with_error_code(verdict.code())
            .with_error_message(verdict.message())
            .with_topic_id(verdict.unwrap_or_default())
    });
    DeleteShareGroupOffsetsResponse::default().with_responses(topics.collect()).with_error_code(gate.code())
}

fn delete(state: &mut State, call: &Call, id: &str, topic: &str) -> Verdict<Uuid> {
    call.partition(state, Operation::Read, topic, 0)?;
    let topic_id = state.topic_id(topic);
    match idle_shares(state, id)?.partitions.extract_if(.., |(id, _), _| *id == topic_id).count() {
        0 => refuse(UnknownTopicOrPartition, "The group has no offsets on this topic."),
        _ => Ok(topic_id),
    }
}
