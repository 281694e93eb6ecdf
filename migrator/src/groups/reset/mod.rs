//! Sets a group's offsets on one cluster, as `kafka-consumer-groups.sh --reset-offsets` does.

mod by_time;
mod moment;
mod offsets_file;
mod scope;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use cutover_wire::cluster::{Commit, Commits, Isolation};
use cutover_wire::{Cluster, TopicPartition};
use jiff::Timestamp;
use serde::Serialize;

pub use moment::Moment;
pub use offsets_file::{OffsetLine, read_offsets, write_offsets};
pub use scope::{ResetTo, TopicScope};

use super::{consumer_groups, describe_members};
use crate::scan::{every, first_records, named_extents};
use crate::{Error, Result};

/// What to reset.
#[derive(Clone, Debug)]
pub struct ResetOptions {
    /// The groups. With none: those that the file names, or else every consumer group.
    pub groups: Vec<String>,
    /// The partitions. With none: those where each group has a commit.
    pub topics: Vec<TopicScope>,
    /// Where to.
    pub to: ResetTo,
    /// How much further back to go, in the records' own time.
    pub margin: Duration,
    /// Whether to commit, rather than only plan.
    pub execute: bool,
}

/// What a reset did, or would do.
#[derive(Clone, Debug, Serialize)]
pub struct ResetReport {
    /// Whether the offsets were committed.
    pub executed: bool,
    /// The time that was looked up, with the margin taken off, and the zone that it was read in.
    pub time: Option<Moment>,
    /// The groups that did not exist.
    pub created: Vec<String>,
    /// Every partition of every group.
    pub offsets: Vec<ResetOffset>,
    /// Why some groups were not reset after all. The others were.
    pub failures: Vec<String>,
}

/// One group's move in one partition.
#[derive(Clone, Debug, Serialize)]
pub struct ResetOffset {
    /// The group.
    pub group: String,
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// Its commit before the reset.
    pub old: Option<i64>,
    /// Its commit afterwards.
    pub new: i64,
    /// The offset that was asked for, if it lay outside the log.
    pub asked: Option<i64>,
    /// The log's end.
    pub end: i64,
}

/// Each group's partitions, with the offset that the file gives.
type Chosen = BTreeMap<String, BTreeMap<TopicPartition, Option<i64>>>;
type Extents = BTreeMap<TopicPartition, Range<i64>>;

/// Plans a reset, and with `execute` commits it. It creates a missing group, and refuses one with members.
pub async fn reset(cluster: &Cluster, options: &ResetOptions) -> Result<ResetReport> {
    let label = &cluster.config().label;
    let names = group_names(cluster, options).await?;
    let (groups, current) =
        tokio::join!(cluster.describe_groups(names.clone()), cluster.commits(names.clone(), true));
    let (groups, current) = (every(groups)?, every(current)?);
    if let Some((name, group)) = groups.iter().find(|(_, group)| !group.members.is_empty()) {
        return Err(Error::Refused(format!(
            "{label} cluster: group {name} has {}, which would overwrite the reset. Stop its consumers first",
            describe_members(group)
        )));
    }
    let chosen = choose(cluster, options, &current).await?;
    let partitions: BTreeSet<_> = chosen.values().flat_map(BTreeMap::keys).cloned().collect();
    let logs = named_extents(cluster, Vec::from_iter(partitions), Isolation::Uncommitted).await?;

    let mut time = None;
    let mut by_time = BTreeMap::new();
    if let ResetTo::Time(moment) = &options.to {
        let earlier = moment.time.checked_sub(options.margin).unwrap_or(Timestamp::UNIX_EPOCH);
        let times = logs.keys().map(|name| (name.clone(), earlier.as_millisecond())).collect();
        by_time = by_time::offsets_at(cluster, &times, &logs).await?;
        time = Some(Moment { time: earlier, zone: moment.zone.clone() });
    }

    let (mut offsets, mut commits) = (Vec::new(), BTreeMap::new());
    for (group, partitions) in &chosen {
        let old = |name: &TopicPartition| current[group].get(name).map(|commit| commit.offset);
        let (mut new, mut asked) = (BTreeMap::new(), BTreeMap::new());
        for (name, in_file) in partitions {
            let given = in_file.or_else(|| by_time.get(name).copied());
            let wanted = options.to.wanted(old(name), given, &logs[name]).ok_or_else(|| {
                Error::Refused(format!(
                    "{label} cluster: group {group} has no commit in {name} to shift from. \
                     Name an offset or a time instead"
                ))
            })?;
            let bounded = options.to.bounded(wanted, &logs[name]);
            new.insert(name.clone(), bounded);
            asked.extend((bounded != wanted).then_some((name, wanted)));
        }
        if time.is_none() && !options.margin.is_zero() {
            go_back(cluster, &mut new, options.margin, &logs).await?;
        }
        offsets.extend(new.iter().map(|(name, &new)| ResetOffset {
            group: group.clone(),
            topic: name.topic.to_string(),
            partition: name.partition,
            old: old(name),
            new,
            asked: asked.get(name).copied(),
            end: logs[name].end,
        }));
        let new = new.into_iter().map(|(name, offset)| (name, Commit { offset, ..Commit::default() }));
        commits.insert(group.clone(), new.collect());
    }

    let mut failures = Vec::new();
    if options.execute {
        let answers = cluster.commit(&commits, None).await;
        failures
            .extend(answers.into_values().filter_map(|answer| Some(super::commit_failure(&answer.err()?))));
    }
    let created = chosen.into_keys().filter(|group| !groups[group].exists()).collect();
    Ok(ResetReport { executed: options.execute, time, created, offsets, failures })
}

