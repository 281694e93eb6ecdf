//! ListConfigResources, v0-1. Version 0 lists client metrics subscriptions only.

use kafka_protocol::ResponseError::UnsupportedVersion;
use kafka_protocol::messages::list_config_resources_response::ConfigResource;
use kafka_protocol::messages::{ListConfigResourcesRequest, ListConfigResourcesResponse};

use super::Call;
use super::describe_configs::{BROKER, BROKER_LOGGER, CLIENT_METRICS, GROUP, TOPIC};
use crate::acl::{Operation, Resource};
use crate::config::Owner;
use crate::refusal::Outcome;
use crate::state::State;

const KINDS: [i8; 5] = [GROUP, CLIENT_METRICS, BROKER_LOGGER, BROKER, TOPIC];

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ListConfigResourcesRequest,
) -> ListConfigResourcesResponse {
    let kinds = match &request.resource_types[..] {
        _ if call.version == 0 => &[CLIENT_METRICS],
        [] => &KINDS[..],
        listed => listed,
    };
    let known = if kinds.iter().all(|kind| KINDS.contains(kind)) { Ok(()) } else { Err(UnsupportedVersion) };
    let gate = call.require(state, Operation::DescribeConfigs, Resource::Cluster).and(known);
    let configured = state.configs.owners().filter_map(|owner| match owner {
        Owner::Group(id) => Some((GROUP, id.clone())),
        Owner::ClientMetrics(name) => Some((CLIENT_METRICS, name.clone())),
        _ => None,
    });
    let brokers = state
        .running_brokers()
        .into_iter()
        .flat_map(|id| [BROKER_LOGGER, BROKER].map(|kind| (kind, id.to_string())));
    let resources = configured
        .chain(brokers)
        .chain(state.topics.keys().map(|name| (TOPIC, name.clone())))
        .filter(|(kind, _)| gate.is_ok() && kinds.contains(kind))
        .map(|(kind, name)| {
            ConfigResource::default().with_resource_type(kind).with_resource_name(name.into())
        });
    ListConfigResourcesResponse::default()
        .with_error_code(gate.code())
        .with_config_resources(resources.collect())
}
