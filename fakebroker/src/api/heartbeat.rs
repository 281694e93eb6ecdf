//! Heartbeat, v0-4.

use kafka_protocol::ResponseError::UnknownMemberId;
use kafka_protocol::messages::{HeartbeatRequest, HeartbeatResponse};

use super::Call;
use crate::group::{Claim, Group};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: HeartbeatRequest) -> HeartbeatResponse {
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let outcome = call.membership(state, &request.group_id).and_then(|()| {
        let group = state.groups.get_mut(request.group_id.as_str()).and_then(Group::classic);
        group.ok_or(UnknownMemberId)?.heartbeat(claim, state.now.timer)
    });
    HeartbeatResponse::default().with_error_code(outcome.code())
}
