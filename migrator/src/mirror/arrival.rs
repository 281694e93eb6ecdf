//! Tells when a run that is to end has caught up, and when waiting for that is hopeless.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Isolation, OffsetAt};
use tokio::time::Instant;

use super::pump::Context;
use super::report::linked_topics;
use crate::checkpoint::Lane;
use crate::progress::{self, Proof};
use crate::state::TopicFailure;
use crate::{Error, Result};

pub struct Arrival {
    context: Arc<Context>,
    /// Other workers have some of the link's partitions.
    shared: bool,
    /// The source's stable ends when each was first asked for.
    goals: BTreeMap<TopicPartition, i64>,
    /// What was left and what was written, and since when neither has changed.
    standing: ((i64, u64), Instant),
}

impl Arrival {
    pub fn new(context: Arc<Context>, shared: bool) -> Self {
        Self { context, shared, goals: BTreeMap::new(), standing: ((0, 0), Instant::now()) }
    }

    /// `behind` counts what this worker has yet to finish.
    pub async fn has_come(&mut self, behind: usize) -> Result<bool> {
        let left = if behind == 0 && self.shared { self.left_to_others().await? } else { behind as i64 };
        if left > 0 {
            self.check_moving(left)?;
        }
        Ok(left == 0)
    }

    async fn left_to_others(&mut self) -> Result<i64> {
        let Context { link, state, .. } = &*self.context;
        if state.topics()?.is_empty() && state.all::<TopicFailure>("")?.is_empty() {
            return Ok(1);
        }
        let linked = BTreeMap::from_iter(linked_topics(link, state)?);
        let running = |name: &str| linked.contains_key(name) && state.is_running(name).unwrap_or(true);
        let topics = progress::read(&link.target, state, running, Proof::LastBatch).await?;
        let sources = topics.values().flat_map(|topic| topic.record.source_partitions());
        let unknown: Vec<_> = sources.filter(|source| !self.goals.contains_key(source)).collect();
        for (source, end) in link.source.offsets(unknown, OffsetAt::Latest, Isolation::Committed).await {
            match end {
                Ok(end) => _ = self.goals.insert(source, end),
                Err(error) => self.context.complain(error),
            }
        }
        let mut left = 0;
        for at in
            topics.values().flat_map(|topic| &topic.partitions).filter(|at| at.checkpoint.failure.is_none())
        {
            let unread = |lane: &Lane| {
                let goal = self.goals.get(&TopicPartition::new(lane.topic.clone(), at.partition.partition));
                goal.map_or(1, |goal| (goal - lane.position.0).max(0))
            };
            left += at.checkpoint.lanes.iter().map(unread).sum::<i64>();
            left += i64::from(at.checkpoint.lanes.is_empty() || at.is_filling());
        }
        Ok(left)
    }

    fn check_moving(&mut self, left: i64) -> Result<()> {
        let reading = self.context.monitor.read();
        let reached = (left, reading.records + reading.padding);
        if reached != self.standing.0 {
            self.standing = (reached, Instant::now());
        }
        let (config, since) = (&self.context.link.config, self.standing.1);
        let limit = 3 * (config.lease + config.request_timeout);
        // An error is noted with the time of its log line, which is up to a second earlier.
        let trouble = self.context.trouble.lock().unwrap().clone();
        match trouble.filter(|(at, _)| *at + Duration::from_secs(1) > since) {
            Some((_, Error::Cluster(error))) if error.is_denied() => Err(error.into()),
            _ if since.elapsed() < limit => Ok(()),
            Some((_, error)) => Err(error),
            None => Err(Error::TimedOut(format!(
                "the mirror is not caught up, and has copied nothing for {limit:?}. `cutover status` shows which \
                 topics lag"
            ))),
        }
    }
}
