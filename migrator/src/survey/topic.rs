//! What a survey says about one target topic. It does no I/O.

use std::collections::BTreeMap;
use std::fmt;

use cutover_wire::TopicPartition;
use serde::Serialize;

use super::Cut;
use crate::SourceOffset;
use crate::checkpoint::{Failure, Lane};
use crate::link::OffsetsMode;
use crate::progress::{PartitionProgress, TopicProgress};
use crate::replay::OffsetRange;
use crate::state::{Control, Mode, Promotion};

/// Where a topic is in its move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TopicState {
    /// The mirror has yet to create it, or to pad the start of its log.
    Filling,
    /// Records are being copied.
    Mirroring,
    /// The operator has stopped the copying.
    Paused,
    /// It, or one of its partitions, has stopped for a cause.
    Failed,
    /// It is being promoted.
    Sealing,
    /// It belongs to the applications.
    Promoted,
}

impl fmt::Display for TopicState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceLog {
    pub start: SourceOffset,
    /// Where its first open transaction begins, or else its end.
    pub stable: SourceOffset,
    pub end: SourceOffset,
}

#[derive(Clone, Debug)]
pub(crate) struct Surveyed {
    pub name: String,
    pub sources: Vec<String>,
    pub mode: OffsetsMode,
    /// The link gives the copy a retention, so it may delete what the source still has.
    pub has_own_retention: bool,
    /// Its cleanup policy may not be that of its sources.
    pub has_own_policy: bool,
    pub control: Control,
    pub promotion: Option<Promotion>,
    /// `None` until the mirror has started it.
    pub progress: Option<TopicProgress>,
    /// What stops the topic as a whole.
    pub failure: Option<Failure>,
    /// By source partition. A source topic that was deleted or replaced has none.
    pub logs: BTreeMap<TopicPartition, SourceLog>,
}

impl Surveyed {
    pub(super) fn new(name: &str, sources: Vec<String>, mode: OffsetsMode) -> Self {
        let (name, control, logs) = (name.to_owned(), Control::default(), BTreeMap::new());
        Self {
            name,
            sources,
            mode,
            has_own_retention: false,
            has_own_policy: false,
            control,
            promotion: None,
            progress: None,
            failure: None,
            logs,
        }
    }

    pub fn state(&self) -> TopicState {
        match (&self.promotion, self.control.mode) {
            (Some(promotion), _) if promotion.done => TopicState::Promoted,
            (Some(_), _) | (_, Mode::Sealing) => TopicState::Sealing,
            _ if self.failures().next().is_some() => TopicState::Failed,
            (_, Mode::Paused) => TopicState::Paused,
            _ if self.progress.is_none() || self.partitions().iter().any(PartitionProgress::is_filling) => {
                TopicState::Filling
            }
            _ => TopicState::Mirroring,
        }
    }

    pub fn partitions(&self) -> &[PartitionProgress] {
        self.progress.as_ref().map_or(&[], |progress| &progress.partitions)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.failure.iter().chain(self.partitions().iter().filter_map(|at| at.checkpoint.failure.as_ref()))
    }

    /// Whether a running mirror would bring all of it further.
    pub fn can_advance(&self) -> bool {
        matches!(self.state(), TopicState::Filling | TopicState::Mirroring)
    }

    /// The target partition that a source partition goes to.
    pub fn copy_of(&self, source: &TopicPartition) -> Option<&PartitionProgress> {
        self.partitions().get(source.partition as usize)
    }

    pub fn lane(&self, source: &TopicPartition) -> Option<&Lane> {
        self.copy_of(source)?.lane(&source.topic)
    }

    /// How far a source partition is copied.
    pub fn position(&self, source: &TopicPartition) -> SourceOffset {
        self.lane(source).map_or(self.control.origin(source.partition).source, |lane| lane.position)
    }

    /// How far a source partition is to be copied.
    pub fn due(&self, source: &TopicPartition) -> SourceOffset {
        match &self.promotion {
            Some(promotion) => {
                let ends = promotion.source_ends.get(&*source.topic);
                ends.and_then(|ends| ends.get(source.partition as usize)).copied().unwrap_or_default()
            }
            None => self.logs[source].stable,
        }
    }

