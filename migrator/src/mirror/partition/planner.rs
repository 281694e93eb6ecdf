//! Turns a fetch into writes, and the holes between its records into jumps of the plan.

use std::time::Duration;

use cutover_wire::cluster::{Content, Fetched};
use cutover_wire::{Attributes, Batch, Corrupt};

use super::packer::{MERGED_BYTES, Packer};
use super::writes::{Payload, Queued};
use super::{MAX_PLANNED_JUMPS, Now, Partition};
use crate::SourceOffset;
use crate::checkpoint::{Failure, FailureKind, Jump, Padding};
use crate::mirror::budget::Budget;

/// Why the rest of a fetch is dropped.
enum Halt {
    /// It will be fetched again when the plan is shorter.
    PlanFull,
    /// It departs from a plan that an unanswered request may still carry out.
    PlanChanges,
    Corrupt(Corrupt),
}

impl From<Corrupt> for Halt {
    fn from(cause: Corrupt) -> Self {
        Self::Corrupt(cause)
    }
}

/// What made a hole.
#[derive(Clone, Copy, PartialEq)]
enum Hole {
    /// A marker or an aborted batch, which every reader of this log sees alike.
    Uncommitted,
    /// The cleaner. An earlier reader may have seen records here.
    Cleaned,
}

impl Partition {
    /// Takes what a fetch from `from` returned. `delay` is what one more batch would cost in waiting.
    pub fn on_fetched(
        &mut self,
        lane: usize,
        from: SourceOffset,
        fetched: &Fetched,
        budget: &Budget,
        delay: Duration,
        now: Now,
    ) {
        if !self.is_flowing() || self.cursor.read[lane] != from || self.checkpoint.is_filling() {
            return;
        }
        let state = &mut self.checkpoint.lanes[lane];
        state.source_end = SourceOffset(fetched.high_watermark);
        if !std::mem::replace(&mut state.begun, true) {
            self.revision += 1;
        }
        let queued = self.queue.len();
        let merged_bytes = self.stretch.and(self.rules.stretched_bytes).unwrap_or(MERGED_BYTES);
        let mut packer =
            Packer::new(budget, self.max_batch_bytes, merged_bytes, delay, fetched.records.len());
        let mut scratch = Vec::new();
        let outcome = fetched.batches().try_for_each(|batch| {
            let (batch, content) = batch?;
            self.take(lane, batch, content, &mut packer, &mut scratch)
        });
        match outcome {
            Err(Halt::Corrupt(cause)) => {
                let cause = format!("a batch at or after offset {from} is damaged: {cause}");
                let source = self.source(&self.checkpoint.lanes[lane].topic);
                return self.fail(Failure::new(FailureKind::Corrupt, source, cause));
            }
            Err(Halt::PlanChanges) => return self.await_settling(),
            _ => self.enqueue(&mut packer),
        }
        let mut batches = self.queue.range(queued..).filter_map(|write| match &write.payload {
            Payload::Records(packed) => Some(packed),
            _ => None,
        });
        self.write_bytes =
            batches.clone().map(|packed| packed.batch.size()).max().unwrap_or(self.write_bytes);
        if let Some(last) = batches.next_back() {
            let stretched = self.rules.stretched_bytes.filter(|_| !self.is_remembered(last.oldest, now));
            self.stretch = stretched.map(|size| packer.source_bytes_for(size, fetched.records.len()));
        }
        if self.queue.len() > queued
            && let Some(last) = self.queue.back_mut()
            && !std::mem::replace(&mut last.ends_round, true)
        {
            self.rounds += 1;
        }
        if self.is_idle() {
            self.setbacks = 0;
        }
    }

    fn take(
        &mut self,
        lane: usize,
        batch: Batch,
        content: Content,
        packer: &mut Packer<'_>,
        scratch: &mut Vec<u8>,
    ) -> Result<(), Halt> {
        let header = batch.header;
        let (base, next) = (SourceOffset(header.base_offset), SourceOffset(header.next_offset()));
        if next <= self.cursor.read[lane] {
            return Ok(());
        }
        batch.check()?;
        self.note_leader_epoch(lane, header.leader_epoch)?;
        self.skip(lane, base, Hole::Cleaned, packer)?;
        if content != Content::Committed {
            return self.skip(lane, next, Hole::Uncommitted, packer);
        }
        if header.is_dense()
            && base == self.cursor.read[lane]
            && !header.attributes.has(Attributes::LOG_APPEND_TIME)
        {
            self.copy(lane, header.count.into())?;
            return Ok(packer.batch(batch)?);
        }
        let codec = header.attributes.codec()?;
        if header.count > 0 {
            for record in batch.records(scratch)? {
                let record = record?;
                self.skip(lane, SourceOffset(record.offset), Hole::Cleaned, packer)?;
                if record.offset == self.cursor.read[lane].0 {
                    self.copy(lane, 1)?;
                    packer.record(&record, codec)?;
                }
            }
        }
        self.skip(lane, next, Hole::Cleaned, packer)
    }

