//! One look at a link's topics on both clusters, from which the operator's commands decide.

mod choice;
mod topic;
mod wait;

use std::collections::BTreeMap;

use cutover_wire::cluster::{Isolation, OffsetAt};
use cutover_wire::{Cluster, TopicPartition};

pub(crate) use choice::Choice;
pub use topic::TopicState;
pub(crate) use topic::{SourceLog, Surveyed};
pub(crate) use wait::Wait;

use crate::catalog::Catalog;
use crate::checkpoint::{Failure, FailureKind};
use crate::link::OffsetsMode;
use crate::progress::{self, Proof, TopicProgress};
use crate::scan::{every, offsets};
use crate::state::{StateLog, TopicFailure};
use crate::{Error, Link, Result, SourceOffset};

/// How far each source partition is to be copied.
pub(crate) type Cut = BTreeMap<TopicPartition, SourceOffset>;

pub(crate) struct Survey {
    /// By name on the target.
    pub topics: BTreeMap<String, Surveyed>,
}

/// Reads a link's state, and refuses it if it was written for another source.
pub(crate) async fn open_state(link: &Link) -> Result<StateLog> {
    let state = StateLog::open(&link.target, &link.config.name).await?;
    let source = link.source.cached();
    if !source.brokers.is_empty() {
        state.check_source(&source.cluster_id)?;
    }
    Ok(state)
}

impl Survey {
    /// Looks at the source, and then at the target.
    pub async fn take(link: &Link, state: &StateLog, choice: Choice<'_>, proof: Proof) -> Result<Self> {
        let catalog = Catalog::read(link).await?;
        state.catch_up().await?;
        let metadata = link.source.cached();
        let mut topics = BTreeMap::new();
        for (name, linked) in &catalog.topics {
            let sources = linked.sources.iter().map(|source| source.name.to_string()).collect();
            let has_own_retention = linked.merge || linked.options.retention.is_some();
            let has_own_policy =
                linked.merge || linked.options.settings.contains_key(crate::settings::CLEANUP);
            topics.insert(
                name.clone(),
                Surveyed {
                    has_own_retention,
                    has_own_policy,
                    ..Surveyed::new(name, sources, linked.offsets)
                },
            );
        }
        for (name, mut topic) in stored_topics(link, state)? {
            // A copy outlives its source.
            topic.sources.retain(|source| !metadata.topics.contains_key(source.as_str()));
            match topics.get_mut(&name) {
                Some(linked) => linked.sources.append(&mut topic.sources),
                None if topic.sources.is_empty() => {}
                None => _ = topics.insert(name, topic),
            }
        }
        choice.apply(state.link(), &mut topics)?;
        let mut survey = Self { topics };

        // The source comes first, so that a position below its start is a loss and not a race.
        let sources = survey.topics.values().flat_map(|topic| &topic.sources);
        let existing = sources.filter_map(|source| metadata.topics.get(source.as_str()));
        let logs =
            source_logs(&link.source, existing.flat_map(|topic| topic.topic_partitions()).collect()).await?;
        survey.read_target(link, state, proof).await?;
        for topic in survey.topics.values_mut() {
            for source in topic.sources.iter().map(String::as_str) {
                let found = metadata.topics.get(source);
                let copied = topic.progress.as_ref().and_then(|progress| progress.record.sources.get(source));
                // A cluster that is upgraded past 2.8 gives its topics their first ids.
                if copied.is_some_and(|id| found.is_none_or(|found| !id.is_nil() && found.id != *id)) {
                    topic.failure = Some(Failure::replaced(FailureKind::SourceReplaced, source));
                } else if let Some(found) = found {
                    topic.logs.extend(found.topic_partitions().map(|name| (name.clone(), logs[&name])));
                }
            }
        }
        survey.find_truncations(&link.source).await?;
        Ok(survey)
    }

    /// Like [`Survey::take`] without the source, whose logs are as the mirror last saw them.
    pub async fn of_target(link: &Link, state: &StateLog, choice: Choice<'_>, proof: Proof) -> Result<Self> {
        state.catch_up().await?;
        let mut survey = Self { topics: stored_topics(link, state)? };
        choice.apply(state.link(), &mut survey.topics)?;
        survey.read_target(link, state, proof).await?;
        for topic in survey.topics.values_mut() {
            for at in topic.progress.iter().flat_map(|progress| &progress.partitions) {
                topic.logs.extend(at.checkpoint.lanes.iter().map(|lane| {
                    let end = lane.source_end.max(lane.position);
                    let log = SourceLog { start: SourceOffset(0), stable: end, end };
                    (TopicPartition::new(lane.topic.clone(), at.partition.partition), log)
                }));
            }
        }
        Ok(survey)
    }

