//! Zigzag variable-length integers, as records use them.

use super::Corrupt;

#[inline(always)]
pub fn get(input: &mut &[u8]) -> Result<i64, Corrupt> {
    let unzigzag = |raw: u64| (raw >> 1) as i64 ^ -((raw & 1) as i64);
    if let [byte @ ..0x80, rest @ ..] = *input {
        *input = rest;
        return Ok(unzigzag((*byte).into()));
    }
    let mut raw = 0u64;
    for (index, &byte) in input.iter().take(10).enumerate() {
        raw |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *input = &input[index + 1..];
            return Ok(unzigzag(raw));
        }
    }
    Err(Corrupt::Malformed("a number inside a record does not end"))
}

/// A length and that many bytes. A negative length is null.
#[inline(always)]
pub fn get_bytes<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Corrupt> {
    let Ok(len) = usize::try_from(get(input)?) else { return Ok(None) };
    input.split_off(..len).map(Some).ok_or(Corrupt::Malformed("a record is shorter than its lengths say"))
}

#[inline]
pub fn put(out: &mut Vec<u8>, value: i64) {
    put_unsigned(out, zigzag(value));
}

#[inline]
pub fn put_unsigned(out: &mut Vec<u8>, mut raw: u64) {
    while raw >= 0x80 {
        out.push(raw as u8 | 0x80);
        raw >>= 7;
    }
    out.push(raw as u8);
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    put(out, bytes.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(bytes.unwrap_or_default());
}

#[inline]
pub fn size(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

pub fn bytes_size(bytes: Option<&[u8]>) -> usize {
    bytes.map_or(1, |bytes| size(bytes.len() as i64) + bytes.len())
}

#[inline]
fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}
