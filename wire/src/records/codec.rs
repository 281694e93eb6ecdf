//! The four codecs, in the framings that Kafka's clients write.

use std::cell::RefCell;
use std::io::{self, Read, Write};

use bytes::Buf;
use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use zstd::zstd_safe::{DCtx, ResetDirective};

use super::Corrupt;

/// How the Java client starts snappy data: a signature, then a version and the oldest compatible version.
const XERIAL: &[u8; 16] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";
const XERIAL_BLOCK: usize = 32 << 10;
const IN_MEMORY: &str = "compressing into memory does not fail";

thread_local! {
    // Setting a zstd context up costs more than decoding a small batch.
    static ZSTD_READER: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    static ZSTD_WRITER: RefCell<zstd::bulk::Compressor<'static>> =
        RefCell::new(zstd::bulk::Compressor::new(3).expect(IN_MEMORY));
}

/// A batch's compression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Codec {
    /// Not compressed.
    #[default]
    None,
    /// gzip.
    Gzip,
    /// Snappy, in xerial's framing or bare.
    Snappy,
    /// An LZ4 frame.
    Lz4,
    /// Zstandard, from Kafka 2.1.
    Zstd,
}

impl Codec {
    /// Every codec, in the order of Kafka's numbers for them.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// The name that a producer's `compression.type` uses.
    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }

    /// Compresses `plain`.
    pub fn compress(self, plain: Vec<u8>) -> Vec<u8> {
        self.try_compress(plain).expect(IN_MEMORY)
    }

    fn try_compress(self, plain: Vec<u8>) -> io::Result<Vec<u8>> {
        Ok(match self {
            Self::None => plain,
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
                encoder.write_all(&plain)?;
                encoder.finish()?
            }
            Self::Snappy => {
                let (mut encoder, mut packed) = (snap::raw::Encoder::new(), XERIAL.to_vec());
                for block in plain.chunks(XERIAL_BLOCK) {
                    let block = encoder.compress_vec(block)?;
                    packed.extend_from_slice(&(block.len() as u32).to_be_bytes());
                    packed.extend_from_slice(&block);
                }
                packed
            }
            Self::Lz4 => {
                let frame = FrameInfo::new().block_size(BlockSize::Max64KB);
                let mut encoder = FrameEncoder::with_frame_info(frame, Vec::with_capacity(plain.len() / 2));
                encoder.write_all(&plain)?;
                encoder.finish()?
            }
            Self::Zstd => ZSTD_WRITER.with_borrow_mut(|encoder| encoder.compress(&plain))?,
        })
    }

    /// Gives `packed` decompressed: in `scratch`, or as it is if there is no codec.
    pub fn decompress<'a>(
        self,
        packed: &'a [u8],
        limit: usize,
        scratch: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], Corrupt> {
        scratch.clear();
        let mut drain = |reader: &mut dyn Read| reader.take(limit as u64 + 1).read_to_end(scratch);
        let size = match self {
            Self::None => return Ok(packed),
            Self::Gzip => drain(&mut flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Snappy => unsnap(packed, limit, scratch),
            Self::Lz4 => drain(&mut FrameDecoder::new(packed)),
            Self::Zstd => ZSTD_READER.with_borrow_mut(|context| {
                // A frame that failed earlier would leave the context halfway through it.
                context.reset(ResetDirective::SessionOnly).map_err(|_| io::ErrorKind::Other)?;
                drain(&mut zstd::stream::read::Decoder::with_context(packed, context))
            }),
        };
        match size {
            Ok(size) if size > limit => Err(Corrupt::TooLarge(limit)),
            Ok(_) => Ok(scratch),
            Err(error) => Err(Corrupt::Compression(error.to_string())),
        }
    }
}

/// Gives the size reached. It stops, without allocating, at the first block that would pass `limit`.
fn unsnap(packed: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<usize> {
    let framed = packed.len() >= XERIAL.len() && packed.starts_with(&XERIAL[..8]);
    let mut input = if framed { &packed[XERIAL.len()..] } else { packed };
    while !input.is_empty() {
        let len = if framed { input.try_get_u32()? as usize } else { input.len() };
        let block = input.split_off(..len).ok_or(io::ErrorKind::UnexpectedEof)?;
        let (start, end) = (out.len(), out.len() + snap::raw::decompress_len(block)?);
        if end > limit {
            return Ok(end);
        }
        out.resize(end, 0);
        snap::raw::Decoder::new().decompress(block, &mut out[start..])?;
    }
    Ok(out.len())
}
