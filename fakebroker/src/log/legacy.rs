//! Writes message formats 0 and 1, as Kafka 2 does on a topic with an old `message.format.version`.

use bytes::{BufMut, Bytes};
use cutover_wire::{Attributes, Batch, Batches, Codec, Corrupt};
use kafka_protocol::ResponseError::{InvalidRecord, UnsupportedCompressionType, UnsupportedForMessageFormat};

use super::{Entry, Rejection};

pub(super) fn down_convert(batch: &Batch, base_offset: i64, magic: u8) -> Result<Vec<Entry>, Rejection> {
    let codec = batch.header.attributes.codec()?;
    if batch.header.producer.id >= 0 {
        return Err(UnsupportedForMessageFormat.into());
    }
    if codec == Codec::Zstd {
        return Err(UnsupportedCompressionType.into());
    }
    let stamped = magic == 1 && batch.header.attributes.has(Attributes::LOG_APPEND_TIME);
    let flags = if stamped { Attributes::LOG_APPEND_TIME.0 as u8 } else { 0 };
    // Inside a wrapper, format 1 counts from 0 and format 0 does not.
    let first = if magic == 1 && codec != Codec::None { 0 } else { base_offset };
    let (mut messages, mut scratch, mut last) = (Vec::new(), Vec::new(), base_offset);
    for record in batch.records(&mut scratch)? {
        let mut record = record?;
        let delta = record.offset - batch.header.base_offset;
        last = base_offset + delta;
        if record.headers.next().is_some() {
            return Err(InvalidRecord.into());
        }
        messages.extend(message(first + delta, [magic, flags], record.timestamp, [record.key, record.value]));
    }
    if codec != Codec::None {
        let packed = codec.compress(messages);
        messages =
            message(last, [magic, flags | codec as u8], batch.header.max_timestamp, [None, Some(&packed)]);
    }
    Ok(Entry::split(messages.into())?)
}

pub(super) fn magic(stored: &Bytes) -> u8 {
    Batches::new(stored.clone()).next_magic().unwrap_or_default()
}

fn message(offset: i64, magic_and_flags: [u8; 2], timestamp: i64, fields: [Option<&[u8]>; 2]) -> Vec<u8> {
    let mut body = magic_and_flags.to_vec();
    if magic_and_flags[0] == 1 {
        body.put_i64(timestamp);
    }
    for field in fields {
        body.put_i32(field.map_or(-1, |bytes| bytes.len() as i32));
        body.put_slice(field.unwrap_or_default());
    }
    let (size, checksum) = (body.len() as u32 + 4, crc_fast::crc32_iso_hdlc(&body));
    [&offset.to_be_bytes()[..], &size.to_be_bytes(), &checksum.to_be_bytes(), &body].concat()
}

impl Entry {
    /// Splits the bytes of a log file, in any message format.
    pub fn split(log: Bytes) -> Result<Vec<Self>, Corrupt> {
        let (mut batches, mut entries) = (Batches::new(log), Vec::new());
        while !batches.rest().is_empty() {
            let (before, is_legacy) = (batches.rest().clone(), batches.next_magic() < Some(2));
            let batch = batches.next().ok_or(Corrupt::Malformed("it is cut short"))??;
            let legacy = is_legacy.then(|| before.slice(..before.len() - batches.rest().len()));
            entries.push(Self { batch, legacy });
        }
        Ok(entries)
    }
}
