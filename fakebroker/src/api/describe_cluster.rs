//! DescribeCluster, v0-2.

use kafka_protocol::ResponseError::{MismatchedEndpointType, UnsupportedEndpointType};
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::{BrokerId, DescribeClusterRequest, DescribeClusterResponse};

use super::call::located;
use super::{Call, text};
use crate::acl::Resource;
use crate::refusal::{Outcome, Refusal, refuse};
use crate::state::State;

const BROKERS: i8 = 1;
const CONTROLLERS: i8 = 2;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeClusterRequest,
) -> DescribeClusterResponse {
    let verdict = match request.endpoint_type {
        BROKERS => call.injected().map_err(Refusal::from),
        CONTROLLERS => {
            refuse(MismatchedEndpointType, "The request asks for controllers, and went to a broker.")
        }
        other => refuse(UnsupportedEndpointType, format!("Unsupported endpoint type {other}")),
    };
    let response = DescribeClusterResponse::default();
    if verdict.is_err() {
        return response.with_error_code(verdict.code()).with_error_message(verdict.message());
    }
    let listed = state.brokers.iter().filter(|(_, broker)| broker.running || request.include_fenced_brokers);
    let brokers = listed.map(|(id, broker)| {
        located!(DescribeClusterBroker, call, state, *id)
            .with_broker_id(BrokerId(*id))
            .with_is_fenced(!broker.running)
    });
    response
        .with_cluster_id(text(&state.cluster_id))
        .with_controller_id(state.controller().into())
        .with_brokers(brokers.collect())
        .with_cluster_authorized_operations(call.operations(
            state,
            Resource::Cluster,
            request.include_cluster_authorized_operations,
        ))
}
