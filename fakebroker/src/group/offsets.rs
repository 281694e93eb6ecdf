//! A group's committed offsets, and those that wait for a transaction to end.

use std::collections::BTreeMap;

use crate::state::PartitionId;

#[derive(Debug, Clone)]
pub(crate) struct Commit {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: String,
    pub committed_at: i64,
    /// Its place among the group's commits, since the last one sent wins, not the last one completed.
    order: u64,
}

impl Commit {
    pub fn new(offset: i64, leader_epoch: i32, metadata: &str, now: i64) -> Self {
        Self { offset, leader_epoch, metadata: metadata.to_owned(), committed_at: now, order: 0 }
    }
}

#[derive(Default)]
pub(crate) struct Offsets {
    pub committed: BTreeMap<PartitionId, Commit>,
    /// By producer id.
    pending: BTreeMap<i64, BTreeMap<PartitionId, Commit>>,
    commits: u64,
}

impl Offsets {
    /// A commit by a transactional producer takes effect when its transaction commits.
    pub fn commit(&mut self, partition: PartitionId, commit: Commit, producer_id: Option<i64>) {
        self.commits += 1;
        let offsets = producer_id.map_or(&mut self.committed, |id| self.pending.entry(id).or_default());
        offsets.insert(partition, Commit { order: self.commits, ..commit });
    }

    pub fn end_transaction(&mut self, producer_id: i64, commit: bool) {
        for (partition, pending) in self.pending.remove(&producer_id).into_iter().flatten() {
            if commit && self.committed.get(&partition).is_none_or(|current| current.order < pending.order) {
                self.committed.insert(partition, pending);
            }
        }
    }

    pub fn is_pending(&self, partition: &PartitionId) -> bool {
        self.pending.values().any(|offsets| offsets.contains_key(partition))
    }

    pub fn is_empty(&self) -> bool {
        self.committed.is_empty() && self.pending.is_empty()
    }

    pub fn forget(&mut self, unwanted: impl Fn(&PartitionId) -> bool) {
        for offsets in self.pending.values_mut().chain([&mut self.committed]) {
            offsets.retain(|partition, _| !unwanted(partition));
        }
    }
}
