use bytes::{BufMut, Bytes};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Field = Option<Vec<u8>>;
type Owned = (i64, Field, Field, Vec<(Vec<u8>, Field)>);

fn field() -> impl Strategy<Value = Field> {
    prop::option::of(prop::collection::vec(any::<u8>(), 0..200))
}

fn records() -> impl Strategy<Value = Vec<Owned>> {
    let headers = prop::collection::vec((prop::collection::vec(0..2u8, 0..2), field()), 0..4);
    prop::collection::vec((prop_oneof![Just(-1), any::<i64>()], field(), field(), headers), 1..20)
}

fn build(records: &[Owned], codec: Codec) -> Batch {
    let mut builder = BatchBuilder::new();
    for (timestamp, key, value, headers) in records {
        let headers: Vec<_> = headers.iter().map(|(key, value)| (&key[..], value.as_deref())).collect();
        builder.push(*timestamp, key.as_deref(), value.as_deref(), &headers);
    }
    builder.finish(codec)
}

fn read(log: Bytes) -> Result<Vec<(i64, Owned)>, Corrupt> {
    let (mut all, mut scratch) = (Vec::new(), Vec::new());
    let own = |field: Option<&[u8]>| field.map(<[u8]>::to_vec);
    for batch in Batches::new(log) {
        let batch = batch?;
        batch.check()?;
        for record in batch.records(&mut scratch)? {
            let record = record?;
            let headers = record.headers.map(|(key, value)| (key.to_vec(), own(value))).collect();
            all.push((record.offset, (record.timestamp, own(record.key), own(record.value), headers)));
        }
    }
    Ok(all)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn records_survive_every_codec(records in records(), codec in prop::sample::select(&Codec::ALL[..])) {
        let expected: Vec<_> = (0..).zip(records.iter().cloned()).collect();
        prop_assert_eq!(read(build(&records, codec).to_bytes()), Ok(expected));
    }

    #[test]
    fn a_batch_cut_short_is_left_out(records in records(), cut in any::<prop::sample::Index>()) {
        let whole = build(&records, Codec::None).to_bytes();
        let log = [&whole[..], &whole[..cut.index(whole.len())]].concat();
        prop_assert_eq!(read(log.into()).unwrap().len(), records.len());
    }

    #[test]
    fn a_changed_byte_fails_the_checksum(records in records(), at in any::<prop::sample::Index>()) {
        let mut log = build(&records, Codec::None).to_bytes().to_vec();
        let at = 17 + at.index(log.len() - 17);
        log[at] ^= 1;
        prop_assert_eq!(read(log.into()), Err(Corrupt::Checksum));
    }
}

#[test]
fn decompression_stops_at_the_limit() {
    for codec in &Codec::ALL[1..] {
        let packed = codec.compress(vec![0; 100_000]);
        assert_eq!(codec.decompress(&packed, 99_999, &mut Vec::new()), Err(Corrupt::TooLarge(99_999)));
        assert_eq!(codec.decompress(&packed, 100_000, &mut Vec::new()).unwrap().len(), 100_000);
    }
}

#[test]
fn snappy_is_read_without_its_framing_too() {
    let bare = snap::raw::Encoder::new().compress_vec(b"bare").unwrap();
    assert_eq!(Codec::Snappy.decompress(&bare, 10, &mut Vec::new()).unwrap(), b"bare");
}

#[test]
fn log_append_time_replaces_every_timestamp() {
    let mut batch = build(&[(1, None, None, vec![]), (2, None, None, vec![])], Codec::None);
    batch.header.attributes = batch.header.attributes.with(Attributes::LOG_APPEND_TIME);
    batch.header.max_timestamp = 9;
    batch.seal();
    assert!(read(batch.to_bytes()).unwrap().iter().all(|(_, record)| record.0 == 9));
}

fn old_message(offset: i64, magic: u8, attributes: u8, timestamp: i64, value: &[u8]) -> Vec<u8> {
    let mut body = vec![magic, attributes];
    if magic == 1 {
        body.put_i64(timestamp);
    }
    body.put_i32(-1);
    body.put_i32(value.len() as i32);
    body.put_slice(value);
    let (size, crc) = (body.len() as i32 + 4, crc_fast::crc32_iso_hdlc(&body));
    [&offset.to_be_bytes()[..], &size.to_be_bytes(), &crc.to_be_bytes(), &body].concat()
}

#[test]
fn old_formats_keep_their_offsets_and_times() {
    let wrap = |offset, magic, attributes: u8, inner: [i64; 2]| {
        let plain = inner.map(|offset| old_message(offset, magic, 0, 100 + offset, b"v")).concat();
        let mut packed = Codec::ALL[usize::from(attributes & 7)].compress(plain);
        if magic == 0 {
            let at = if packed[4] & 0x08 == 0 { 6 } else { 14 };
            packed[at] = (twox_hash::XxHash32::oneshot(0, &packed[..at]) >> 8) as u8;
        }
        old_message(offset, magic, attributes, 500, &packed)
    };
    let log = [
        old_message(3, 0, 0, 0, b"v"),
        wrap(6, 0, Codec::Lz4 as u8, [4, 6]),
        wrap(10, 1, Codec::Gzip as u8, [0, 3]),
        wrap(12, 1, Codec::Snappy as u8 | 8, [0, 1]),
    ];
    let found: Vec<_> =
        read(log.concat().into()).unwrap().iter().map(|(at, record)| (*at, record.0)).collect();
    assert_eq!(found, [(3, -1), (4, -1), (6, -1), (7, 100), (10, 103), (11, 500), (12, 500)]);
}

#[test]
fn sequences_wrap_to_zero() {
    assert_eq!(sequence_after(i32::MAX, 1), 0);
    assert_eq!(sequence_after(5, 1 << 31), 5);
}
