//! What is stored about each target topic. Workers and operators write different keys, so neither undoes the other.

use std::collections::BTreeMap;

use cutover_wire::TopicPartition;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Entry, StateLog, Stored};
use crate::checkpoint::Failure;
use crate::{Result, SourceOffset, TargetOffset};

/// What one copy of a topic is made from. A worker writes it once the target topic is ready.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicRecord {
    /// The target topic's id.
    pub id: Uuid,
    /// Each source topic's id.
    pub sources: BTreeMap<String, Uuid>,
    /// How many partitions of each source topic the target is ready for.
    pub partitions: BTreeMap<String, i32>,
    /// A log that starts above 0 gets filler.
    pub fills: bool,
    /// Holes are padded with markers.
    pub identical: bool,
    /// The target's log start follows the source's.
    pub follows_log_start: bool,
}

/// What the operator has decided about a topic. It is stored under the topic's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Control {
    /// Whether the mirror may write.
    pub mode: Mode,
    /// Which copy of the topic is current. Raising it voids the topic's record and checkpoints.
    pub copy: u32,
    /// Raising it makes failed partitions try again.
    pub retries: u32,
    /// On that try, a partition may go on past the loss that stopped it.
    pub accept_lost: bool,
    /// For a reverse link, where each partition starts, by index. A partition past the list starts at 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<Origin>,
}

/// Whether the mirror may write to a topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// It may.
    #[default]
    Running,
    /// Not until `resume`.
    Paused,
    /// Not while the topic is being promoted.
    Sealing,
}

/// A pair of offsets that stand for the same place on the two clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The place on the source.
    pub source: SourceOffset,
    /// The place on the target.
    pub target: TargetOffset,
}

/// A topic's promotion, from its point of no return. Once it is stored the mirror never writes to the topic again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Promotion {
    /// The final end of each partition of each source topic.
    pub source_ends: BTreeMap<String, Vec<SourceOffset>>,
    /// The final end of each target partition.
    pub target_ends: Vec<TargetOffset>,
    /// Settings and write ACLs have been applied too.
    pub done: bool,
    /// A reverse link writes to the source, so what follows its final ends is not late.
    pub reversed: bool,
}

/// Why a worker cannot start a topic. It is stored under the topic's name, and removed when the cause is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicFailure(pub Failure);

impl Stored for TopicRecord {
    const KIND: &'static str = "topic";
}

impl Stored for Control {
    const KIND: &'static str = "control";
}

impl Stored for Promotion {
    const KIND: &'static str = "promotion";
}

impl Stored for TopicFailure {
    const KIND: &'static str = "failure";
}

impl Control {
    /// Where a partition starts on both clusters.
    pub fn origin(&self, partition: i32) -> Origin {
        self.origins.get(partition as usize).copied().unwrap_or_default()
    }
}

impl TopicRecord {
    /// How many partitions of the target topic are written.
    pub fn partition_count(&self) -> i32 {
        self.partitions.values().copied().max().unwrap_or(0)
    }

    /// The partitions that are copied, as the source names them.
    pub fn source_partitions(&self) -> Vec<TopicPartition> {
        let each = |(topic, &count): (&String, &i32)| {
            (0..count).map(|index| TopicPartition::new(&**topic, index)).collect::<Vec<_>>()
        };
        self.partitions.iter().flat_map(each).collect()
    }

    /// The entry that stores it. The copy is part of the key, so a worker that missed a `resync` overwrites nothing.
    pub fn entry(&self, topic: &str, copy: u32) -> Entry {
        Entry::put(&format!("{topic}/{copy}"), self)
    }
}

impl StateLog {
    /// The operator's decisions about a target topic.
    pub fn control(&self, topic: &str) -> Result<Control> {
        Ok(self.get(topic)?.unwrap_or_default())
    }

    /// Whether the mirror may write to a target topic.
    pub fn is_running(&self, topic: &str) -> Result<bool> {
        Ok(self.control(topic)?.mode == Mode::Running && self.get::<Promotion>(topic)?.is_none())
    }

    /// The current copy of a target topic, if the link has started one.
    pub fn topic(&self, topic: &str) -> Result<Option<TopicRecord>> {
        self.get(&format!("{topic}/{}", self.control(topic)?.copy))
    }

    /// The current copy of every target topic that the link has started.
    pub fn topics(&self) -> Result<BTreeMap<String, TopicRecord>> {
        let mut topics = BTreeMap::new();
        for (name, record) in self.all::<TopicRecord>("")? {
            if let Some((topic, copy)) = name.rsplit_once('/')
                && copy.parse() == Ok(self.control(topic)?.copy)
            {
                topics.insert(topic.to_owned(), record);
            }
        }
        Ok(topics)
    }
}
