//! What a replay will copy, where to, and what it refuses.

use std::collections::BTreeSet;

use cutover_wire::cluster::{Isolation, Metadata};
use cutover_wire::{Cluster, TopicPartition};
use serde::Serialize;
use twox_hash::XxHash3_128;

use super::OffsetRange;
use crate::scan::{every, named_extents};
use crate::state::{Promotion, StateLog, lease_group};
use crate::{Error, Result};

/// A larger replay must be allowed with an explicit limit.
const DEFAULT_LIMIT: u64 = 10_000;
const LARGEST_BATCH: usize = 1_000_000;

/// What to replay.
#[derive(Clone, Debug, Default)]
pub struct ReplayOptions {
    /// What to copy.
    pub ranges: Vec<OffsetRange>,
    /// The topic to write to.
    pub to_topic: String,
    /// The one partition to write to. Without it, a record keeps its partition's number.
    pub to_partition: Option<i32>,
    /// Whether copies get the current time instead of their original's.
    pub restamp: bool,
    /// The most offsets that the ranges may span, if that is more than 10,000.
    pub limit: Option<u64>,
    /// Tells this replay from an earlier one of the same ranges, which it would otherwise continue.
    pub label: String,
}

/// Which timestamp the copies get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stamping {
    /// Their original's.
    Original,
    /// The time of the replay.
    Now,
    /// The broker's, because the destination is a LogAppendTime topic.
    LogAppendTime,
}

/// A replay that has been checked and not started.
#[derive(Clone, Debug, Serialize)]
pub struct ReplayPlan {
    /// The topic to write to.
    pub to_topic: String,
    /// The ranges, in the order in which they are written.
    pub ranges: Vec<PlannedRange>,
    /// The offsets in them.
    pub asked: u64,
    /// Which timestamp the copies get.
    pub timestamps: Stamping,
    /// The destination's `retention.ms`, if it deletes by age. It counts from those timestamps.
    pub retention_ms: Option<u64>,
    /// The group on the destination's cluster whose commits record the progress.
    pub journal_group: String,
    #[serde(skip)]
    pub(super) batch_bytes: usize,
}

/// One range, and where it goes.
#[derive(Clone, Debug, Serialize)]
pub struct PlannedRange {
    /// The range.
    #[serde(flatten)]
    pub range: OffsetRange,
    /// The destination's partition.
    pub to_partition: i32,
    /// How many of its offsets retention has already deleted.
    pub deleted: u64,
}

