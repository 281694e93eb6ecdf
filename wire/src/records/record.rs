//! Reads the records of an opened batch, without copying them.

use super::{Attributes, BatchHeader, Corrupt, varint};

/// A record header's key and value. Keys may repeat, and a null value differs from an empty one.
pub type Header<'a> = (&'a [u8], Option<&'a [u8]>);

/// One record, as a consumer sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// Its offset in the log.
    pub offset: i64,
    /// Milliseconds since 1970, or -1. In a LogAppendTime batch, the broker's time.
    pub timestamp: i64,
    /// Its key.
    pub key: Option<&'a [u8]>,
    /// Its value. Null is a tombstone.
    pub value: Option<&'a [u8]>,
    /// Its headers, in order.
    pub headers: Headers<'a>,
    /// The key, value and headers as encoded. Equal bodies are equal content.
    pub body: &'a [u8],
}

/// The headers of one record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Headers<'a>(&'a [u8]);

impl<'a> Headers<'a> {
    fn read(&mut self) -> Result<Header<'a>, Corrupt> {
        let key =
            varint::get_bytes(&mut self.0)?.ok_or(Corrupt::Malformed("a record header's key is null"))?;
        Ok((key, varint::get_bytes(&mut self.0)?))
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    fn next(&mut self) -> Option<Self::Item> {
        // They were checked with their record, so the only error left is their end.
        self.read().ok()
    }
}

/// The records of one batch. It ends after the first error.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    input: &'a [u8],
    left: i32,
    base_offset: i64,
    base_timestamp: i64,
    append_time: Option<i64>,
}

impl<'a> Records<'a> {
    #[inline]
    pub(super) fn new(header: &BatchHeader, input: &'a [u8]) -> Self {
        Self {
            input,
            left: header.count,
            base_offset: header.base_offset,
            base_timestamp: header.base_timestamp,
            append_time: header.attributes.has(Attributes::LOG_APPEND_TIME).then_some(header.max_timestamp),
        }
    }

    /// The uncompressed size of the records not read yet.
    pub fn remaining_bytes(&self) -> usize {
        self.input.len()
    }

    #[inline]
    fn read(&mut self) -> Result<Record<'a>, Corrupt> {
        if self.left <= 0 || self.input.is_empty() {
            return Err(Corrupt::Malformed("its record count does not match its records"));
        }
        self.left -= 1;
        let Some([_attributes, record @ ..]) = varint::get_bytes(&mut self.input)? else {
            return Err(Corrupt::Malformed("a record has no content"));
        };
        let mut input = record;
        let timestamp = self.base_timestamp.wrapping_add(varint::get(&mut input)?);
        let offset = self.base_offset.wrapping_add(varint::get(&mut input)?);
        let body = input;
        let key = varint::get_bytes(&mut input)?;
        let value = varint::get_bytes(&mut input)?;
        let count = varint::get(&mut input)?;
        let mut unread = Headers(input);
        for _ in 0..count {
            unread.read()?;
        }
        if count < 0 || !unread.0.is_empty() {
            return Err(Corrupt::Malformed("a record's length does not match its content"));
        }
        let timestamp = self.append_time.unwrap_or(timestamp);
        Ok(Record { offset, timestamp, key, value, headers: Headers(input), body })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Corrupt>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 && self.input.is_empty() {
            return None;
        }
        let record = self.read();
        if record.is_err() {
            (self.left, self.input) = (0, &[]);
        }
        Some(record)
    }
}
