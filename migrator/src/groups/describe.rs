//! Where groups stand on one cluster, and who holds each partition.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::Cluster;
use cutover_wire::cluster::{GroupMember, Isolation};
use serde::Serialize;

use crate::Result;
use crate::scan::extents;

/// One group on one cluster.
#[derive(Clone, Debug, Serialize)]
pub struct GroupDescription {
    /// The cluster's label.
    pub cluster: String,
    /// The group.
    pub group: String,
    /// Kafka's name for its state.
    pub state: String,
    /// Its members.
    pub members: Vec<Member>,
    /// The partitions where it has a commit or that a member holds.
    pub partitions: Vec<GroupPartition>,
}

/// A running consumer.
#[derive(Clone, Debug, Serialize)]
pub struct Member {
    /// Its id in the group.
    pub id: String,
    /// The address that it connects from.
    pub host: String,
    /// Its `client.id`.
    pub client_id: String,
}

/// A group's place in one partition. The log's offsets are absent if it is deleted or may not be described.
#[derive(Clone, Debug, Serialize)]
pub struct GroupPartition {
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The log's start.
    pub oldest: Option<i64>,
    /// The log's end.
    pub newest: Option<i64>,
    /// The group's commit.
    pub committed: Option<i64>,
    /// How far the commit is past the log's start. Below 0, retention has overtaken the group.
    pub lead: Option<i64>,
    /// How far the commit is behind the log's end.
    pub lag: Option<i64>,
    /// The member that holds it.
    pub member: Option<Member>,
}

impl From<&GroupMember> for Member {
    fn from(member: &GroupMember) -> Self {
        Self { id: member.id.clone(), host: member.host.clone(), client_id: member.client_id.clone() }
    }
}

/// Describes those of `groups` that exist, and that we may describe.
pub async fn describe(cluster: &Cluster, groups: &[String]) -> Result<Vec<GroupDescription>> {
    let found = super::examine(cluster, groups).await?;
    let held = found.values().flat_map(|(group, _)| &group.members).flat_map(|member| &member.partitions);
    let partitions: BTreeSet<_> =
        found.values().flat_map(|(_, commits)| commits.keys()).chain(held).cloned().collect();
    let logs = extents(cluster, Vec::from_iter(partitions), Isolation::Uncommitted).await;

    let described = found.iter().filter(|(_, (group, _))| group.exists()).map(|(name, (group, commits))| {
        let mut holders: BTreeMap<_, _> = commits.keys().map(|partition| (partition, None)).collect();
        for member in &group.members {
            holders.extend(member.partitions.iter().map(|partition| (partition, Some(member))));
        }
        let partitions = holders.into_iter().map(|(partition, member)| {
            let log = logs[partition].as_ref().ok();
            let committed = commits.get(partition).map(|commit| commit.offset);
            GroupPartition {
                topic: partition.topic.to_string(),
                partition: partition.partition,
                oldest: log.map(|log| log.start),
                newest: log.map(|log| log.end),
                committed,
                lead: log.zip(committed).map(|(log, committed)| committed - log.start),
                lag: log.zip(committed).map(|(log, committed)| log.end - committed),
                member: member.map(Member::from),
            }
        });
        GroupDescription {
            cluster: cluster.config().label.clone(),
            group: name.clone(),
            state: group.state.clone(),
            members: group.members.iter().map(Member::from).collect(),
            partitions: partitions.collect(),
        }
    });
    Ok(described.collect())
}
