//! Records that are on the target, and wrong: repeated, reordered, altered or never committed.

use std::collections::BTreeMap;

use super::Tally;
use crate::history::{Answer, History, Read, Standing, TopicPartition, Write};
use crate::scenario::Side;

/// Every record on the target that the workload wrote.
pub(super) fn known(history: &History) -> impl Iterator<Item = (&TopicPartition, &Read, &Write)> {
    history.target.iter().flat_map(move |(partition, reads)| {
        reads.iter().filter_map(move |read| Some((partition, read, history.write_of(read)?)))
    })
}

fn origin(write: &Write) -> String {
    match write.offset() {
        Some(offset) => format!("the record of {} offset {offset}", write.side),
        None => format!("a record that the {} never acknowledged", write.side),
    }
}

pub(super) fn repeated(history: &History, tally: &mut Tally<'_>) {
    let mut first_at = vec![None; history.writes.len()];
    for (partition, read, write) in known(history) {
        let Some(id) = read.id else { continue };
        let anomaly = first_at[id].map(|first| {
            format!("{} is at target offset {first}, and again at {}", origin(write), read.offset)
        });
        first_at[id].get_or_insert(read.offset);
        tally.count(partition, anomaly);
    }
}

/// Only a record's first copy counts, so that a repeat is not reported twice.
pub(super) fn reordered(history: &History, tally: &mut Tally<'_>) {
    let mut seen = vec![false; history.writes.len()];
    for (partition, reads) in &history.target {
        let mut latest_of_topic: BTreeMap<&str, i64> = BTreeMap::new();
        let mut seam = None;
        for read in reads {
            let (Some(id), Some(write)) = (read.id, history.write_of(read)) else { continue };
            let Some(offset) = write.offset().filter(|_| write.standing != Standing::Stray) else { continue };
            if std::mem::replace(&mut seen[id], true) {
                continue;
            }
            if write.side == Side::Target {
                seam.get_or_insert(read.offset);
                tally.count(partition, None);
                continue;
            }
            let latest = latest_of_topic.entry(&write.partition.topic).or_insert(offset);
            let follows = match seam {
                Some(seam) => Some(format!("what was written to the target itself from offset {seam} on")),
                None => (offset < *latest).then(|| format!("that of source offset {latest}")),
            };
            *latest = offset.max(*latest);
            let at = read.offset;
            tally.count(
                partition,
                follows.map(|it| format!("{} is at target offset {at}, after {it}", origin(write))),
            );
        }
    }
}

pub(super) fn altered(history: &History, tally: &mut Tally<'_>) {
    for (partition, read, write) in known(history) {
        let (sent, found) = (write.content, read.content);
        let parts = [
            (
                "partition",
                history.destination(write.side, &write.partition).is_some_and(|it| it != *partition),
            ),
            ("key", sent.key != found.key),
            ("value", sent.value != found.value),
            ("headers", sent.headers != found.headers),
            // A broker that stamps records itself tells the time only with its acknowledgement.
            ("timestamp", write.offset().is_some() && sent.timestamp != found.timestamp),
        ];
        let anomaly = parts.into_iter().find(|(_, differs)| *differs).map(|(part, _)| {
            format!("{} differs in its {part} at target offset {}", origin(write), read.offset)
        });
        tally.count(partition, anomaly);
    }
}

pub(super) fn uncommitted(history: &History, tally: &mut Tally<'_>) {
    for (partition, reads) in &history.target {
        for read in reads {
            let cause = match history.write_of(read) {
                None => Some("that nobody wrote"),
                Some(write) if write.side == Side::Target => None,
                Some(write) if write.answer == Answer::Failed => Some("that the source refused"),
                Some(write) if write.standing == Standing::Aborted => Some("of an aborted transaction"),
                Some(write) if write.standing == Standing::Open => {
                    Some("of a transaction that is still open")
                }
                Some(write) if !history.destinations.contains_key(&write.partition.topic) => {
                    Some("of a topic that the link leaves out")
                }
                Some(_) => None,
            };
            tally.count(
                partition,
                cause.map(|it| format!("target offset {} holds a record {it}", read.offset)),
            );
        }
    }
}
