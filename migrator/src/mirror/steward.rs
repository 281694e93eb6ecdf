//! The duties that one worker has for the whole link: new topics and partitions, settings, ACLs and groups.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, Notify};
use tokio::task::JoinSet;

use super::pump::Context;
use crate::catalog::{Catalog, LinkedTopic};
use crate::checkpoint::{Failure, FailureKind};
use crate::state::{Entry, StateLog, TopicFailure, TopicRecord};
use crate::{Error, Link, Result, groups, provision, upkeep};

pub struct Steward {
    link: Link,
    state: StateLog,
    surveyed: AtomicBool,
    /// A decision such as `resync` should not wait for the next survey.
    pub wake: Notify,
    /// Held during a round of group sync. One that is cut short keeps `groups move` waiting for a while.
    pub syncing: Mutex<()>,
}

/// A run that is to end has nothing to wait for if the link selects no topic, which is most likely a typo.
pub async fn require_topics(link: &Link, state: &StateLog) -> Result<()> {
    if state.topics()?.is_empty() && Catalog::read(link).await?.topics.is_empty() {
        let fix = "A pattern must match a whole name. `cutover check` lists what is excluded, and why";
        return Err(Error::Refused(format!("source cluster: the link selects no topic. {fix}")));
    }
    Ok(())
}

impl Steward {
    pub fn start(context: Arc<Context>, duties: &mut JoinSet<()>) -> Arc<Self> {
        let (link, state) = (context.link.fork(), context.state.clone());
        let steward = Arc::new(Self {
            link,
            state,
            surveyed: false.into(),
            wake: Notify::new(),
            syncing: Mutex::default(),
        });
        let this = steward.clone();
        duties.spawn(async move {
            let surveys = async {
                loop {
                    match this.survey().await {
                        Ok(()) => this.surveyed.store(true, Ordering::Release),
                        Err(error) => context.complain(error),
                    }
                    context.changed.notify_one();
                    let _ = tokio::time::timeout(this.link.config.lease / 2, this.wake.notified()).await;
                }
            };
            let syncs = async {
                loop {
                    tokio::time::sleep(this.link.config.sync.groups_every).await;
                    this.sync_groups().await;
                }
            };
            tokio::join!(surveys, syncs, upkeep::run(&this.link, &this.state));
        });
        steward
    }

    /// Whether every topic that the source had at the start is recorded, or known to be refused.
    pub fn has_surveyed(&self) -> bool {
        self.surveyed.load(Ordering::Acquire)
    }

    /// Does once what a longer run would have done in the background.
    pub async fn conclude(&self) {
        let mut upkeep = upkeep::Upkeep::default();
        tokio::join!(upkeep.once(&self.link, &self.state), self.sync_groups());
    }

    async fn sync_groups(&self) {
        let _syncing = self.syncing.lock().await;
        if self.link.config.sync.groups
            && let Err(error) = groups::sync_in_background(&self.link, &self.state).await
        {
            tracing::warn!("groups were not synced: {error}");
        }
    }

    /// Makes the target ready for each of the source's topics and partitions, then records them for the workers.
    async fn survey(&self) -> Result<()> {
        let (link, state) = (&self.link, &self.state);
        let catalog = Catalog::read(link).await?;
        let (mut new, mut grown, mut outcomes) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut known = BTreeMap::new();
        for (name, topic) in &catalog.topics {
            if !state.is_running(name)? {
                continue;
            }
            let (copy, record) = (state.control(name)?.copy, state.topic(name)?);
            match record.as_ref().map(|record| (conflict(record, topic), widened(record, topic) != *record)) {
                None => new.push(topic),
                Some((Some(cause), _)) => _ = outcomes.insert(name.clone(), Err(cause)),
                Some((None, true)) => grown.push(topic),
                Some((None, false)) => {}
            }
            known.insert(name, (topic, copy, record));
        }
        let ready = provision::prepare(link, state, &new)
            .await?
            .into_iter()
            .chain(provision::grow(link, &grown).await?);
        outcomes.extend(ready.map(|(name, topic)| (name, topic.map(|topic| topic.id))));

        let (mut entries, mut failures, mut passing) = (Vec::new(), state.all::<TopicFailure>("")?, None);
        for (name, outcome) in outcomes {
            let Some((topic, copy, record)) = known.get(&name) else { continue };
            match outcome {
                Ok(id) => {
                    let record =
                        record.as_ref().map_or_else(|| topic.record(id), |record| widened(record, topic));
                    entries.push(record.entry(&name, *copy));
                }
                Err(Error::Cluster(error)) if error.is_retriable() => passing = Some(error.into()),
                Err(error @ Error::TimedOut(_)) => passing = Some(error),
                Err(error) => {
                    let failure =
                        TopicFailure(Failure { kind: FailureKind::Refused, message: error.to_string() });
                    if failures.remove(&name).as_ref() != Some(&failure) {
                        tracing::error!("{error}");
                        entries.push(Entry::put(&name, &failure));
                    }
                }
            }
        }
        entries.extend(failures.keys().map(|mended| Entry::remove::<TopicFailure>(mended)));
        state.append(&entries).await?;
        passing.map_or(Ok(()), Err)
    }
}

/// Why a copy that was begun cannot go on the way the link now asks.
fn conflict(record: &TopicRecord, topic: &LinkedTopic) -> Option<Error> {
    let wanted = topic.record(record.id);
    let change = if wanted.identical != record.identical {
        "identical offsets can be neither turned on nor off"
    } else if wanted.follows_log_start != record.follows_log_start {
        "its own retention can be neither given nor taken away"
    } else if record.fills && wanted.sources.keys().any(|source| !record.sources.contains_key(source)) {
        "it cannot take another source topic"
    } else {
        return None;
    };
    Some(Error::Refused(format!(
        "target cluster: topic {}: {change} once a copy has begun. Undo that change to the link, or run `cutover resync`",
        topic.name
    )))
}

/// The record with the source topics and partitions that have appeared since. A topic that was made again keeps its
/// first id, so that its partitions fail.
fn widened(record: &TopicRecord, topic: &LinkedTopic) -> TopicRecord {
    let mut record = record.clone();
    for source in &topic.sources {
        let id = *record.sources.entry(source.name.to_string()).or_insert(source.id);
        if id == source.id || id.is_nil() {
            let count = record.partitions.entry(source.name.to_string()).or_default();
            *count = (*count).max(source.partitions.len() as i32);
        }
    }
    record
}
