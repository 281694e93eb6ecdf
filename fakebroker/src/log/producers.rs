//! What a partition remembers of its producers: sequences, epochs and transactions.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cutover_wire::{BatchHeader, sequence_after};
use kafka_protocol::ResponseError::*;

use super::{Entry, Marker};
use crate::refusal::{Verdict, refuse};

/// How many of a producer's batches a repeat is recognised among.
const REMEMBERED: usize = 5;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Written {
    pub first_sequence: i32,
    pub last_sequence: i32,
    pub base_offset: i64,
    pub timestamp: i64,
}

#[derive(Debug)]
pub(crate) struct ProducerState {
    pub epoch: i16,
    /// The batches of the current epoch, oldest first.
    pub recent: VecDeque<Written>,
    /// The last batch's record time, not its arrival: old data makes a producer expire at once.
    pub last_timestamp: i64,
    pub coordinator_epoch: i32,
    pub open_since: Option<i64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Aborted {
    pub producer_id: i64,
    pub first_offset: i64,
    pub marker_offset: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Producers {
    pub states: BTreeMap<i64, ProducerState>,
    /// The first offset of each open transaction.
    open: BTreeSet<i64>,
    /// In the order of their markers.
    aborted: Vec<Aborted>,
    /// The same transactions' first offsets, by producer id and marker offset.
    aborted_by: BTreeMap<(i64, i64), i64>,
}

fn last_sequence(header: &BatchHeader) -> i32 {
    sequence_after(header.base_sequence, header.last_offset_delta.into())
}

impl Producers {
    pub fn first_open(&self) -> Option<i64> {
        self.open.first().copied()
    }

    /// Returns the earlier write if this batch repeats one. A producer without state may start anywhere.
    pub fn check_data(&self, header: &BatchHeader) -> Verdict<Option<Written>> {
        let Some(state) = self.states.get(&header.producer.id) else { return Ok(None) };
        let (id, epoch, sequence) = (header.producer.id, header.producer.epoch, header.base_sequence);
        if epoch < state.epoch {
            let known = state.epoch;
            return refuse(InvalidProducerEpoch, format!("Producer {id} has epoch {epoch}, below {known}."));
        }
        let mut recent = state.recent.iter().filter(|_| epoch == state.epoch);
        let repeats = |written: &&Written| {
            (written.first_sequence, written.last_sequence) == (sequence, last_sequence(header))
        };
        if let Some(written) = recent.clone().find(repeats) {
            return Ok(Some(*written));
        }
        let expected = recent.next_back().map_or(0, |written| sequence_after(written.last_sequence, 1));
        if sequence != expected {
            let cause = format!("Producer {id} sent sequence {sequence} where {expected} comes next.");
            return refuse(OutOfOrderSequenceNumber, cause);
        }
        if state.open_since.is_some() && !header.attributes.has(cutover_wire::Attributes::TRANSACTIONAL) {
            return refuse(
                InvalidTxnState,
                format!("Producer {id} has a transaction open on this partition."),
            );
        }
        Ok(None)
    }

    /// Equal epochs pass, so a repeated marker is appended again.
    pub fn check_marker(&self, marker: Marker, new_epoch: bool) -> Verdict {
        let Some(state) = self.states.get(&marker.producer.id) else { return Ok(()) };
        let must_rise = new_epoch && state.open_since.is_some() && state.epoch < i16::MAX;
        if marker.producer.epoch < state.epoch + i16::from(must_rise) {
            return Err(InvalidProducerEpoch.into());
        }
        if marker.coordinator_epoch < state.coordinator_epoch {
            return Err(TransactionCoordinatorFenced.into());
        }
        Ok(())
    }

    pub(super) fn apply(&mut self, entry: &Entry) {
        let header = &entry.batch.header;
        if header.producer.id < 0 {
            return;
        }
        let state = self.states.entry(header.producer.id).or_insert_with(|| ProducerState {
            epoch: header.producer.epoch,
            recent: VecDeque::new(),
            last_timestamp: -1,
            coordinator_epoch: -1,
            open_since: None,
        });
        if state.epoch != header.producer.epoch {
            state.epoch = header.producer.epoch;
            state.recent.clear();
        }
        state.last_timestamp = header.max_timestamp;
        if header.is_control() {
            let marker = entry.marker();
            state.coordinator_epoch =
                marker.map_or(state.coordinator_epoch, |marker| marker.coordinator_epoch);
            let Some(first_offset) = state.open_since.take() else { return };
            self.open.remove(&first_offset);
            if marker.is_some_and(|marker| !marker.commit) {
                let (producer_id, marker_offset) = (header.producer.id, header.base_offset);
                self.aborted_by.insert((producer_id, marker_offset), first_offset);
                self.aborted.push(Aborted { producer_id, first_offset, marker_offset });
            }
            return;
        }
        if state.recent.len() == REMEMBERED {
            state.recent.pop_front();
        }
        state.recent.push_back(Written {
            first_sequence: header.base_sequence,
            last_sequence: last_sequence(header),
            base_offset: header.base_offset,
            timestamp: header.max_timestamp,
        });
        if entry.is_transactional() && state.open_since.is_none() {
            state.open_since = Some(header.base_offset);
            self.open.insert(header.base_offset);
        }
    }

    /// Forgets the producers whose last record is older than `lifetime`, unless a transaction is open.
    pub fn expire(&mut self, lifetime: i64, now: i64) {
        self.states.retain(|_, state| {
            state.open_since.is_some() || now.saturating_sub(state.last_timestamp) < lifetime
        });
    }

    /// The aborted transactions that overlap `from..to`.
    pub fn aborted_in(&self, from: i64, to: i64) -> impl Iterator<Item = &Aborted> {
        let first = self.aborted.partition_point(|aborted| aborted.marker_offset < from);
        self.aborted[first..].iter().filter(move |aborted| aborted.first_offset < to)
    }

    pub fn is_aborted(&self, entry: &Entry) -> bool {
        let header = &entry.batch.header;
        if !entry.is_transactional() {
            return false;
        }
        // Only the producer's next abort can be this batch's.
        let (id, offset) = (header.producer.id, header.base_offset);
        self.aborted_by.range((id, offset)..=(id, i64::MAX)).next().is_some_and(|(_, first)| *first <= offset)
    }

    pub(super) fn forget_aborted_below(&mut self, offset: i64) {
        for aborted in
            self.aborted.drain(..self.aborted.partition_point(|aborted| aborted.marker_offset < offset))
        {
            self.aborted_by.remove(&(aborted.producer_id, aborted.marker_offset));
        }
    }
}
