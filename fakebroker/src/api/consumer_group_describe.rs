//! ConsumerGroupDescribe, v0-1.

use std::collections::BTreeSet;

use kafka_protocol::messages::consumer_group_describe_response::{
    Assignment, DescribedGroup, Member, TopicPartitions,
};
use kafka_protocol::messages::{ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse};

use super::assigned_groups::{Kind, by_topic, describable};
use super::{Call, optional, text};
use crate::acl::Resource;
use crate::group::assigned::{AssignedGroup, Unit};
use crate::refusal::Outcome;
use crate::state::State;

const CONSUMER_PROTOCOL: i8 = 1;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ConsumerGroupDescribeRequest,
) -> ConsumerGroupDescribeResponse {
    let groups = request.group_ids.into_iter().map(|id| {
        let described = match describable(state, call, Kind::Consumer, &id) {
            Ok((state, group)) => describe(state, group).with_authorized_operations(call.operations(
                state,
                Resource::Group(&id),
                request.include_authorized_operations,
            )),
            Err(refusal) => DescribedGroup::default()
                .with_error_code(refusal.code())
                .with_error_message(refusal.message()),
        };
        described.with_group_id(id)
    });
    ConsumerGroupDescribeResponse::default().with_groups(groups.collect())
}

fn describe(state: &State, group: &AssignedGroup) -> DescribedGroup {
    let members = group.members.iter().map(|(id, member)| {
        Member::default()
            .with_member_id(text(id))
            .with_instance_id(optional(member.instance_id.as_deref()))
            .with_rack_id(optional(member.rack.as_deref()))
            .with_member_epoch(member.epoch)
            .with_client_id(text(&member.client.id))
            .with_client_host(text(&member.client.host))
            .with_subscribed_topic_names(member.names.iter().map(|name| text(name)).collect())
            .with_subscribed_topic_regex(Some(text(
                member.pattern.as_ref().map_or("", |pattern| &pattern.source),
            )))
            .with_assignment(assignment(
                state,
                BTreeSet::from_iter(member.assigned.keys().chain(member.revoking.keys())),
            ))
            .with_target_assignment(assignment(state, &member.target))
            .with_member_type(CONSUMER_PROTOCOL)
    });
    DescribedGroup::default()
        .with_group_state(group.state_name().into())
        .with_group_epoch(group.epoch)
        .with_assignment_epoch(group.epoch)
        .with_assignor_name(group.assignor.name().into())
        .with_members(members.collect())
}

fn assignment<'a>(state: &State, units: impl IntoIterator<Item = &'a Unit>) -> Assignment {
    let topics = by_topic(state, units).map(|(id, name, indexes)| {
        TopicPartitions::default().with_topic_id(id).with_topic_name(name).with_partitions(indexes)
    });
    Assignment::default().with_topic_partitions(topics.collect())
}
