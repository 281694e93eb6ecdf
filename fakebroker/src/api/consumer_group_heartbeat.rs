//! ConsumerGroupHeartbeat, v0-1. A group cannot have classic members and these at the same time.

use kafka_protocol::ResponseError::{InvalidRequest, UnsupportedAssignor};
use kafka_protocol::messages::consumer_group_heartbeat_response::{Assignment, TopicPartitions};
use kafka_protocol::messages::{ConsumerGroupHeartbeatRequest, ConsumerGroupHeartbeatResponse};
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use super::assigned_groups::{Kind, heartbeat};
use super::{Call, runs};
use crate::acl::{Operation, Resource};
use crate::group::assigned::{Assignor, Heartbeat, LEAVE_FOR_NOW};
use crate::pattern::Pattern;
use crate::refusal::{Outcome, Refusal, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ConsumerGroupHeartbeatRequest,
) -> ConsumerGroupHeartbeatResponse {
    let id = request.group_id.as_str();
    let member_id =
        if request.member_id.is_empty() { Uuid::new_v4().to_string() } else { request.member_id.to_string() };
    let gate = call.require(state, Operation::Read, Resource::Group(id)).map_err(Refusal::from);
    let verdict = gate
        .and_then(|()| read(call, &request, member_id.clone()))
        .and_then(|beat| heartbeat(state, call, Kind::Consumer, id, beat));
    let response = ConsumerGroupHeartbeatResponse::default()
        .with_error_code(verdict.code())
        .with_error_message(verdict.message());
    let Ok(standing) = verdict else { return response };
    let assignment = standing.assignment.map(|units| {
        let topics = runs(units)
            .map(|(id, indexes)| TopicPartitions::default().with_topic_id(id).with_partitions(indexes));
        Assignment::default().with_topic_partitions(topics.collect())
    });
    response
        .with_member_id(Some(member_id.into()))
        .with_member_epoch(standing.epoch)
        .with_heartbeat_interval_ms(if standing.epoch < 0 {
            0
        } else {
            Kind::Consumer.heartbeat_interval(state, id)
        })
        .with_assignment(assignment)
}

fn read(call: &Call, request: &ConsumerGroupHeartbeatRequest, member_id: String) -> Verdict<Heartbeat> {
    if let Some(problem) = problem(call, request) {
        return refuse(InvalidRequest, problem);
    }
    let assignor = request.server_assignor.as_deref().map(|name| {
        let known = [Assignor::Uniform, Assignor::Range].into_iter().find(|assignor| assignor.name() == name);
        known.ok_or_else(|| {
            Refusal::new(
                UnsupportedAssignor,
                format!("ServerAssignor {name} is not supported. Supported assignors: uniform, range."),
            )
        })
    });
    let pattern = request
        .subscribed_topic_regex
        .as_deref()
        .map(|source| (!source.is_empty()).then(|| Pattern::new(source)).transpose());
    let owned = request.topic_partitions.as_ref().map(|topics| {
        topics
            .iter()
            .flat_map(|topic| topic.partitions.iter().map(|index| (topic.topic_id, *index)))
            .collect()
    });
    Ok(Heartbeat {
        member_id,
        epoch: request.member_epoch,
        instance_id: request.instance_id.as_ref().map(StrBytes::to_string),
        rack: request.rack_id.as_ref().map(StrBytes::to_string),
        client: call.client(),
        rebalance_timeout: (request.rebalance_timeout_ms != -1)
            .then_some(request.rebalance_timeout_ms.into()),
        names: request
            .subscribed_topic_names
            .as_ref()
            .map(|names| names.iter().map(|name| name.to_string()).collect()),
        pattern: pattern.transpose()?,
        assignor: assignor.transpose()?,
        owned,
    })
}

fn problem(call: &Call, request: &ConsumerGroupHeartbeatRequest) -> Option<&'static str> {
    let is_blank = |field: Option<&str>| field.is_some_and(|field| field.trim().is_empty());
    Some(match request.member_epoch {
        epoch if (call.version >= 1 || epoch != 0) && is_blank(Some(&request.member_id)) => {
            "MemberId can't be empty."
        }
        _ if is_blank(Some(&request.group_id)) => "GroupId can't be empty.",
        _ if is_blank(request.instance_id.as_deref()) => "InstanceId can't be empty.",
        _ if is_blank(request.rack_id.as_deref()) => "RackId can't be empty.",
        0 if request.rebalance_timeout_ms == -1 => "A joining member must give its rebalance timeout.",
        0 if request.topic_partitions.as_ref().is_none_or(|owned| !owned.is_empty()) => {
            "A joining member must give an empty list of partitions."
        }
        0 if request.subscribed_topic_names.is_none() && request.subscribed_topic_regex.is_none() => {
            "A joining member must give its subscription."
        }
        LEAVE_FOR_NOW if request.instance_id.is_none() => "InstanceId can't be null.",
        ..LEAVE_FOR_NOW => "MemberEpoch is invalid.",
        _ => return None,
    })
}
