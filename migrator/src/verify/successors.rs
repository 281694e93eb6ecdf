//! Judges the keys that a walk left live on one side only: a record past the cut may have replaced them since.

use std::collections::BTreeMap;
use std::io;
use std::ops::{ControlFlow, Range};

use cutover_wire::cluster::{Content, Isolation};
use cutover_wire::{Cluster, TopicPartition};

use super::content::Job;
use super::live_keys::{KeyHash, LiveKeys, Orphan};
use super::{Difference, DifferenceKind};
use crate::scan::{every, extents, scan};
use crate::{Error, Link, Result};

/// About 15 MB for each worker.
pub(super) const KEYS_IN_MEMORY: usize = 200_000;
/// A successor can itself be cleaned away while we look for it, in favour of one still further on.
const ROUNDS: usize = 5;

/// One cluster's logs, by job: the partition, its start, and how far it has been read.
type Tails = BTreeMap<usize, (TopicPartition, Range<i64>)>;

/// For each job that has them, the first of the keys that are live on one side only.
pub(super) async fn judge(
    link: &Link,
    jobs: &[Job],
    mut ledger: LiveKeys,
) -> Result<BTreeMap<usize, Difference>> {
    let (mut source, mut target) = (Tails::new(), Tails::new());
    for round in 0.. {
        let (mut left, mut first) = (LiveKeys::new(KEYS_IN_MEMORY), BTreeMap::<usize, (Orphan, u64)>::new());
        let mut keep = |key, orphan: Orphan| {
            let index = orphan.partition as usize;
            // Retention may have deleted the record, and with it the successor that had replaced it.
            if source.get(&index).is_some_and(|(_, log)| orphan.source_offset < log.start) {
                return Ok(());
            }
            let (earliest, count) = first.entry(index).or_insert((orphan, 0));
            *earliest = std::cmp::min_by_key(*earliest, orphan, |orphan| orphan.source_offset);
            *count += 1;
            left.note((key, Some(orphan)))
        };
        ledger.settle(&mut keep).map_err(disk_error)?;
        if first.is_empty() || round == ROUNDS {
            return Ok(first
                .into_iter()
                .map(|(index, (orphan, keys))| (index, difference(orphan, keys)))
                .collect());
        }
        for (&index, job) in first.keys().map(|index| (index, &jobs[*index])) {
            source.entry(index).or_insert((job.source.clone(), 0..job.source_range.end.0));
            target.entry(index).or_insert((job.target.clone(), 0..job.target_range.end.0));
        }
        read_on(&link.source, &mut source, &mut left).await?;
        read_on(&link.target, &mut target, &mut left).await?;
        ledger = left;
    }
    unreachable!("the last round returns")
}

/// Clears the keys of every record from where each log was read to its present end.
async fn read_on(cluster: &Cluster, tails: &mut Tails, ledger: &mut LiveKeys) -> Result<()> {
    let names = tails.values().map(|(name, _)| name.clone()).collect();
    let logs = every(extents(cluster, names, Isolation::Committed).await)?;
    let (mut ranges, mut readers) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (&index, (name, read)) in tails.iter_mut() {
        let unread: &mut Range<i64> = ranges.entry(name.clone()).or_insert(read.end..logs[name].end);
        unread.start = unread.start.min(read.end);
        readers.entry(name.clone()).or_default().push((index as u32, read.end));
        *read = logs[name].clone();
    }
    let (mut scratch, mut written) = (Vec::new(), Ok(()));
    let scanned = scan(cluster, ranges, Isolation::Committed, |name, batch, content, _| {
        if content == Content::Committed && batch.header.count > 0 {
            for record in batch.records(&mut scratch)? {
                let record = record?;
                let readers = readers[name].iter().filter(|(_, from)| record.offset >= *from);
                for key in readers.filter_map(|&(id, _)| Some(KeyHash::new(id, record.key?))) {
                    written = std::mem::replace(&mut written, Ok(())).and_then(|()| ledger.note((key, None)));
                }
            }
        }
        Ok(if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    scanned.await?;
    written.map_err(disk_error)
}

fn difference(orphan: Orphan, keys: u64) -> Difference {
    let (kind, target) = match orphan.on_target {
        true => (DifferenceKind::LiveOnlyOnTarget { keys }, Some(orphan.offset)),
        false => (DifferenceKind::LiveOnlyOnSource { keys }, None),
    };
    Difference::new(kind, Some(orphan.source_offset), target)
}

pub(super) fn disk_error(cause: io::Error) -> Error {
    Error::Refused(format!(
        "cannot keep the keys of a compacted topic in {}: {cause}. Make room there, or set TMPDIR",
        std::env::temp_dir().display()
    ))
}
