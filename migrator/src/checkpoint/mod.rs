//! One target partition's checkpoint: what is known to be in its log, and what is planned to follow.
//!
//! The plan is stored before the data that it describes. So the checkpoint and the target's log together always say
//! exactly which source record is next, however old the checkpoint is.

mod audit;
mod failure;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use cutover_wire::{Producer, sequence_after};
use serde::{Deserialize, Serialize};

use crate::offset_map::{OffsetMap, Run};
use crate::state::Control;
use crate::{SourceOffset, TargetOffset};
pub use failure::{Failure, FailureKind};

/// The stored state of one target partition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Which copy of the topic it belongs to. `resync` starts the next.
    pub copy: u32,
    /// Its writer's claim. The highest generation's checkpoint is the one that counts.
    pub generation: i64,
    /// Its writer has stopped, and nothing that it sent can still arrive.
    pub released: bool,
    /// The producer id of every batch that the mirror wrote.
    pub producer_id: i64,
    /// The epoch of the batches from `end` on.
    pub epoch: i16,
    /// Some request under this epoch was never answered, so the plan must not change until the epoch does.
    pub epoch_shared: bool,
    /// The sequence number of the next record.
    pub sequence: i32,
    /// The target's log is as planned up to here.
    pub end: TargetOffset,
    /// Below this lies filler, which must be deleted.
    pub filled_to: TargetOffset,
    /// The operator chose to keep the copy after a loss, so its start no longer follows the source's.
    pub keeps_start: bool,
    /// One for each source partition. Only a merge has several.
    pub lanes: Vec<Lane>,
    /// The lane whose records follow `end`.
    pub lane: usize,
    /// The breaks planned after `end`. After the last, records follow each other without end.
    pub plan: VecDeque<Jump>,
    /// Why the partition stopped.
    pub failure: Option<Failure>,
    /// The topic's `retries` when this was written. A higher number there lets a failed partition try again.
    pub retries: u32,
}

/// How far one source partition is copied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lane {
    /// The source topic. The partition's index is the same on both sides.
    pub topic: Arc<str>,
    /// Everything below is copied, or is no committed record.
    pub position: SourceOffset,
    /// The source's leader epoch of the last planned batch, to notice a truncation by.
    pub leader_epoch: Option<i32>,
    /// Copying has begun, so records that retention takes ahead of it count as lost.
    pub begun: bool,
    /// The source's end when the mirror last looked.
    pub source_end: SourceOffset,
    /// The end of the last hole that compaction made ahead of the mirror. A tombstone may have been in it.
    pub cleaned_to: SourceOffset,
    /// What retention took before it was copied.
    pub lost: Vec<Range<SourceOffset>>,
    /// Where the copied records stand.
    pub map: OffsetMap,
}

/// A break in the flow of records: at target offset `at` comes `padding`, then `lane`'s records from `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Jump {
    /// Where on the target it happens.
    pub at: TargetOffset,
    /// What is written there that is no record of the source.
    pub padding: Padding,
    /// How many offsets that takes; 0 closes the hole.
    pub len: i64,
    /// The lane that goes on.
    pub lane: u16,
    /// Where it goes on.
    pub to: SourceOffset,
}

/// What takes up target offsets that hold no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Padding {
    /// Transaction markers, which no consumer sees and which take no sequence numbers.
    Markers,
    /// Empty records, which DeleteRecords then removes.
    Filler,
}

impl Checkpoint {
    /// A partition that no worker has started.
    pub(crate) fn at_origin(control: &Control, partition: i32) -> Self {
        let end = control.origin(partition).target;
        Self {
            copy: control.copy,
            retries: control.retries,
            released: true,
            producer_id: -1,
            end,
            ..Self::default()
        }
    }

    /// The producer of the batches from `end` on.
    pub fn producer(&self) -> Producer {
        Producer { id: self.producer_id, epoch: self.epoch }
    }

    /// The lane of a source topic.
    pub fn lane_of(&self, source_topic: &str) -> Option<&Lane> {
        self.lanes.iter().find(|lane| *lane.topic == *source_topic)
    }

    /// Whether filler is planned and not all written.
    pub fn is_filling(&self) -> bool {
        self.plan.front().is_some_and(|jump| jump.padding == Padding::Filler)
    }

    /// Moves `end` up to `to`, taking the log to be as planned.
    pub fn advance(&mut self, to: TargetOffset) {
        loop {
            let records = self.plan.front().map_or(to, |jump| jump.at.min(to)) - self.end;
            self.map(records);
            self.sequence = sequence_after(self.sequence, records.max(0));
            let Some(mut jump) = self.plan.pop_front_if(|jump| jump.at == self.end) else { return };
            let padded = jump.len.min(to - self.end).max(0);
            match jump.padding {
                Padding::Markers => self.map(padded),
                Padding::Filler => {
                    self.sequence = sequence_after(self.sequence, padded);
                    self.end += padded;
                    self.filled_to = self.end;
                }
            }
            if padded < jump.len {
                (jump.at, jump.len) = (self.end, jump.len - padded);
                return self.plan.push_front(jump);
            }
            self.lane = jump.lane.into();
            self.lanes[self.lane].position = jump.to;
        }
    }

    fn map(&mut self, len: i64) {
        if len > 0 {
            let lane = &mut self.lanes[self.lane];
            lane.map.push(Run { source: lane.position, target: self.end, len });
            lane.position += len;
            self.end += len;
        }
    }
}
