//! FindCoordinator, v0-6. The first call succeeds; Kafka makes the client wait while it creates the internal topic.

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::StrBytes;

use super::Call;
use super::call::Gate;
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::{Coordinated, State};

const GROUP: i8 = 0;
const TRANSACTION: i8 = 1;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: FindCoordinatorRequest,
) -> FindCoordinatorResponse {
    let mut locate = |key: StrBytes| {
        let outcome = find(state, call, request.key_type, &key);
        let (host, port) = outcome.map_or((StrBytes::new(), -1), |broker| call.address(state, broker));
        Coordinator::default()
            .with_key(key)
            .with_error_code(outcome.code())
            .with_node_id(outcome.unwrap_or(-1).into())
            .with_host(host)
            .with_port(port)
    };
    let response = FindCoordinatorResponse::default();
    if call.version >= 4 {
        return response.with_coordinators(request.coordinator_keys.into_iter().map(locate).collect());
    }
    let found = locate(request.key);
    response
        .with_error_code(found.error_code)
        .with_node_id(found.node_id)
        .with_host(found.host)
        .with_port(found.port)
}

fn find(state: &mut State, call: &Call, kind: i8, key: &str) -> Gate<i32> {
    let (resource, key) = match kind {
        GROUP => (Resource::Group(key), Coordinated::Group(key)),
        TRANSACTION => (Resource::TransactionalId(key), Coordinated::Transaction(key)),
        _ => return Err(InvalidRequest),
    };
    call.require(state, Operation::Describe, resource)?;
    state.coordinator(key)
}
