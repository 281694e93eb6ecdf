//! Walks a source partition and its copy together, by the offset map. It does no I/O.
//!
//! The map is checked along with the records: a record that is not where the map puts it is a difference.

use std::collections::VecDeque;
use std::ops::Range;

use cutover_wire::{Attributes, Batch, Corrupt};

use super::live_keys::{KeyHash, Orphan, Sighting};
use super::side::Side;
use super::{Difference, DifferenceKind};
use crate::offset_map::Run;
use crate::{SourceOffset, TargetOffset};

/// What may rightly differ between the two logs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rules {
    /// Either cleaner may have removed a record that has a successor.
    pub compacted: bool,
    /// The target also holds the records of other sources.
    pub merged: bool,
}

/// Why a walk cannot go on.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Halt {
    Differs(Difference),
    SourceCorrupt(Corrupt),
    TargetCorrupt(Corrupt),
}

#[derive(Debug)]
pub(super) struct Walk {
    pub source: Side,
    pub target: Side,
    /// How many records were found equal.
    pub compared: u64,
    /// A record was seen on one side only, so from there on every key is reported.
    pub tracks_keys: bool,
    /// Tells this walk's keys from those of others.
    id: u32,
    rules: Rules,
    runs: VecDeque<Run>,
    /// Where to ask the map for more runs, unless it has none.
    mapped_to: Option<SourceOffset>,
}

impl Walk {
    pub fn new(id: u32, source: Range<SourceOffset>, target: Range<TargetOffset>, rules: Rules) -> Self {
        Self {
            source: Side::new(source.start.0..source.end.0),
            target: Side::new(target.start.0..target.end.0),
            compared: 0,
            tracks_keys: false,
            id,
            rules,
            runs: VecDeque::new(),
            mapped_to: Some(source.start),
        }
    }

    pub fn is_done(&self) -> bool {
        [&self.source, &self.target].iter().all(|side| side.is_empty() && side.is_fetched())
    }

    /// The offset after which it needs the map's next runs, if it does.
    pub fn wants_runs(&self) -> Option<SourceOffset> {
        self.mapped_to.filter(|_| self.runs.is_empty() && !self.is_done())
    }

    pub fn take_runs(&mut self, runs: Vec<Run>) {
        self.mapped_to = runs.last().map(Run::source_end);
        self.runs = runs.into();
    }

    /// Compares until it needs more records or more runs.
    pub fn advance(&mut self, keys: &mut Vec<Sighting>) -> Result<(), Halt> {
        while !(self.is_done() || self.source.is_starved() || self.target.is_starved())
            && self.wants_runs().is_none()
        {
            if self.pass_closed_batches() {
                continue;
            }
            self.source.open().map_err(Halt::SourceCorrupt)?;
            self.target.open().map_err(Halt::TargetCorrupt)?;
            if !(self.is_done() || self.source.is_starved() || self.target.is_starved()) {
                self.step(keys).map_err(Halt::Differs)?;
            }
        }
        Ok(())
    }

    /// Passes two batches with the same bytes at the same place, or a run that both are beyond.
    fn pass_closed_batches(&mut self) -> bool {
        let (Some(source), Some(target), Some(run)) =
            (self.source.closed(), self.target.closed(), self.runs.front())
        else {
            return false;
        };
        let (from, to) = (source.header.base_offset - run.source.0, target.header.base_offset - run.target.0);
        if from.min(to) >= run.len {
            return self.runs.pop_front().is_some();
        }
        let count = i64::from(source.header.count);
        let same = !self.tracks_keys
            && from == to
            && from >= 0
            && from + count <= run.len
            && are_alike(source, target);
        if same {
            self.compared += count as u64;
            self.source.pop_batch();
            self.target.pop_batch();
        }
        same
    }

