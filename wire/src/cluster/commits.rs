//! Reads and writes the committed offsets of groups.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_commit_request::{
    OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse, OffsetFetchRequest};
use kafka_protocol::protocol::StrBytes;
use tokio::time::Instant;

use super::coordinators::group_id;
use super::{Cluster, PerGroup, TopicPartition, topic_name};
use crate::{Call, Connection, Result};

const GROUPS_PER_FETCH: usize = 250;
/// A commit names one group, and a connection's commits each wait out the coordinator's linger in turn. So many
/// groups are spread over several connections.
const GROUPS_PER_LANE: usize = 16;
const MOST_LANES: usize = 32;

/// A group's place in one partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commit {
    /// The next offset to read.
    pub offset: i64,
    /// The text that the application stored with it.
    pub metadata: String,
}

/// One group's commits.
pub type Commits = BTreeMap<TopicPartition, Commit>;

/// A topic's name, and for each partition its index, error code, offset and metadata.
type FetchedTopic = (Arc<str>, Vec<(i32, i16, i64, Option<StrBytes>)>);

/// Both shapes of the response have the same fields, in types of their own.
macro_rules! fetched_topics {
    ($topics:expr) => {
        $topics.into_iter().map(|topic| {
            let partitions = topic.partitions.into_iter();
            let partitions =
                partitions.map(|at| (at.partition_index, at.error_code, at.committed_offset, at.metadata));
            (topic.name.as_str().into(), partitions.collect())
        })
    };
}

impl Cluster {
    /// Every commit of each group. With `stable`, it waits for those that a transaction has yet to settle.
    pub async fn commits(&self, groups: impl IntoIterator<Item = String>, stable: bool) -> PerGroup<Commits> {
        self.ask_coordinators(groups, |connection, groups| async move {
            let version = connection.version::<OffsetFetchRequest>()?;
            let request = OffsetFetchRequest::default().with_require_stable(stable && version >= 7);
            if version < 8 {
                let ask = |group: &String| request.clone().with_group_id(group_id(group)).with_topics(None);
                let replies = try_join_all(groups.iter().map(|group| connection.send(&ask(group)))).await?;
                let read = groups.iter().zip(replies).map(|(group, reply)| {
                    self.read_commits(group, reply.error_code, fetched_topics!(reply.topics))
                });
                return Ok(read.collect());
            }
            let entry = |group: &String| {
                OffsetFetchRequestGroup::default().with_group_id(group_id(group)).with_topics(None)
            };
            let replies = groups
                .chunks(GROUPS_PER_FETCH)
                .map(|some| connection.send(&request.clone().with_groups(some.iter().map(entry).collect())));
            let found = try_join_all(replies).await?.into_iter().flat_map(|reply| reply.groups);
            Ok(found
                .map(|group| {
                    self.read_commits(&group.group_id, group.error_code, fetched_topics!(group.topics))
                })
                .collect())
        })
        .await
    }

    /// Commits for groups that have no member, and creates those that do not exist. A group with members
    /// answers `UnknownMemberId`. No request leaves after `not_after`.
    pub async fn commit(
        &self,
        commits: &BTreeMap<String, Commits>,
        not_after: Option<Instant>,
    ) -> PerGroup<()> {
        let groups: Vec<String> = commits.keys().cloned().collect();
        let lanes = groups.chunks(groups.len().div_ceil(MOST_LANES).max(GROUPS_PER_LANE)).enumerate();
        let lanes = lanes.map(|(lane, groups)| {
            let (cluster, groups) = (if lane == 0 { self.clone() } else { self.fork() }, groups.to_vec());
            async move {
                let ask = |connection, groups| cluster.commit_on(connection, groups, commits, not_after);
                cluster.ask_coordinators(groups, ask).await
            }
        });
        join_all(lanes.collect::<Vec<_>>()).await.into_iter().flatten().collect()
    }

    async fn commit_on(
        &self,
        connection: Connection,
        groups: Vec<String>,
        commits: &BTreeMap<String, Commits>,
        not_after: Option<Instant>,
    ) -> Result<PerGroup<()>> {
        if not_after.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(self.refusal("OffsetCommit", ResponseError::OperationNotAttempted, None));
        }
        let call =
            Call { not_after: not_after.map(|at| tokio::sync::watch::channel(at).1), ..Call::default() };
        let replies =
            groups.iter().map(|group| connection.send_with(&request(group, &commits[group]), call.clone()));
        let replies = join_all(replies.collect::<Vec<_>>()).await;
        let read = groups.into_iter().zip(replies).map(|(group, reply)| {
            let answer = reply.and_then(|reply| self.check_commit(&group, &reply));
            (group, answer)
        });
        Ok(read.collect())
    }

    fn check_commit(&self, group: &str, reply: &OffsetCommitResponse) -> Result<()> {
        for topic in &reply.topics {
            for at in &topic.partitions {
                let (topic, index) = (topic.name.as_str(), at.partition_index);
                self.check(
                    format_args!("group {group}, topic {topic} partition {index}"),
                    at.error_code,
                    None,
                )?;
            }
        }
        Ok(())
    }

    fn read_commits(
        &self,
        group: &str,
        code: i16,
        topics: impl Iterator<Item = FetchedTopic>,
    ) -> (String, Result<Commits>) {
        let read = || {
            let mut commits = Commits::new();
            if code != ResponseError::GroupIdNotFound.code() {
                self.check_group(group, code)?;
            }
            for (topic, partitions) in topics {
                for (index, code, offset, metadata) in partitions {
                    let name = TopicPartition::new(topic.clone(), index);
                    self.check(format_args!("group {group}, {name}"), code, None)?;
                    if offset >= 0 {
                        let metadata = metadata.map(|text| text.to_string()).unwrap_or_default();
                        commits.insert(name, Commit { offset, metadata });
                    }
                }
            }
            Ok(commits)
        };
        (group.to_owned(), read())
    }
}

fn request(group: &str, commits: &Commits) -> OffsetCommitRequest {
    let entry = |(name, commit): &(&TopicPartition, &Commit)| {
        // An epoch from another cluster would make consumers distrust this one's metadata, or see a truncation.
        OffsetCommitRequestPartition::default()
            .with_partition_index(name.partition)
            .with_committed_offset(commit.offset)
            .with_committed_leader_epoch(-1)
            .with_committed_metadata(Some(StrBytes::from_string(commit.metadata.clone())))
    };
    let commits: Vec<_> = commits.iter().collect();
    let topics = commits.chunk_by(|a, b| a.0.topic == b.0.topic).map(|topic| {
        let named = OffsetCommitRequestTopic::default().with_name(topic_name(&topic[0].0.topic));
        named.with_partitions(topic.iter().map(entry).collect())
    });
    OffsetCommitRequest::default()
        .with_group_id(group_id(group))
        .with_generation_id_or_member_epoch(-1)
        .with_topics(topics.collect())
}
