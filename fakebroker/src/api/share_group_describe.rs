//! ShareGroupDescribe, v1.

use kafka_protocol::messages::share_group_describe_response::{
    Assignment, DescribedGroup, Member, TopicPartitions,
};
use kafka_protocol::messages::{ShareGroupDescribeRequest, ShareGroupDescribeResponse};

use super::assigned_groups::{Kind, by_topic, describable};
use super::{Call, optional, text};
use crate::acl::Resource;
use crate::group::assigned::AssignedGroup;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ShareGroupDescribeRequest,
) -> ShareGroupDescribeResponse {
    let groups = request.group_ids.into_iter().map(|id| {
        let described = match describable(state, call, Kind::Share, &id) {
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
    ShareGroupDescribeResponse::default().with_groups(groups.collect())
}

fn describe(state: &State, group: &AssignedGroup) -> DescribedGroup {
    let members = group.members.iter().map(|(id, member)| {
        let topics = by_topic(state, member.assigned.keys()).map(|(id, name, indexes)| {
            TopicPartitions::default().with_topic_id(id).with_topic_name(name).with_partitions(indexes)
        });
        Member::default()
            .with_member_id(text(id))
            .with_rack_id(optional(member.rack.as_deref()))
            .with_member_epoch(member.epoch)
            .with_client_id(text(&member.client.id))
            .with_client_host(text(&member.client.host))
            .with_subscribed_topic_names(member.names.iter().map(|name| text(name)).collect())
            .with_assignment(Assignment::default().with_topic_partitions(topics.collect()))
    });
    DescribedGroup::default()
        .with_group_state(group.state_name().into())
        .with_group_epoch(group.epoch)
        .with_assignment_epoch(group.epoch)
        .with_assignor_name(group.assignor.name().into())
        .with_members(members.collect())
}
