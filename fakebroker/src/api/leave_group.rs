//! LeaveGroup, v0-5.

use kafka_protocol::ResponseError::UnknownMemberId;
use kafka_protocol::messages::leave_group_response::MemberResponse;
use kafka_protocol::messages::{LeaveGroupRequest, LeaveGroupResponse};

use super::Call;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: LeaveGroupRequest) -> LeaveGroupResponse {
    let (id, now) = (request.group_id.as_str(), state.now.timer);
    let gate = call.membership(state, id);
    let response = LeaveGroupResponse::default().with_error_code(gate.code());
    let mut leave = |member_id: &str, instance_id: Option<&str>| {
        state
            .update_group(id, |group| group.remove_member(member_id, instance_id, now))
            .unwrap_or(Err(UnknownMemberId))
    };
    match call.version {
        _ if gate.is_err() => response,
        ..3 => response.with_error_code(leave(&request.member_id, None).code()),
        _ => {
            let members = request.members.into_iter().map(|member| {
                MemberResponse::default()
                    .with_error_code(leave(&member.member_id, member.group_instance_id.as_deref()).code())
                    .with_member_id(member.member_id)
                    .with_group_instance_id(member.group_instance_id)
            });
            response.with_members(members.collect())
        }
    }
}
