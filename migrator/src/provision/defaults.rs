//! Learns the target's topic defaults without any permission on the cluster itself.

use cutover_wire::cluster::topic_name;
use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::{CreateTopicsRequest, DescribeConfigsRequest};

use crate::settings::Defaults;
use crate::{Link, Result, state};

const TOPIC_RESOURCE: i8 = 2;
const TOPIC_OVERRIDE: i8 = 1;

/// Reads the settings that a new topic gets off the link's state topic, or a dry run of creating it, or any topic.
pub(crate) async fn defaults(link: &Link) -> Result<Defaults> {
    let [own, _] = state::topics(&link.config.name, 1);
    let mut found = beneath(&link.target, &own.name).await?;
    if found.0.is_empty() {
        found = of_new_topic(&link.target, &own.name).await?;
    }
    if found.0.is_empty()
        && let Some(any) = link.target.metadata().await?.topics.values().find(|topic| !topic.internal)
    {
        found = beneath(&link.target, &any.name).await?;
    }
    Ok(found)
}

/// What a topic's settings would be without its overrides.
async fn beneath(target: &Cluster, topic: &str) -> Result<Defaults> {
    let resource = DescribeConfigsResource::default()
        .with_resource_type(TOPIC_RESOURCE)
        .with_resource_name(topic.to_owned().into())
        .with_configuration_keys(None);
    let request =
        DescribeConfigsRequest::default().with_resources(vec![resource]).with_include_synonyms(true);
    let entries =
        target.send(Route::Any, &request).await?.results.into_iter().flat_map(|result| result.configs);
    let defaults = entries.filter(|entry| !entry.read_only).map(|entry| {
        let value = if entry.config_source == TOPIC_OVERRIDE {
            let inherited = entry.synonyms.into_iter().find(|synonym| synonym.source != TOPIC_OVERRIDE);
            // A broker may state a time in other units than the topic does.
            inherited
                .filter(|by| !by.name.ends_with(".hours") && !by.name.ends_with(".minutes"))
                .and_then(|by| by.value)
        } else {
            entry.value
        };
        (entry.name.to_string(), value.map(|value| value.to_string()))
    });
    Ok(Defaults(defaults.collect()))
}

async fn of_new_topic(target: &Cluster, name: &str) -> Result<Defaults> {
    let replicas = target.cached().brokers.len().min(3) as i16;
    let topic = CreatableTopic::default().with_name(topic_name(name)).with_num_partitions(1);
    let request = CreateTopicsRequest::default()
        .with_topics(vec![topic.with_replication_factor(replicas)])
        .with_validate_only(true);
    let topics = target.send(Route::Controller, &request).await?.topics;
    let entries = topics.into_iter().flat_map(|topic| topic.configs.unwrap_or_default());
    let defaults = entries.filter(|entry| !entry.read_only);
    Ok(Defaults(
        defaults.map(|entry| (entry.name.to_string(), entry.value.map(|value| value.to_string()))).collect(),
    ))
}
