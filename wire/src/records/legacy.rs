//! Converts message formats 0 and 1, which brokers still return as they were stored but no longer accept.

use bytes::Buf;

use super::{Attributes, Batch, BatchBuilder, Codec, Corrupt};

const CUT_SHORT: Corrupt = Corrupt::Malformed("an old-format message is shorter than its lengths say");

struct Message<'a> {
    offset: i64,
    magic: u8,
    attributes: Attributes,
    timestamp: i64,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
}

/// Makes one batch of one log entry: a message, or a compressed wrapper around several.
pub fn convert(mut entry: &[u8]) -> Result<Batch, Corrupt> {
    let outer = read(&mut entry)?;
    let codec = outer.attributes.codec()?;
    if codec == Codec::None {
        return build(&outer, std::slice::from_ref(&outer), codec);
    }
    let mut packed = outer.value.ok_or(Corrupt::Malformed("a compressed message has no value"))?.to_vec();
    if codec == Codec::Lz4 && outer.magic == 0 {
        mend_lz4_descriptor(&mut packed);
    }
    let mut scratch = Vec::new();
    let mut plain = codec.decompress(&packed, Batch::MAX_OPENED_SIZE, &mut scratch)?;
    let mut inner = Vec::new();
    while !plain.is_empty() {
        inner.push(read(&mut plain)?);
    }
    build(&outer, &inner, codec)
}

fn build(outer: &Message<'_>, messages: &[Message<'_>], codec: Codec) -> Result<Batch, Corrupt> {
    let (Some(first), Some(last)) = (messages.first(), messages.last()) else {
        return Err(Corrupt::Malformed("a compressed message holds no messages"));
    };
    let append_time = outer.magic == 1 && outer.attributes.has(Attributes::LOG_APPEND_TIME);
    let mut builder = BatchBuilder::new();
    for message in messages {
        let delta = i32::try_from(message.offset.wrapping_sub(first.offset));
        builder.skip_to(delta.map_err(|_| Corrupt::Malformed("its inner offsets are too far apart"))?);
        let timestamp = if append_time { outer.timestamp } else { message.timestamp };
        builder.push(timestamp, message.key, message.value, &[]);
    }
    let mut batch = builder.finish(codec);
    // A wrapper has its last message's offset. Inner offsets are absolute in format 0 and relative in format 1.
    batch.header.base_offset = outer.offset.wrapping_sub(last.offset.wrapping_sub(first.offset));
    Ok(batch)
}

fn read<'a>(input: &mut &'a [u8]) -> Result<Message<'a>, Corrupt> {
    let offset = input.try_get_i64().or(Err(CUT_SHORT))?;
    let mut message = sized(input)?.ok_or(CUT_SHORT)?;
    if message.try_get_u32().or(Err(CUT_SHORT))? != crc_fast::crc32_iso_hdlc(message) {
        return Err(Corrupt::Checksum);
    }
    let [magic, attributes] = message.try_get_u16().or(Err(CUT_SHORT))?.to_be_bytes();
    let timestamp = match magic {
        0 => -1,
        1 => message.try_get_i64().or(Err(CUT_SHORT))?,
        _ => return Err(Corrupt::Magic(magic)),
    };
    let (key, value) = (sized(&mut message)?, sized(&mut message)?);
    Ok(Message { offset, magic, attributes: Attributes(attributes.into()), timestamp, key, value })
}

fn sized<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Corrupt> {
    let Ok(len) = usize::try_from(input.try_get_i32().or(Err(CUT_SHORT))?) else { return Ok(None) };
    input.split_off(..len).map(Some).ok_or(CUT_SHORT)
}

/// Format 0 wrongly included the frame's signature in the checksum of its descriptor.
fn mend_lz4_descriptor(frame: &mut [u8]) {
    let has_content_size = frame.get(4).is_some_and(|flags| flags & 0x08 != 0);
    let checksum_at = if has_content_size { 14 } else { 6 };
    if frame.len() > checksum_at {
        frame[checksum_at] = (twox_hash::XxHash32::oneshot(0, &frame[4..checksum_at]) >> 8) as u8;
    }
}
