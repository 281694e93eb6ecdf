//! Which groups exist, and who is in them, under the classic, consumer and streams protocols.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};
use futures_util::future::try_join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DeleteGroupsRequest, DescribeGroupsRequest, ListGroupsRequest,
    StreamsGroupDescribeRequest,
};

use super::coordinators::group_ids;
use super::{Cluster, PerGroup, Route, TopicPartition};
use crate::{Connection, Result};

/// A group as its coordinator sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Kafka's name for its state, such as `Stable` or `Empty`. A group that does not exist is `Dead`.
    pub state: String,
    /// Its members.
    pub members: Vec<GroupMember>,
}

/// One member of a group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupMember {
    /// The id that it has in the group.
    pub id: String,
    /// Its `client.id`.
    pub client_id: String,
    /// The address that it connects from.
    pub host: String,
    /// The partitions that it holds. Empty during a rebalance, and for a member that is no plain consumer.
    pub partitions: Vec<TopicPartition>,
}

impl Group {
    /// Whether the coordinator knows it.
    pub fn exists(&self) -> bool {
        self.state != "Dead"
    }
}

impl GroupMember {
    fn new(id: &str, client_id: &str, host: &str, partitions: Vec<TopicPartition>) -> Self {
        let host = host.trim_start_matches('/').to_owned();
        Self { id: id.to_owned(), client_id: client_id.to_owned(), host, partitions }
    }
}

impl Cluster {
    /// The groups that we may describe, each with its protocol type: `consumer`, `streams`, `share`, `connect`,
    /// or nothing for one that only ever had commits.
    pub async fn list_groups(&self) -> Result<BTreeMap<String, String>> {
        let metadata = self.describe_topics::<&str>([]).await?;
        let lists = metadata.brokers.keys().map(|&broker| {
            self.call(Route::Broker(broker), |_| ListGroupsRequest::default(), |response| response.error_code)
        });
        let listed = try_join_all(lists).await?.into_iter().flat_map(|response| response.groups);
        Ok(listed.map(|group| (group.group_id.to_string(), group.protocol_type.to_string())).collect())
    }

    /// Each group's state and members.
    pub async fn describe_groups(&self, groups: impl IntoIterator<Item = String>) -> PerGroup<Group> {
        self.ask_coordinators(groups, |connection, groups| async move {
            // Each protocol has its own request, and calls the groups of the others unknown.
            let unknown = |found: &PerGroup<Group>| -> Vec<String> {
                let dead =
                    found.iter().filter(|(_, group)| group.as_ref().is_ok_and(|group| !group.exists()));
                dead.map(|(name, _)| name.clone()).collect()
            };
            let mut found = self.classic_groups(&connection, &groups).await?;
            found.extend(self.consumer_groups(&connection, &unknown(&found)).await?);
            found.extend(self.streams_groups(&connection, &unknown(&found)).await?);
            Ok(found)
        })
        .await
    }

    /// Deletes groups that have no member, with their commits. One that does not exist counts as deleted.
    pub async fn delete_groups(&self, groups: impl IntoIterator<Item = String>) -> PerGroup<()> {
        self.ask_coordinators(groups, |connection, groups| async move {
            let request = DeleteGroupsRequest::default().with_groups_names(group_ids(&groups));
            let results = connection.send(&request).await?.results.into_iter().map(|result| {
                let code = if is_unknown(result.error_code) { 0 } else { result.error_code };
                (result.group_id.to_string(), self.check_group(&result.group_id, code))
            });
            Ok(results.collect())
        })
        .await
    }

    async fn classic_groups(&self, connection: &Connection, groups: &[String]) -> Result<PerGroup<Group>> {
        let request = DescribeGroupsRequest::default().with_groups(group_ids(groups));
        let described = connection.send(&request).await?.groups.into_iter().map(|group| {
            let members = group.members.iter().map(|member| {
                let consumes = group.protocol_type.as_str() == "consumer";
                let partitions = consumes.then(|| assignment(member.member_assignment.clone())).flatten();
                let partitions = partitions.unwrap_or_default();
                GroupMember::new(&member.member_id, &member.client_id, &member.client_host, partitions)
            });
            self.described(&group.group_id, group.error_code, &group.group_state, members.collect())
        });
        Ok(described.collect())
    }

    async fn consumer_groups(&self, connection: &Connection, groups: &[String]) -> Result<PerGroup<Group>> {
        if groups.is_empty() || connection.version::<ConsumerGroupDescribeRequest>().is_err() {
            return Ok(PerGroup::new());
        }
        let request = ConsumerGroupDescribeRequest::default().with_group_ids(group_ids(groups));
        let described = connection.send(&request).await?.groups.into_iter().map(|group| {
            let members = group.members.iter().map(|member| {
                let partitions = member.assignment.topic_partitions.iter().flat_map(|topic| {
                    topic
                        .partitions
                        .iter()
                        .map(|&index| TopicPartition::new(topic.topic_name.as_str(), index))
                });
                GroupMember::new(
                    &member.member_id,
                    &member.client_id,
                    &member.client_host,
                    partitions.collect(),
                )
            });
            self.described(&group.group_id, group.error_code, &group.group_state, members.collect())
        });
        Ok(described.collect())
    }

    async fn streams_groups(&self, connection: &Connection, groups: &[String]) -> Result<PerGroup<Group>> {
        if groups.is_empty() || connection.version::<StreamsGroupDescribeRequest>().is_err() {
            return Ok(PerGroup::new());
        }
        let request = StreamsGroupDescribeRequest::default().with_group_ids(group_ids(groups));
        let described = connection.send(&request).await?.groups.into_iter().map(|group| {
            let members = group.members.iter().map(|member| {
                GroupMember::new(&member.member_id, &member.client_id, &member.client_host, Vec::new())
            });
            self.described(&group.group_id, group.error_code, &group.group_state, members.collect())
        });
        Ok(described.collect())
    }

    fn described(
        &self,
        name: &str,
        code: i16,
        state: &str,
        members: Vec<GroupMember>,
    ) -> (String, Result<Group>) {
        // A broker may offer a protocol's request while the protocol is switched off.
        let group = match is_unknown(code) || code == ResponseError::UnsupportedVersion.code() {
            true => Ok(Group { state: "Dead".to_owned(), members: Vec::new() }),
            false => self.check_group(name, code).map(|()| Group { state: state.to_owned(), members }),
        };
        (name.to_owned(), group)
    }
}

fn is_unknown(code: i16) -> bool {
    code == ResponseError::GroupIdNotFound.code()
}

/// The partitions in a consumer's assignment. Any client can write these bytes, so no count in them is trusted.
fn assignment(mut bytes: Bytes) -> Option<Vec<TopicPartition>> {
    let (_version, mut partitions) = (bytes.try_get_i16().ok()?, Vec::new());
    for _ in 0..bytes.try_get_i32().ok()? {
        let length = usize::from(bytes.try_get_u16().ok()?);
        let topic: std::sync::Arc<str> = str::from_utf8(bytes.get(..length)?).ok()?.into();
        bytes.advance(length);
        for _ in 0..bytes.try_get_i32().ok()? {
            partitions.push(TopicPartition::new(topic.clone(), bytes.try_get_i32().ok()?));
        }
    }
    Some(partitions)
}
