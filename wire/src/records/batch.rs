//! A record batch in message format 2: a header that we read, and a payload that usually stays closed.

use bytes::{Buf, BufMut, Bytes};
use crc_fast::{CrcAlgorithm, Digest};

use super::{Codec, Corrupt, Records, legacy};

/// The base offset and the length, which every message format starts with.
const PREFIX: usize = 12;
const MAGIC_AT: usize = 16;
const CHECKSUMMED_FROM: usize = 21;

/// A producer id and its epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Producer {
    /// From InitProducerId, or -1.
    pub id: i64,
    /// A higher epoch fences the lower ones.
    pub epoch: i16,
}

impl Producer {
    /// What a batch without idempotence carries.
    pub const NONE: Self = Self { id: -1, epoch: -1 };
}

/// The sequence number `records` after `sequence`. Sequences wrap from 2^31 - 1 to 0.
pub fn sequence_after(sequence: i32, records: i64) -> i32 {
    (i64::from(sequence).wrapping_add(records) & i64::from(i32::MAX)) as i32
}

/// A batch's codec and flags, as stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes(pub i16);

impl Attributes {
    /// Readers take the header's `max_timestamp` for every record.
    pub const LOG_APPEND_TIME: Self = Self(0x08);
    /// The batch belongs to a transaction.
    pub const TRANSACTIONAL: Self = Self(0x10);
    /// The batch holds a transaction marker.
    pub const CONTROL: Self = Self(0x20);
    /// `base_timestamp` is the time after which the cleaner drops the batch's tombstones.
    pub const DELETE_HORIZON: Self = Self(0x40);

    /// Whether `flag` is set.
    #[inline]
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    /// The same, with `flag` set.
    pub fn with(self, flag: Self) -> Self {
        Self(self.0 | flag.0)
    }

    /// The same, with `flag` cleared.
    pub fn without(self, flag: Self) -> Self {
        Self(self.0 & !flag.0)
    }

    /// The payload's codec.
    #[inline]
    pub fn codec(self) -> Result<Codec, Corrupt> {
        Codec::ALL.get((self.0 & 7) as usize).copied().ok_or(Corrupt::Malformed("its codec is unknown"))
    }
}

impl From<Codec> for Attributes {
    fn from(codec: Codec) -> Self {
        Self(codec as i16)
    }
}

/// The fields in front of a batch's records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchHeader {
    /// The first offset that the batch covers. Outside the checksum.
    pub base_offset: i64,
    /// The epoch of the leader that appended it. Outside the checksum.
    pub leader_epoch: i32,
    /// CRC32C of the fields below and the payload. [`Batch::seal`] sets it.
    pub crc: u32,
    /// The codec and flags.
    pub attributes: Attributes,
    /// The last offset covered, less the first. The cleaner keeps it when it removes records.
    pub last_offset_delta: i32,
    /// What the records' timestamps are relative to.
    pub base_timestamp: i64,
    /// The largest timestamp in the batch.
    pub max_timestamp: i64,
    /// Who wrote it.
    pub producer: Producer,
    /// The first record's sequence number, or -1.
    pub base_sequence: i32,
    /// How many records the payload holds.
    pub count: i32,
}

impl BatchHeader {
    /// The encoded size.
    pub const SIZE: usize = 61;

    /// The offset after the last one that the batch covers.
    #[inline]
    pub fn next_offset(&self) -> i64 {
        self.base_offset.wrapping_add(i64::from(self.last_offset_delta) + 1)
    }

    /// Whether every offset that the batch covers still has its record.
    #[inline]
    pub fn is_dense(&self) -> bool {
        i64::from(self.count) == i64::from(self.last_offset_delta) + 1
    }

    /// Whether the batch is a transaction marker.
    #[inline]
    pub fn is_control(&self) -> bool {
        self.attributes.has(Attributes::CONTROL)
    }

    #[inline]
    fn decode(mut input: &[u8]) -> Self {
        let base_offset = input.get_i64();
        input.advance(4);
        let leader_epoch = input.get_i32();
        input.advance(1);
        Self {
            base_offset,
            leader_epoch,
            crc: input.get_u32(),
            attributes: Attributes(input.get_i16()),
            last_offset_delta: input.get_i32(),
            base_timestamp: input.get_i64(),
            max_timestamp: input.get_i64(),
            producer: Producer { id: input.get_i64(), epoch: input.get_i16() },
            base_sequence: input.get_i32(),
            count: input.get_i32(),
        }
    }
}

