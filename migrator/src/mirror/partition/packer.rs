//! Turns source batches into the batches that are sent: whole where it can, merged where that pays.

use std::time::Duration;

use cutover_wire::{Batch, BatchBuilder, Codec, Corrupt, Record};

use crate::distance::Distance;
use crate::mirror::budget::Budget;

/// Under the smallest `max.message.bytes` and `segment.bytes` that Kafka has by default or allows.
pub const MERGED_BYTES: usize = 1_040_000;
/// About what one more batch costs the two brokers and us.
const BATCH_COST: Duration = Duration::from_micros(50);
/// Half of the `max.message.bytes` that a copy has at least, until it is promoted.
const MAX_STRETCHED_BYTES: usize = crate::settings::ROOMY_MESSAGE as usize / 2;
/// The rate, in bytes a second, that one partition's stretched batches are sized for.
const STRETCHED_RATE: f64 = 1e8;

/// Old records go one batch a round trip. This is the size that makes up for it, if the usual one does not.
pub fn stretched_bytes(target: Distance) -> Option<usize> {
    let bytes = (target.0.as_secs_f64() * STRETCHED_RATE) as usize;
    (bytes > MERGED_BYTES).then_some(bytes.min(MAX_STRETCHED_BYTES))
}

/// A batch to send. Its producer fields are set as it leaves.
#[derive(Debug)]
pub struct Packed {
    pub batch: Batch,
    /// The earliest time from which a broker could count its producer's expiry, had it been packed differently.
    pub oldest: i64,
}

/// Packs the records of one fetch, in order.
pub struct Packer<'a> {
    budget: &'a Budget,
    /// A larger batch is split.
    max_bytes: usize,
    /// How far a merged batch is filled, before compression.
    merged_bytes: usize,
    /// What all the batches so far hold, counting merged ones before compression.
    filled: usize,
    /// What a batch costs beyond [`BATCH_COST`], waiting for the network.
    delay: Duration,
    /// What is left of the fetch, to size buffers by.
    expected: usize,
    /// A small batch, which stays closed unless another follows it.
    lone: Option<Batch>,
    open: Option<Open>,
    scratch: Vec<u8>,
    done: Vec<Packed>,
}

struct Open {
    builder: BatchBuilder,
    codec: Codec,
    oldest: i64,
}

impl<'a> Packer<'a> {
    pub fn new(
        budget: &'a Budget,
        max_bytes: usize,
        merged_bytes: usize,
        delay: Duration,
        expected: usize,
    ) -> Self {
        Self {
            budget,
            max_bytes,
            merged_bytes: merged_bytes.min(max_bytes),
            filled: 0,
            delay,
            expected,
            lone: None,
            open: None,
            scratch: Vec::new(),
            done: Vec::new(),
        }
    }

    /// Adds a batch that the target would take as it is.
    pub fn batch(&mut self, batch: Batch) -> Result<(), Corrupt> {
        let codec = batch.header.attributes.codec()?;
        if batch.size() > self.max_bytes {
            self.open_batch(&batch, codec)
        } else if !self.merging_pays(codec, batch.size()) {
            self.flush();
            self.pass(batch);
            Ok(())
        } else if self.lone.is_none() && self.open.is_none() {
            self.lone = Some(batch);
            Ok(())
        } else {
            self.open_batch(&batch, codec)
        }
    }

    /// Adds one record of a batch that had to be opened.
    pub fn record(&mut self, record: &Record<'_>, codec: Codec) -> Result<(), Corrupt> {
        self.open_lone()?;
        self.push(record, codec);
        Ok(())
    }

    /// The batches for everything added since the last call.
    pub fn finish(&mut self) -> impl Iterator<Item = Packed> {
        self.flush();
        self.done.drain(..)
    }

    /// How much of a log like this one fills a batch of `size`, if the finished batches came from `fetched` bytes.
    pub fn source_bytes_for(&self, size: usize, fetched: usize) -> usize {
        let size = size.min(self.max_bytes) / 32 * 31;
        (size * fetched / self.filled.max(1)).min(size)
    }

    /// Merging pays if compressing the batch again takes less time than sending it alone would.
    fn merging_pays(&self, codec: Codec, size: usize) -> bool {
        // Stored bytes that one core opens and packs again in a microsecond.
        let speed = match codec {
            Codec::None => 4000,
            Codec::Lz4 | Codec::Snappy => 80,
            Codec::Zstd => 30,
            Codec::Gzip => 15,
        };
        size < (speed * (BATCH_COST + self.delay).as_micros() as usize).min(self.merged_bytes / 2)
    }

    fn open_lone(&mut self) -> Result<(), Corrupt> {
        match self.lone.take() {
            Some(lone) => self.open_batch(&lone, lone.header.attributes.codec()?),
            None => Ok(()),
        }
    }

    fn open_batch(&mut self, batch: &Batch, codec: Codec) -> Result<(), Corrupt> {
        self.open_lone()?;
        let mut scratch = std::mem::take(&mut self.scratch);
        for record in batch.records(&mut scratch)? {
            self.push(&record?, codec);
        }
        self.scratch = scratch;
        Ok(())
    }

    #[inline]
    fn push(&mut self, record: &Record<'_>, codec: Codec) {
        let (limit, size) = (self.merged_bytes, record.body.len() + BatchBuilder::RECORD_OVERHEAD);
        if self.open.as_ref().is_some_and(|open| open.builder.size() + size > limit) {
            self.flush();
        }
        let capacity = self.expected.min(limit);
        let open = self.open.get_or_insert_with(|| Open {
            builder: BatchBuilder::with_capacity(capacity),
            codec,
            oldest: record.timestamp,
        });
        open.builder.push_record(record);
        open.codec = open.codec.max(codec);
        open.oldest = open.oldest.min(record.timestamp);
    }

    fn flush(&mut self) {
        if let Some(lone) = self.lone.take() {
            self.pass(lone);
        }
        if let Some(Open { builder, codec, oldest }) = self.open.take() {
            // The next buffer is sized by this one, since markers may end each after a few records.
            self.expected = self.expected.saturating_sub(builder.size()).min(2 * builder.size());
            self.filled += builder.size();
            let mut batch = builder.finish_unsealed(codec);
            batch.payload = self.budget.charge(batch.size()).attach(batch.payload);
            self.done.push(Packed { batch, oldest });
        }
    }

    fn pass(&mut self, mut batch: Batch) {
        self.filled += batch.size();
        // Only the codec stays. Without the delete horizon's flag, timestamps are still relative to the same base.
        batch.header.attributes = cutover_wire::Attributes(batch.header.attributes.0 & 7);
        self.done.push(Packed { oldest: batch.header.max_timestamp, batch });
    }
}
