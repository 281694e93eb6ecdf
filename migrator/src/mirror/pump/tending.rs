//! A pump's slower duties: log starts, strangers' writes to idle partitions, handovers, and its gauges.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use cutover_wire::cluster::{Isolation, OffsetAt};
use tokio::time::Instant;

use super::{Id, Pump};
use crate::mirror::monitor::Gauges;
use crate::{Result, TargetOffset, log_start};

#[derive(Default)]
pub(super) struct Tending {
    /// Partitions that flow, but have no room for more records.
    pub full: HashSet<Id>,
    /// Partitions whose log start may be due to move.
    pub to_trim: BTreeSet<Id>,
    pub leaving: BTreeSet<Id>,
    trimming: HashSet<Id>,
    trim_failed: bool,
    next_patrol: Option<Instant>,
    next_gauges: Option<Instant>,
}

impl Tending {
    pub fn is_trimming(&self, id: Id) -> bool {
        self.to_trim.contains(&id) || self.trimming.contains(&id)
    }
}

impl Pump {
    pub(super) fn tend(&mut self, now: Instant, tick: bool) {
        if tick || !self.tending.trim_failed {
            self.trim(now);
        }
        self.hand_over(now);
        if tick && self.tending.next_patrol.is_none_or(|at| now >= at) {
            self.patrol();
        }
        if tick && self.tending.next_gauges.is_none_or(|at| now >= at) {
            self.tending.next_gauges =
                Some(now + Duration::from_micros(100) * self.slots.len().min(10_000) as u32);
            self.publish_gauges();
        }
    }

    /// Deletes filler, and what the source has deleted.
    fn trim(&mut self, now: Instant) {
        if self.tending.to_trim.is_empty()
            || !self.tending.trimming.is_empty()
            || !self.context.is_leased(now)
        {
            return;
        }
        let mut logs = Vec::new();
        for id in std::mem::take(&mut self.tending.to_trim) {
            let Some(slot) = self.slots.get(&id) else { continue };
            let (partition, checkpoint) = (&slot.partition, slot.partition.checkpoint());
            let follows = partition.rules().follows_log_start;
            let source_start =
                slot.lanes.first().map(|lane| lane.start).filter(|start| follows && start.0 > 0);
            let may_move = source_start.is_some() || checkpoint.filled_to > slot.target_start;
            // One that does not flow is listed again by its next look, and one that fills by its next answer.
            if may_move && partition.is_flowing() && !checkpoint.is_filling() {
                self.tending.trimming.insert(id);
                logs.push((
                    id,
                    partition.name().clone(),
                    checkpoint.clone(),
                    source_start,
                    slot.target_start,
                ));
            } else {
                self.change(id, |_| ());
            }
        }
        if logs.is_empty() {
            return;
        }
        let context = self.context.clone();
        let trim = async move {
            let (mut wanted, mut ids, mut again) = (Vec::new(), BTreeMap::new(), Vec::new());
            for (id, name, checkpoint, source_start, start) in logs {
                let due = log_start::due_start(&context.state, &checkpoint, source_start).await?;
                // The records below the source's new start may be on their way still.
                again.extend(source_start.filter(|&start| start > checkpoint.lanes[0].position).map(|_| id));
                wanted.extend((due > start).then(|| (name.clone(), due.0)));
                ids.insert(name, id);
            }
            let deleted = context.target.delete_records(wanted).await.into_iter();
            Ok((deleted.map(|(name, start)| (ids[&name], start)).collect(), again))
        };
        self.delegate(trim, |pump, trimmed: Result<(Vec<_>, Vec<_>)>| {
            let asked = std::mem::take(&mut pump.tending.trimming);
            let (moved, mut again) = trimmed.unwrap_or_else(|error| {
                pump.context.complain(error);
                (Vec::new(), asked.iter().copied().collect())
            });
            for (id, start) in moved {
                match (start, pump.slots.get_mut(&id)) {
                    (Ok(start), Some(slot)) => slot.target_start = TargetOffset(start),
                    (Ok(_), None) => {}
                    (Err(error), _) => {
                        pump.context.complain(error);
                        again.push(id);
                    }
                }
            }
            pump.tending.trim_failed = !again.is_empty();
            pump.tending.to_trim.extend(again);
            asked.into_iter().for_each(|id| _ = pump.change(id, |_| ()));
        });
    }

    fn hand_over(&mut self, now: Instant) {
        for id in std::mem::take(&mut self.tending.leaving) {
            let Some(slot) = self.slots.get(&id) else { continue };
            let quiet = slot.partition.quiet_at().is_some_and(|at| at <= now || slot.leaving == Some(false));
            if !quiet || self.tending.trimming.contains(&id) {
                self.tending.leaving.insert(id);
            } else if slot.last_revision.is_none() {
                self.change(id, |slot| {
                    slot.partition.release(now);
                    slot.last_revision = Some(slot.partition.revision().0);
                });
            }
        }
    }

    /// A busy partition notices a stranger's record by its next write's offset. An idle one has to ask.
    fn patrol(&mut self) {
        let interval = Duration::from_secs(1).max(Duration::from_millis(4) * self.slots.len() as u32);
        self.tending.next_patrol = Some(Instant::now() + interval);
        let idle = self.slots.iter().filter(|(_, slot)| slot.partition.is_idle());
        let idle: BTreeMap<_, _> = idle
            .map(|(&id, slot)| (slot.partition.name().clone(), (id, slot.partition.checkpoint().end)))
            .collect();
        let (target, names) = (self.context.target.clone(), Vec::from_iter(idle.keys().cloned()));
        let ends = async move { target.offsets(names, OffsetAt::Latest, Isolation::Uncommitted).await };
        self.delegate(ends, |pump, ends| {
            for ((id, expected), end) in idle.into_values().zip(ends.into_values()) {
                let unmoved = |slot: &super::Slot| {
                    slot.partition.is_idle() && slot.partition.checkpoint().end == expected
                };
                if end.is_ok_and(|end| end != expected.0) && pump.slots.get(&id).is_some_and(unmoved) {
                    pump.change(id, |slot| slot.partition.lose_track(Instant::now()));
                }
            }
        });
    }

    fn publish_gauges(&self) {
        let mut gauges = Gauges { partitions: self.slots.len(), ..Gauges::default() };
        for checkpoint in self.slots.values().map(|slot| slot.partition.checkpoint()) {
            gauges.lag +=
                checkpoint.lanes.iter().map(|lane| (lane.source_end - lane.position).max(0)).sum::<i64>();
            gauges.failures.extend(checkpoint.failure.clone());
        }
        self.context.monitor.publish(self.index, gauges);
    }
}
