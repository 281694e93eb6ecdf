//! One stored batch, and the segments that hold them.

use bytes::Bytes;
use cutover_wire::{Attributes, Batch, BatchBuilder, Codec, Producer};

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub batch: Batch,
    /// What a fetch returns in place of `batch`, for a message in format 0 or 1.
    pub legacy: Option<Bytes>,
}

/// The end of a transaction on one partition.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Marker {
    pub producer: Producer,
    pub commit: bool,
    pub coordinator_epoch: i32,
}

impl From<Batch> for Entry {
    fn from(batch: Batch) -> Self {
        Self { batch, legacy: None }
    }
}

impl Entry {
    pub fn size(&self) -> usize {
        self.legacy.as_ref().map_or_else(|| self.batch.size(), Bytes::len)
    }

    pub fn base_offset(&self) -> i64 {
        self.batch.header.base_offset
    }

    pub fn next_offset(&self) -> i64 {
        self.batch.header.next_offset()
    }

    pub fn is_transactional(&self) -> bool {
        self.batch.header.attributes.has(Attributes::TRANSACTIONAL)
    }

    /// Writes the stored bytes, or as many as bring `out` to `limit`.
    pub fn write(&self, out: &mut Vec<u8>, limit: usize) {
        let head = self.batch.head();
        let parts = self.legacy.as_deref().map_or([&head[..], &self.batch.payload], |legacy| [legacy, &[]]);
        for part in parts {
            out.extend_from_slice(&part[..part.len().min(limit - out.len())]);
        }
    }

    /// The marker that this entry holds, unless it is data or the cleaner has emptied it.
    pub fn marker(&self) -> Option<Marker> {
        if !self.batch.header.is_control() {
            return None;
        }
        let mut scratch = Vec::new();
        let record = self.batch.records(&mut scratch).ok()?.next()?.ok()?;
        Some(Marker {
            producer: self.batch.header.producer,
            commit: record.key?.get(3) == Some(&1),
            coordinator_epoch: i32::from_be_bytes(*record.value?.last_chunk()?),
        })
    }
}

impl Marker {
    pub const SIZE: usize = 78;

    pub fn to_batch(self, now: i64) -> Batch {
        let mut builder = BatchBuilder::new();
        let value = [&[0, 0][..], &self.coordinator_epoch.to_be_bytes()].concat();
        builder.push(now, Some(&[0, 0, 0, self.commit.into()]), Some(&value), &[]);
        let mut batch = builder.finish_unsealed(Codec::None);
        batch.header.producer = self.producer;
        batch.header.attributes = Attributes::TRANSACTIONAL.with(Attributes::CONTROL);
        batch.seal();
        batch
    }
}

/// The unit of retention and cleaning.
#[derive(Debug, Default)]
pub(super) struct Segment {
    pub entries: Vec<Entry>,
    pub size: usize,
    /// The offset after its last entry. Cleaning does not lower it.
    pub end: i64,
    /// Includes records below the log start, as Kafka's time index does.
    pub max_timestamp: i64,
    pub first_timestamp: i64,
    pub created_at: i64,
    pub modified_at: i64,
    /// Set once it takes no more appends.
    pub rolled: bool,
}

impl Segment {
    pub fn starting_with(entry: &Entry, now: i64) -> Self {
        let first_timestamp = entry.batch.header.max_timestamp;
        Self { max_timestamp: -1, first_timestamp, created_at: now, ..Self::default() }
    }

    pub fn push(&mut self, entry: Entry, now: i64) {
        self.size += entry.size();
        self.end = entry.next_offset();
        self.max_timestamp = self.max_timestamp.max(entry.batch.header.max_timestamp);
        self.modified_at = now;
        self.entries.push(entry);
    }

    pub fn set_entries(&mut self, entries: Vec<Entry>) {
        self.size = entries.iter().map(Entry::size).sum();
        self.entries = entries;
    }

    /// The time that retention judges it by.
    pub fn age_mark(&self) -> i64 {
        if self.max_timestamp >= 0 { self.max_timestamp } else { self.modified_at }
    }

    /// How long it has been open, by record time where there is one.
    pub fn open_for(&self, incoming_timestamp: i64, now: i64) -> i64 {
        match self.first_timestamp {
            0.. => incoming_timestamp.saturating_sub(self.first_timestamp),
            _ => now - self.created_at,
        }
    }

    /// The entries that reach `offset` or beyond.
    pub fn tail(&self, offset: i64) -> &[Entry] {
        &self.entries[self.entries.partition_point(|entry| entry.next_offset() <= offset)..]
    }
}
