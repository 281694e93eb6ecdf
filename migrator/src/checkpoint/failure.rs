//! Why a partition or a topic stopped.

use std::fmt;

use cutover_wire::TopicPartition;
use serde::{Deserialize, Serialize};

use crate::{SourceOffset, TargetOffset};

/// What stopped a partition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The kind of cause.
    pub kind: FailureKind,
    /// The cluster, topic and partition, the cause, and the fix.
    pub message: String,
}

/// The kinds of cause. Checkpoints store a kind by its position, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// The target's log holds a record or marker that the mirror did not plan.
    ForeignWrite,
    /// The target's log is shorter than what it acknowledged.
    TargetTruncated,
    /// The target topic was deleted, or deleted and made again.
    TargetReplaced,
    /// The source no longer has records that were copied.
    SourceTruncated,
    /// The source topic was deleted and made again.
    SourceReplaced,
    /// Retention took records before they were copied, and going on needs the operator's consent.
    Overtaken,
    /// A batch on the source is damaged.
    Corrupt,
    /// The target will not take the topic, or one of its records.
    Refused,
}

impl Failure {
    /// A failure of `partition`, which is named as on the cluster that the kind concerns.
    pub fn new(kind: FailureKind, partition: impl fmt::Display, cause: impl fmt::Display) -> Self {
        use FailureKind::*;
        let (cluster, fix) = match kind {
            ForeignWrite => ("target", "Stop whatever writes to it, then run `cutover resync`"),
            TargetTruncated | TargetReplaced => ("target", "Run `cutover resync` to copy it again"),
            Refused => ("target", "Mend that, then run `cutover resume`"),
            SourceTruncated | SourceReplaced => {
                ("source", "The copy is kept: `cutover resync` discards it and copies the new history")
            }
            Overtaken => (
                "source",
                "`cutover resume --accept lost-records` goes on without them and keeps the copy; \
                 `cutover resync` discards it and starts over",
            ),
            Corrupt => ("source", "Repair the log or move its leader, then run `cutover resume`"),
        };
        Self { kind, message: format!("{cluster} cluster: {partition}: {cause}. {fix}") }
    }

    /// A topic that is no longer the one that the link knew.
    pub fn replaced(kind: FailureKind, topic: &str) -> Self {
        Self::new(kind, format_args!("topic {topic}"), "it was deleted since the link started to copy it")
    }

    pub(crate) fn cut_back(partition: &TopicPartition, end: SourceOffset, copied: SourceOffset) -> Self {
        let cause = format!("its log was cut back to offset {end}, after it was copied up to {copied}");
        Self::new(FailureKind::SourceTruncated, partition, cause)
    }

    pub(crate) fn truncated(
        partition: &TopicPartition,
        end: TargetOffset,
        acknowledged: TargetOffset,
    ) -> Self {
        let cause = format!("it ends at {end}, but had acknowledged records up to {acknowledged}");
        Self::new(FailureKind::TargetTruncated, partition, cause)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
