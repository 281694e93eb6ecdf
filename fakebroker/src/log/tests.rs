use std::collections::BTreeMap;

use cutover_wire::{Attributes, BatchBuilder, Batches, Codec, Producer};
use kafka_protocol::ResponseError::{self, *};
use proptest::prelude::*;

use super::*;
use crate::config::Configs;

const DAY: i64 = 86_400_000;
const NOW: i64 = 1000 * DAY;
const WRITER: Producer = Producer { id: 7, epoch: 0 };

fn plain() -> Settings {
    Settings::of("t", &Configs::default())
}

fn compacted() -> Settings {
    Settings { compacts: true, deletes: false, ..plain() }
}

/// Records written `key=value`, or `key` alone for a tombstone.
fn batch(records: &[&str], timestamp: i64, producer: Producer, sequence: i32) -> Batch {
    let mut builder = BatchBuilder::new();
    for record in records {
        let (key, value) = record.split_once('=').map_or((*record, None), |(key, value)| (key, Some(value)));
        builder.push(timestamp, Some(key.as_bytes()), value.map(str::as_bytes), &[]);
    }
    builder.finish_as(Codec::None, producer, sequence)
}

fn anonymous(records: &[&str]) -> Batch {
    batch(records, NOW, Producer::NONE, -1)
}

fn transactional(records: &[&str], producer: Producer) -> Batch {
    let mut batch = batch(records, NOW, producer, 0);
    batch.header.attributes = Attributes::TRANSACTIONAL;
    batch.seal();
    batch
}

fn produce(log: &mut Log, batch: Batch) -> Result<i64, ResponseError> {
    log.produce(batch, &plain(), NOW).map(|appended| appended.base_offset).map_err(|why| why.refusal.error)
}

fn end(log: &mut Log, producer: Producer, commit: bool) {
    log.write_marker(Marker { producer, commit, coordinator_epoch: 0 }, false, &plain(), NOW).unwrap();
}

fn clean(log: &mut Log, now: i64) {
    log.roll();
    log.clean(&compacted(), now);
}

/// Each batch's offset range and record count, as a fetch would show them.
fn shape(log: &Log) -> Vec<(i64, i64, i32)> {
    let mut bytes = Vec::new();
    log.entries_from(0).for_each(|entry| entry.write(&mut bytes, usize::MAX));
    let batches = Batches::new(bytes.into()).map(Result::unwrap).inspect(|batch| batch.check().unwrap());
    batches.map(|batch| (batch.header.base_offset, batch.header.next_offset(), batch.header.count)).collect()
}

fn live_keys(log: &Log) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let (mut live, mut scratch) = (BTreeMap::new(), Vec::new());
    let stable = log.entries_from(0).filter(|entry| entry.base_offset() < log.stable_end());
    for entry in stable.filter(|entry| !entry.batch.header.is_control() && !log.producers.is_aborted(entry)) {
        for record in entry.batch.records(&mut scratch).unwrap().map(Result::unwrap) {
            live.insert(record.key.unwrap().to_vec(), record.value.map(<[u8]>::to_vec));
        }
    }
    live.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

#[test]
fn only_the_last_five_batches_are_recognised_when_repeated() {
    let mut log = Log::default();
    let nth = |sequence| batch(&["k=v"], NOW, WRITER, sequence);
    (10..16).for_each(|sequence| assert_eq!(produce(&mut log, nth(sequence)), Ok(i64::from(sequence) - 10)));
    assert_eq!(produce(&mut log, nth(11)), Ok(1));
    assert_eq!(produce(&mut log, nth(10)), Err(OutOfOrderSequenceNumber));
    assert_eq!(produce(&mut log, nth(17)), Err(OutOfOrderSequenceNumber));
}

#[test]
fn a_producer_of_old_data_is_forgotten_at_the_next_sweep_and_its_repeat_is_appended() {
    let (mut log, old) = (Log::default(), batch(&["k=v"], NOW - 2 * DAY, WRITER, 0));
    assert_eq!([produce(&mut log, old.clone()), produce(&mut log, old.clone())], [Ok(0), Ok(0)]);
    log.producers.expire(DAY, NOW);
    assert_eq!(produce(&mut log, old), Ok(1));
}

