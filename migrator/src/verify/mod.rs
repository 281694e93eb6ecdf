//! Proves that the target holds what the source does, up to a cut, while both logs move.

mod content;
mod ends;
mod live_keys;
mod reader;
mod report;
mod side;
mod successors;
mod walk;

use std::collections::BTreeMap;
use std::time::Duration;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Isolation, OffsetAt};
use serde::{Deserialize, Serialize};

pub(crate) use ends::judge as judge_ends;
pub use report::{Difference, DifferenceKind, OffsetRelation, PartitionVerdict, TopicVerdict, VerifyReport};

use crate::progress::Proof;
use crate::scan::{every, offsets};
use crate::settings::CLEANUP;
use crate::state::{Entry, StateLog, Stored};
use crate::survey::{Choice, Cut, Survey, Surveyed, open_state};
use crate::{Accept, Link, Meter, Result, SourceOffset, TargetOffset, provision};

/// What to verify.
#[derive(Clone, Debug)]
pub struct VerifyOptions {
    /// Topics, by their name on either cluster. With none, all of the link's.
    pub topics: Vec<String>,
    /// How much is compared.
    pub depth: Depth,
    /// What is no failure.
    pub accept: Vec<Accept>,
    /// How long to wait for a running mirror to pass the cut.
    pub timeout: Duration,
    /// Counts the source's offsets as they are compared.
    pub meter: Meter,
}

/// How much a verification compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    /// The earliest and latest offsets.
    Offsets,
    /// Also the records that no earlier verification has passed.
    Unverified,
    /// Also every record.
    #[default]
    Everything,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        let (topics, accept, timeout) = (Vec::new(), Vec::new(), Duration::from_secs(60));
        Self { topics, depth: Depth::default(), accept, timeout, meter: Meter::default() }
    }
}

/// How far each partition of each source topic has been found equal. It is stored under `topic/copy`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Verified(BTreeMap<String, BTreeMap<i32, SourceOffset>>);

impl Stored for Verified {
    const KIND: &'static str = "verified";
}

impl Verified {
    pub(crate) fn of(state: &StateLog, topic: &Surveyed) -> Result<Self> {
        Ok(state.get(&Self::name(topic))?.unwrap_or_default())
    }

    /// How far a source partition needs no second look.
    pub(crate) fn mark(&self, topic: &Surveyed, source: &TopicPartition) -> SourceOffset {
        let mark = self.0.get(&*source.topic).and_then(|marks| marks.get(&source.partition)).copied();
        // A hole that the cleaner made past the mark may have held the tombstone of a key below it.
        let stands = |mark: &SourceOffset| topic.lane(source).is_some_and(|lane| lane.cleaned_to <= *mark);
        mark.filter(stands).unwrap_or_default()
    }

    /// How many offsets of a topic lie between the marks and what `end` gives for each source partition.
    pub(crate) fn rest(&self, topic: &Surveyed, end: impl Fn(&TopicPartition) -> SourceOffset) -> u64 {
        let rest = topic.logs.iter().filter(|_| topic.promotion.is_none()).map(|(source, log)| {
            let from =
                self.mark(topic, source).max(log.start).max(topic.control.origin(source.partition).source);
            (end(source) - from).max(0) as u64
        });
        rest.sum()
    }

    fn name(topic: &Surveyed) -> String {
        format!("{}/{}", topic.name, topic.control.copy)
    }
}

/// Takes the source's stable ends as the cut, waits for the mirror to pass it, and compares up to it.
///
/// It stores how far each partition was found equal, so that promotion compares only the rest.
pub async fn verify(link: &Link, options: &VerifyOptions) -> Result<VerifyReport> {
    let state = open_state(link).await?;
    let survey = Survey::take(link, &state, Choice::Named(&options.topics), Proof::EveryBatch).await?;
    if survey.topics.is_empty() {
        return Err(crate::survey::no_topics(link));
    }
    let cut = survey.cut();
    let survey = survey.await_cut(link, &state, &cut, options.timeout).await?;
    judge(link, &state, &survey, &cut, options).await
}

