//! Finds out what we may do with things that do not exist yet, whatever the authorizer.
//!
//! A broker checks permission before existence. So each probe is a request that could change nothing, and any
//! answer but a denial means yes.

use std::collections::BTreeSet;

use bytes::Bytes;
use futures_util::future::try_join_all;
use kafka_protocol::ResponseError::{GroupAuthorizationFailed, TopicAuthorizationFailed};
use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{
    DeleteRecordsRequest, FetchRequest, GroupId, HeartbeatRequest, ProduceRequest, TopicName,
};
use kafka_protocol::protocol::Request;

use super::{Cluster, NewTopic, PerTopic, Route, topic_name};
use crate::acl::Operation;
use crate::{Call, Result};

/// Later versions of Fetch and Produce name a topic by its id, which one that does not exist lacks.
const LAST_BY_NAME: i16 = 12;
/// No topic has it, so a probe that is let through still touches nothing.
const NO_PARTITION: i32 = i32::MAX;

impl Cluster {
    /// Those of `topics` on which we are denied `operation`.
    pub async fn topics_denied(&self, topics: &[String], operation: Operation) -> Result<BTreeSet<String>> {
        if topics.is_empty() {
            return Ok(BTreeSet::new());
        }
        let names = || topics.iter().map(|name| topic_name(name));
        Ok(match operation {
            Operation::Read => {
                let partition = FetchPartition::default().with_partition(NO_PARTITION);
                let each = names().map(|name| {
                    FetchTopic::default().with_topic(name).with_partitions(vec![partition.clone()])
                });
                let answers =
                    self.send_by_name(FetchRequest::default().with_topics(each.collect())).await?.responses;
                denied_in(
                    answers
                        .iter()
                        .flat_map(|topic| topic.partitions.iter().map(|one| (&topic.topic, one.error_code))),
                )
            }
            Operation::Write => {
                let nothing =
                    PartitionProduceData::default().with_index(NO_PARTITION).with_records(Some(Bytes::new()));
                let each = names().map(|name| {
                    TopicProduceData::default().with_name(name).with_partition_data(vec![nothing.clone()])
                });
                let request = ProduceRequest::default().with_acks(1).with_topic_data(each.collect());
                let answers = self.send_by_name(request).await?.responses;
                denied_in(answers.iter().flat_map(|topic| {
                    topic.partition_responses.iter().map(|one| (&topic.name, one.error_code))
                }))
            }
            Operation::Delete => {
                let nothing = DeleteRecordsPartition::default().with_partition_index(NO_PARTITION);
                let each = names().map(|name| {
                    DeleteRecordsTopic::default().with_name(name).with_partitions(vec![nothing.clone()])
                });
                let answers = self
                    .send(Route::Any, &DeleteRecordsRequest::default().with_topics(each.collect()))
                    .await?
                    .topics;
                denied_in(
                    answers
                        .iter()
                        .flat_map(|topic| topic.partitions.iter().map(|one| (&topic.name, one.error_code))),
                )
            }
            Operation::Create => {
                let smallest = |name: &String| NewTopic {
                    name: name.clone(),
                    partitions: 1,
                    replication_factor: 1,
                    configs: [].into(),
                };
                denied(self.create_topics(&Vec::from_iter(topics.iter().map(smallest)), true).await?)
            }
            Operation::Alter => {
                denied(self.grow_topics(&topics.iter().map(|name| (name.clone(), 1)).collect(), true).await?)
            }
            Operation::DescribeConfigs => denied(self.topic_configs(topics).await?),
            Operation::AlterConfigs => {
                let change = |name: &String| {
                    (name.clone(), [("retention.ms".to_owned(), Some("-1".to_owned()))].into())
                };
                denied(self.alter_topic_configs(&topics.iter().map(change).collect(), true).await?)
            }
            _ => {
                let missing = &self.describe_topics(topics).await?.missing;
                missing
                    .iter()
                    .filter(|(_, code)| **code == TopicAuthorizationFailed)
                    .map(|(name, _)| name.to_string())
                    .collect()
            }
        })
    }

    /// Those of `groups` that we may not join or commit for, which both take Read.
    pub async fn groups_denied(&self, groups: &[String]) -> Result<BTreeSet<String>> {
        let connection = self.connection(Route::Any).await?;
        let beat = |group: &String| {
            let request = HeartbeatRequest::default().with_group_id(GroupId(group.clone().into()));
            connection.send(&request.with_member_id("cutover-check".into()))
        };
        let answers = groups.iter().zip(try_join_all(groups.iter().map(beat)).await?);
        let denied = answers.filter(|(_, answer)| answer.error_code == GroupAuthorizationFailed.code());
        Ok(denied.map(|(group, _)| group.clone()).collect())
    }

    async fn send_by_name<R: Request>(&self, request: R) -> Result<R::Response> {
        let connection = self.connection(Route::Any).await?;
        let (version, mut body) = (connection.version::<R>()?.min(LAST_BY_NAME), Vec::new());
        request.encode(&mut body, version).expect("a probe uses only fields that every version has");
        connection.send_encoded::<R>(Ok((version, vec![body.into()])), Call::default()).await
    }
}

fn denied_in<'a>(answers: impl Iterator<Item = (&'a TopicName, i16)>) -> BTreeSet<String> {
    answers
        .filter(|(_, code)| *code == TopicAuthorizationFailed.code())
        .map(|(name, _)| name.to_string())
        .collect()
}

fn denied<T>(answers: PerTopic<T>) -> BTreeSet<String> {
    let denied =
        answers.into_iter().filter(|(_, answer)| answer.as_ref().is_err_and(|error| error.is_denied()));
    denied.map(|(name, _)| name).collect()
}