#[test]
fn the_cleaner_thins_batches_and_keeps_a_live_producers_last_one_empty() {
    let mut log = Log::default();
    for batch in [
        anonymous(&["a=1"]),
        batch(&["a=2"], NOW, WRITER, 0),
        anonymous(&["b=1", "c=1", "b=2"]),
        anonymous(&["a=3", "b=3"]),
    ] {
        produce(&mut log, batch).unwrap();
    }
    clean(&mut log, NOW);
    assert_eq!(shape(&log), [(1, 2, 0), (2, 5, 1), (5, 7, 2)]);
}

#[test]
fn a_tombstone_outlives_its_first_cleaning_by_the_delete_retention() {
    let mut log = Log::default();
    produce(&mut log, anonymous(&["a=1", "a", "b=1"])).unwrap();
    for (now, count) in [(NOW + 9 * DAY, 2), (NOW + 10 * DAY - 1, 2), (NOW + 10 * DAY, 1)] {
        clean(&mut log, now);
        assert_eq!(shape(&log), [(0, 3, count)]);
        assert_eq!(log.find_time(NOW).unwrap().timestamp, NOW);
    }
}

#[test]
fn a_marker_goes_only_after_its_transactions_records_have() {
    let mut log = Log::default();
    produce(&mut log, transactional(&["a=1"], WRITER)).unwrap();
    end(&mut log, WRITER, false);
    produce(&mut log, anonymous(&["b=1"])).unwrap();
    log.producers.expire(0, NOW);
    for (now, batches) in [(NOW, 2), (NOW + 2 * DAY, 2), (NOW + 4 * DAY, 1)] {
        clean(&mut log, now);
        assert_eq!(shape(&log), [(1, 2, 1), (2, 3, 1)][2 - batches..]);
    }
}

#[test]
fn retention_stops_at_the_first_fresh_segment() {
    let mut log = Log::default();
    for age in [9, 0, 9] {
        produce(&mut log, batch(&["k=v"], NOW - age * DAY, Producer::NONE, -1)).unwrap();
        log.roll();
    }
    log.apply_retention(&plain(), NOW);
    assert_eq!((log.start(), log.end()), (1, 3));
}

#[test]
fn truncation_ends_the_old_epoch_at_a_batch_boundary_and_reopens_a_transaction() {
    let mut log = Log::default();
    log.begin_epoch(0);
    produce(&mut log, transactional(&["a=1"], WRITER)).unwrap();
    produce(&mut log, anonymous(&["b=1", "c=1"])).unwrap();
    end(&mut log, WRITER, true);
    log.begin_epoch(1);
    log.truncate(2);
    assert_eq!((log.end(), log.stable_end(), log.end_of_epoch(0)), (1, 0, Some((0, 1))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn cleaning_never_changes_what_a_committed_reader_ends_up_with(steps in prop::collection::vec((0..8, 0..2i64, "[abc](=[xy])?"), 1..60)) {
        let [mut cleaned, mut untouched] = <[Log; 2]>::default();
        for ((kind, id, record), day) in steps.into_iter().zip(0..) {
            let producer = Producer { id, epoch: 0 };
            for log in [&mut cleaned, &mut untouched] {
                match kind {
                    0 | 1 => log.append(anonymous(&[&record]), &plain(), NOW),
                    2 | 3 => log.append(transactional(&[&record], producer), &plain(), NOW),
                    4 | 5 => end(log, producer, kind == 4),
                    _ => {}
                }
            }
            if kind > 5 {
                clean(&mut cleaned, NOW + day * DAY);
            }
            prop_assert_eq!(live_keys(&cleaned), live_keys(&untouched));
        }
    }

    #[test]
    fn a_damaged_batch_is_refused_or_stored_readable(codec in 0..5usize, damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut builder = BatchBuilder::new();
        (0..3).for_each(|key| builder.push(NOW, Some(&[key % 2]), Some(b"value"), &[(b"header", None)]));
        let mut bytes = builder.finish(Codec::ALL[codec]).to_bytes().to_vec();
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        let mut log = Log::default();
        if let Ok(mut batch) = parse_produced(bytes.into()) {
            // A valid checksum lets the damage through to the parsers behind it.
            batch.seal();
            let stored = produce(&mut log, batch).is_ok();
            log.find_max_time();
            clean(&mut log, NOW);
            prop_assert_eq!(log.end(), if stored { 3 } else { 0 });
            prop_assert_eq!(shape(&log).len(), usize::from(stored));
        }
    }
}
