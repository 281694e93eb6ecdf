//! The result of a rehearsal, from which every report is made.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

pub use crate::checker::{Check, Example, Finding};
use crate::subject::{Operation, Reply};

/// All that a rehearsal found. Times are milliseconds since its first step.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// The scenario's name.
    pub name: String,
    /// The scenario's description.
    pub description: String,
    /// The backend's name.
    pub backend: String,
    /// The subject's name.
    pub subject: String,
    /// Gives the same records again.
    pub seed: u64,
    /// How it ended.
    pub verdict: Verdict,
    /// Why it was skipped, or what failed apart from the checks.
    pub cause: Option<String>,
    /// How long it took, the start of its clusters included.
    pub elapsed_ms: u64,
    /// The result of each check.
    pub findings: Vec<Finding>,
    /// How much happened.
    pub counts: Counts,
    /// What happened when.
    pub timeline: Vec<Event>,
    /// Progress over time, if it was asked for.
    pub samples: Vec<Sample>,
    /// Each source partition's offsets on both clusters, at its promotion or else at the end.
    pub partitions: Vec<PartitionEnds>,
    /// Where each group resumed on the target.
    pub groups: Vec<GroupPosition>,
    /// The subject's commands, in order.
    pub commands: Vec<CommandRun>,
    /// After a failure: the end of each process's log, and of the brokers'.
    pub logs: BTreeMap<String, String>,
}

/// How a rehearsal ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every step ran, every fault fired and every check held.
    Passed,
    /// Something did not.
    #[default]
    Failed,
    /// The backend or the subject cannot run it.
    Skipped,
}

/// How much happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Records that a broker acknowledged.
    pub written: u64,
    /// Records that were read from the target at the end.
    pub read: u64,
    /// SIGKILLs that hit a running process of the subject.
    pub kills: u64,
    /// Faults of every kind, those kills included.
    pub faults: u64,
}

/// One moment of a rehearsal.
#[derive(Clone, Debug, Serialize)]
pub struct Event {
    /// When.
    pub at_ms: u64,
    /// Its kind.
    pub kind: EventKind,
    /// What happened.
    pub text: String,
}

/// The kinds of moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    /// A step began.
    Step,
    /// A fault struck.
    Fault,
    /// A process of the subject got SIGKILL.
    Kill,
    /// A promotion or a failover was complete.
    Promotion,
}

/// Progress at one moment. The lag is the difference.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sample {
    /// When.
    pub at_ms: u64,
    /// Records that the source had acknowledged.
    pub written: u64,
    /// How many of those the mirror had passed.
    pub mirrored: u64,
}

/// The earliest and latest offsets of one partition.
#[derive(Clone, Debug, Serialize)]
pub struct PartitionEnds {
    /// The source topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// On the source.
    pub source: Range<i64>,
    /// On the target, if it has the partition.
    pub target: Option<Range<i64>>,
}

/// A group in one partition.
#[derive(Clone, Debug, Serialize)]
pub struct GroupPosition {
    /// The group.
    pub group: String,
    /// The target topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// Its commit on the source.
    pub source: Option<i64>,
    /// Its commit on the target.
    pub target: Option<i64>,
}

/// One command of the subject.
#[derive(Clone, Debug, Serialize)]
pub struct CommandRun {
    /// When it ended.
    pub at_ms: u64,
    /// What was asked.
    pub operation: Operation,
    /// None if a signal ended it.
    pub exit_code: Option<i32>,
    /// What it said.
    pub reply: Reply,
}
