//! Sums a topic up, so that a copy can be compared with it.

use std::collections::BTreeMap;

use cutover_wire::cluster::{Content, FetchLimits, Isolation, OffsetAt};
use cutover_wire::{Cluster, TopicPartition};
use twox_hash::XxHash3_128;

use crate::Result;

#[derive(Default)]
pub struct Digest {
    /// Each partition's committed records, and a hash of their keys, values, headers, times and order.
    partitions: BTreeMap<TopicPartition, (u64, u128)>,
    /// The size of the keys and values.
    pub bytes: u64,
    /// All offsets, holes included.
    pub offsets: u64,
}

impl Digest {
    pub fn records(&self) -> u64 {
        self.partitions.values().map(|(records, _)| records).sum()
    }

    pub fn contents(&self) -> impl PartialEq {
        &self.partitions
    }
}

pub async fn read(cluster: &Cluster, topic: &str) -> Result<Digest> {
    let partitions = Vec::from_iter(cluster.describe_topics([topic]).await?.topics[topic].topic_partitions());
    let (mut digest, mut open, mut scratch) = (Digest::default(), BTreeMap::new(), Vec::new());
    for (name, end) in cluster.offsets(partitions, OffsetAt::Latest, Isolation::Committed).await {
        digest.offsets += end.clone()? as u64;
        open.insert(name, 0..end?);
    }
    loop {
        open.retain(|_, unread| !unread.is_empty());
        if open.is_empty() {
            return Ok(digest);
        }
        let from = open.iter().take(64).map(|(name, unread)| (name.clone(), unread.start));
        for (name, fetched) in cluster.fetch(from.collect::<Vec<_>>(), FetchLimits::default()).await {
            let (count, hash) = digest.partitions.entry(name.clone()).or_default();
            for batch in fetched?.batches() {
                let (batch, content) = batch?;
                open.entry(name.clone()).and_modify(|unread| unread.start = batch.header.next_offset());
                for record in batch.records(&mut scratch)?.filter(|_| content == Content::Committed) {
                    let record = record?;
                    *count += 1;
                    *hash = hash
                        .wrapping_mul(31)
                        .wrapping_add(XxHash3_128::oneshot(record.body) ^ record.timestamp as u128);
                    digest.bytes += [record.key, record.value]
                        .iter()
                        .flatten()
                        .map(|field| field.len() as u64)
                        .sum::<u64>();
                }
            }
        }
    }
}
