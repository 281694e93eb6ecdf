//! ShareGroupHeartbeat, v1. A member is assigned its partitions in the first answer.

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::share_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ShareGroupHeartbeatRequest, ShareGroupHeartbeatResponse};
use kafka_protocol::protocol::StrBytes;

use super::assigned_groups::{Kind, heartbeat};
use super::{Call, runs};
use crate::acl::{Operation, Resource};
use crate::group::assigned::{Heartbeat, LEAVE};
use crate::refusal::{Outcome, Refusal, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ShareGroupHeartbeatRequest,
) -> ShareGroupHeartbeatResponse {
    let id = request.group_id.as_str();
    let gate = call.require(state, Operation::Read, Resource::Group(id)).map_err(Refusal::from);
    let verdict = gate
        .and_then(|()| read(call, &request))
        .and_then(|beat| heartbeat(state, call, Kind::Share, id, beat));
    let response = ShareGroupHeartbeatResponse::default()
        .with_error_code(verdict.code())
        .with_error_message(verdict.message());
    let Ok(standing) = verdict else { return response };
    let assignment = standing.assignment.map(|units| {
        let topics = runs(units)
            .map(|(id, indexes)| TopicPartitions::default().with_topic_id(id).with_partitions(indexes));
        Assignment::default().with_topic_partitions(topics.collect())
    });
    response
        .with_member_id(Some(request.member_id))
        .with_member_epoch(standing.epoch)
        .with_heartbeat_interval_ms(if standing.epoch < 0 {
            0
        } else {
            Kind::Share.heartbeat_interval(state, id)
        })
        .with_assignment(assignment)
}

fn read(call: &Call, request: &ShareGroupHeartbeatRequest) -> Verdict<Heartbeat> {
    let names = request.subscribed_topic_names.as_ref();
    let problem = match request.member_epoch {
        _ if request.member_id.trim().is_empty() => "MemberId can't be empty.",
        _ if request.group_id.trim().is_empty() => "GroupId can't be empty.",
        0 if names.is_none_or(Vec::is_empty) => "A joining member must give its subscription.",
        epoch if epoch < LEAVE => "MemberEpoch is invalid.",
        epoch => {
            return Ok(Heartbeat {
                member_id: request.member_id.to_string(),
                epoch,
                rack: request.rack_id.as_ref().map(StrBytes::to_string),
                client: call.client(),
                names: names.map(|names| names.iter().map(|name| name.to_string()).collect()),
                ..Heartbeat::default()
            });
        }
    };
    refuse(InvalidRequest, problem)
}
