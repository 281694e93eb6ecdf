//! Stores checkpoints, one request for all that are due, and moves old runs of the offset maps into chunks.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use tokio::time::Instant;

use super::{Id, Pump, Slot, TICK};
use crate::Result;
use crate::offset_map::MapEdit;
use crate::state::StateLog;

/// How much a crash makes the next writer read again, at least. It grows with the number of partitions.
const INTERVAL: Duration = Duration::from_millis(500);
const INTERVAL_A_PARTITION: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Saving {
    /// Partitions whose writes wait for their checkpoint.
    urgent: BTreeSet<Id>,
    /// Partitions that may have moved since their last checkpoint.
    touched: HashSet<Id>,
    untidy: BTreeSet<Id>,
    /// Edits whose pruned chunks can go once the next checkpoints are stored.
    edits: Vec<MapEdit>,
    busy: bool,
    tidying: bool,
    not_before: Option<Instant>,
    next_round: Option<Instant>,
}

/// What a writer learns from the state log's order.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Writer,
    /// The topic was paused, sealed or discarded before the checkpoint was stored.
    Halted,
    /// Another claim came before it.
    Fenced,
}

impl Saving {
    pub fn note(&mut self, id: Id, slot: &Slot) {
        match slot.partition.revision() {
            (_, true) => self.urgent.insert(id),
            (_, false) => self.touched.insert(id),
        };
        if slot.partition.checkpoint().lanes.iter().any(|lane| lane.map.needs_tidying(slot.target_start)) {
            self.untidy.insert(id);
        }
    }
}

impl Pump {
    pub(super) fn save(&mut self, now: Instant) {
        if self.saving.not_before.is_some_and(|at| now < at) {
            return;
        }
        self.tidy();
        let saving = &mut self.saving;
        if saving.busy {
            return;
        }
        let mut due = std::mem::take(&mut saving.urgent);
        if saving.next_round.is_none_or(|at| now >= at) {
            saving.next_round = Some(now + INTERVAL.max(INTERVAL_A_PARTITION * saving.touched.len() as u32));
            due.extend(saving.touched.drain());
        }
        let (state, mut entries, mut saved) = (self.context.state.clone(), Vec::new(), Vec::new());
        for id in due {
            let Some(slot) = self.slots.get_mut(&id) else { continue };
            let (name, checkpoint) = (slot.partition.name(), slot.partition.checkpoint());
            let (entry, (revision, awaited)) = (checkpoint.entry(name), slot.partition.revision());
            let digest = entry.digest();
            if !awaited && slot.stored_digest == Some(digest) {
                continue;
            }
            entries.push(entry);
            if slot.stored_digest.is_none() {
                entries.extend(state.superseded(name, checkpoint.generation));
            }
            saved.push((id, revision, digest, name.clone(), checkpoint.generation, checkpoint.copy));
        }
        if entries.is_empty() {
            return;
        }
        self.saving.busy = true;
        let (edits, asked) = (std::mem::take(&mut self.saving.edits), saved.clone());
        let store = async move {
            state.append(&entries).await?;
            let writers = asked.iter().map(|(_, _, _, name, generation, copy)| (name, *generation, *copy));
            let standings = standings(&state, writers)?;
            if standings.iter().all(|&standing| standing != Standing::Fenced) {
                state.maps().delete_pruned(&edits).await?;
            }
            Ok(standings)
        };
        self.delegate(store, |pump, standings: Result<Vec<Standing>>| {
            pump.saving.busy = false;
            let standings = standings.map_err(|error| pump.pause_saving(error)).unwrap_or_default();
            for (index, (id, revision, digest, ..)) in saved.into_iter().enumerate() {
                match standings.get(index) {
                    Some(&standing) => pump.on_saved(id, revision, digest, standing),
                    None => _ = pump.change(id, |_| ()),
                }
            }
        });
    }

    fn on_saved(&mut self, id: Id, revision: u64, digest: u128, standing: Standing) {
        let was_last = self.change(id, |slot| {
            if standing != Standing::Writer {
                slot.partition.stop();
            }
            slot.stored_digest = Some(digest);
            slot.partition.on_stored(revision);
            slot.last_revision.is_some_and(|last| revision >= last)
        });
        if was_last == Some(true) || standing == Standing::Fenced {
            self.remove(id);
        }
    }

    fn pause_saving(&mut self, error: crate::Error) {
        self.context.complain(error);
        self.saving.not_before = Some(Instant::now() + TICK);
    }

    fn tidy(&mut self) {
        if self.saving.tidying || self.saving.untidy.is_empty() {
            return;
        }
        let (mut maps, mut owners) = (Vec::new(), Vec::new());
        for id in std::mem::take(&mut self.saving.untidy) {
            let Some(slot) = self.slots.get(&id) else { continue };
            for (lane, state) in slot.partition.checkpoint().lanes.iter().enumerate() {
                if state.map.needs_tidying(slot.target_start) {
                    maps.push((state.map.clone(), slot.target_start));
                    owners.push((id, lane));
                }
            }
        }
        self.saving.tidying = true;
        let state = self.context.state.clone();
        self.delegate(async move { state.maps().tidy(&maps).await }, |pump, edits| {
            pump.saving.tidying = false;
            let mut edits = edits.map_err(|error| pump.pause_saving(error)).unwrap_or_default().into_iter();
            for (id, lane) in owners {
                let edit = edits.next();
                let applied =
                    pump.change(id, |slot| edit.as_ref().map(|edit| slot.partition.edit_map(lane, edit)));
                pump.saving.edits.extend(edit.filter(|edit| applied.is_some() && edit.prunes()));
            }
        });
    }
}

fn standings<'a>(
    state: &StateLog,
    writers: impl Iterator<Item = (&'a cutover_wire::TopicPartition, i64, u32)>,
) -> Result<Vec<Standing>> {
    let mut runs = std::collections::HashMap::new();
    let mut standings = Vec::new();
    for (name, generation, copy) in writers {
        if !runs.contains_key(&name.topic) {
            runs.insert(
                &name.topic,
                state.is_running(&name.topic)? && state.control(&name.topic)?.copy == copy,
            );
        }
        standings.push(match (state.generation(name) == Some(generation), runs[&name.topic]) {
            (false, _) => Standing::Fenced,
            (true, false) => Standing::Halted,
            (true, true) => Standing::Writer,
        });
    }
    Ok(standings)
}