async fn group_names(cluster: &Cluster, options: &ResetOptions) -> Result<Vec<String>> {
    let ResetTo::File(lines) = &options.to else {
        return if options.groups.is_empty() {
            consumer_groups(cluster).await
        } else {
            Ok(options.groups.clone())
        };
    };
    if options.groups.len() != 1 && lines.iter().any(|line| line.group.is_none()) {
        return Err(Error::Input(
            "the offsets file has lines without a group: pass exactly one --group, \
             or write them as group,topic,partition,offset"
                .to_owned(),
        ));
    }
    if options.groups.is_empty() {
        return Ok(Vec::from_iter(
            lines.iter().filter_map(|line| line.group.clone()).collect::<BTreeSet<_>>(),
        ));
    }
    Ok(options.groups.clone())
}

async fn choose(
    cluster: &Cluster,
    options: &ResetOptions,
    current: &BTreeMap<String, Commits>,
) -> Result<Chosen> {
    let metadata = cluster.describe_topics(options.topics.iter().map(|scope| &scope.topic)).await?;
    let mut named = BTreeSet::new();
    for TopicScope { topic, partitions } in &options.topics {
        // A topic that is missing fails the lookup of its offsets, which gives the broker's reason.
        let count = metadata.topics.get(topic.as_str()).map_or(1, |topic| topic.partitions.len() as i32);
        let indexes = partitions.clone().unwrap_or_else(|| (0..count).collect());
        named.extend(indexes.into_iter().map(|index| TopicPartition::new(topic.as_str(), index)));
    }
    let mut chosen: Chosen = current.keys().map(|group| (group.clone(), BTreeMap::new())).collect();
    if let ResetTo::File(lines) = &options.to {
        for line in lines {
            let name = TopicPartition::new(line.topic.as_str(), line.partition);
            let group =
                line.group.as_ref().or(options.groups.first()).and_then(|group| chosen.get_mut(group));
            if let Some(group) = group.filter(|_| named.is_empty() || named.contains(&name)) {
                group.insert(name, Some(line.offset));
            }
        }
    } else {
        for (group, partitions) in &mut chosen {
            let names: Vec<_> =
                if named.is_empty() { current[group].keys().collect() } else { named.iter().collect() };
            partitions.extend(names.into_iter().map(|name| (name.clone(), None)));
        }
    }
    chosen.retain(|group, partitions| !partitions.is_empty() || options.groups.contains(group));
    let label = &cluster.config().label;
    match (chosen.iter().find(|(_, partitions)| partitions.is_empty()), &options.to) {
        (Some((group, _)), ResetTo::File(_)) => {
            Err(Error::Input(format!("the offsets file has no line for group {group} in the chosen topics")))
        }
        (Some((group, _)), _) => Err(Error::Refused(format!(
            "{label} cluster: group {group} has no commits, so --all-topics chooses nothing. Name its topics with --topic"
        ))),
        (None, _) if chosen.is_empty() => {
            Err(Error::Refused(format!("{label} cluster: there is no group to reset")))
        }
        (None, _) => Ok(chosen),
    }
}

/// Moves each offset back to the first record that is within `margin` of the record that it names.
async fn go_back(
    cluster: &Cluster,
    offsets: &mut BTreeMap<TopicPartition, i64>,
    margin: Duration,
    logs: &Extents,
) -> Result<()> {
    let ranges = offsets.iter().map(|(name, &offset)| (name.clone(), offset..logs[name].end)).collect();
    let named = first_records(cluster, ranges, Isolation::Uncommitted).await?;
    let (now, margin) =
        (Timestamp::now().as_millisecond(), i64::try_from(margin.as_millis()).unwrap_or(i64::MAX));
    let earlier =
        |name: &TopicPartition| named.get(name).map_or(now, |&(_, stamp)| stamp).saturating_sub(margin);
    let times = offsets.keys().map(|name| (name.clone(), earlier(name))).collect();
    for (name, earlier) in by_time::offsets_at(cluster, &times, logs).await? {
        offsets.entry(name).and_modify(|offset| *offset = earlier.min(*offset));
    }
    Ok(())
}
