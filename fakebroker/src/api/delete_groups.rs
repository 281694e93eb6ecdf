//! DeleteGroups, v0-3.

use kafka_protocol::ResponseError::{GroupIdNotFound, NonEmptyGroup};
use kafka_protocol::messages::delete_groups_response::DeletableGroupResult;
use kafka_protocol::messages::{DeleteGroupsRequest, DeleteGroupsResponse, GroupId};

use super::call::Gate;
use super::{Call, distinct_by};
use crate::acl::Operation;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: DeleteGroupsRequest) -> DeleteGroupsResponse {
    let results = distinct_by(request.groups_names, GroupId::clone).map(|id| {
        DeletableGroupResult::default().with_error_code(delete(state, call, &id).code()).with_group_id(id)
    });
    DeleteGroupsResponse::default().with_results(results.collect())
}

fn delete(state: &mut State, call: &Call, id: &str) -> Gate {
    call.group(state, Operation::Delete, id)?;
    if !state.groups.get(id).ok_or(GroupIdNotFound)?.is_empty() {
        return Err(NonEmptyGroup);
    }
    state.groups.remove(id);
    Ok(())
}
