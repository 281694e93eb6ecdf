//! A partition's place in a pump, and keeping the pump's work lists in step with the partition's wishes.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cutover_wire::TopicPartition;
use cutover_wire::cluster::FetchFrom;
use tokio::time::Instant;
use uuid::Uuid;

use super::{Id, Pump};
use crate::mirror::partition::Partition;
use crate::state::TopicRecord;
use crate::{SourceOffset, TargetOffset};

/// The partitions of one topic that a worker has handed to its pumps.
#[derive(Debug)]
pub struct Hold {
    pub record: TopicRecord,
    /// How many are still in a pump.
    pub present: AtomicUsize,
    /// How many of those have neither failed nor reached the source's end as of their start.
    pub behind: AtomicUsize,
}

pub struct Slot {
    pub(super) partition: Partition,
    pub(super) hold: Arc<Hold>,
    /// The target's leader at the last look. Writes go to no other without a new look.
    pub(super) leader: Leader,
    pub(super) lanes: Vec<Reading>,
    pub(super) target_start: TargetOffset,
    /// It is in its outlet's queue.
    pub(super) ready: bool,
    pub(super) behind: bool,
    /// When it was first found to have no source topic.
    pub(super) orphaned_at: Option<Instant>,
    /// It is being handed over, patiently or not.
    pub(super) leaving: Option<bool>,
    /// A hash of the checkpoint that was stored last.
    pub(super) stored_digest: Option<u128>,
    /// The revision of its last checkpoint.
    pub(super) last_revision: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Leader {
    pub broker: i32,
    pub epoch: i32,
    pub topic_id: Uuid,
}

/// How one lane is read.
pub(super) struct Reading {
    pub name: TopicPartition,
    pub leader: Leader,
    pub start: SourceOffset,
    /// The source's stable end at the first look.
    pub goal: Option<SourceOffset>,
    /// What its inlet was last told.
    pub wanted: Option<SourceOffset>,
}

impl Slot {
    pub fn new(partition: Partition, hold: Arc<Hold>) -> Self {
        let lanes = partition.checkpoint().lanes.iter().map(|lane| Reading {
            name: TopicPartition::new(lane.topic.clone(), partition.name().partition),
            leader: Leader::default(),
            start: SourceOffset(0),
            goal: None,
            wanted: None,
        });
        hold.present.fetch_add(1, Ordering::Relaxed);
        hold.behind.fetch_add(1, Ordering::Relaxed);
        Self {
            lanes: lanes.collect(),
            partition,
            hold,
            leader: Leader::default(),
            target_start: TargetOffset(0),
            ready: false,
            behind: true,
            orphaned_at: None,
            leaving: None,
            stored_digest: None,
            last_revision: None,
        }
    }

    fn has_arrived(&self) -> bool {
        let checkpoint = self.partition.checkpoint();
        let mut lanes = checkpoint.lanes.iter().zip(&self.lanes);
        checkpoint.failure.is_some()
            || lanes
                .all(|(lane, reading)| lane.begun && reading.goal.is_some_and(|goal| lane.position >= goal))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.hold.present.fetch_sub(1, Ordering::Release);
    }
}

impl Pump {
    pub(super) fn start(&mut self, slot: Slot) {
        self.next_id += 1;
        let id = self.next_id;
        self.lanes
            .extend(slot.lanes.iter().enumerate().map(|(lane, reading)| (reading.name.clone(), (id, lane))));
        self.slots.insert(id, slot);
        self.touch(id);
    }

    pub(super) fn stop(&mut self, topics: &HashSet<Arc<str>>, patient: bool) {
        let stopped = self.slots.iter().filter(|(_, slot)| topics.contains(&slot.partition.name().topic));
        for id in Vec::from_iter(stopped.map(|(&id, _)| id)) {
            self.change(id, |slot| {
                slot.partition.stop();
                slot.leaving = Some(patient);
            });
            self.tending.leaving.insert(id);
        }
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.change(id, |slot| slot.partition.stop());
        for reading in self.slots.remove(&id).iter().flat_map(|slot| &slot.lanes) {
            self.lanes.remove(&reading.name);
        }
        self.context.changed.notify_one();
    }

    /// Changes a slot, if it is still here, and acts on its new wishes.
    pub(super) fn change<T>(&mut self, id: Id, change: impl FnOnce(&mut Slot) -> T) -> Option<T> {
        let slot = self.slots.get_mut(&id)?;
        let had_failed = slot.partition.checkpoint().failure.is_some();
        let result = change(slot);
        if let Some(failure) = slot.partition.checkpoint().failure.as_ref().filter(|_| !had_failed) {
            tracing::error!("{failure}");
        }
        self.touch(id);
        Some(result)
    }

    fn touch(&mut self, id: Id) {
        let Some(slot) = self.slots.get_mut(&id) else { return };
        let partition = &slot.partition;
        for (lane, reading) in slot.lanes.iter_mut().enumerate() {
            let wanted = partition.wants_records(lane);
            if std::mem::replace(&mut reading.wanted, wanted) != wanted {
                let Leader { broker, epoch: leader_epoch, topic_id } = reading.leader;
                let min_bytes = partition.appetite();
                let from =
                    wanted.map(|offset| FetchFrom { topic_id, leader_epoch, offset: offset.0, min_bytes });
                self.inlets.of(broker, id).want(&reading.name, from);
            }
        }
        match partition.is_flowing() && slot.lanes.iter().any(|reading| reading.wanted.is_none()) {
            true => self.tending.full.insert(id),
            false => self.tending.full.remove(&id),
        };
        if !slot.ready && partition.has_write() {
            slot.ready = true;
            self.outlets.entry(slot.leader.broker).or_default().ready.push_back(id);
        }
        self.to_look.extend(partition.wants_look().map(|at| (at, id)));
        self.saving.note(id, slot);
        if slot.behind && slot.has_arrived() && !self.tending.is_trimming(id) {
            slot.behind = false;
            if slot.hold.behind.fetch_sub(1, Ordering::Release) == 1 {
                self.context.changed.notify_one();
            }
        }
    }
}
