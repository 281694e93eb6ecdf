//! Who is mirroring, and waiting for them to stop.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use cutover_wire::{Cluster, Route, TopicPartition};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{DescribeGroupsRequest, DescribeGroupsResponse, GroupId};
use tokio::time::Instant;

use crate::state::{StateLog, lease_group};
use crate::{Error, Result};

/// The member ids of the workers that hold the link's lease. A killed worker stays among them for one lease.
pub async fn workers(target: &Cluster, link: &str) -> Result<BTreeSet<String>> {
    let group = lease_group(link);
    let request = |_| DescribeGroupsRequest::default().with_groups(vec![GroupId(group.clone().into())]);
    let error = |response: &DescribeGroupsResponse| {
        let code = response.groups.first().map_or(0, |group| group.error_code);
        if code == ResponseError::GroupIdNotFound.code() { 0 } else { code }
    };
    let response = target.call(Route::Coordinator(&group), request, error).await?;
    Ok(response
        .groups
        .iter()
        .flat_map(|group| &group.members)
        .map(|member| member.member_id.to_string())
        .collect())
}

/// Waits until nothing that a worker sent can still reach `topics`, which must be recorded as paused or sealing.
///
/// A live worker says so in its checkpoints. For one that died, it takes the end of its lease and then a request's
/// time-out.
pub async fn await_released(
    target: &Cluster,
    state: &StateLog,
    topics: &[String],
    lease: Duration,
) -> Result<()> {
    let request_timeout = target.config().request_timeout;
    let deadline = Instant::now() + 3 * (lease + request_timeout) + Duration::from_secs(5);
    let metadata = target.describe_topics(topics).await?;
    let mut open: Vec<_> = metadata.topics.values().flat_map(|topic| topic.topic_partitions()).collect();
    let mut gone_since = HashMap::<i64, Instant>::new();
    let mut pause = Duration::from_millis(10);
    loop {
        let members = workers(target, state.link()).await?;
        state.catch_up().await?;
        let mut still = Vec::new();
        for partition in open {
            let Some((generation, live)) = writer(state, &partition, &members)? else { continue };
            if live || gone_since.entry(generation).or_insert_with(Instant::now).elapsed() < request_timeout {
                still.push(partition);
            }
        }
        open = still;
        let Some(first) = open.first() else { return Ok(()) };
        if Instant::now() > deadline {
            return Err(Error::TimedOut(format!(
                "target cluster: {first}: its mirror holds the lease but does not let go. Look at that mirror's \
                 log, or stop it, then try again"
            )));
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// The generation that has not released a partition, and whether it may still hold the lease.
fn writer(
    state: &StateLog,
    partition: &TopicPartition,
    members: &BTreeSet<String>,
) -> Result<Option<(i64, bool)>> {
    let copy = state.control(&partition.topic)?.copy;
    let Some(checkpoint) = state.checkpoint(partition, copy)?.filter(|checkpoint| !checkpoint.released)
    else {
        return Ok(None);
    };
    let live = state.claim(partition)?.is_some_and(|(_, claim)| members.contains(&claim.member));
    Ok(Some((checkpoint.generation, live)))
}
