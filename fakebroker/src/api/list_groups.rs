//! ListGroups, v0-5: the groups that this broker coordinates.

use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse};
use kafka_protocol::protocol::StrBytes;

use super::{Call, text};
use crate::acl::{Operation, Resource};
use crate::state::{Coordinated, State};

pub(super) fn handle(state: &mut State, call: &Call, request: ListGroupsRequest) -> ListGroupsResponse {
    if let Err(error) = call.injected() {
        return ListGroupsResponse::default().with_error_code(error.code());
    }
    let passes = |filter: &[StrBytes], value: &str| {
        filter.is_empty() || filter.iter().any(|wanted| wanted.trim().eq_ignore_ascii_case(value))
    };
    let sees_all = call.may(state, Operation::Describe, Resource::Cluster);
    let groups = state
        .groups
        .iter()
        .filter(|(id, _)| state.known_coordinator(Coordinated::Group(id)) == Some(call.broker))
        .filter(|(id, _)| sees_all || call.may(state, Operation::Describe, Resource::Group(id)))
        .filter(|(_, group)| {
            passes(&request.states_filter, group.state_name())
                && passes(&request.types_filter, group.type_name())
        })
        .map(|(id, group)| {
            ListedGroup::default()
                .with_group_id(text(id))
                .with_protocol_type(text(group.protocol_type()))
                .with_group_state(group.state_name().into())
                .with_group_type(group.type_name().into())
        });
    ListGroupsResponse::default().with_groups(groups.collect())
}
