//! Seeding records and reading them back.

use std::ops::Range;

use bytes::Bytes;
use cutover_wire::{BatchBuilder, Codec, Corrupt};

use super::Cluster;
use crate::log::Entry;
use crate::server::Locked;
use crate::{Error, Result};

/// Seeded records are batched as a Java producer batches them by default.
const BATCH_BYTES: usize = 16 << 10;

/// A record to append, or one that was read back.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Its offset, once it is in a log.
    pub offset: i64,
    /// Milliseconds since 1970. When appending, `None` means now.
    pub timestamp: Option<i64>,
    /// Its key.
    pub key: Option<Bytes>,
    /// Its value, or `None` for a tombstone.
    pub value: Option<Bytes>,
    /// Its headers, in order.
    pub headers: Vec<(String, Option<Bytes>)>,
}

impl Record {
    /// A record with this value and no key.
    pub fn new(value: impl Into<Bytes>) -> Self {
        Self { offset: -1, timestamp: None, key: None, value: Some(value.into()), headers: Vec::new() }
    }

    /// A record that deletes `key` from a compacted topic.
    pub fn tombstone(key: impl Into<Bytes>) -> Self {
        Self { value: None, ..Self::new("").key(key) }
    }

    /// Sets the key.
    #[must_use]
    pub fn key(self, key: impl Into<Bytes>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Sets the timestamp, in milliseconds since 1970.
    #[must_use]
    pub fn timestamp(self, timestamp: i64) -> Self {
        Self { timestamp: Some(timestamp), ..self }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<Bytes>) -> Self {
        self.headers.push((name.into(), Some(value.into())));
        self
    }

    fn read(record: cutover_wire::Record<'_>) -> Self {
        let copy = |bytes: Option<&[u8]>| bytes.map(Bytes::copy_from_slice);
        let headers =
            record.headers.map(|(name, value)| (String::from_utf8_lossy(name).into_owned(), copy(value)));
        Self {
            offset: record.offset,
            timestamp: Some(record.timestamp),
            key: copy(record.key),
            value: copy(record.value),
            headers: headers.collect(),
        }
    }
}

impl Cluster {
    /// Appends records as a producer would, and returns their offsets. A missing topic is created.
    pub fn append(
        &self,
        topic: &str,
        partition: i32,
        records: impl IntoIterator<Item = Record>,
    ) -> Result<Range<i64>> {
        let (now, mut batches) = (self.state().now.log, Vec::<BatchBuilder>::new());
        for record in records {
            let headers: Vec<_> =
                record.headers.iter().map(|(name, value)| (name.as_bytes(), value.as_deref())).collect();
            let size = record.value.as_ref().map_or(0, Bytes::len);
            let mut batch = batches.pop_if(|last| last.size() + size <= BATCH_BYTES).unwrap_or_default();
            batch.push(
                record.timestamp.unwrap_or(now),
                record.key.as_deref(),
                record.value.as_deref(),
                &headers,
            );
            batches.push(batch);
        }
        let mut state =
            self.state_to_write(topic, partition, batches.iter().map(BatchBuilder::size).sum())?;
        let (partition, settings) = state.partition_mut(topic, partition)?;
        let first = partition.log.end();
        for batch in batches {
            partition
                .log
                .produce(batch.finish(Codec::None), settings, now)
                .map_err(|rejection| rejection.refusal)?;
        }
        Ok(first..partition.log.end())
    }

    /// Appends the bytes of a log file, in any message format, unchecked and at the offsets that they carry.
    pub fn append_stored(&self, topic: &str, partition: i32, log: impl Into<Bytes>) -> Result<()> {
        let entries = Entry::split(log.into()).map_err(unreadable)?;
        let mut state = self.state_to_write(topic, partition, entries.iter().map(Entry::size).sum())?;
        let now = state.now.log;
        let (partition, settings) = state.partition_mut(topic, partition)?;
        entries.iter().try_fold(partition.log.end(), |end, entry| match entry.base_offset() {
            base if base >= end && entry.next_offset() > base => Ok(entry.next_offset()),
            base => {
                Err(Error::Invalid(format!("a stored batch starts at offset {base}, but must follow {end}")))
            }
        })?;
        entries.into_iter().for_each(|entry| partition.log.store(entry, settings, now));
        Ok(())
    }

    /// Makes `offset` a partition's earliest, deleting what is below it. Past the end, it moves the end too.
    ///
    /// ```
    /// # let cluster = fakebroker::Cluster::start()?;
    /// cluster.start_at("orders", 0, 5_000_000_000)?;
    /// assert_eq!(cluster.append("orders", 0, [fakebroker::Record::new("a")])?.start, 5_000_000_000);
    /// # Ok::<(), fakebroker::Error>(())
    /// ```
    pub fn start_at(&self, topic: &str, partition: i32, offset: i64) -> Result<()> {
        self.state_to_write(topic, partition, 0)?
            .partition_mut(topic, partition)?
            .0
            .log
            .advance_start(offset);
        Ok(())
    }

    /// A partition's earliest and latest offsets.
    pub fn offsets(&self, topic: &str, partition: i32) -> Result<Range<i64>> {
        let state = self.state_with(topic, partition)?;
        let log = &state.partition(topic, partition)?.log;
        Ok(log.start()..log.end())
    }

    /// What a `read_committed` consumer would read from a partition.
    pub fn records(&self, topic: &str, partition: i32) -> Result<Vec<Record>> {
        let state = self.state_with(topic, partition)?;
        let log = &state.partition(topic, partition)?.log;
        let (mut records, mut scratch) = (Vec::new(), Vec::new());
        let stable = log.entries_from(log.start()).take_while(|entry| entry.base_offset() < log.stable_end());
        for entry in
            stable.filter(|entry| !entry.batch.header.is_control() && !log.producers.is_aborted(entry))
        {
            for record in entry.batch.records(&mut scratch).map_err(unreadable)? {
                records.push(Record::read(record.map_err(unreadable)?));
            }
        }
        records.retain(|record| record.offset >= log.start());
        Ok(records)
    }

    fn state_to_write(&self, topic: &str, partition: i32, bytes: usize) -> Result<Locked<'_>> {
        self.state().ensure_topic(topic)?;
        let mut state = self.state_with(topic, partition)?;
        state.reserve(bytes)?;
        state.stirred = true;
        Ok(state)
    }
}

fn unreadable(corrupt: Corrupt) -> Error {
    Error::Invalid(format!("a stored batch is unreadable: {corrupt}"))
}
