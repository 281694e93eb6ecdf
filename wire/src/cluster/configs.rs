//! Reads and changes the settings of topics and brokers.

use std::collections::BTreeMap;

use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::DescribeConfigsResult;
use kafka_protocol::messages::{
    AlterConfigsRequest, DescribeConfigsRequest, IncrementalAlterConfigsRequest,
    alter_configs_request as whole, incremental_alter_configs_request as incremental,
};
use kafka_protocol::protocol::StrBytes;

use super::{Cluster, PerTopic, Route};
use crate::Result;

const TOPIC: i8 = 2;
const BROKER: i8 = 4;

/// The effective settings of a topic or broker, by name.
pub type Configs = BTreeMap<String, ConfigEntry>;

/// New overrides for each topic. `None` removes an override.
pub type ConfigChanges = BTreeMap<String, BTreeMap<String, Option<String>>>;

/// One effective setting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigEntry {
    /// Its value; `None` if it is unset or secret.
    pub value: Option<String>,
    /// Where the value comes from.
    pub source: ConfigSource,
    /// Whether the cluster refuses to change it.
    pub read_only: bool,
}

/// Where a setting's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigSource {
    /// An override on the topic.
    Topic,
    /// The broker's or the cluster's configuration.
    Broker,
    /// Kafka's built-in default.
    Default,
}

impl Cluster {
    /// The effective settings of each topic.
    pub async fn topic_configs(&self, topics: &[String]) -> Result<PerTopic<Configs>> {
        self.ask_about_topics(
            Route::Any,
            topics.iter().map(|name| (&**name, 8, ())).collect(),
            |topics, _| describe(TOPIC, topics.iter().map(|(name, ..)| name.to_string())),
            |response| {
                let read = |result: DescribeConfigsResult| {
                    (
                        result.resource_name.to_string(),
                        result.error_code,
                        result.error_message.clone(),
                        read(result),
                    )
                };
                response.results.into_iter().map(read).collect()
            },
        )
        .await
    }

    /// The effective settings of one broker.
    pub async fn broker_configs(&self, broker: i32) -> Result<Configs> {
        let request = |_| describe(BROKER, [broker.to_string()].into_iter());
        let response = self.call(Route::Broker(broker), request, |response| {
            response.results.first().map_or(0, |result| result.error_code)
        });
        Ok(response.await?.results.into_iter().flat_map(read).collect())
    }

    /// Sets or removes overrides, and leaves the others as they are.
    pub async fn alter_topic_configs(
        &self,
        changes: &ConfigChanges,
        validate_only: bool,
    ) -> Result<PerTopic<()>> {
        let any = self.connection(Route::Any).await;
        if any.is_ok_and(|any| any.version::<IncrementalAlterConfigsRequest>().is_err()) {
            return self.replace_topic_configs(changes, validate_only).await;
        }
        let resource = |name: &str| {
            let configs = changes[name].iter().map(|(key, value)| {
                incremental::AlterableConfig::default()
                    .with_name(key.clone().into())
                    .with_config_operation(value.is_none().into())
                    .with_value(value.clone().map(StrBytes::from))
            });
            let resource = incremental::AlterConfigsResource::default().with_resource_type(TOPIC);
            resource.with_resource_name(name.to_owned().into()).with_configs(configs.collect())
        };
        self.ask_about_topics(
            Route::Controller,
            changes.iter().map(|(name, changes)| (&**name, changes.len(), ())).collect(),
            |topics, _| {
                let resources = topics.iter().map(|(name, ..)| resource(name)).collect();
                IncrementalAlterConfigsRequest::default()
                    .with_resources(resources)
                    .with_validate_only(validate_only)
            },
            |response| {
                let topics = response.responses.into_iter();
                topics
                    .map(|done| (done.resource_name.to_string(), done.error_code, done.error_message, ()))
                    .collect()
            },
        )
        .await
    }

    /// Before Kafka 2.3 a request replaces all of a topic's overrides.
    async fn replace_topic_configs(
        &self,
        changes: &ConfigChanges,
        validate_only: bool,
    ) -> Result<PerTopic<()>> {
        let (mut answers, mut wanted) = (PerTopic::new(), ConfigChanges::new());
        for (name, configs) in self.topic_configs(&Vec::from_iter(changes.keys().cloned())).await? {
            match configs {
                Ok(configs) => {
                    let overrides =
                        configs.into_iter().filter(|(_, entry)| entry.source == ConfigSource::Topic);
                    let all = overrides.map(|(key, entry)| (key, entry.value)).chain(changes[&name].clone());
                    wanted.insert(name, all.collect());
                }
                Err(error) => _ = answers.insert(name, Err(error)),
            }
        }
        let resource = |name: &str| {
            let configs = wanted[name].iter().filter(|(_, value)| value.is_some()).map(|(key, value)| {
                whole::AlterableConfig::default()
                    .with_name(key.clone().into())
                    .with_value(value.clone().map(Into::into))
            });
            let resource = whole::AlterConfigsResource::default().with_resource_type(TOPIC);
            resource.with_resource_name(name.to_owned().into()).with_configs(configs.collect())
        };
        let replaced = self.ask_about_topics(
            Route::Controller,
            wanted.iter().map(|(name, configs)| (&**name, configs.len(), ())).collect(),
            |topics, _| {
                let resources = topics.iter().map(|(name, ..)| resource(name)).collect();
                AlterConfigsRequest::default().with_resources(resources).with_validate_only(validate_only)
            },
            |response| {
                let topics = response.responses.into_iter();
                topics
                    .map(|done| (done.resource_name.to_string(), done.error_code, done.error_message, ()))
                    .collect()
            },
        );
        answers.extend(replaced.await?);
        Ok(answers)
    }
}

fn describe(kind: i8, names: impl Iterator<Item = String>) -> DescribeConfigsRequest {
    let resources = names.map(|name| {
        let resource = DescribeConfigsResource::default().with_resource_type(kind);
        resource.with_resource_name(name.into()).with_configuration_keys(None)
    });
    DescribeConfigsRequest::default().with_resources(resources.collect())
}

fn read(result: DescribeConfigsResult) -> Configs {
    let entries = result.configs.into_iter().map(|entry| {
        let source = match entry.config_source {
            1 => ConfigSource::Topic,
            5 => ConfigSource::Default,
            _ => ConfigSource::Broker,
        };
        let value = entry.value.map(|value| value.to_string());
        (entry.name.to_string(), ConfigEntry { value, source, read_only: entry.read_only })
    });
    entries.collect()
}
