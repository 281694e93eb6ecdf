//! A compacted topic of one partition, whose keys carry the format's version.

use std::fmt::Display;

use cutover_wire::cluster::{FetchLimits, Fetched, Isolation, NewTopic, OffsetAt};
use cutover_wire::{BatchBuilder, Cluster, Codec, Producer, TopicPartition, sequence_after};
use kafka_protocol::ResponseError;
use serde::Serialize;

use crate::{Error, Result};

/// The start of every key. A release that meets a later one stops, and changes nothing.
const VERSION: &str = "v1/";
const BATCH_BYTES: usize = 512 << 10;

/// One record to store.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(crate) key: String,
    pub(crate) value: Option<Vec<u8>>,
}

impl Entry {
    pub(crate) fn binary(key: String, value: &impl Serialize) -> Self {
        Self { key, value: Some(postcard::to_stdvec(value).expect("stored records have known lengths")) }
    }

    pub(crate) fn digest(&self) -> u128 {
        twox_hash::XxHash3_128::oneshot(self.value.as_deref().unwrap_or_default())
    }

    pub(crate) fn tombstone(key: String) -> Self {
        Self { key, value: None }
    }
}

#[derive(Debug)]
pub(crate) struct Journal {
    cluster: Cluster,
    partition: TopicPartition,
    writer: tokio::sync::Mutex<Option<Writer>>,
}

/// Appends are idempotent: a resent or late one would otherwise put an old value after a new one.
#[derive(Debug)]
struct Writer {
    producer: Producer,
    /// `None` while an append is unanswered. If it stays so, the next append fences it with a higher epoch.
    sequence: Option<i32>,
}