/// One batch. The payload shares the buffer that it was read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The fields in front of the records.
    pub header: BatchHeader,
    /// The records as stored: compressed, if the header names a codec.
    pub payload: Bytes,
}

impl Batch {
    /// The most that [`Batch::records`] decompresses.
    pub const MAX_OPENED_SIZE: usize = 256 << 20;

    /// The encoded size.
    #[inline]
    pub fn size(&self) -> usize {
        BatchHeader::SIZE + self.payload.len()
    }

    /// The encoded header, which the payload follows.
    #[inline]
    pub fn head(&self) -> [u8; BatchHeader::SIZE] {
        let (header, mut head) = (&self.header, [0; BatchHeader::SIZE]);
        let mut out = &mut head[..];
        out.put_i64(header.base_offset);
        out.put_u32((self.size() - PREFIX) as u32);
        out.put_i32(header.leader_epoch);
        out.put_u8(2);
        out.put_u32(header.crc);
        out.put_i16(header.attributes.0);
        out.put_i32(header.last_offset_delta);
        out.put_i64(header.base_timestamp);
        out.put_i64(header.max_timestamp);
        out.put_i64(header.producer.id);
        out.put_i16(header.producer.epoch);
        out.put_i32(header.base_sequence);
        out.put_i32(header.count);
        head
    }

    /// The whole batch, encoded.
    pub fn to_bytes(&self) -> Bytes {
        [&self.head(), &self.payload[..]].concat().into()
    }

    /// Recomputes the checksum. Call it after changing a field that the checksum covers.
    pub fn seal(&mut self) {
        self.header.crc = self.checksum();
    }

    /// Checks the checksum.
    #[inline]
    pub fn check(&self) -> Result<(), Corrupt> {
        if self.header.crc == self.checksum() { Ok(()) } else { Err(Corrupt::Checksum) }
    }

    /// Opens the batch. A compressed payload is decompressed into `scratch`, which can be reused.
    #[inline]
    pub fn records<'a>(&'a self, scratch: &'a mut Vec<u8>) -> Result<Records<'a>, Corrupt> {
        self.records_within(Self::MAX_OPENED_SIZE, scratch)
    }

    /// Like [`Batch::records`], with another limit on the decompressed size.
    #[inline]
    pub fn records_within<'a>(
        &'a self,
        limit: usize,
        scratch: &'a mut Vec<u8>,
    ) -> Result<Records<'a>, Corrupt> {
        let plain = match self.header.attributes.codec()? {
            // Without a call, which a batch of one small record would notice.
            Codec::None => &self.payload,
            codec => codec.decompress(&self.payload, limit, scratch)?,
        };
        Ok(Records::new(&self.header, plain))
    }

    #[inline]
    fn checksum(&self) -> u32 {
        let mut digest = Digest::new(CrcAlgorithm::Crc32Iscsi);
        digest.update(&self.head()[CHECKSUMMED_FROM..]);
        digest.update(&self.payload);
        digest.finalize() as u32
    }
}

/// The batches in a slice of a log. A batch that is cut short at the end is left out, as a fetch may return one.
///
/// Messages in formats 0 and 1 are checked and converted. Format 2 checksums are left to [`Batch::check`].
#[derive(Clone, Debug)]
pub struct Batches(Bytes);

impl Batches {
    /// Splits `log` into batches.
    pub fn new(log: Bytes) -> Self {
        Self(log)
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &Bytes {
        &self.0
    }

    /// The message format of the next batch.
    #[inline]
    pub fn next_magic(&self) -> Option<u8> {
        self.0.get(MAGIC_AT).copied()
    }
}

impl Iterator for Batches {
    type Item = Result<Batch, Corrupt>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let magic = self.next_magic()?;
        let size = PREFIX + (&self.0[8..]).get_u32() as usize;
        if size > self.0.len() {
            return None;
        }
        let mut entry = self.0.split_to(size);
        let batch = match magic {
            0 | 1 => legacy::convert(&entry),
            2 if size >= BatchHeader::SIZE => {
                let header = BatchHeader::decode(&entry);
                entry.advance(BatchHeader::SIZE);
                Ok(Batch { header, payload: entry })
            }
            2 => Err(Corrupt::Malformed("it is shorter than a batch header")),
            _ => Err(Corrupt::Magic(magic)),
        };
        if batch.is_err() {
            self.0.clear();
        }
        Some(batch)
    }
}
