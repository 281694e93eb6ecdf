//! Turns a survey into a scenario's cluster. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytesize::ByteSize;
use cutover_migrator::link::Period;

use super::scale::Shrinkage;
use super::settings::{self, MAX_MESSAGE, OLDEST_ACCEPTED, limit};
use super::survey::{Group, Survey, Topic};
use crate::scenario::{
    ClusterShape, Codec, GroupShape, Headers, Settings, Share, Side, TopicShape, Transactions, Writes,
};

/// The fewest on which a broker can fail without harm.
const ENOUGH_BROKERS: u8 = 3;
const MOST_BROKERS: u8 = 12;
/// What a record of the workload takes besides its value, and a batch besides its records.
pub(super) const OVERHEAD: u64 = 128;
/// Each takes some round trips, so a topic's first records are written in no more than this many.
const MOST_TRANSACTIONS: u32 = 5;
const HOUR: u64 = 3_600_000;

/// No more brokers than the replicas need.
pub(super) fn brokers(survey: &Survey) -> Option<u8> {
    let replicas = survey.topics.values().map(|topic| topic.replicas).max().unwrap_or(0);
    let needed = replicas.clamp(ENOUGH_BROKERS.into(), MOST_BROKERS.into()) as u8;
    Some(survey.brokers.min(needed)).filter(|&brokers| brokers > 1)
}

pub(super) fn cluster(
    survey: &Survey,
    defaults: &Settings,
    shrinkage: &Shrinkage,
    notes: &mut Vec<String>,
) -> ClusterShape {
    let for_target = shrinkage.at_most_that_of(survey);
    let shrinkage = if survey.side == Side::Target { &for_target } else { shrinkage };
    let mut shape = ClusterShape {
        brokers: brokers(survey),
        settings: settings::for_brokers(defaults),
        ..ClusterShape::default()
    };
    let count = shape.broker_count();
    let usual_replicas = if count >= ENOUGH_BROKERS.into() { ENOUGH_BROKERS.into() } else { 1 };

    let (mut left_out, mut unread) = (BTreeSet::new(), 0);
    for (name, topic) in &survey.topics {
        let (settings, left) = settings::for_topic(&topic.configs);
        left_out.extend(left);
        let has_sample = survey.side == Side::Target || topic.offsets() == 0 || topic.sample.opened > 0;
        unread += usize::from(topic.configs.is_empty() || !has_sample);

        let starts = Vec::from_iter(topic.spans.iter().map(|span| shrinkage.start(span.start)));
        let start_offset = starts.last().copied().unwrap_or(0);
        let differing = starts.iter().rposition(|&start| start != start_offset).map_or(0, |last| last + 1);
        let records = shrinkage.records(topic);
        let topic = TopicShape {
            partitions: Some(topic.spans.len().try_into().unwrap_or(u16::MAX)),
            replicas: Some(topic.replicas.min(count)).filter(|&it| it != usual_replicas).map(|it| it as u8),
            start_offset,
            start_offsets: starts[..differing].to_vec(),
            records,
            writes: writes(topic, records),
            settings,
            ..TopicShape::default()
        };
        shape.topics.insert(name.clone(), topic);
    }
    shape.groups = survey.groups.iter().map(|(name, it)| (name.clone(), group(it, &survey.topics))).collect();

    let side = survey.side;
    if !left_out.is_empty() {
        notes.push(format!(
            "These topic settings of the {side} are left out: {}.",
            Vec::from_iter(left_out).join(", ")
        ));
    }
    if unread > 0 {
        notes.push(format!("The settings or the records of {unread} topics of the {side} could not be read, so they have defaults."));
    }
    shape
}

/// Whether the cleaner has made holes in it, and can do so again.
pub(super) fn is_cleaned(topic: &Topic) -> bool {
    is_compacted(topic) && topic.sample.cleaned > 0
}

fn is_compacted(topic: &Topic) -> bool {
    topic
        .configs
        .get("cleanup.policy")
        .and_then(|entry| entry.value.as_ref())
        .is_some_and(|policy| policy.contains("compact"))
}

/// Rounded up, so that what happens at all still happens.
fn share(part: u64, whole: u64) -> Share {
    Share::percent((part * 100).div_ceil(whole.max(1)).min(100) as u8)
}

fn writes(topic: &Topic, records: u32) -> Writes {
    let (sample, partitions) = (&topic.sample, topic.spans.len() as u32);
    if sample.opened == 0 {
        return Writes::default();
    }
    // Real records may compress better than the workload's, whose batches must fit all the same.
    let room = limit(&topic.configs, MAX_MESSAGE).unwrap_or(1 << 20).min(64 << 20).saturating_sub(OVERHEAD);
    let size = sample.value_size().map(|size| size.min(room.saturating_sub(OVERHEAD)));
    let batch = (sample.records / sample.batches).min(room / (size.unwrap_or(0) + OVERHEAD)).clamp(1, 10_000);

    let keys = match () {
        () if is_cleaned(topic) => Some((records / partitions / 2).max(1)),
        () if sample.keyed == 0 && !is_compacted(topic) => Some(0),
        () => None,
    };
    let codec = sample.codecs.iter().max_by_key(|(_, records)| **records).map(|(codec, _)| *codec);
    let transactions = (sample.transactional + sample.markers > 0).then(|| {
        let in_a_partition = (sample.transactional / sample.markers.max(1)).clamp(1, 10_000) as u32;
        Transactions {
            records: (in_a_partition * partitions).max(records.div_ceil(MOST_TRANSACTIONS)),
            aborted: share(sample.aborted, sample.transactional),
            producers: None,
        }
    });
    // Young enough that the source neither refuses nor deletes them during the rehearsal.
    let limits = ["retention.ms", OLDEST_ACCEPTED]
        .into_iter()
        .filter_map(|name| Some(limit(&topic.configs, name)? / 2));
    let age = limits.fold(
        sample.oldest.map_or(0, |oldest| (jiff::Timestamp::now().as_millisecond() - oldest).max(0) as u64),
        u64::min,
    ) / HOUR
        * HOUR;
    Writes {
        size: size.map(ByteSize),
        schema_id: sample.with_schema_id > 0 && sample.with_schema_id + sample.tombstones == sample.opened,
        keys,
        tombstones: share(sample.tombstones, sample.opened),
        headers: if sample.with_headers > 0 { Headers::Plain } else { Headers::None },
        codec: match codec.unwrap_or_default() {
            cutover_wire::Codec::None => Codec::None,
            cutover_wire::Codec::Gzip => Codec::Gzip,
            cutover_wire::Codec::Snappy => Codec::Snappy,
            cutover_wire::Codec::Lz4 => Codec::Lz4,
            cutover_wire::Codec::Zstd => Codec::Zstd,
        },
        batch: Some(batch as u32),
        age: (age > 0).then(|| Period(Duration::from_millis(age))),
        transactions,
        ..Writes::default()
    }
}

fn group(group: &Group, topics: &BTreeMap<String, Topic>) -> GroupShape {
    let (mut lag, mut offsets) = (0, 0);
    for (name, commit) in &group.commits {
        let Some(span) = topics[&*name.topic].spans.get(name.partition as usize) else { continue };
        lag += (span.end - commit.offset.clamp(span.start, span.end)) as u64;
        offsets += (span.end - span.start) as u64;
    }
    let read = BTreeSet::from_iter(group.commits.keys().map(|name| name.topic.to_string()));
    GroupShape {
        consumed: (!read.is_empty()).then(|| Share::percent(100 - share(lag, offsets).of(100) as u8)),
        topics: read.into_iter().collect(),
        active: group.has_members,
    }
}
