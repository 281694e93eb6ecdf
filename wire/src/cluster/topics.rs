//! Creates, grows and deletes topics, many to a request.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::{
    CreatePartitionsRequest, CreateTopicsRequest, DeleteTopicsRequest, TopicName,
};
use kafka_protocol::protocol::{Request, StrBytes};

use super::{Cluster, Route, Topic, topic_name};
use crate::Result;

/// The controller refuses a request that makes 10,000 metadata records, and a partition or a setting is one each.
const RECORDS_A_REQUEST: usize = 4000;

/// An answer or an error for each topic that was named.
pub type PerTopic<T> = BTreeMap<String, Result<T>>;

/// A topic to create.
#[derive(Clone, Debug)]
pub struct NewTopic {
    /// Its name.
    pub name: String,
    /// How many partitions it gets.
    pub partitions: i32,
    /// How many replicas each has, or -1 for the cluster's default.
    pub replication_factor: i16,
    /// Its overrides.
    pub configs: BTreeMap<String, String>,
}

pub(super) type Answer<V> = (String, i16, Option<StrBytes>, V);

impl Cluster {
    /// Creates topics, and waits until every broker knows them. With `validate_only`, it only asks if it could.
    pub async fn create_topics(&self, topics: &[NewTopic], validate_only: bool) -> Result<PerTopic<()>> {
        // Before Kafka 2.4 a request cannot ask for the default replication factor.
        let fallback_replicas = self.cached().brokers.len().min(3) as i16;
        let entry = |topic: &NewTopic, version| {
            let configs = topic.configs.iter().map(|(key, value)| {
                CreatableTopicConfig::default()
                    .with_name(key.clone().into())
                    .with_value(Some(value.clone().into()))
            });
            let unsayable = topic.replication_factor < 0 && version < 4;
            CreatableTopic::default()
                .with_name(topic_name(&topic.name))
                .with_num_partitions(topic.partitions)
                .with_replication_factor(if unsayable { fallback_replicas } else { topic.replication_factor })
                .with_configs(configs.collect())
        };
        let size = |topic: &NewTopic| 1 + topic.partitions.max(0) as usize + topic.configs.len();
        let answers = self
            .ask_about_topics(
                Route::Controller,
                topics.iter().map(|topic| (&*topic.name, size(topic), topic)).collect(),
                |topics, version| {
                    CreateTopicsRequest::default()
                        .with_topics(topics.iter().map(|(_, _, topic)| entry(topic, version)).collect())
                        .with_timeout_ms(self.timeout_ms())
                        .with_validate_only(validate_only)
                },
                |response| {
                    let topics = response.topics.into_iter();
                    topics
                        .map(|topic| (topic.name.to_string(), topic.error_code, topic.error_message, ()))
                        .collect()
                },
            )
            .await?;
        if !validate_only {
            self.await_brokers(&answers, |_, topic| topic.is_some_and(is_led)).await?;
        }
        Ok(answers)
    }

    /// Raises each topic's partition count to the given one, and waits until every broker knows.
    pub async fn grow_topics(
        &self,
        counts: &BTreeMap<String, i32>,
        validate_only: bool,
    ) -> Result<PerTopic<()>> {
        let entry = |&(name, _, count): &(&str, usize, i32)| {
            CreatePartitionsTopic::default()
                .with_name(topic_name(name))
                .with_count(count)
                .with_assignments(None)
        };
        let answers = self
            .ask_about_topics(
                Route::Controller,
                counts.iter().map(|(name, &count)| (&**name, count.max(1) as usize, count)).collect(),
                |topics, _| {
                    CreatePartitionsRequest::default()
                        .with_topics(topics.iter().map(entry).collect())
                        .with_timeout_ms(self.timeout_ms())
                        .with_validate_only(validate_only)
                },
                |response| {
                    let topics = response.results.into_iter();
                    topics
                        .map(|topic| (topic.name.to_string(), topic.error_code, topic.error_message, ()))
                        .collect()
                },
            )
            .await?;
        let grown = |name: &str, topic: Option<&Topic>| {
            topic.is_some_and(|topic| topic.partitions.len() as i32 >= counts[name] && is_led(topic))
        };
        if !validate_only {
            self.await_brokers(&answers, grown).await?;
        }
        Ok(answers)
    }

