//! What the workload did and saw. The verdict rests on this alone, never on the migrator's own account.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

pub use cutover_wire::TopicPartition;

use crate::scenario::Side;

/// A write's place in [`History::writes`]. Its record carries this number, by which it is known again.
pub type WriteId = usize;

/// Everything that the checker judges.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Every record that was sent.
    pub writes: Vec<Write>,
    /// The acknowledged writes of each partition, in order of offset.
    pub acknowledged: BTreeMap<(Side, TopicPartition), Vec<WriteId>>,
    /// The target topic of each source topic that the link moves.
    pub destinations: BTreeMap<Arc<str>, Arc<str>>,
    /// The target topics in which a later record of a key may replace an earlier one.
    pub compacted: BTreeSet<Arc<str>>,
    /// Where each source partition's log starts.
    pub source_starts: BTreeMap<TopicPartition, i64>,
    /// The source offsets that were deleted before the mirror had copied them.
    pub overtaken: BTreeMap<TopicPartition, Range<i64>>,
    /// The source offsets that the migrator said were lost.
    pub reported_lost: BTreeMap<TopicPartition, Vec<Range<i64>>>,
    /// Both clusters' offsets of each source partition, at its promotion or else at the end.
    pub ends: BTreeMap<TopicPartition, Ends>,
    /// What each group has committed itself.
    pub commits: BTreeMap<(Side, String, TopicPartition), i64>,
    /// Where groups were found on the target.
    pub positions: Vec<Position>,
    /// Every record on the target at the end, aborted ones too.
    pub target: Logs,
    /// The same as a `read_committed` consumer sees it, if the scenario has transactions or markers.
    pub target_committed: Option<Logs>,
}

/// The records of each partition, in order.
pub type Logs = BTreeMap<TopicPartition, Vec<Read>>;

/// One record that was sent.
#[derive(Clone, Debug)]
pub struct Write {
    /// The cluster that it was sent to.
    pub side: Side,
    /// The partition that it was sent to.
    pub partition: TopicPartition,
    /// What it held.
    pub content: Content,
    /// What the broker answered.
    pub answer: Answer,
    /// Whether readers are meant to see it.
    pub standing: Standing,
}

/// What a broker answered to a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Nothing yet, or nothing certain: the record may be in the log.
    Unknown,
    /// It is in the log, at this offset.
    Acknowledged(i64),
    /// It is certainly not in the log.
    Failed,
}

/// Whether readers are meant to see a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It was written outside a transaction, or its transaction was committed.
    Committed,
    /// Its transaction has not ended.
    Open,
    /// Its transaction was aborted.
    Aborted,
    /// The scenario wrote it where it does not belong, or took it back. It may be kept or dropped.
    Stray,
}

/// Digests of the parts of a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Content {
    /// None for a null key.
    pub key: Option<u64>,
    /// None for a tombstone.
    pub value: Option<u64>,
    /// Of all keys and values, in order.
    pub headers: u64,
    /// Milliseconds since 1970, or -1.
    pub timestamp: i64,
}

/// One record that was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    /// Where it was.
    pub offset: i64,
    /// The write that it claims to be.
    pub id: Option<WriteId>,
    /// What it held.
    pub content: Content,
}

/// The earliest and latest offsets of one partition on both clusters.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Ends {
    /// On the source.
    pub source: Range<i64>,
    /// On the target, if it has the partition.
    pub target: Option<Range<i64>>,
}

/// Where a group, or a translated offset, stood in a target partition.
#[derive(Clone, Debug)]
pub struct Position {
    /// The group's name.
    pub group: String,
    /// When this was, such as `after its move`.
    pub occasion: &'static str,
    /// The target partition.
    pub partition: TopicPartition,
    /// None if it had no offset there.
    pub offset: Option<i64>,
    /// Its commit named a leader epoch that the partition has not reached.
    pub epoch_is_ahead: bool,
    /// The partition's earliest and latest offsets at the time.
    pub log: Range<i64>,
    /// Where it belonged.
    pub due: Due,
}

/// Where a group belongs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Due {
    /// Right after the records that lie below these offsets of these source topics.
    After(Vec<(Arc<str>, i64)>),
    /// There, or anywhere before: a sync in passing may trail.
    NotPast(Vec<(Arc<str>, i64)>),
    /// At the offset that it committed on the target.
    At(i64),
    /// At the first record stamped at or after this time, or else at the end.
    Time(i64),
}

impl Write {
    /// Its offset, if it was acknowledged.
    pub fn offset(&self) -> Option<i64> {
        match self.answer {
            Answer::Acknowledged(offset) => Some(offset),
            Answer::Unknown | Answer::Failed => None,
        }
    }
}

impl History {
    /// Notes that a write is in its log at `offset`.
    pub fn acknowledge(&mut self, id: WriteId, offset: i64) {
        self.writes[id].answer = Answer::Acknowledged(offset);
        let Self { writes, acknowledged, .. } = self;
        let ids = acknowledged.entry((writes[id].side, writes[id].partition.clone())).or_default();
        let before = ids.iter().rposition(|&other| writes[other].offset() < Some(offset));
        ids.insert(before.map_or(0, |index| index + 1), id);
    }

    /// The acknowledged writes of a partition, in order, each with its offset.
    pub fn log(
        &self,
        side: Side,
        partition: &TopicPartition,
    ) -> impl DoubleEndedIterator<Item = (i64, &Write)> + use<'_> {
        let ids = self.acknowledged.get(&(side, partition.clone())).into_iter().flatten();
        ids.filter_map(|&id| Some((self.writes[id].offset()?, &self.writes[id])))
    }

    /// The offsets of the committed records that a source partition still holds, compaction aside.
    pub fn live_offsets(&self, partition: &TopicPartition) -> Vec<i64> {
        let start = self.source_start(partition);
        let live =
            self.log(Side::Source, partition).filter(|(_, write)| write.standing == Standing::Committed);
        live.map(|(offset, _)| offset).filter(|&offset| offset >= start).collect()
    }

    /// Where a source partition's log starts.
    pub fn source_start(&self, partition: &TopicPartition) -> i64 {
        self.source_starts.get(partition).copied().unwrap_or(0)
    }

    /// The target partition in which the records of a partition must end up.
    pub fn destination(&self, side: Side, partition: &TopicPartition) -> Option<TopicPartition> {
        let topic = match side {
            Side::Source => self.destinations.get(&partition.topic)?,
            Side::Target => &partition.topic,
        };
        Some(TopicPartition::new(topic.clone(), partition.partition))
    }

    /// The write that a record claims to be.
    pub fn write_of(&self, read: &Read) -> Option<&Write> {
        self.writes.get(read.id?)
    }

    /// Where a group belongs in a target partition, going by what it has committed itself.
    pub fn due(&self, group: &str, partition: &TopicPartition) -> Option<Due> {
        let commit = |side, topic: &Arc<str>| {
            let partition = TopicPartition::new(topic.clone(), partition.partition);
            self.commits.get(&(side, group.to_owned(), partition)).copied()
        };
        if let Some(offset) = commit(Side::Target, &partition.topic) {
            return Some(Due::At(offset));
        }
        let sources = self.destinations.iter().filter(|(_, target)| **target == partition.topic);
        let commits: Vec<_> =
            sources.filter_map(|(source, _)| Some((source.clone(), commit(Side::Source, source)?))).collect();
        (!commits.is_empty()).then_some(Due::After(commits))
    }
}