impl Journal {
    pub fn new(cluster: Cluster, topic: &str) -> Self {
        Self { cluster, partition: TopicPartition::new(topic, 0), writer: None.into() }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn unusable(&self, cause: impl Display) -> Error {
        Error::State { topic: self.partition.topic.to_string(), cause: cause.to_string() }
    }

    pub fn unreadable(&self, what: &str, cause: impl Display) -> Error {
        self.unusable(format!("{what} cannot be read: {cause}. Only Cutover may write to this topic"))
    }

    /// Creates the topic, or checks that retention cannot delete from the one that exists.
    pub async fn ensure(&self, topic: NewTopic, may_create: bool) -> Result<()> {
        let name = topic.name.clone();
        if !self.cluster.describe_topics([&name]).await?.topics.contains_key(&*name) {
            if !may_create {
                let fix = "`cutover check` prints the topics to create";
                return Err(
                    self.unusable(format!("it does not exist, and the link may not create topics. {fix}"))
                );
            }
            return match self.cluster.create_topics(&[topic], false).await?.remove(&name) {
                Some(Err(error)) if error.code() != Some(ResponseError::TopicAlreadyExists) => {
                    Err(error.into())
                }
                _ => Ok(()),
            };
        }
        let configs =
            self.cluster.topic_configs(std::slice::from_ref(&name)).await?.remove(&name).transpose()?;
        match configs.and_then(|mut configs| configs.remove("cleanup.policy")?.value) {
            Some(policy) if policy != "compact" => Err(self.unusable(format!(
                "its cleanup.policy is {policy}, so retention would delete the link's state. Set it to compact"
            ))),
            _ => Ok(()),
        }
    }

    /// The offset after the last record; 0 if the topic does not exist.
    pub async fn end(&self) -> Result<i64> {
        let ends =
            self.cluster.offsets([self.partition.clone()], OffsetAt::Latest, Isolation::Uncommitted).await;
        match ends.into_values().next().unwrap_or(Ok(0)) {
            Err(error) if error.code() == Some(ResponseError::UnknownTopicOrPartition) => Ok(0),
            end => Ok(end?),
        }
    }

    /// Gives `take` each record from `position` on, until that has reached `end`.
    pub async fn read(&self, position: &mut i64, end: i64, mut take: impl FnMut(i64, Entry)) -> Result<()> {
        let mut retry = self.cluster.retry();
        while *position < end {
            let fetched = self.fetch(*position, 4 << 20).await?;
            let next = self.entries(&fetched, *position, &mut take)?;
            if next > *position {
                (*position, retry) = (next, self.cluster.retry());
            } else if !retry.pause().await {
                return Err(self.unusable(format!("its records from offset {position} to {end} are missing")));
            }
        }
        Ok(())
    }

    /// The record at exactly `offset`.
    pub async fn read_one(&self, offset: i64) -> Result<Option<Entry>> {
        let (mut found, mut retry) = (None, self.cluster.retry());
        loop {
            // A new leader may not show the record until its followers have fetched again.
            let fetched = self.fetch(offset, 1).await?;
            if fetched.high_watermark > offset || !retry.pause().await {
                self.entries(&fetched, offset, |at, entry| {
                    found = found.take().or((at == offset).then_some(entry))
                })?;
                return Ok(found);
            }
        }
    }

    /// Appends in order, and gives each entry's offset.
    pub async fn append(&self, entries: &[Entry]) -> Result<Vec<i64>> {
        let mut offsets = Vec::with_capacity(entries.len());
        let mut writer = self.writer.lock().await;
        while offsets.len() < entries.len() {
            let mut outcome = self.append_some(&mut writer, &entries[offsets.len()..]).await;
            let code = outcome.as_ref().err().and_then(cutover_wire::Error::code);
            // A broker that forgot an idle producer may take only a new epoch from it.
            if matches!(
                code,
                Some(ResponseError::UnknownProducerId | ResponseError::OutOfOrderSequenceNumber)
            ) {
                outcome = self.append_some(&mut writer, &entries[offsets.len()..]).await;
            }
            offsets.extend(outcome?);
        }
        Ok(offsets)
    }

    async fn append_some(
        &self,
        writer: &mut Option<Writer>,
        entries: &[Entry],
    ) -> cutover_wire::Result<std::ops::Range<i64>> {
        let writer = match writer {
            Some(writer) if writer.producer.epoch < i16::MAX => writer,
            _ => writer.insert(Writer { producer: self.cluster.new_producer().await?, sequence: Some(0) }),
        };
        let sequence = writer.sequence.take().unwrap_or_else(|| {
            writer.producer.epoch += 1;
            0
        });
        let (mut builder, now) = (BatchBuilder::new(), jiff::Timestamp::now().as_millisecond());
        for Entry { key, value } in entries {
            if builder.count() > 0 && builder.size() + value.as_ref().map_or(0, Vec::len) > BATCH_BYTES {
                break;
            }
            builder.push(now, Some([VERSION, key].concat().as_bytes()), value.as_deref(), &[]);
        }
        let count = i64::from(builder.count());
        let batch = builder.finish_as(Codec::None, writer.producer, sequence);
        let base = self.cluster.produce(&self.partition, &batch).await?;
        writer.sequence = Some(sequence_after(sequence, count));
        Ok(base..base + count)
    }

    async fn fetch(&self, offset: i64, max_bytes: usize) -> Result<Fetched> {
        let limits =
            FetchLimits { isolation: Isolation::Uncommitted, max_bytes, partition_max_bytes: max_bytes };
        let fetched = self.cluster.fetch([(self.partition.clone(), offset)], limits).await;
        Ok(fetched.into_values().next().transpose()?.unwrap_or_default())
    }

    /// Gives `take` the records from `from` on, and returns the offset after the last batch.
    fn entries(&self, fetched: &Fetched, from: i64, mut take: impl FnMut(i64, Entry)) -> Result<i64> {
        let (mut next, mut scratch) = (from, Vec::new());
        let damaged = |cause| Error::from(self.cluster.corrupt(&self.partition, cause));
        for batch in fetched.batches() {
            let (batch, _) = batch.map_err(damaged)?;
            for record in batch.check().and_then(|()| batch.records(&mut scratch)).map_err(damaged)? {
                let record = record.map_err(damaged)?;
                let key = String::from_utf8_lossy(record.key.unwrap_or_default());
                let Some(key) = key.strip_prefix(VERSION) else {
                    return Err(self.unusable(format!(
                        "the record at offset {} is not in state format {}. If a later release of Cutover wrote \
                         it, use that release",
                        record.offset,
                        VERSION.trim_end_matches('/')
                    )));
                };
                if record.offset >= from {
                    take(
                        record.offset,
                        Entry { key: key.to_owned(), value: record.value.map(<[u8]>::to_vec) },
                    );
                }
            }
            next = next.max(batch.header.next_offset());
        }
        Ok(next)
    }
}
