//! How far a replay is, kept as the commits of a group on the destination's cluster.
//!
//! Each batch is announced before it is sent. The committed offset says where in the destination it can land at
//! the earliest, and the metadata says who writes it. So a later run finds out from the destination's log whether
//! it landed, whatever others wrote there.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use cutover_wire::cluster::{Commit, Commits, Isolation, OffsetAt};
use cutover_wire::{Cluster, Producer, TopicPartition, sequence_after};
use serde::{Deserialize, Serialize};

use super::ReplayPlan;
use crate::scan::{every, offsets, scan};
use crate::{Error, Result};

/// A place in one destination partition's list of ranges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    /// The index of the range.
    pub range: usize,
    /// How many of its offsets are behind us.
    pub offsets: i64,
    /// How many records have been written up to here.
    pub records: i64,
}

/// One destination partition's entry.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    producer_id: i64,
    producer_epoch: i16,
    /// What is known to be written.
    pub done: Place,
    /// Where the announced batch ends.
    pub next: Option<Place>,
    /// The announced batch lands at or after this offset.
    #[serde(skip)]
    pub lands_from: i64,
}

impl Entry {
    pub(super) fn producer(&self) -> Producer {
        Producer { id: self.producer_id, epoch: self.producer_epoch }
    }

    pub(super) fn sequence(&self) -> i32 {
        sequence_after(0, self.done.records)
    }

    /// Notes that the announced batch is in the log, at `offset`.
    pub(super) fn landed(&mut self, offset: i64) {
        self.done = self.next.take().unwrap_or(self.done);
        self.lands_from = offset + 1;
    }
}

pub(super) struct Journal<'a> {
    cluster: &'a Cluster,
    group: &'a str,
    stored: Commits,
    /// For the partitions that no earlier run reached.
    producer: Producer,
}

impl<'a> Journal<'a> {
    pub(super) async fn open(cluster: &'a Cluster, plan: &'a ReplayPlan) -> Result<Self> {
        let group = &plan.journal_group;
        let stored = every(cluster.commits([group.clone()], false).await)?.remove(group).unwrap_or_default();
        Ok(Self { cluster, group, stored, producer: cluster.new_producer().await? })
    }

    /// Where an earlier run left `partition`, or else its beginning.
    pub(super) async fn entry(&self, partition: &TopicPartition) -> Result<Entry> {
        let Some(commit) = self.stored.get(partition) else {
            let (Producer { id, epoch }, lands_from) = (self.producer, self.end(partition).await?);
            let done = Place::default();
            return Ok(Entry { producer_id: id, producer_epoch: epoch, done, next: None, lands_from });
        };
        let entry = serde_json::from_str(&commit.metadata);
        let mut entry = Entry { lands_from: commit.offset, ..entry.map_err(|_| self.tampered(partition))? };
        self.look(partition, &mut entry).await?;
        Ok(entry)
    }

    pub(super) async fn write(&self, partition: &TopicPartition, entry: &Entry) -> Result<()> {
        let metadata = serde_json::to_string(entry).expect("an entry holds only numbers");
        let commits = Commits::from([(partition.clone(), Commit { offset: entry.lands_from, metadata })]);
        every(self.cluster.commit(&BTreeMap::from([(self.group.to_owned(), commits)]), None).await).map(drop)
    }

    /// Looks for the announced batch in the destination's log, and settles `entry` if it is there.
    pub(super) async fn look(&self, partition: &TopicPartition, entry: &mut Entry) -> Result<()> {
        let Some(next) = entry.next else { return Ok(()) };
        let (range, mut found) = (entry.lands_from..self.end(partition).await?, None);
        let ranges = BTreeMap::from([(partition.clone(), range)]);
        let scanned = scan(self.cluster, ranges, Isolation::Uncommitted, |_, batch, _, _| {
            let ours =
                batch.header.producer == entry.producer() && batch.header.base_sequence == entry.sequence();
            found = ours.then_some(batch.header);
            Ok(if ours { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        });
        scanned.await?;
        match found {
            Some(header)
                if header.next_offset() - header.base_offset != next.records - entry.done.records =>
            {
                return Err(self.tampered(partition));
            }
            Some(header) => entry.landed(header.base_offset),
            None => {}
        }
        Ok(())
    }

    async fn end(&self, partition: &TopicPartition) -> Result<i64> {
        let ends = offsets(self.cluster, vec![partition.clone()], OffsetAt::Latest, Isolation::Uncommitted);
        Ok(ends.await?[partition])
    }

    fn tampered(&self, partition: &TopicPartition) -> Error {
        Error::Refused(format!(
            "{} cluster: {partition}: the progress in group {} does not match the log, so going on could write \
             duplicates. See what is there, and replay the rest as a new range",
            self.cluster.config().label,
            self.group
        ))
    }
}
