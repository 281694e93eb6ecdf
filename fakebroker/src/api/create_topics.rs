//! CreateTopics, v2-7. Any broker takes it, as under KRaft.

use kafka_protocol::ResponseError::{
    InvalidConfig, InvalidReplicaAssignment, InvalidRequest, TopicAuthorizationFailed,
};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::{CreatableTopicConfigs, CreatableTopicResult};
use kafka_protocol::messages::{CreateTopicsRequest, CreateTopicsResponse};
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

use super::{Call, distinct_by, repeated};
use crate::acl::{Operation, Resource};
use crate::config::Owner;
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::{NewTopic, State};

pub(super) fn handle(state: &mut State, call: &Call, request: CreateTopicsRequest) -> CreateTopicsResponse {
    let twice = repeated(request.topics.iter().map(|topic| &topic.name));
    let results = distinct_by(&request.topics, |topic| topic.name.clone()).map(|topic| {
        let outcome = match twice.contains(&topic.name) {
            true => refuse(InvalidRequest, "Duplicate topic name."),
            false => create(state, call, topic, request.validate_only),
        };
        let (code, message) = (outcome.code(), outcome.message());
        outcome
            .unwrap_or_default()
            .with_name(topic.name.clone())
            .with_error_code(code)
            .with_error_message(message)
    });
    CreateTopicsResponse::default().with_topics(results.collect())
}

fn create(
    state: &mut State,
    call: &Call,
    topic: &CreatableTopic,
    validate_only: bool,
) -> Verdict<CreatableTopicResult> {
    let name = topic.name.as_str();
    call.require_on_topic_or_cluster(state, Operation::Create, name)?;
    let configs = topic.configs.iter().map(|config| match &config.value {
        Some(value) => Ok((config.name.as_str(), value.as_str())),
        None => refuse(InvalidConfig, format!("Null value not supported for topic configs: {}", config.name)),
    });
    let planned = state.plan_topic(NewTopic {
        name,
        partitions: topic.num_partitions,
        replication: topic.replication_factor,
        assignment: assignment(topic)?,
        configs: configs.collect::<Verdict<_>>()?,
    })?;

    let mut result = CreatableTopicResult::default();
    if call.may(state, Operation::DescribeConfigs, Resource::Topic(name)) {
        let entries = state.configs.describe(&Owner::Topic(name.to_owned()), &planned.configs, call.broker);
        let configs = entries.into_iter().map(|entry| {
            // Here alone, Kafka gives a value back as it was written.
            let written = topic.configs.iter().rfind(|config| config.name.as_str() == entry.key.name);
            CreatableTopicConfigs::default()
                .with_name(entry.key.name.into())
                .with_value(written.map_or(entry.value.map(StrBytes::from), |config| config.value.clone()))
                .with_config_source(entry.source as i8)
        });
        result.configs = Some(configs.collect());
        result.num_partitions = planned.assignment.len() as i32;
        result.replication_factor = planned.assignment[0].len() as i16;
    } else {
        result.topic_config_error_code = TopicAuthorizationFailed.code();
    }
    Ok(result.with_topic_id(if validate_only { Uuid::new_v4() } else { state.create_topic(planned) }))
}

fn assignment(topic: &CreatableTopic) -> Verdict<Vec<Vec<i32>>> {
    let mut assignments: Vec<_> = topic.assignments.iter().collect();
    assignments.sort_by_key(|assignment| assignment.partition_index);
    if (0..).zip(&assignments).any(|(index, assignment)| assignment.partition_index != index) {
        return refuse(InvalidReplicaAssignment, "Partitions must be numbered from 0, each once.");
    }
    Ok(assignments.iter().map(|assignment| assignment.broker_ids.iter().map(|id| id.0).collect()).collect())
}