    /// Drops the topics for which `keep` does not hold.
    pub fn retain(&mut self, keep: impl Fn(&Surveyed) -> bool) {
        self.topics.retain(|_, topic| keep(topic));
    }

    /// The target topics' names.
    pub fn names(&self) -> Vec<String> {
        self.topics.keys().cloned().collect()
    }

    /// The names of the source topics.
    pub fn source_names(&self) -> Vec<String> {
        self.topics.values().flat_map(|topic| topic.sources.clone()).collect()
    }

    /// The stable end of every source partition, or its final end if its topic is promoted.
    pub fn cut(&self) -> Cut {
        let logs = self.topics.values().flat_map(|topic| topic.logs.keys().map(move |name| (topic, name)));
        logs.map(|(topic, name)| (name.clone(), topic.due(name))).collect()
    }

    /// The same topics, looked at again.
    pub async fn again(&self, link: &Link, state: &StateLog, proof: Proof) -> Result<Self> {
        if self.topics.is_empty() {
            return Ok(Self { topics: BTreeMap::new() });
        }
        Self::take(link, state, Choice::Named(&self.names()), proof).await
    }

    /// Fails the partitions whose source has lost records that were copied, even if it has grown again since.
    async fn find_truncations(&mut self, source: &Cluster) -> Result<()> {
        let mut epochs = Vec::new();
        for topic in self.topics.values().filter(|topic| topic.promotion.is_none()) {
            epochs.extend(
                topic.logs.keys().filter_map(|name| Some((name.clone(), topic.lane(name)?.leader_epoch))),
            );
        }
        let ends = every(source.epoch_ends(epochs).await)?;
        let started = self.topics.values_mut().filter_map(|topic| topic.progress.as_mut());
        for at in started.flat_map(|progress| &mut progress.partitions) {
            for lane in &at.checkpoint.lanes {
                let name = TopicPartition::new(lane.topic.clone(), at.partition.partition);
                if let Some(&end) = ends.get(&name).filter(|end| (0..lane.position.0).contains(end)) {
                    at.checkpoint.failure.get_or_insert(Failure::cut_back(
                        &name,
                        SourceOffset(end),
                        lane.position,
                    ));
                }
            }
        }
        Ok(())
    }

    async fn read_target(&mut self, link: &Link, state: &StateLog, proof: Proof) -> Result<()> {
        let mut started =
            progress::read(&link.target, state, |name| self.topics.contains_key(name), proof).await?;
        for (name, topic) in &mut self.topics {
            topic.progress = started.remove(name);
            topic.control = state.control(name)?;
            topic.promotion = state.get(name)?;
            let replaced =
                topic.progress.as_ref().and_then(|progress: &TopicProgress| progress.failure.clone());
            topic.failure = replaced.or(state.get(name)?.map(|TopicFailure(failure)| failure));
        }
        Ok(())
    }
}

/// The refusal of a command that would otherwise succeed by doing nothing.
pub(crate) fn no_topics(link: &Link) -> Error {
    Error::Refused(format!(
        "the link {} has no topics. Check its name, and the patterns that choose its topics",
        link.config.name
    ))
}

/// The started topics that the link's filter takes.
fn stored_topics(link: &Link, state: &StateLog) -> Result<BTreeMap<String, Surveyed>> {
    let mut records = state.topics()?;
    records.retain(|_, record| record.sources.keys().any(|source| link.config.topics.matches(source)));
    let topics = records.into_iter().map(|(name, record)| {
        let mode = if record.identical { OffsetsMode::Identical } else { link.config.offsets };
        let topic = Surveyed::new(&name, record.sources.into_keys().collect(), mode);
        (name, topic)
    });
    Ok(topics.collect())
}

/// Where each source partition starts and ends.
pub(crate) async fn source_logs(
    source: &Cluster,
    partitions: Vec<TopicPartition>,
) -> Result<BTreeMap<TopicPartition, SourceLog>> {
    let (starts, stable, ends) = tokio::try_join!(
        offsets(source, partitions.clone(), OffsetAt::Earliest, Isolation::Uncommitted),
        offsets(source, partitions.clone(), OffsetAt::Latest, Isolation::Committed),
        offsets(source, partitions, OffsetAt::Latest, Isolation::Uncommitted),
    )?;
    let logs = starts.into_iter().zip(stable.into_values()).zip(ends.into_values());
    let log = |((name, start), stable): (_, i64), end: i64| {
        let [start, stable, end] = [start, stable.max(start), end.max(stable).max(start)].map(SourceOffset);
        (name, SourceLog { start, stable, end })
    };
    Ok(logs.map(|(first, end)| log(first, end)).collect())
}
