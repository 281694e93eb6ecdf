//! Reads slices of logs, and tells committed batches from the rest.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use uuid::Uuid;

use super::{Cluster, Led, PerPartition, TopicPartition, topic_name};
use crate::{Attributes, Batch, Batches, Corrupt};

/// How far a read may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// To the high watermark.
    Uncommitted,
    /// To the first open transaction.
    Committed,
}

/// How much one fetch returns. The first batch is returned whole whatever its size.
#[derive(Clone, Copy, Debug)]
pub struct FetchLimits {
    /// How far it may read.
    pub isolation: Isolation,
    /// Bytes from each broker.
    pub max_bytes: usize,
    /// Bytes from each partition.
    pub partition_max_bytes: usize,
}

impl Default for FetchLimits {
    fn default() -> Self {
        Self { isolation: Isolation::Committed, max_bytes: 8 << 20, partition_max_bytes: 2 << 20 }
    }
}

/// One partition's part of a fetch. No batches is no proof of a gap: others may have used the fetch's bytes up.
#[derive(Clone, Debug, Default)]
pub struct Fetched {
    /// The stored bytes. They keep the whole response alive. The first batch may start before the offset asked for.
    pub records: Bytes,
    /// The log's start.
    pub log_start: i64,
    /// The offset of the first open transaction, or else the high watermark.
    pub last_stable: i64,
    /// The end of what is replicated.
    pub high_watermark: i64,
    /// The first offset and the producer id of each aborted transaction that overlaps the records.
    pub aborted: Vec<(i64, i64)>,
}

/// What a batch is to a `read_committed` consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Records that it sees. The cleaner may have removed some or all of them.
    Committed,
    /// Records of an aborted transaction.
    Aborted,
    /// A transaction marker.
    Marker,
}

impl Fetched {
    /// The batches, each with what it is. Checksums are left to [`Batch::check`].
    pub fn batches(&self) -> impl Iterator<Item = Result<(Batch, Content), Corrupt>> + Send + use<> {
        let mut ahead = self.aborted.clone();
        ahead.sort_unstable_by(|a, b| b.cmp(a));
        let mut aborting = HashSet::new();
        Batches::new(self.records.clone()).map(move |batch| {
            let batch = batch?;
            let header = &batch.header;
            while let Some((_, producer)) = ahead.pop_if(|(first, _)| *first < header.next_offset()) {
                aborting.insert(producer);
            }
            let content = if header.is_control() {
                aborting.remove(&header.producer.id);
                Content::Marker
            } else if header.attributes.has(Attributes::TRANSACTIONAL)
                && aborting.contains(&header.producer.id)
            {
                Content::Aborted
            } else {
                Content::Committed
            };
            Ok((batch, content))
        })
    }
}

impl Cluster {
    /// Reads once from each offset, without waiting for new records.
    pub async fn fetch(
        &self,
        from: impl IntoIterator<Item = (TopicPartition, i64)>,
        limits: FetchLimits,
    ) -> PerPartition<Fetched> {
        self.ask_leaders(
            from,
            |led| request(led, limits, |&offset| (offset, 0)),
            |response, led, connection| {
                connection.throttle(response.throttle_time_ms);
                let names: HashMap<_, _> = led.iter().map(|led| (led.topic_id, led.topic.clone())).collect();
                partitions(response, &names)
            },
        )
        .await
    }
}

/// `from` gives a partition's offset, and the bytes that it may return whatever the limit.
pub(super) fn request<T>(
    led: &[Led<'_, T>],
    limits: FetchLimits,
    from: fn(&T) -> (i64, usize),
) -> FetchRequest {
    let entry = |index, epoch, question: &T| {
        let (offset, min_bytes) = from(question);
        FetchPartition::default()
            .with_partition(index)
            .with_current_leader_epoch(epoch)
            .with_fetch_offset(offset)
            .with_partition_max_bytes(limits.partition_max_bytes.max(min_bytes) as i32)
    };
    let topic = |led: &Led<'_, T>| {
        let topic = FetchTopic::default().with_topic(topic_name(&led.topic)).with_topic_id(led.topic_id);
        topic.with_partitions(led.map(entry))
    };
    FetchRequest::default()
        .with_max_bytes(limits.max_bytes as i32)
        .with_isolation_level(limits.isolation as i8)
        .with_topics(led.iter().map(topic).collect())
}

/// From version 13 a response names its topics by id only.
pub(super) fn partitions(
    response: FetchResponse,
    names: &HashMap<Uuid, Arc<str>>,
) -> Vec<(TopicPartition, i16, Fetched)> {
    let mut all = Vec::new();
    for topic in response.responses {
        let named = (!topic.topic.is_empty()).then(|| topic.topic.as_str().into());
        let Some(name) = named.or_else(|| names.get(&topic.topic_id).cloned()) else { continue };
        for data in topic.partitions {
            let aborted = data.aborted_transactions.into_iter().flatten();
            let fetched = Fetched {
                records: data.records.unwrap_or_default(),
                log_start: data.log_start_offset,
                last_stable: data.last_stable_offset,
                high_watermark: data.high_watermark,
                aborted: aborted.map(|aborted| (aborted.first_offset, aborted.producer_id.0)).collect(),
            };
            all.push((TopicPartition::new(name.clone(), data.partition_index), data.error_code, fetched));
        }
    }
    all
}
