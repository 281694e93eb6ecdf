//! Metadata, v0-13.
//!
//! A topic that is created on first use is in the same answer; Kafka makes the client ask again.

use kafka_protocol::ResponseError::{InvalidRequest, LeaderNotAvailable, UnknownTopicOrPartition};
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};

use super::call::Gate;
use super::call::located;
use super::{Call, broker_ids, distinct_by, text};
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::{State, check_topic_name, is_internal};

pub(super) fn handle(state: &mut State, call: &Call, request: MetadataRequest) -> MetadataResponse {
    let asked = request.topics.as_deref().unwrap_or_default();
    if call.version < 12 && asked.iter().any(|topic| topic.name.is_none() || !topic.topic_id.is_nil()) {
        let refused = asked.iter().map(|topic| {
            MetadataResponseTopic::default()
                .with_error_code(InvalidRequest.code())
                .with_name(Some(topic.name.clone().unwrap_or_default()))
                .with_topic_id(topic.topic_id)
        });
        return MetadataResponse::default().with_topics(refused.collect());
    }
    let describe = |state: &State, name: &str| {
        let operations =
            call.operations(state, Resource::Topic(name), request.include_topic_authorized_operations);
        describe_topic(state, call, name).with_topic_authorized_operations(operations)
    };
    let topics = match request.topics.filter(|topics| call.version > 0 || !topics.is_empty()) {
        None => {
            let visible = state
                .topics
                .keys()
                .filter(|name| call.may(state, Operation::Describe, Resource::Topic(name)));
            visible.map(|name| describe(state, name)).collect()
        }
        Some(topics) => distinct_by(topics, |topic| (topic.name.clone(), topic.topic_id))
            .map(|topic| match find(state, call, &topic, request.allow_auto_topic_creation) {
                Ok(name) => describe(state, &name),
                Err(error) => {
                    let name =
                        if topic.topic_id.is_nil() { Some(topic.name.unwrap_or_default()) } else { None };
                    MetadataResponseTopic::default()
                        .with_error_code(error.code())
                        .with_name(name)
                        .with_topic_id(topic.topic_id)
                }
            })
            .collect(),
    };
    let brokers = state
        .running_brokers()
        .into_iter()
        .map(|id| located!(MetadataResponseBroker, call, state, id).with_node_id(id.into()));
    let operations = match request.include_cluster_authorized_operations {
        true if !call.may(state, Operation::Describe, Resource::Cluster) => 0,
        wanted => call.operations(state, Resource::Cluster, wanted),
    };
    MetadataResponse::default()
        .with_brokers(brokers.collect())
        .with_cluster_id(Some(text(&state.cluster_id)))
        .with_controller_id(state.controller().into())
        .with_topics(topics)
        .with_cluster_authorized_operations(operations)
}

fn find(state: &mut State, call: &Call, topic: &MetadataRequestTopic, may_create: bool) -> Gate<String> {
    let name = match &topic.name {
        Some(name) if topic.topic_id.is_nil() => name.to_string(),
        _ => state.topic_name(topic.topic_id)?.to_owned(),
    };
    call.require(state, Operation::Describe, Resource::Topic(&name))?;
    if !state.topics.contains_key(&name) {
        check_topic_name(&name).map_err(|refusal| refusal.error)?;
        if !may_create || !state.configs.broker::<bool>("auto.create.topics.enable") {
            return Err(UnknownTopicOrPartition);
        }
        call.require_on_topic_or_cluster(state, Operation::Create, &name)?;
        state.ensure_topic(&name).or(Err(UnknownTopicOrPartition))?;
    }
    Ok(name)
}

fn describe_topic(state: &State, call: &Call, name: &str) -> MetadataResponseTopic {
    let topic = &state.topics[name];
    let partitions = (0..).zip(&topic.partitions).map(|(index, partition)| {
        MetadataResponsePartition::default()
            .with_error_code(partition.leader.ok_or(LeaderNotAvailable).code())
            .with_partition_index(index)
            .with_leader_id(partition.leader.unwrap_or(-1).into())
            .with_leader_epoch(partition.epoch())
            .with_replica_nodes(broker_ids(&partition.replicas))
            .with_isr_nodes(broker_ids(&partition.in_sync))
            .with_offline_replicas(broker_ids(&state.offline_replicas(partition)))
    });
    MetadataResponseTopic::default()
        .with_error_code(call.injected().code())
        .with_name(Some(text(name)))
        .with_topic_id(topic.id)
        .with_is_internal(is_internal(name))
        .with_partitions(partitions.collect())
}
