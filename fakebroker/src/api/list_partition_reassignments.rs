//! ListPartitionReassignments, v0. A reassignment is complete at once, so the list is always empty.

use kafka_protocol::messages::{ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse};

use super::Call;
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    _: ListPartitionReassignmentsRequest,
) -> ListPartitionReassignmentsResponse {
    let gate = call.require(state, Operation::Describe, Resource::Cluster);
    ListPartitionReassignmentsResponse::default().with_error_code(gate.code()).with_error_message(None)
}
