//! Reads the target's logs from their checkpoints on, and audits each batch header.

use std::collections::BTreeMap;

use cutover_wire::cluster::{FetchLimits, Fetched, Isolation, PerPartition};
use cutover_wire::{Cluster, TopicPartition};
use kafka_protocol::ResponseError;

use super::Proof;
use crate::TargetOffset;
use crate::checkpoint::{Checkpoint, Failure, FailureKind};

/// One log to read.
pub(crate) struct Scan {
    pub checkpoint: Checkpoint,
    /// The log's start.
    pub start: TargetOffset,
    /// How far to read. The checkpoint must hold the plan for everything below.
    pub end: TargetOffset,
}

/// Advances each checkpoint to its scan's end, or as far as the log is the planned one and sets its failure.
pub(crate) async fn scan(
    target: &Cluster,
    mut scans: BTreeMap<TopicPartition, Scan>,
    proof: Proof,
) -> PerPartition<Checkpoint> {
    let partition_max_bytes = if proof == Proof::LastBatch { 1 << 20 } else { 4 << 20 };
    let limits =
        FetchLimits { isolation: Isolation::Uncommitted, partition_max_bytes, ..FetchLimits::default() };
    let (mut done, mut retry) = (PerPartition::new(), target.retry());
    loop {
        let finished = scans.extract_if(.., |name, scan| scan.is_finished(name));
        done.extend(finished.map(|(name, scan)| (name, Ok(scan.checkpoint))));
        if scans.is_empty() {
            return done;
        }
        let from: Vec<_> = scans.iter().map(|(name, scan)| (name.clone(), scan.next(proof).0)).collect();
        let mut moved = false;
        for (name, fetched) in target.fetch(from, limits).await {
            let Some(scan) = scans.get_mut(&name) else { continue };
            let outcome = match fetched {
                Ok(fetched) => scan.take(target, &name, &fetched),
                Err(error) if error.code() == Some(ResponseError::OffsetOutOfRange) => {
                    scan.reread_start(target, &name).await
                }
                Err(error) => Err(error),
            };
            match outcome {
                Ok(advanced) => moved |= advanced,
                Err(error) => {
                    scans.remove(&name);
                    done.insert(name, Err(error));
                }
            }
        }
        if moved {
            retry = target.retry();
        } else if !retry.pause().await {
            for name in scans.into_keys() {
                let error = target.check(&name, ResponseError::OffsetNotAvailable.code(), None);
                done.insert(name, error.map(|()| Checkpoint::default()));
            }
            return done;
        }
    }
}

impl Scan {
    fn next(&self, proof: Proof) -> TargetOffset {
        let unread = self.checkpoint.end.max(self.start);
        if proof == Proof::LastBatch { unread.max(self.end + -1) } else { unread }
    }

    fn is_finished(&mut self, name: &TopicPartition) -> bool {
        let checkpoint = &mut self.checkpoint;
        if checkpoint.failure.is_some() || checkpoint.end >= self.end {
            return true;
        }
        if checkpoint.producer_id < 0 {
            let cause = format!("it ends at {}, but the mirror has written nothing to it", self.end);
            checkpoint.failure = Some(Failure::new(FailureKind::ForeignWrite, name, cause));
        } else if self.start >= self.end {
            // Everything unread was deleted, as filler is. The next write's sequence and offset check it instead.
            checkpoint.advance(self.end);
        } else {
            return false;
        }
        true
    }

    fn take(
        &mut self,
        target: &Cluster,
        name: &TopicPartition,
        fetched: &Fetched,
    ) -> cutover_wire::Result<bool> {
        for batch in fetched.batches() {
            let header = batch.map_err(|cause| target.corrupt(name, cause))?.0.header;
            if header.base_offset >= self.end.0 {
                // Compaction removed the rest, and the plan may not cover this batch.
                self.checkpoint.advance(self.end);
                break;
            }
            if let Err(cause) = self.checkpoint.audit(&header) {
                self.checkpoint.failure = Some(Failure::new(FailureKind::ForeignWrite, name, cause));
                break;
            }
        }
        Ok(!fetched.records.is_empty())
    }

    async fn reread_start(&mut self, target: &Cluster, name: &TopicPartition) -> cutover_wire::Result<bool> {
        let starts =
            target.offsets([name.clone()], cutover_wire::cluster::OffsetAt::Earliest, Isolation::Uncommitted);
        let start = TargetOffset(starts.await.into_values().next().transpose()?.unwrap_or_default());
        Ok(start > std::mem::replace(&mut self.start, start))
    }
}
