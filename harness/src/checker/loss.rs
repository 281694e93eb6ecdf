//! Records that should be on the target and are not.

use std::collections::{BTreeMap, HashMap};

use super::Tally;
use crate::history::{History, Logs, Standing, TopicPartition, WriteId};
use crate::scenario::Side;

pub(super) fn lost(history: &History, tally: &mut Tally<'_>) {
    // What only an uncommitted reader sees is lost to all others.
    let present = present(history, history.target_committed.as_ref().unwrap_or(&history.target));
    let keys = key_histories(history, &present);
    for ((side, partition), ids) in &history.acknowledged {
        let Some(destination) = history.destination(*side, partition) else { continue };
        let start = if *side == Side::Source { history.source_start(partition) } else { 0 };
        let keys = keys.get(&destination);
        for &id in ids {
            let write = &history.writes[id];
            let Some(offset) =
                write.offset().filter(|&at| at >= start && write.standing == Standing::Committed)
            else {
                continue;
            };
            let anomaly = match keys.zip(write.content.key).map(|(keys, key)| &keys[&key]) {
                _ if present[id] => None,
                Some(key) if key.latest != id => None,
                Some(key) if write.content.value.is_none() && !key.survives => None,
                Some(_) if write.content.value.is_none() => {
                    Some(format!("the tombstone at {side} offset {offset} is missing, so its key lives on"))
                }
                _ => Some(format!("the record acknowledged at {side} offset {offset} is not on the target")),
            };
            tally.count(partition, anomaly);
        }
    }
}

fn present(history: &History, logs: &Logs) -> Vec<bool> {
    let mut present = vec![false; history.writes.len()];
    for id in logs.values().flatten().filter_map(|read| read.id) {
        if let Some(slot) = present.get_mut(id) {
            *slot = true;
        }
    }
    present
}

/// One key of a compacted partition.
#[derive(Default)]
struct Key {
    /// Its last committed write. The cleaner may remove all others.
    latest: WriteId,
    /// The last of its records on the target holds a value.
    survives: bool,
}

fn key_histories(history: &History, present: &[bool]) -> BTreeMap<TopicPartition, HashMap<u64, Key>> {
    let mut partitions: BTreeMap<_, HashMap<_, Key>> = BTreeMap::new();
    // The map's order puts the source's writes before the target's.
    for ((side, partition), ids) in &history.acknowledged {
        let destination = history.destination(*side, partition);
        let Some(destination) = destination.filter(|it| history.compacted.contains(&it.topic)) else {
            continue;
        };
        let keys = partitions.entry(destination).or_default();
        for &id in ids {
            let write = &history.writes[id];
            if let (Standing::Committed, Some(key)) = (write.standing, write.content.key) {
                let key = keys.entry(key).or_default();
                key.latest = id;
                if present[id] {
                    key.survives = write.content.value.is_some();
                }
            }
        }
    }
    partitions
}
