//! What a verification found.

use std::fmt;

use serde::Serialize;

use crate::replay::OffsetRange;
use crate::{SourceOffset, TargetOffset};

/// The result of [`verify`](super::verify).
#[derive(Clone, Debug, Default, Serialize)]
pub struct VerifyReport {
    /// Whether no topic has a problem.
    pub passed: bool,
    /// Whether records were compared, and not only offsets.
    pub content_compared: bool,
    /// By name on the target.
    pub topics: Vec<TopicVerdict>,
}

/// One target topic.
#[derive(Clone, Debug, Serialize)]
pub struct TopicVerdict {
    /// Its name on the target.
    pub topic: String,
    /// The weakest relation among its partitions, unless some are not copied up to the cut.
    pub offsets: Option<OffsetRelation>,
    /// How many records were found equal.
    pub records: u64,
    /// What retention took before it was copied.
    pub lost: Vec<OffsetRange>,
    /// What reached the source after promotion.
    pub late: Vec<OffsetRange>,
    /// Why it fails, each with its fix.
    pub problems: Vec<String>,
    /// The source partitions that are copied up to the cut.
    pub partitions: Vec<PartitionVerdict>,
}

/// One source partition and its copy.
#[derive(Clone, Debug, Serialize)]
pub struct PartitionVerdict {
    /// The topic on the source.
    pub source_topic: String,
    /// The partition, on both clusters.
    pub partition: i32,
    /// The source's earliest offset.
    pub source_start: SourceOffset,
    /// The cut: the source's stable end when the verification began.
    pub source_end: SourceOffset,
    /// The target's earliest offset.
    pub target_start: TargetOffset,
    /// Where the cut falls on the target.
    pub target_end: TargetOffset,
    /// How the offsets relate.
    pub offsets: OffsetRelation,
    /// The first difference between the records.
    pub difference: Option<Difference>,
}

/// How the offsets of the two clusters relate, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OffsetRelation {
    /// Every record has the same offset, and the earliest and latest offsets are equal.
    Parity,
    /// Every record has the same offset, but the logs start at different ones.
    DifferentStart,
    /// Offsets differ, and the map translates them.
    Translated,
}

/// Where two logs first differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// In what.
    #[serde(flatten)]
    pub kind: DifferenceKind,
    /// The place on the source, if the record has one.
    pub source_offset: Option<SourceOffset>,
    /// The place on the target, if the record has one.
    pub target_offset: Option<TargetOffset>,
}

/// In what two logs differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum DifferenceKind {
    /// The target lacks a record.
    Missing,
    /// The target has a record that the source does not.
    Extra,
    /// A record's key.
    Key,
    /// A record's value.
    Value,
    /// A record's headers.
    Headers,
    /// A record's timestamp.
    Timestamp,
    /// A key of a compacted topic has a value on the target only.
    LiveOnlyOnTarget {
        /// How many keys are live on one side only.
        keys: u64,
    },
    /// A key of a compacted topic has its latest value on the source only.
    LiveOnlyOnSource {
        /// How many keys are live on one side only.
        keys: u64,
    },
}

impl VerifyReport {
    /// Every topic's problems.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.topics.iter().flat_map(|topic| &topic.problems)
    }
}

impl Difference {
    pub(super) fn new(kind: DifferenceKind, source: Option<i64>, target: Option<i64>) -> Self {
        Self { kind, source_offset: source.map(SourceOffset), target_offset: target.map(TargetOffset) }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.source_offset.map(|offset| format!("source offset {offset}"));
        let target = self.target_offset.map(|offset| format!("target offset {offset}"));
        let place = Vec::from_iter(source.into_iter().chain(target)).join(", ");
        match self.kind {
            DifferenceKind::Missing => write!(f, "a record of the source is missing ({place})"),
            DifferenceKind::Extra => write!(f, "it has a record that the source does not ({place})"),
            DifferenceKind::Key => write!(f, "a record's key differs ({place})"),
            DifferenceKind::Value => write!(f, "a record's value differs ({place})"),
            DifferenceKind::Headers => write!(f, "a record's headers differ ({place})"),
            DifferenceKind::Timestamp => write!(f, "a record's timestamp differs ({place})"),
            DifferenceKind::LiveOnlyOnTarget { keys } => write!(
                f,
                "a key is live only on the target ({place}; {keys} in all), because its tombstone expired on the \
                 source before it was copied"
            ),
            DifferenceKind::LiveOnlyOnSource { keys } => {
                write!(f, "a key's latest value is only on the source ({place}; {keys} in all)")
            }
        }
    }
}

impl fmt::Display for OffsetRelation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Parity => "parity",
            Self::DifferentStart => "different-start",
            Self::Translated => "translated",
        })
    }
}
