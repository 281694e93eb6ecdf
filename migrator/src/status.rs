//! Each topic's state and lag, and what needs the operator's attention.

use std::collections::BTreeSet;
use std::time::Duration;

use cutover_wire::cluster::{Isolation, OffsetAt};
use jiff::Timestamp;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::progress::{Proof, workers};
use crate::replay::OffsetRange;
use crate::state::{Mode, StateLog};
use crate::survey::{Choice, Cut, Survey, Surveyed, Wait, open_state};
use crate::verify::Verified;
use crate::{Link, Meter, Result, TopicState, disk, groups, provision};

/// What to look at.
#[derive(Clone, Debug)]
pub struct StatusOptions {
    /// Topics, by their name on either cluster. With none, all of the link's.
    pub topics: Vec<String>,
    /// What to wait for first.
    pub wait: Option<Goal>,
    /// How long to wait for it.
    pub timeout: Duration,
    /// Whether to leave the source alone, and take its ends from what the mirror last stored.
    pub without_source: bool,
    /// Counts the offsets that are copied during the wait.
    pub meter: Meter,
}

impl Default for StatusOptions {
    fn default() -> Self {
        let timeout = Duration::from_secs(600);
        Self { topics: Vec::new(), wait: None, timeout, without_source: false, meter: Meter::default() }
    }
}

/// A condition to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The mirror has all that the source had committed a moment ago.
    CaughtUp,
    /// Every topic is promoted.
    Promoted,
}

/// The result of [`status`].
#[derive(Clone, Debug, Serialize)]
pub struct StatusReport {
    /// The link's name.
    pub link: String,
    /// How many mirror processes hold its lease.
    pub workers: usize,
    /// Whether the condition that was waited for holds.
    pub reached: Option<bool>,
    /// By name on the target.
    pub topics: Vec<TopicStatus>,
    /// The link's groups that have members on both clusters.
    pub groups_on_both_sides: Vec<String>,
    /// What will go wrong if nothing is done.
    pub warnings: Vec<String>,
}

/// One target topic.
#[derive(Clone, Debug, Serialize)]
pub struct TopicStatus {
    /// Its name on the target.
    pub topic: String,
    /// The topics that it is copied from.
    pub sources: Vec<String>,
    /// Where it is in its move.
    pub state: TopicState,
    /// How many partitions it has, or will have.
    pub partitions: usize,
    /// The committed offsets of the source that are still to be copied.
    pub lag: u64,
    /// The copied offsets that no verification has passed.
    pub unverified: u64,
    /// Whether records stand at other offsets than on the source.
    pub translated: bool,
    /// Why it has failed, each with its fix.
    pub causes: Vec<String>,
    /// What retention took before it was copied.
    pub lost: Vec<OffsetRange>,
    /// What reached the source after promotion.
    pub late: Vec<OffsetRange>,
}

/// Looks at a link, after waiting if the options say so. A failed topic ends the wait.
pub async fn status(link: &Link, options: &StatusOptions) -> Result<StatusReport> {
    let state = open_state(link).await?;
    let (mut wait, mut earlier, mut most_lag) = (Wait::new(options.timeout), Cut::new(), 0);
    let (survey, reached) = loop {
        let survey = match options.without_source {
            true => Survey::of_target(link, &state, Choice::Named(&options.topics), Proof::LastBatch).await?,
            false => Survey::take(link, &state, Choice::Named(&options.topics), Proof::LastBatch).await?,
        };
        let Some(goal) = options.wait else { break (survey, None) };
        // Under live traffic the lag is never 0, so the mirror is held to the previous look's ends.
        let mut cut = survey.cut();
        cut.iter_mut().for_each(|(name, end)| *end = earlier.get(name).copied().unwrap_or(*end));
        let has_failed = survey.topics.values().any(|topic| topic.state() == TopicState::Failed);
        let is_there = |topic: &Surveyed| match goal {
            Goal::CaughtUp => topic.behind(&cut).next().is_none(),
            Goal::Promoted => topic.state() == TopicState::Promoted,
        };
        let reached = !has_failed && !survey.topics.is_empty() && survey.topics.values().all(is_there);
        if reached || has_failed || !wait.pause().await {
            break (survey, Some(reached));
        }
        let lag = survey.topics.values().map(Surveyed::total_lag).sum();
        most_lag = most_lag.max(lag);
        options.meter.set(most_lag - lag, most_lag);
        earlier = survey.cut();
    };

    let workers = workers(&link.target, state.link()).await?.len();
    let topics = survey.topics.values().map(|topic| describe(&state, topic)).collect::<Result<Vec<_>>>()?;
    let (mut warnings, mut groups_on_both_sides) = (Vec::new(), Vec::new());
    if workers == 0 && survey.topics.values().any(Surveyed::can_advance) {
        warnings.push("no mirror is running, so nothing is being copied. Start `cutover mirror`".to_owned());
    }
    for topic in survey.topics.values().filter(|topic| topic.state() == TopicState::Sealing) {
        let undo = if topic.promotion.is_none() { ", or `cutover resume` to call it off" } else { "" };
        warnings.push(format!(
            "topic {} is being promoted. If that was interrupted, run `cutover promote` again{undo}",
            topic.name
        ));
    }
    if !options.without_source {
        let is_copying = topics.iter().any(|topic| topic.lag > 0);
        let (both, tombstones, room) = tokio::try_join!(
            live_on_both_sides(link),
            tombstone_warnings(link, &state, &survey, workers),
            disk_warning(link, is_copying),
        )?;
        groups_on_both_sides = both;
        warnings.extend(tombstones.into_iter().chain(room));
    }
    Ok(StatusReport {
        link: link.config.name.clone(),
        workers,
        reached,
        topics,
        groups_on_both_sides,
        warnings,
    })
}