/// Verifies the topics of a survey up to `cut`, without waiting.
pub(crate) async fn judge(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    cut: &Cut,
    options: &VerifyOptions,
) -> Result<VerifyReport> {
    let (mut topics, mut jobs) = (Vec::new(), Vec::new());
    for topic in survey.topics.values() {
        let verdict = ends::judge(state, topic, cut, &options.accept).await?;
        let verified = Verified::of(state, topic)?;
        let compacted = options.depth != Depth::Offsets && is_compacted(link, state, topic).await?;
        for at in verdict.partitions.iter().filter(|_| options.depth != Depth::Offsets) {
            let from = if options.depth == Depth::Unverified {
                verified.mark(topic, &source_of(at))
            } else {
                SourceOffset(0)
            };
            jobs.extend(ends::job(state, topic, at, from, compacted).await?);
        }
        topics.push(verdict);
    }
    let walked = !jobs.is_empty();
    let mut verdicts = content::compare(link, state, jobs, &options.meter).await?;
    let deleted = deleted_from_target(link, state, survey, &topics, walked).await?;

    let mut marks = Vec::new();
    for (topic, verdict) in survey.topics.values().zip(&mut topics) {
        let before = Verified::of(state, topic)?;
        let mut verified = before.clone();
        for at in &mut verdict.partitions {
            let found = verdicts.remove(&source_of(at)).unwrap_or_default();
            verdict.records += found.compared;
            at.difference = deleted.get(&source_of(at)).copied().or(found.difference);
            let marks = verified.0.entry(at.source_topic.clone()).or_default();
            if let Some(difference) = at.difference {
                marks.remove(&at.partition);
                verdict.problems.push(format!(
                    "target cluster: topic {} partition {}: {difference}.{}",
                    topic.name,
                    at.partition,
                    if topic.promotion.is_none() { " `cutover resync` copies the topic again" } else { "" }
                ));
            } else {
                marks.insert(at.partition, at.source_end);
            }
        }
        if options.depth != Depth::Offsets && topic.promotion.is_none() && verified != before {
            marks.push(Entry::put(&Verified::name(topic), &verified));
        }
    }
    state.append(&marks).await?;
    let passed = topics.iter().all(|topic| topic.problems.is_empty());
    Ok(VerifyReport { passed, content_compared: options.depth != Depth::Offsets, topics })
}

/// Whether a cleaner works on either side.
async fn is_compacted(link: &Link, state: &StateLog, topic: &Surveyed) -> Result<bool> {
    let on_target = provision::planned(state, &topic.name)?.is_some_and(|planned| planned.is_compacted());
    if on_target || !topic.has_own_policy || topic.failure.is_some() {
        return Ok(on_target);
    }
    let sources = every(link.source.topic_configs(&topic.sources).await?)?;
    let mut policies = sources.values().filter_map(|settings| settings.get(CLEANUP)?.value.as_ref());
    Ok(policies.any(|policy| policy.contains("compact")))
}

/// The partitions where the target has deleted records that the source still has.
///
/// The mirror deletes only what the source has deleted before, so the source's starts are read last.
async fn deleted_from_target(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    verdicts: &[TopicVerdict],
    read_again: bool,
) -> Result<BTreeMap<TopicPartition, Difference>> {
    let mut copies = Vec::new();
    for (topic, verdict) in survey.topics.values().zip(verdicts).filter(|(topic, _)| ends::keeps_all(topic)) {
        let sources = verdict.partitions.iter().map(source_of);
        copies.extend(sources.filter_map(|source| Some((topic, topic.copy_of(&source)?, source))));
    }
    let names = copies.iter().filter(|_| read_again).map(|(_, copy, _)| copy.partition.clone()).collect();
    let starts = offsets(&link.target, names, OffsetAt::Earliest, Isolation::Uncommitted).await?;
    let mut suspects = BTreeMap::new();
    for (topic, copy, source) in copies {
        let start = starts.get(&copy.partition).map_or(copy.start, |&start| TargetOffset(start));
        let origin = topic.control.origin(source.partition);
        let Some(lane) = topic.lane(&source).filter(|_| start > copy.checkpoint.filled_to.max(origin.target))
        else {
            continue;
        };
        let kept = crate::translation::source_of(state, lane, start).await?;
        if kept > topic.logs[&source].start {
            suspects.insert(source, (origin.source, kept));
        }
    }
    // Holes may lie between the source's start and the first record that was kept, so only a record counts.
    let ranges = suspects.into_iter().map(|(source, (origin, kept))| (source, origin.0..kept.0)).collect();
    let first = crate::scan::first_records(&link.source, ranges, Isolation::Committed).await?;
    let missing = |offset| Difference::new(DifferenceKind::Missing, Some(offset), None);
    Ok(first.into_iter().map(|(source, (offset, _))| (source, missing(offset))).collect())
}

fn source_of(verdict: &PartitionVerdict) -> TopicPartition {
    TopicPartition::new(verdict.source_topic.as_str(), verdict.partition)
}
