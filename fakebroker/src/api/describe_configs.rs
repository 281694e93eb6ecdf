//! DescribeConfigs, v1-4. It has no documentation to include, and no broker loggers.

use kafka_protocol::ResponseError::{InvalidRequest, UnknownTopicOrPartition};
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use kafka_protocol::messages::{DescribeConfigsRequest, DescribeConfigsResponse};
use kafka_protocol::protocol::StrBytes;

use super::Call;
use crate::acl::{Operation, Resource};
use crate::config::{Entry, Owner};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::{State, check_topic_name};

pub(super) const TOPIC: i8 = 2;
pub(super) const BROKER: i8 = 4;
pub(super) const BROKER_LOGGER: i8 = 8;
pub(super) const CLIENT_METRICS: i8 = 16;
pub(super) const GROUP: i8 = 32;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeConfigsRequest,
) -> DescribeConfigsResponse {
    let results = request.resources.into_iter().map(|resource| {
        let verdict =
            owner(state, call, Operation::DescribeConfigs, resource.resource_type, &resource.resource_name);
        let entries = verdict
            .iter()
            .flat_map(|owner| state.configs.describe(owner, state.configs.overrides(owner), call.broker));
        let keys = resource.configuration_keys.unwrap_or_default();
        let configs = entries
            .filter(|entry| keys.is_empty() || keys.iter().any(|key| key == entry.key.name))
            .map(|entry| describe(entry, request.include_synonyms));
        DescribeConfigsResult::default()
            .with_error_code(verdict.code())
            .with_error_message(verdict.message())
            .with_configs(configs.collect())
            .with_resource_type(resource.resource_type)
            .with_resource_name(resource.resource_name)
    });
    DescribeConfigsResponse::default().with_results(results.collect())
}

/// The owner of the settings that a request names, if it exists and the client may do `operation` to it.
pub(super) fn owner(
    state: &State,
    call: &Call,
    operation: Operation,
    kind: i8,
    name: &str,
) -> Verdict<Owner> {
    let resource = match kind {
        TOPIC => Resource::Topic(name),
        GROUP => Resource::Group(name),
        _ => Resource::Cluster,
    };
    call.require(state, operation, resource)?;
    match kind {
        TOPIC if operation == Operation::DescribeConfigs && !state.topics.contains_key(name) => {
            check_topic_name(name).and(Err(UnknownTopicOrPartition.into()))
        }
        TOPIC => Ok(Owner::Topic(name.to_owned())),
        BROKER if name.is_empty() => Ok(Owner::AllBrokers),
        BROKER if name.parse() == Ok(call.broker) => Ok(Owner::Broker(call.broker)),
        BROKER => refuse(
            InvalidRequest,
            format!("Unexpected broker id, expected {}, but received {name}", call.broker),
        ),
        GROUP | CLIENT_METRICS if name.is_empty() => {
            refuse(InvalidRequest, "The resource name must not be empty.")
        }
        GROUP => Ok(Owner::Group(name.to_owned())),
        CLIENT_METRICS => Ok(Owner::ClientMetrics(name.to_owned())),
        BROKER_LOGGER => refuse(InvalidRequest, "fakebroker has no broker loggers."),
        _ => refuse(InvalidRequest, format!("Unknown resource type {kind}")),
    }
}

fn describe(entry: Entry, with_synonyms: bool) -> DescribeConfigsResourceResult {
    let synonyms = entry.synonyms.into_iter().filter(|_| with_synonyms).map(|synonym| {
        DescribeConfigsSynonym::default()
            .with_name(synonym.name.into())
            .with_value(Some(synonym.value.into()))
            .with_source(synonym.source as i8)
    });
    DescribeConfigsResourceResult::default()
        .with_name(entry.key.name.into())
        .with_value(entry.value.map(StrBytes::from))
        .with_read_only(!entry.key.dynamic)
        .with_config_source(entry.source as i8)
        .with_synonyms(synonyms.collect())
        .with_config_type(entry.key.kind as i8)
        .with_documentation(None)
}