    fn note_leader_epoch(&mut self, lane: usize, epoch: i32) -> Result<(), Halt> {
        let known = &mut self.checkpoint.lanes[lane].leader_epoch;
        if epoch >= 0 && Some(epoch) > *known {
            // After an unclean election, a request in flight may carry other records for these offsets.
            if self.checkpoint.epoch_shared && known.is_some() {
                return Err(Halt::PlanChanges);
            }
            *known = Some(epoch);
            self.revision += 1;
        }
        Ok(())
    }

    /// Plans the lane's next `count` offsets as records.
    fn copy(&mut self, lane: usize, count: i64) -> Result<(), Halt> {
        if lane != self.cursor.lane {
            self.jump(lane, self.cursor.read[lane]);
        }
        self.cursor.target += count;
        self.cursor.read[lane] += count;
        while let Some(jump) = self.next_inherited().filter(|jump| jump.at <= self.cursor.target) {
            if jump.at < self.cursor.target {
                return Err(Halt::PlanChanges);
            }
            self.cursor.read[lane] = jump.to;
            self.cursor.inherited -= 1;
        }
        Ok(())
    }

    fn next_inherited(&self) -> Option<Jump> {
        let plan = &self.checkpoint.plan;
        plan.get(plan.len() - self.cursor.inherited).copied()
    }

    /// Plans the lane's offsets up to `to` as a hole, unless they are behind the cursor.
    fn skip(
        &mut self,
        lane: usize,
        to: SourceOffset,
        hole: Hole,
        packer: &mut Packer<'_>,
    ) -> Result<(), Halt> {
        if to <= self.cursor.read[lane] {
            return Ok(());
        }
        if self.checkpoint.epoch_shared && (hole == Hole::Cleaned || self.cursor.inherited > 0) {
            return Err(Halt::PlanChanges);
        }
        if self.checkpoint.plan.len() >= MAX_PLANNED_JUMPS {
            return Err(Halt::PlanFull);
        }
        if hole == Hole::Cleaned {
            self.checkpoint.lanes[lane].cleaned_to = to;
        }
        if self.rules.identical {
            self.enqueue(packer);
        }
        self.jump(lane, to);
        Ok(())
    }

    /// Goes on with `lane` at `to`, padding the hole if offsets are to stay identical.
    pub(super) fn jump(&mut self, lane: usize, to: SourceOffset) {
        let len = if self.rules.identical { to - self.cursor.read[lane] } else { 0 };
        self.plan(Jump { at: self.cursor.target, padding: Padding::Markers, len, lane: lane as u16, to });
        match self.queue.back_mut() {
            _ if len == 0 => {}
            Some(Queued { payload: Payload::Markers(count), revision, .. }) => {
                (*count, *revision) = (*count + len, self.revision);
            }
            _ => self.queue.push_back(Queued {
                payload: Payload::Markers(len),
                revision: self.revision,
                ends_round: false,
            }),
        }
    }

    pub(super) fn plan(&mut self, jump: Jump) {
        let continues = |last: &&mut Jump| {
            (last.at + last.len, last.padding, last.lane) == (jump.at, jump.padding, jump.lane)
        };
        match self.checkpoint.plan.back_mut().filter(continues) {
            Some(last) => (last.len, last.to) = (last.len + jump.len, jump.to),
            None => self.checkpoint.plan.push_back(jump),
        }
        self.cursor.target += jump.len;
        self.cursor.lane = jump.lane.into();
        self.cursor.read[self.cursor.lane] = jump.to;
        self.revision += 1;
        // A closed hole right at the log's end needs no write to be passed.
        self.checkpoint.advance(self.checkpoint.end);
    }

    fn enqueue(&mut self, packer: &mut Packer<'_>) {
        let revision = self.revision;
        let writes = packer.finish().map(|packed| Queued {
            payload: Payload::Records(packed),
            revision,
            ends_round: false,
        });
        self.queue.extend(writes);
    }
}