    /// Deletes topics, and waits until no broker lists them.
    pub async fn delete_topics(&self, names: &[String]) -> Result<PerTopic<()>> {
        let before = self.describe_topics(names).await?;
        let answers = self
            .ask_about_topics(
                Route::Controller,
                names.iter().map(|name| (&**name, 1, ())).collect(),
                |topics, _| {
                    let names = topics.iter().map(|(name, ..)| topic_name(name)).collect();
                    DeleteTopicsRequest::default().with_topic_names(names).with_timeout_ms(self.timeout_ms())
                },
                |response| {
                    let name =
                        |name: Option<_>| name.map_or_else(String::new, |name: TopicName| name.to_string());
                    let topics = response.responses.into_iter();
                    topics
                        .map(|topic| (name(topic.name), topic.error_code, topic.error_message, ()))
                        .collect()
                },
            )
            .await?;
        let old_id = |name: &str| before.topics.get(name).map(|topic| topic.id);
        self.await_brokers(&answers, |name, topic| topic.is_none_or(|topic| Some(topic.id) != old_id(name)))
            .await?;
        Ok(answers)
    }

    /// Sends `topics`, each a name, a size and a question, in as few requests as their sizes allow. Retries those
    /// whose error passes.
    pub(super) async fn ask_about_topics<T: Copy + Sync, R: Request, V>(
        &self,
        route: Route<'_>,
        mut open: Vec<(&str, usize, T)>,
        build: impl Fn(&[(&str, usize, T)], i16) -> R,
        read: impl Fn(R::Response) -> Vec<Answer<V>>,
    ) -> Result<PerTopic<V>> {
        let (mut answers, mut retry) = (PerTopic::new(), self.retry());
        while !open.is_empty() {
            let mut unsent = &open[..];
            while !unsent.is_empty() {
                let mut total = 0;
                let over = unsent.iter().position(|(_, size, _)| {
                    total += size;
                    total > RECORDS_A_REQUEST
                });
                let (chunk, rest) = unsent.split_at(over.unwrap_or(unsent.len()).max(1));
                for (name, code, message, answer) in
                    read(self.call(route, |version| build(chunk, version), |_| 0).await?)
                {
                    let outcome = self.check(format_args!("topic {name}"), code, message.as_ref());
                    answers.insert(name, outcome.map(|()| answer));
                }
                unsent = rest;
            }
            open.retain(|(name, ..)| {
                let answer = answers.entry(name.to_string()).or_insert_with(|| {
                    Err(self.refusal(format_args!("topic {name}"), ResponseError::NetworkException, None))
                });
                let passes = |error: &crate::Error| {
                    error.is_retriable() && error.code() != Some(ResponseError::UnknownTopicOrPartition)
                };
                answer.as_ref().is_err_and(passes)
            });
            if open.is_empty() || !retry.pause().await {
                break;
            }
            self.forget(route).await;
        }
        Ok(answers)
    }

    /// Brokers learn of a change one by one. Waiting for all lets later calls trust an unknown-topic answer.
    async fn await_brokers(
        &self,
        answers: &PerTopic<()>,
        done: impl Fn(&str, Option<&Topic>) -> bool,
    ) -> Result<()> {
        let changed = answers.iter().filter(|(_, answer)| {
            answer.as_ref().err().is_none_or(|error| error.code() == Some(ResponseError::TopicAlreadyExists))
        });
        let names: Vec<Arc<str>> = changed.map(|(name, _)| name.as_str().into()).collect();
        let mut retry = self.retry();
        while !names.is_empty() {
            let brokers: Vec<i32> = self.cached().brokers.keys().copied().collect();
            let views =
                join_all(brokers.into_iter().map(|id| self.metadata_from(Some(id), Some(&names)))).await;
            // A broker that cannot be asked is not one that a later call will ask either.
            let settled = views
                .iter()
                .flatten()
                .all(|view| names.iter().all(|name| done(name, view.topics.get(name).map(|topic| &**topic))));
            if settled || !retry.pause().await {
                self.refresh(Some(&names)).await?;
                break;
            }
        }
        Ok(())
    }
}

fn is_led(topic: &Topic) -> bool {
    topic.partitions.iter().all(|partition| partition.leader >= 0)
}
