//! Writes records into a new batch.

use super::{Batch, BatchHeader, Codec, Header, Producer, Record, varint};

/// Collects records, and numbers them from 0.
///
/// ```
/// use cutover_wire::{BatchBuilder, Codec};
///
/// let mut builder = BatchBuilder::new();
/// builder.push(1_700_000_000_000, Some(b"key"), Some(b"value"), &[(b"trace", None)]);
/// let batch = builder.finish(Codec::Lz4);
///
/// let mut scratch = Vec::new();
/// let record = batch.records(&mut scratch)?.next().unwrap()?;
/// assert_eq!(record.value, Some(&b"value"[..]));
/// # Ok::<(), cutover_wire::Corrupt>(())
/// ```
#[derive(Debug, Default)]
pub struct BatchBuilder {
    plain: Vec<u8>,
    count: i32,
    next_delta: i32,
    base_timestamp: Option<i64>,
    max_timestamp: Option<i64>,
}

impl BatchBuilder {
    /// The most that a record takes beyond its [`Record::body`].
    pub const RECORD_OVERHEAD: usize = 21;

    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty batch with room for `bytes` of records.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { plain: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// Makes timestamps relative to `timestamp` instead of the first record's, as a delete horizon needs.
    pub fn with_base_timestamp(self, timestamp: i64) -> Self {
        Self { base_timestamp: Some(timestamp), ..self }
    }

    /// How many records it holds.
    pub fn count(&self) -> i32 {
        self.count
    }

    /// The batch's size before compression.
    #[inline]
    pub fn size(&self) -> usize {
        BatchHeader::SIZE + self.plain.len()
    }

    /// Gives the next record this offset delta, leaving a hole as the cleaner does. No broker accepts the result.
    pub fn skip_to(&mut self, offset_delta: i32) {
        self.next_delta = offset_delta;
    }

    /// Adds a record.
    pub fn push(&mut self, timestamp: i64, key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header<'_>]) {
        let fields = || headers.iter().flat_map(|&(key, value)| [Some(key), value]);
        let body_size = [key, value].into_iter().chain(fields()).map(varint::bytes_size).sum::<usize>();
        self.open_record(timestamp, body_size + varint::size(headers.len() as i64));
        varint::put_bytes(&mut self.plain, key);
        varint::put_bytes(&mut self.plain, value);
        varint::put(&mut self.plain, headers.len() as i64);
        fields().for_each(|field| varint::put_bytes(&mut self.plain, field));
    }

    /// Adds a record from another batch, with its timestamp and the same key, value and header bytes.
    #[inline]
    pub fn push_record(&mut self, record: &Record<'_>) {
        self.open_record(record.timestamp, record.body.len());
        self.plain.extend_from_slice(record.body);
    }

    /// Compresses the records into a sealed batch at offset 0, without a producer.
    pub fn finish(self, codec: Codec) -> Batch {
        self.finish_as(codec, Producer::NONE, -1)
    }

    /// Like [`BatchBuilder::finish`], for an idempotent producer.
    pub fn finish_as(self, codec: Codec, producer: Producer, base_sequence: i32) -> Batch {
        let mut batch = self.finish_unsealed(codec);
        (batch.header.producer, batch.header.base_sequence) = (producer, base_sequence);
        batch.seal();
        batch
    }

    /// Like [`BatchBuilder::finish`], for a caller that changes the header and then calls [`Batch::seal`].
    pub fn finish_unsealed(self, codec: Codec) -> Batch {
        let header = BatchHeader {
            base_offset: 0,
            leader_epoch: -1,
            crc: 0,
            attributes: codec.into(),
            last_offset_delta: self.next_delta.wrapping_sub(1),
            base_timestamp: self.base_timestamp.unwrap_or(-1),
            max_timestamp: self.max_timestamp.unwrap_or(-1),
            producer: Producer::NONE,
            base_sequence: -1,
            count: self.count,
        };
        let mut payload = codec.compress(self.plain);
        if payload.len() < payload.capacity() / 2 {
            payload.shrink_to_fit();
        }
        Batch { header, payload: payload.into() }
    }

    #[inline]
    fn open_record(&mut self, timestamp: i64, body_size: usize) {
        let time_delta = timestamp.wrapping_sub(*self.base_timestamp.get_or_insert(timestamp));
        let offset_delta = i64::from(self.next_delta);
        let size = 1 + varint::size(time_delta) + varint::size(offset_delta) + body_size;
        varint::put(&mut self.plain, size as i64);
        self.plain.push(0);
        varint::put(&mut self.plain, time_delta);
        varint::put(&mut self.plain, offset_delta);
        self.max_timestamp = self.max_timestamp.max(Some(timestamp));
        self.next_delta = self.next_delta.wrapping_add(1);
        self.count += 1;
    }
}
