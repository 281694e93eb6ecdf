//! Kafka's stored format: batches, the records inside them, and their codecs.

mod batch;
mod builder;
mod codec;
mod legacy;
mod record;
#[cfg(test)]
mod tests;
mod varint;

pub use batch::{Attributes, Batch, BatchHeader, Batches, Producer, sequence_after};
pub use builder::BatchBuilder;
pub use codec::Codec;
pub use record::{Header, Headers, Record, Records};
#[cfg(feature = "client")]
pub(crate) use varint::put_unsigned;

/// Why bytes are not a valid batch or record.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Corrupt {
    /// The checksum does not match the content.
    #[error("its checksum does not match its content")]
    Checksum,
    /// A length, count or field contradicts the bytes.
    #[error("{0}")]
    Malformed(&'static str),
    /// The message format is none of 0, 1 and 2.
    #[error("its message format, {0}, is unknown")]
    Magic(u8),
    /// The codec could not decompress it.
    #[error("it does not decompress: {0}")]
    Compression(String),
    /// It decompresses to more than the limit, in bytes.
    #[error("it decompresses to more than the limit of {0} bytes")]
    TooLarge(usize),
}
