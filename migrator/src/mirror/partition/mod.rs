//! What one target partition writes next. No sockets and no clock: events come in, and wishes are polled.
//!
//! Nothing is ever resent. After any surprise the partition drops what it has queued, waits for what is in flight,
//! and looks at the target's log, exactly as it does after a crash.

mod filler;
#[cfg(test)]
mod model;
mod packer;
mod planner;
mod recovery;
mod writes;

use std::collections::VecDeque;
use std::time::Duration;

use cutover_wire::TopicPartition;
use tokio::time::Instant;

use crate::checkpoint::{Checkpoint, Failure};
use crate::offset_map::MapEdit;
use crate::{SourceOffset, TargetOffset};
pub use packer::stretched_bytes;
pub use recovery::{Look, SourceLog};
pub use writes::{Outcome, Sent, Write};

/// A checkpoint must fit one record, so a partition plans no further ahead than this.
const MAX_PLANNED_JUMPS: usize = 16_384;

/// What does not change while a partition is mirrored.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Holes are padded with markers.
    pub identical: bool,
    /// A log that starts above 0 gets filler.
    pub fills: bool,
    /// The target's log start follows the source's.
    pub follows_log_start: bool,
    /// The operator lets it go on past the loss that stopped it.
    pub accepts_loss: bool,
    /// How long a request of ours may still arrive after we gave up on it.
    pub request_timeout: Duration,
    /// The target surely remembers a producer whose last record is younger than this.
    pub remembered_for: Duration,
    /// How large a batch of older records is made, where the usual size would leave a distant target idle.
    pub stretched_bytes: Option<usize>,
}

/// Both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub instant: Instant,
    /// Milliseconds since 1970, to compare records' timestamps with.
    pub millis: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// It must look at both logs, not before this time.
    Lost(Instant),
    /// It has been looking since this time.
    Looking(Instant),
    Flowing,
    /// It failed, or must hand over.
    Stopped,
}

/// Where the queued writes end.
#[derive(Debug, Default)]
struct Cursor {
    target: TargetOffset,
    lane: usize,
    /// The next offset to read in each lane.
    read: Vec<SourceOffset>,
    /// How many jumps at the plan's end were inherited, and lie ahead.
    inherited: usize,
}

#[derive(Debug)]
pub struct Partition {
    name: TopicPartition,
    rules: Rules,
    checkpoint: Checkpoint,
    phase: Phase,
    cursor: Cursor,
    queue: VecDeque<writes::Queued>,
    /// How many fetches the queue holds writes of.
    rounds: usize,
    /// Where the writes that were sent end, and the sequence number there.
    sent_to: (TargetOffset, i32),
    in_flight: usize,
    /// Until then, an unanswered request of ours or of a predecessor may still be appended.
    settles_at: Instant,
    /// The time of the last record acknowledged since the last look, while only records are in flight.
    remembered: Option<i64>,
    /// When the target last showed that it ends where we think.
    confirmed_at: Instant,
    /// Counts the changes that must be stored before more is written.
    revision: u64,
    stored: u64,
    /// The largest batch that the target is known to take, or may.
    max_batch_bytes: usize,
    /// The largest write of the last fetch.
    write_bytes: usize,
    /// While it reads old records for a distant target: how much of the source fills one stretched batch.
    stretch: Option<usize>,
    setbacks: u32,
}

impl Partition {
    /// Takes a partition over. `settles_at` is when its predecessor's last request can no longer arrive.
    pub fn new(
        name: TopicPartition,
        mut checkpoint: Checkpoint,
        rules: Rules,
        now: Instant,
        settles_at: Instant,
    ) -> Self {
        // A writer that had stored no producer had sent nothing.
        let was_released = std::mem::take(&mut checkpoint.released) || checkpoint.producer_id < 0;
        checkpoint.epoch_shared |= !was_released;
        Self {
            name,
            rules,
            phase: if checkpoint.failure.is_some() { Phase::Stopped } else { Phase::Lost(now) },
            checkpoint,
            cursor: Cursor::default(),
            queue: VecDeque::new(),
            rounds: 0,
            sent_to: Default::default(),
            in_flight: 0,
            settles_at: if was_released { now } else { settles_at },
            remembered: None,
            confirmed_at: now,
            revision: 1,
            stored: 0,
            max_batch_bytes: usize::MAX,
            write_bytes: usize::MAX,
            stretch: None,
            setbacks: 0,
        }
    }

