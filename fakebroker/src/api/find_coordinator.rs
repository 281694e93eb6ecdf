//! FindCoordinator, v0-6.
//!
//! The first call succeeds; Kafka makes the client wait while it creates the internal topic.

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::find_coordinator_response::Coordinator;
use kafka_protocol::messages::{FindCoordinatorRequest, FindCoordinatorResponse};
use kafka_protocol::protocol::StrBytes;

use super::Call;
use crate::acl::{Operation, Resource};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::{Coordinated, State};

const GROUP: i8 = 0;
const TRANSACTION: i8 = 1;
const SHARE_PARTITION: i8 = 2;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: FindCoordinatorRequest,
) -> FindCoordinatorResponse {
    let mut locate = |key: StrBytes| {
        let outcome = find(state, call, request.key_type, &key);
        let (host, port) =
            outcome.as_ref().map_or((StrBytes::new(), -1), |broker| call.address(state, *broker));
        Coordinator::default()
            .with_key(key)
            .with_error_code(outcome.code())
            .with_error_message(outcome.message())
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
        .with_error_message(found.error_message)
        .with_node_id(found.node_id)
        .with_host(found.host)
        .with_port(found.port)
}

fn find(state: &mut State, call: &Call, kind: i8, key: &str) -> Verdict<i32> {
    let (resource, key) = match kind {
        GROUP => (Resource::Group(key), Coordinated::Group(key)),
        TRANSACTION => (Resource::TransactionalId(key), Coordinated::Transaction(key)),
        // Only brokers ask for these, as `group:topic id:partition`.
        SHARE_PARTITION if call.version >= 6 && key.split(':').count() >= 3 => {
            call.require(state, Operation::ClusterAction, Resource::Cluster)?;
            return Ok(state.controller());
        }
        _ => return refuse(InvalidRequest, format!("{key:?} is not a key of type {kind}.")),
    };
    call.require(state, Operation::Describe, resource)?;
    Ok(state.coordinator(key)?)
}
