//! Decoding requests within limits, and framing responses.

use std::io;
use std::ops::Range;

use bytes::{Buf, Bytes};
use kafka_protocol::messages::ResponseHeader;
use kafka_protocol::protocol::buf::{ByteBuf, NotEnoughBytesError};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

/// How many fields a request may have. A fetch of 100,000 partitions has fewer.
const MAX_FIELDS: usize = 2_000_000;

/// A frame that runs dry after [`MAX_FIELDS`] reads.
///
/// A one-byte array element can take a hundred once decoded, and the decoder reserves room for as many elements
/// as [`Buf::remaining`] admits. So that reports the fields left, when those are fewer than the bytes.
pub(super) struct Frame {
    bytes: Bytes,
    fields_left: usize,
}

impl Frame {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, fields_left: MAX_FIELDS }
    }

    pub fn decode<T: Decodable>(&mut self, version: i16) -> io::Result<T> {
        T::decode(self, version).map_err(|error| match self.fields_left {
            0..8 => malformed(format!("a request has more than {MAX_FIELDS} fields")),
            _ => malformed(format!("a request cannot be decoded: {error}")),
        })
    }
}

impl Buf for Frame {
    fn remaining(&self) -> usize {
        self.bytes.len().min(self.fields_left)
    }

    fn chunk(&self) -> &[u8] {
        &self.bytes[..self.remaining()]
    }

    fn advance(&mut self, count: usize) {
        self.fields_left = self.fields_left.saturating_sub(1);
        self.bytes.advance(count);
    }
}

impl ByteBuf for Frame {
    fn peek_bytes(&mut self, range: Range<usize>) -> Bytes {
        self.bytes.slice(range)
    }

    fn get_bytes(&mut self, size: usize) -> Bytes {
        self.bytes.split_to(size)
    }

    fn try_get_bytes(&mut self, size: usize) -> Result<Bytes, NotEnoughBytesError> {
        self.bytes.try_get_bytes(size)
    }
}

pub(super) fn malformed(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

/// A response with its length and header in front.
pub(super) fn encode<T: Encodable + HeaderVersion>(
    response: &T,
    version: i16,
    correlation_id: i32,
) -> io::Result<Vec<u8>> {
    let (header, header_version) =
        (ResponseHeader::default().with_correlation_id(correlation_id), T::header_version(version));
    let size = header.compute_size(header_version).map_err(malformed)?
        + response.compute_size(version).map_err(malformed)?;
    let mut frame = Vec::with_capacity(4 + size);
    frame.extend((size as u32).to_be_bytes());
    header
        .encode(&mut frame, header_version)
        .and_then(|()| response.encode(&mut frame, version))
        .map_err(malformed)?;
    Ok(frame)
}