    pub fn name(&self) -> &TopicPartition {
        &self.name
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Old runs of a lane's map have moved into chunks.
    pub fn edit_map(&mut self, lane: usize, edit: &MapEdit) {
        self.checkpoint.lanes[lane].map.apply(edit);
        // Pruned chunks are deleted after the next store, which must therefore include this partition.
        self.revision += u64::from(edit.prunes());
    }

    pub fn is_flowing(&self) -> bool {
        self.phase == Phase::Flowing
    }

    /// Whether it flows, with nothing to write or to wait for.
    pub fn is_idle(&self) -> bool {
        self.is_flowing() && self.in_flight == 0 && self.queue.is_empty()
    }

    /// The offset from which it wants a lane's records now, if it has room for them.
    pub fn wants_records(&self, lane: usize) -> Option<SourceOffset> {
        let checkpoint = &self.checkpoint;
        let has_room = self.rounds < if self.stretch.is_some() { 1 } else { 2 }
            && (checkpoint.plan.len() < MAX_PLANNED_JUMPS / 2 || self.cursor.inherited > 0)
            && checkpoint.lanes[lane].map.recent().len() < MAX_PLANNED_JUMPS;
        (self.is_flowing() && has_room && !checkpoint.is_filling()).then(|| self.cursor.read[lane])
    }

    /// How much to fetch at a time. Records that are merged should fill a batch. Batches that pass through whole do
    /// better with less, since more partitions then share each fetch, and so each Produce request.
    pub fn appetite(&self) -> usize {
        let usual = self.write_bytes.saturating_mul(16).min(packer::MERGED_BYTES - (8 << 10));
        self.stretch.unwrap_or(usual).max(256 << 10)
    }

    /// The checkpoint's revision, and whether writes are waiting for it to be stored.
    pub fn revision(&self) -> (u64, bool) {
        (self.revision, self.revision > self.stored)
    }

    /// A checkpoint of that revision is stored, and the partition was still ours then.
    pub fn on_stored(&mut self, revision: u64) {
        self.stored = self.stored.max(revision);
    }

    /// Writes nothing more.
    pub fn stop(&mut self) {
        self.enter(Phase::Stopped);
    }

    /// Stops for good, with a cause that is stored.
    pub fn fail(&mut self, failure: Failure) {
        self.stop();
        self.checkpoint.failure.get_or_insert(failure);
        self.revision += 1;
    }

    /// When nothing that was sent can arrive any more; `None` while answers are awaited.
    pub fn quiet_at(&self) -> Option<Instant> {
        (self.in_flight == 0).then_some(self.settles_at)
    }

    /// Marks the checkpoint of a stopped partition as its writer's last.
    pub fn release(&mut self, now: Instant) {
        self.checkpoint.released = self.quiet_at().is_some_and(|at| at <= now);
        self.revision += 1;
    }

    /// Drops what is queued, and looks again after a pause that grows while nothing succeeds.
    pub fn lose_track(&mut self, now: Instant) {
        if matches!(self.phase, Phase::Flowing | Phase::Looking(_)) {
            let pause = Duration::from_millis(5 << self.setbacks.min(8));
            self.setbacks += 1;
            self.enter(Phase::Lost(now + pause));
        }
    }

    /// What comes next is safe only when no earlier request can still arrive.
    fn await_settling(&mut self) {
        self.enter(Phase::Lost(self.settles_at));
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.queue = VecDeque::new();
        (self.rounds, self.remembered) = (0, None);
    }
}
