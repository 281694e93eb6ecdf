//! Where each partition really is: its checkpoint, brought up to the target's end and proven by the log's headers.
//!
//! It needs only the target, and no running mirror.

mod scan;
mod writers;

use std::collections::BTreeMap;

use cutover_wire::cluster::{Isolation, OffsetAt};
use cutover_wire::{Cluster, TopicPartition};

use crate::checkpoint::{Checkpoint, Failure, FailureKind, Lane};
use crate::state::{Control, StateLog, TopicRecord};
use crate::{Result, SourceOffset, TargetOffset};
pub(crate) use scan::{Scan, scan};
pub use writers::{await_released, workers};

/// How much of the log past a checkpoint is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// The last batch. Its sequence number shows any foreign record before it, but not which one.
    LastBatch,
    /// Every batch.
    EveryBatch,
}

/// One target topic that the link has started.
#[derive(Clone, Debug)]
pub struct TopicProgress {
    /// What it is copied from.
    pub record: TopicRecord,
    /// The operator's decisions.
    pub control: Control,
    /// Its partitions, by index. Empty if the topic is gone.
    pub partitions: Vec<PartitionProgress>,
    /// Set if the topic was deleted or replaced.
    pub failure: Option<Failure>,
}

/// One target partition.
#[derive(Clone, Debug)]
pub struct PartitionProgress {
    /// Its name on the target.
    pub partition: TopicPartition,
    /// Its checkpoint, advanced as far as the log is proven. Its `failure` also holds what the proof found.
    /// A partition that no worker has started has no lanes.
    pub checkpoint: Checkpoint,
    /// The target's earliest offset.
    pub start: TargetOffset,
    /// The target's latest offset. It passes the checkpoint's end after a foreign write, and once promoted.
    pub end: TargetOffset,
}

impl TopicProgress {
    /// What stopped the topic or its partitions.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        let partitions = self.partitions.iter().filter_map(|partition| partition.checkpoint.failure.as_ref());
        self.failure.iter().chain(partitions)
    }
}

impl PartitionProgress {
    /// How far `source_topic`'s partition is copied, if it has been started.
    pub fn lane(&self, source_topic: &str) -> Option<&Lane> {
        self.checkpoint.lane_of(source_topic)
    }

    /// Whether filler is still being written, or is not deleted yet.
    pub fn is_filling(&self) -> bool {
        self.checkpoint.is_filling() || self.start < self.checkpoint.filled_to
    }

    /// Where the first copied record at or after `offset` stands, or the mirrored end if there is none. It is
    /// never below the log's start. `None` if the mirror has not reached `offset`.
    pub async fn translate(
        &self,
        state: &StateLog,
        source_topic: &str,
        offset: SourceOffset,
    ) -> Result<Option<TargetOffset>> {
        Ok(self.checkpoint.translate(state, source_topic, offset).await?.map(|found| found.max(self.start)))
    }
}

impl Checkpoint {
    pub(crate) async fn translate(
        &self,
        state: &StateLog,
        source_topic: &str,
        offset: SourceOffset,
    ) -> Result<Option<TargetOffset>> {
        let reached = |lane: &&Lane| offset <= lane.position && !self.is_filling();
        let Some(lane) = self.lane_of(source_topic).filter(reached) else { return Ok(None) };
        Ok(Some(state.maps().translate(&lane.map, offset).await?.unwrap_or(self.end).max(self.filled_to)))
    }
}

/// The progress of each started target topic for which `wanted` holds. It leaves `state` caught up.
pub async fn read(
    target: &Cluster,
    state: &StateLog,
    wanted: impl Fn(&str) -> bool,
    proof: Proof,
) -> Result<BTreeMap<String, TopicProgress>> {
    state.catch_up().await?;
    let mut records = state.topics()?;
    records.retain(|name, _| wanted(name));
    let metadata = target.describe_topics(records.keys()).await?;
    let (mut topics, mut promised) = (BTreeMap::new(), BTreeMap::new());
    for (name, record) in records {
        let control = state.control(&name)?;
        let failure = match (metadata.topics.get(&*name), metadata.missing.get(&*name)) {
            (Some(topic), _) if topic.id == record.id => {
                for partition in topic.topic_partitions() {
                    let end = state.checkpoint(&partition, control.copy)?.map(|checkpoint| checkpoint.end);
                    promised.insert(partition, end.unwrap_or_default());
                }
                None
            }
            (None, Some(&code)) if code != kafka_protocol::ResponseError::UnknownTopicOrPartition => {
                return Err(target
                    .check(format_args!("topic {name}"), code.code(), None)
                    .unwrap_err()
                    .into());
            }
            _ => Some(Failure::replaced(FailureKind::TargetReplaced, &name)),
        };
        topics.insert(name, TopicProgress { record, control, partitions: Vec::new(), failure });
    }

    // Ends are read between two views of the state. The first says what they must have reached, and the second
    // holds the plan for everything below them.
    let offsets =
        |at| target.offsets(promised.keys().cloned().collect::<Vec<_>>(), at, Isolation::Uncommitted);
    let (starts, ends) = (offsets(OffsetAt::Earliest).await, offsets(OffsetAt::Latest).await);
    state.catch_up().await?;

    let (mut scans, mut found) = (BTreeMap::new(), Vec::new());
    for (((partition, promised), start), end) in
        promised.into_iter().zip(starts.into_values()).zip(ends.into_values())
    {
        let (start, end) = (TargetOffset(start?), TargetOffset(end?));
        let control = &topics[&*partition.topic].control;
        let stored = state.checkpoint(&partition, control.copy)?;
        let mut checkpoint = stored.unwrap_or_else(|| Checkpoint::at_origin(control, partition.partition));
        if checkpoint.retries < control.retries {
            checkpoint.failure = None;
        }
        if end < promised {
            checkpoint.failure.get_or_insert_with(|| Failure::truncated(&partition, end, promised));
        }
        found.push((partition.clone(), start, end));
        scans.insert(partition, Scan { checkpoint, start, end });
    }
    for (name, _) in topics.iter() {
        // What follows a promotion's final end was written by applications.
        let ends = state.get::<crate::state::Promotion>(name)?.unwrap_or_default().target_ends;
        let first = TopicPartition::new(&**name, 0);
        let promoted = scans
            .range_mut(first..)
            .take_while(|(partition, _)| !ends.is_empty() && *partition.topic == **name);
        for (partition, scan) in promoted {
            scan.end = ends.get(partition.partition as usize).copied().unwrap_or_default().min(scan.end);
        }
    }
    let checkpoints = scan(target, scans, proof).await;

    for ((partition, start, end), checkpoint) in found.into_iter().zip(checkpoints.into_values()) {
        let checkpoint = checkpoint?;
        let topic = topics.get_mut(&*partition.topic).expect("each partition came from one of the topics");
        topic.partitions.push(PartitionProgress {
            partition,
            start,
            end: end.max(checkpoint.end),
            checkpoint,
        });
    }
    Ok(topics)
}