fn describe(state: &StateLog, topic: &Surveyed) -> Result<TopicStatus> {
    let mut lanes =
        topic.partitions().iter().flat_map(|at| at.checkpoint.lanes.iter().map(move |lane| (at, lane)));
    let widest = topic.logs.keys().map(|source| source.partition as usize + 1).max().unwrap_or(0);
    Ok(TopicStatus {
        topic: topic.name.clone(),
        sources: topic.sources.clone(),
        state: topic.state(),
        partitions: topic.partitions().len().max(widest),
        lag: topic.total_lag(),
        unverified: Verified::of(state, topic)?.rest(topic, |source| topic.position(source)),
        translated: lanes
            .any(|(at, lane)| !at.checkpoint.is_filling() && lane.position.0 != at.checkpoint.end.0),
        causes: topic.failures().filter(|_| topic.promotion.is_none()).map(ToString::to_string).collect(),
        lost: topic.lost(),
        late: topic.late(),
    })
}

async fn live_on_both_sides(link: &Link) -> Result<Vec<String>> {
    let (source, target) = tokio::try_join!(
        groups::linked_groups(link, &link.source),
        groups::linked_groups(link, &link.target)
    )?;
    let source = BTreeSet::from_iter(source);
    let mut both: Vec<_> = target.into_iter().filter(|group| source.contains(group)).collect();
    for cluster in [&link.target, &link.source] {
        let mut found = cluster.describe_groups(both).await;
        found.retain(|_, group| group.as_ref().is_ok_and(|group| !group.members.is_empty()));
        both = found.into_keys().collect();
    }
    Ok(both)
}

/// A tombstone lasts at least `delete.retention.ms`, so a mirror that is half that far behind is warned about.
async fn tombstone_warnings(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    workers: usize,
) -> Result<Vec<String>> {
    let (now, mut warnings) = (Timestamp::now().as_millisecond(), Vec::new());
    let (mut exposed, mut questions) = (Vec::new(), Vec::new());
    for topic in survey.topics.values().filter(|topic| topic.promotion.is_none()) {
        let planned = provision::planned(state, &topic.name)?.filter(|planned| planned.is_compacted());
        let Some(lifetime) = planned.and_then(|planned| planned.number("delete.retention.ms")) else {
            continue;
        };
        let behind = topic
            .logs
            .iter()
            .filter(|(source, log)| topic.lag(source) > 0 && topic.position(source) > log.start);
        let behind: Vec<_> = behind.map(|(source, _)| source).collect();
        questions.extend(behind.iter().map(|&source| (source.clone(), OffsetAt::Time(now - lifetime / 2))));
        exposed.push((topic, lifetime, behind));
    }
    let recent = link.source.list_offsets(questions, Isolation::Uncommitted).await;
    for (topic, lifetime, behind) in exposed {
        let is_stopped = workers == 0 || topic.control.mode != Mode::Running;
        let is_old = |source| {
            recent[source].as_ref().is_ok_and(|found| !(0..=topic.position(source).0).contains(&found.offset))
        };
        if let Some(source) = behind.into_iter().find(|&source| is_stopped || is_old(source)) {
            warnings.push(format!(
                "source cluster: {source}: the mirror is behind on a compacted topic, whose tombstones can expire after \
                 {:#}. One that it misses leaves its key live on the target, and blocks promotion. Let the mirror \
                 catch up, or raise delete.retention.ms on the source",
                jiff::SignedDuration::from_millis(lifetime)
            ));
        }
    }
    Ok(warnings)
}

async fn disk_warning(link: &Link, is_copying: bool) -> Result<Option<String>> {
    if !is_copying {
        return Ok(None);
    }
    Ok(disk::outlook(link, &Catalog::new(&link.config, &link.source.cached())).await?.shortfall())
}