    /// Whether a source partition is copied up to `offset`, with its filler gone.
    pub fn has_reached(&self, source: &TopicPartition, offset: SourceOffset) -> bool {
        self.copy_of(source).is_some_and(|copy| !copy.is_filling()) && self.position(source) >= offset
    }

    /// The source partitions that have not reached `cut`.
    pub fn behind<'a>(&'a self, cut: &'a Cut) -> impl Iterator<Item = (&'a TopicPartition, SourceOffset)> {
        let due = self.logs.keys().filter_map(|source| Some((source, *cut.get(source)?)));
        due.filter(|(source, offset)| self.promotion.is_none() && !self.has_reached(source, *offset))
    }

    /// Says that a source partition has not reached `offset`, and what to do about it.
    pub fn explain_behind(&self, source: &TopicPartition, offset: SourceOffset) -> String {
        let fix = match self.control.mode {
            Mode::Running => "Keep `cutover mirror` running until it has caught up",
            Mode::Paused | Mode::Sealing => "Run `cutover resume`, and let the mirror catch up",
        };
        match self.copy_of(source) {
            None => format!("source cluster: {source}: it is not mirrored yet. {fix}"),
            Some(copy) if copy.is_filling() => {
                format!("target cluster: {}: it is still filling. {fix}", copy.partition)
            }
            Some(_) => {
                let position = self.position(source);
                format!("source cluster: {source}: it is copied up to offset {position} of {offset}. {fix}")
            }
        }
    }

    /// How many offsets of a source partition are still to be copied.
    pub fn lag(&self, source: &TopicPartition) -> u64 {
        (self.due(source) - self.position(source).max(self.logs[source].start)).max(0) as u64
    }

    pub fn total_lag(&self) -> u64 {
        self.logs.keys().map(|source| self.lag(source)).sum()
    }

    /// What retention took before it was copied, whether or not a mirror has noticed.
    pub fn lost(&self) -> Vec<OffsetRange> {
        let mut all = Vec::new();
        for (source, log) in &self.logs {
            let Some(lane) = self.lane(source) else { continue };
            let mut lost = lane.lost.clone();
            if self.promotion.is_none() && lane.begun && log.start > lane.position {
                match lost.last_mut().filter(|last| last.end >= lane.position) {
                    Some(last) => last.end = last.end.max(log.start),
                    None => lost.push(lane.position..log.start),
                }
            }
            all.extend(lost.into_iter().map(|lost| OffsetRange::new(source, lost.start.0..lost.end.0)));
        }
        all
    }

    /// What the source has past the final ends.
    pub fn late(&self) -> Vec<OffsetRange> {
        let is_final = self.promotion.as_ref().is_some_and(|promotion| !promotion.reversed);
        let late = self.logs.iter().filter(|(source, log)| is_final && log.end > self.due(source));
        late.map(|(source, log)| OffsetRange::new(source, self.due(source).0..log.end.0)).collect()
    }

    /// The first open transaction of each source partition that has one.
    pub fn open_transactions(&self) -> impl Iterator<Item = String> {
        self.logs.iter().filter(|(_, log)| log.stable < log.end).map(|(source, log)| {
            format!(
                "source cluster: {source}: a transaction is open from offset {}, and nothing past it can be copied. \
                 Let its producer finish; abort one that hangs with kafka-transactions.sh",
                log.stable
            )
        })
    }

    /// The ends as they stand, to record as final.
    pub fn final_ends(&self) -> Promotion {
        let ends = |source: &String| {
            let position = |index| self.position(&TopicPartition::new(source.as_str(), index as i32));
            (source.clone(), (0..self.partitions().len()).map(position).collect())
        };
        Promotion {
            source_ends: self.sources.iter().map(ends).collect(),
            target_ends: self.partitions().iter().map(|at| at.checkpoint.end).collect(),
            ..Promotion::default()
        }
    }
}
