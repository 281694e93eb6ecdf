//! IncrementalAlterConfigs, v0-1.

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::incremental_alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse};

use super::alter_configs::store;
use super::describe_configs::owner;
use super::{Call, repeated};
use crate::acl::Operation;
use crate::config::Change;
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: IncrementalAlterConfigsRequest,
) -> IncrementalAlterConfigsResponse {
    let twice =
        repeated(request.resources.iter().map(|resource| (resource.resource_type, &resource.resource_name)));
    let responses = request.resources.iter().map(|resource| {
        let verdict = match twice.contains(&(resource.resource_type, &resource.resource_name)) {
            true => refuse(InvalidRequest, "Each resource must appear at most once."),
            false => alter(state, call, resource, request.validate_only),
        };
        AlterConfigsResourceResponse::default()
            .with_error_code(verdict.code())
            .with_error_message(verdict.message())
            .with_resource_type(resource.resource_type)
            .with_resource_name(resource.resource_name.clone())
    });
    IncrementalAlterConfigsResponse::default().with_responses(responses.collect())
}

fn alter(state: &mut State, call: &Call, resource: &AlterConfigsResource, validate_only: bool) -> Verdict {
    if !repeated(resource.configs.iter().map(|config| &config.name)).is_empty() {
        return refuse(InvalidRequest, "A config key is given twice.");
    }
    let changes = resource.configs.iter().map(change).collect::<Verdict<Vec<_>>>()?;
    let owner = owner(state, call, Operation::AlterConfigs, resource.resource_type, &resource.resource_name)?;
    let values = state.configs.plan(&owner, state.configs.overrides(&owner).clone(), changes)?;
    store(state, owner, values, validate_only)
}

fn change(config: &AlterableConfig) -> Verdict<(&str, Change<'_>)> {
    let change = match (config.config_operation, config.value.as_deref()) {
        (1, _) => Change::Delete,
        (_, None) => return refuse(InvalidRequest, format!("Null value not supported for: {}", config.name)),
        (0, Some(value)) => Change::Set(value),
        (2, Some(value)) => Change::Append(value),
        (3, Some(value)) => Change::Subtract(value),
        (other, _) => return refuse(InvalidRequest, format!("Unknown config operation {other}")),
    };
    Ok((&config.name, change))
}
