//! AlterConfigs, v0-2: the settings given replace all that the resource had.

use kafka_protocol::ResponseError::{InvalidRequest, UnknownTopicOrPartition};
use kafka_protocol::messages::alter_configs_request::AlterConfigsResource;
use kafka_protocol::messages::alter_configs_response::AlterConfigsResourceResponse;
use kafka_protocol::messages::{AlterConfigsRequest, AlterConfigsResponse};

use super::describe_configs::owner;
use super::{Call, repeated};
use crate::acl::Operation;
use crate::config::{Change, Owner, Values};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: AlterConfigsRequest) -> AlterConfigsResponse {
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
    AlterConfigsResponse::default().with_responses(responses.collect())
}

fn alter(state: &mut State, call: &Call, resource: &AlterConfigsResource, validate_only: bool) -> Verdict {
    if !repeated(resource.configs.iter().map(|config| &config.name)).is_empty() {
        return refuse(InvalidRequest, "A config key is given twice.");
    }
    let changes = resource.configs.iter().map(|config| match &config.value {
        Some(value) => Ok((config.name.as_str(), Change::Set(value))),
        None => refuse(InvalidRequest, format!("Null value not supported for: {}", config.name)),
    });
    let changes = changes.collect::<Verdict<Vec<_>>>()?;
    let owner = owner(state, call, Operation::AlterConfigs, resource.resource_type, &resource.resource_name)?;
    let values = state.configs.plan(&owner, Values::new(), changes)?;
    store(state, owner, values, validate_only)
}

/// Kafka looks for the topic only once it has found the settings valid.
pub(super) fn store(state: &mut State, owner: Owner, values: Values, validate_only: bool) -> Verdict {
    if let Owner::Topic(name) = &owner
        && !state.topics.contains_key(name)
    {
        return refuse(UnknownTopicOrPartition, format!("The topic '{name}' does not exist."));
    }
    if !validate_only {
        state.set_configs(owner, values);
    }
    Ok(())
}