    /// Settles the record that comes first in the target's order.
    fn step(&mut self, keys: &mut Vec<Sighting>) -> Result<(), Difference> {
        let source = self.source.head().map(|record| record.offset);
        let target = self.target.head().map(|record| record.offset);
        // Past the map's end, every record lies before a run that never comes.
        let never = Run { source: SourceOffset(i64::MAX), target: TargetOffset(i64::MAX), len: 0 };
        let run = self.runs.front().copied().unwrap_or(never);
        // How far into the run each record is.
        let from = source.map_or(i64::MAX, |offset| offset - run.source.0);
        let to = target.map_or(i64::MAX, |offset| offset - run.target.0);

        if from < 0 {
            return Err(Difference::new(DifferenceKind::Missing, source, None));
        }
        if to < 0 {
            if !self.rules.merged {
                return Err(Difference::new(DifferenceKind::Extra, None, target));
            }
            self.note(&self.target, None, keys);
            self.target.pop();
        } else if from.min(to) >= run.len {
            self.runs.pop_front();
        } else if from == to {
            self.compare().map_err(|kind| Difference::new(kind, source, target))?;
            self.compared += 1;
            self.note(&self.source, None, keys);
            self.source.pop();
            self.target.pop();
        } else {
            let (on_target, at) = (to < from, from.min(to));
            self.one_sided(on_target, run.source.0 + at, run.target.0 + at, keys)?;
        }
        Ok(())
    }

    fn one_sided(
        &mut self,
        on_target: bool,
        source: i64,
        target: i64,
        keys: &mut Vec<Sighting>,
    ) -> Result<(), Difference> {
        // Retention took it from the other side while we read. The logs' starts are judged afterwards.
        let deleted =
            if on_target { source < self.source.range.start } else { target < self.target.range.start };
        if !deleted && !self.rules.compacted {
            let kind = if on_target { DifferenceKind::Extra } else { DifferenceKind::Missing };
            return Err(Difference::new(kind, Some(source), Some(target)));
        }
        self.tracks_keys |= !deleted;
        let (side, offset) = if on_target { (&self.target, target) } else { (&self.source, source) };
        // A tombstone that one cleaner has dropped leaves its key as dead there as here.
        let has_value = side.head().is_some_and(|record| record.value.is_some());
        let orphan = Orphan { partition: self.id, on_target, offset, source_offset: source };
        self.note(side, (has_value && !deleted).then_some(orphan), keys);
        if on_target {
            self.target.pop()
        } else {
            self.source.pop()
        }
        Ok(())
    }

    fn note(&self, side: &Side, orphan: Option<Orphan>, keys: &mut Vec<Sighting>) {
        if self.tracks_keys {
            let key = side.head().and_then(|record| side.field(&record.key));
            keys.extend(key.map(|key| (KeyHash::new(self.id, key), orphan)));
        }
    }

    fn compare(&self) -> Result<(), DifferenceKind> {
        let (source, target) = (&self.source, &self.target);
        let (ours, theirs) = source.head().zip(target.head()).expect("both sides stand on a record");
        if source.bytes(&ours.body) == target.bytes(&theirs.body) {
            return if ours.timestamp == theirs.timestamp { Ok(()) } else { Err(DifferenceKind::Timestamp) };
        }
        Err(if source.field(&ours.key) != target.field(&theirs.key) {
            DifferenceKind::Key
        } else if source.field(&ours.value) != target.field(&theirs.value) {
            DifferenceKind::Value
        } else {
            DifferenceKind::Headers
        })
    }
}

/// Whether two batches hold the same records, as far as can be told without opening them.
fn are_alike(source: &Batch, target: &Batch) -> bool {
    let shape = |batch: &Batch| {
        let header = &batch.header;
        let append_time = header.attributes.has(Attributes::LOG_APPEND_TIME).then_some(header.max_timestamp);
        (header.is_dense(), header.count, header.attributes.codec().ok(), header.base_timestamp, append_time)
    };
    source.header.is_dense() && shape(source) == shape(target) && source.payload == target.payload
}

#[cfg(test)]
mod tests;