/// Checks a replay against both clusters, which may be the same. It changes nothing.
pub async fn plan(source: &Cluster, destination: &Cluster, options: &ReplayOptions) -> Result<ReplayPlan> {
    let (from, to, to_topic) = (&source.config().label, &destination.config().label, &options.to_topic);
    let mut ranges = options.ranges.clone();
    ranges.sort();
    let asked = check_size(&ranges, options.limit)?;

    let read =
        source.describe_topics(ranges.iter().map(|range| &range.topic).collect::<BTreeSet<_>>()).await?;
    let written = destination.describe_topics([to_topic]).await?;
    if read.cluster_id == written.cluster_id && ranges.iter().any(|range| range.topic == *to_topic) {
        return Err(Error::Refused(format!(
            "{to} cluster: topic {to_topic} cannot be replayed into itself. Name another topic"
        )));
    }
    // A topic that is missing fails this lookup, which gives the broker's reason.
    named_extents(destination, vec![TopicPartition::new(to_topic.as_str(), 0)], Isolation::Uncommitted)
        .await?;
    refuse_mirror(destination, to_topic).await?;
    let partitions = written.topics.get(to_topic.as_str()).map_or(0, |topic| topic.partitions.len() as i32);
    let logs = named_extents(
        source,
        ranges.iter().map(OffsetRange::topic_partition).collect(),
        Isolation::Committed,
    )
    .await?;

    let mut planned = Vec::new();
    for range in ranges {
        let (name, to_partition) = (range.topic_partition(), options.to_partition.unwrap_or(range.partition));
        if range.to > logs[&name].end {
            return Err(Error::Refused(format!(
                "{from} cluster: {name}: the committed log ends at {}, before the end of {range}. Shorten the range",
                logs[&name].end
            )));
        }
        if !(0..partitions).contains(&to_partition) {
            return Err(Error::Refused(format!(
                "{to} cluster: topic {to_topic} has no partition {to_partition} for {range}. Choose one with --to-partition"
            )));
        }
        let deleted = logs[&name].start.clamp(range.from, range.to).abs_diff(range.from);
        planned.push(PlannedRange { range, to_partition, deleted });
    }

    let settings = every(destination.topic_configs(std::slice::from_ref(to_topic)).await?)?;
    let setting = |name: &str| settings.get(to_topic)?.get(name)?.value.as_deref();
    let timestamps = match setting("message.timestamp.type") {
        Some("LogAppendTime") => Stamping::LogAppendTime,
        _ if options.restamp => Stamping::Now,
        _ => Stamping::Original,
    };
    let deletes = setting("cleanup.policy").is_none_or(|policy| policy.contains("delete"));
    let size_limit =
        setting("max.message.bytes").and_then(|limit| limit.parse().ok()).unwrap_or(LARGEST_BATCH);
    Ok(ReplayPlan {
        to_topic: to_topic.clone(),
        journal_group: journal_group(&planned, &read, &written, options),
        ranges: planned,
        asked,
        timestamps,
        retention_ms: setting("retention.ms").filter(|_| deletes).and_then(|time| time.parse().ok()),
        // A codec can make data that does not compress a little larger.
        batch_bytes: size_limit.min(LARGEST_BATCH) / 10 * 9,
    })
}

/// A foreign record would fail a topic that some link still mirrors.
async fn refuse_mirror(destination: &Cluster, topic: &str) -> Result<()> {
    let metadata = destination.metadata().await?;
    let links =
        metadata.topics.keys().filter_map(|name| name.strip_prefix(&lease_group(""))?.strip_suffix("-state"));
    for link in links {
        // Someone who may write to the destination need not be allowed to read a link's state.
        let Ok(state) = StateLog::open(destination, link).await else { continue };
        if state.topic(topic)?.is_some() && state.get::<Promotion>(topic)?.is_none() {
            return Err(Error::Refused(format!(
                "{} cluster: topic {topic} is still a mirror of the link {link}, and other records would fail it. \
                 Promote it first, or name another topic",
                destination.config().label
            )));
        }
    }
    Ok(())
}

/// The offsets in `sorted`, unless they overlap or pass the limit.
fn check_size(sorted: &[OffsetRange], limit: Option<u64>) -> Result<u64> {
    let overlap = |pair: &&[OffsetRange]| {
        pair[0].topic_partition() == pair[1].topic_partition() && pair[1].from < pair[0].to
    };
    if let Some(pair) = sorted.windows(2).find(overlap) {
        return Err(Error::Input(format!(
            "the ranges {} and {} overlap. Join them into one",
            pair[0], pair[1]
        )));
    }
    let asked = sorted.iter().map(OffsetRange::offsets).fold(0, u64::saturating_add);
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if asked > limit {
        return Err(Error::Refused(format!(
            "the ranges span {asked} offsets, more than the limit of {limit}. If you mean it, pass --limit {asked}"
        )));
    }
    Ok(asked)
}

/// The same replay gets the same name from any machine. A recreated topic makes it another replay.
fn journal_group(
    ranges: &[PlannedRange],
    read: &Metadata,
    written: &Metadata,
    options: &ReplayOptions,
) -> String {
    let mut identity = format!("{} {} {}", read.cluster_id, options.to_topic, options.label);
    for topic in read.topics.values().chain(written.topics.values()) {
        identity += &format!(" {}", topic.id);
    }
    for planned in ranges {
        identity += &format!(" {} {}", planned.range, planned.to_partition);
    }
    format!("{}{:032x}", lease_group("replay."), XxHash3_128::oneshot(identity.as_bytes()))
}
