//! What is stored about each target partition: who writes it, and its checkpoint.
//!
//! A writer's generation is the offset of its claim, so no two are equal. Each generation has a checkpoint key of its
//! own: compaction then never lets a late record of a former writer replace its successor's.

use cutover_wire::TopicPartition;
use serde::{Deserialize, Serialize};

use super::{Entry, StateLog, Stored};
use crate::Result;
use crate::checkpoint::Checkpoint;

/// A worker's claim to be a partition's writer. The latest one holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    /// The worker's member id in the link's lease group.
    pub member: String,
}

impl Stored for Claim {
    const KIND: &'static str = "claim";
}

impl Claim {
    pub(crate) fn entry(&self, partition: &TopicPartition) -> Entry {
        Entry::put(&name(partition), self)
    }
}

impl Checkpoint {
    pub(crate) fn entry(&self, partition: &TopicPartition) -> Entry {
        Entry::binary(checkpoint_key(partition, self.generation), self)
    }
}

impl StateLog {
    /// The claim that holds on a partition, with its generation.
    pub fn claim(&self, partition: &TopicPartition) -> Result<Option<(i64, Claim)>> {
        self.get_with_offset(&name(partition))
    }

    pub(crate) fn generation(&self, partition: &TopicPartition) -> Option<i64> {
        let key = format!("{}/{}", Claim::KIND, name(partition));
        self.0.view.read().unwrap().get(&key).map(|&(offset, _)| offset)
    }

    /// The highest generation's checkpoint, if it belongs to copy number `copy` of its topic.
    pub fn checkpoint(&self, partition: &TopicPartition, copy: u32) -> Result<Option<Checkpoint>> {
        let view = self.0.view.read().unwrap();
        let latest =
            view.range(checkpoint_key(partition, 0)..=checkpoint_key(partition, i64::MAX)).next_back();
        let decoded = latest.map(|(key, (_, value))| {
            postcard::from_bytes::<Checkpoint>(value).map_err(|cause| self.0.journal.unreadable(key, cause))
        });
        Ok(decoded.transpose()?.filter(|checkpoint| checkpoint.copy == copy))
    }

    /// Tombstones for the claims of `member` on the partitions that it stopped writing before their requests had
    /// settled. While they stand, a promotion takes it for their live writer and waits for it to let go.
    pub(crate) fn abandoned_claims(&self, topic: &str, partitions: i32, member: &str) -> Result<Vec<Entry>> {
        let (copy, mut tombstones) = (self.control(topic)?.copy, Vec::new());
        for partition in (0..partitions).map(|index| TopicPartition::new(topic, index)) {
            if self.claim(&partition)?.is_some_and(|(_, claim)| claim.member == member)
                && self.checkpoint(&partition, copy)?.is_some_and(|checkpoint| !checkpoint.released)
            {
                tombstones.push(Entry::remove::<Claim>(&name(&partition)));
            }
        }
        Ok(tombstones)
    }

    /// Tombstones for the checkpoints of generations before `generation`.
    pub(crate) fn superseded(&self, partition: &TopicPartition, generation: i64) -> Vec<Entry> {
        let view = self.0.view.read().unwrap();
        let older = view.range(checkpoint_key(partition, 0)..checkpoint_key(partition, generation));
        older.map(|(key, _)| Entry::tombstone(key.clone())).collect()
    }
}

fn name(partition: &TopicPartition) -> String {
    format!("{}/{}", partition.topic, partition.partition)
}

fn checkpoint_key(partition: &TopicPartition, generation: i64) -> String {
    format!("checkpoint/{}/{}/{generation:016x}", partition.topic, partition.partition)
}
