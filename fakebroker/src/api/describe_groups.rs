//! DescribeGroups, v0-6: classic groups only.

use kafka_protocol::ResponseError::GroupIdNotFound;
use kafka_protocol::messages::describe_groups_response::{DescribedGroup, DescribedGroupMember};
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse};

use super::{Call, optional, text};
use crate::acl::{Operation, Resource};
use crate::group::classic::Phase;
use crate::group::{Group, Membership};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeGroupsRequest,
) -> DescribeGroupsResponse {
    let groups = request.groups.into_iter().map(|id| {
        let described = match call.group(state, Operation::Describe, &id) {
            Ok(()) => describe(state, call, &id),
            Err(error) => DescribedGroup::default().with_error_code(error.code()),
        };
        let with_operations = request.include_authorized_operations && described.error_code == 0;
        described
            .with_authorized_operations(call.operations(state, Resource::Group(&id), with_operations))
            .with_group_id(id)
    });
    DescribeGroupsResponse::default().with_groups(groups.collect())
}

fn describe(state: &State, call: &Call, id: &str) -> DescribedGroup {
    let Some(group @ Group { membership: Membership::Classic(classic), .. }) = state.groups.get(id) else {
        let dead = DescribedGroup::default().with_group_state("Dead".into());
        return match call.version {
            ..6 => dead,
            _ => dead
                .with_error_code(GroupIdNotFound.code())
                .with_error_message(Some(format!("Group {id} not found.").into())),
        };
    };
    // Subscriptions and assignments are shown only while they hold.
    let protocol = classic.protocol.as_deref().filter(|_| classic.phase == Phase::Stable);
    let members = classic.members.iter().map(|(id, member)| {
        DescribedGroupMember::default()
            .with_member_id(text(id))
            .with_group_instance_id(optional(member.instance_id.as_deref()))
            .with_client_id(text(&member.client.id))
            .with_client_host(text(&member.client.host))
            .with_member_metadata(
                protocol.and_then(|name| member.metadata(name)).cloned().unwrap_or_default(),
            )
            .with_member_assignment(protocol.map(|_| member.assignment.clone()).unwrap_or_default())
    });
    DescribedGroup::default()
        .with_group_state(group.state_name().into())
        .with_protocol_type(text(group.protocol_type()))
        .with_protocol_data(text(protocol.unwrap_or_default()))
        .with_members(members.collect())
}
