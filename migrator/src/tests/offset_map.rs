//! A map that is too long for its checkpoint.

use std::time::Duration;

use cutover_wire::{BatchBuilder, Codec, TopicPartition};
use fakebroker::{ApiKey, Fault, FaultHandle, Record};

use super::pair::Pair;
use crate::progress::{self, Proof};
use crate::state::StateLog;
use crate::{SourceOffset, TargetOffset};

const MAP: &str = "_cutover-default-map";
const RECORDS: i64 = 120_000;

/// A log with a record at every third offset, mirrored.
async fn mirrored() -> Pair {
    let pair = Pair::start().await;
    pair.source.create_topic("t").unwrap();
    for base in (0..3 * RECORDS).step_by(3000) {
        let mut builder = BatchBuilder::new();
        for delta in (2..3000).step_by(3) {
            builder.skip_to(delta);
            builder.push(pair.source.log_time(), None, Some(&(base + i64::from(delta)).to_be_bytes()), &[]);
        }
        let mut batch = builder.finish(Codec::None);
        batch.header.base_offset = base;
        pair.source.append_stored("t", 0, batch.to_bytes()).unwrap();
    }
    pair.mirror().await;
    pair
}

fn count_reads(pair: &Pair) -> FaultHandle {
    pair.target.inject(Fault::delay(Duration::ZERO).api(ApiKey::Fetch).topic(MAP))
}

async fn translate(pair: &Pair, offsets: impl IntoIterator<Item = i64>) -> Vec<Option<i64>> {
    let state = StateLog::open(&pair.link.target, "default").await.unwrap();
    let topics = progress::read(&pair.link.target, &state, |_| true, Proof::LastBatch).await.unwrap();
    let mut found = Vec::new();
    for offset in offsets {
        let translated =
            topics["t"].partitions[0].translate(&state, "t", SourceOffset(offset)).await.unwrap();
        found.push(translated.map(|TargetOffset(offset)| offset));
    }
    found
}

#[tokio::test(flavor = "multi_thread")]
async fn every_offset_translates_exactly_and_neither_a_lookup_nor_a_restart_reads_the_map() {
    let pair = mirrored().await;
    assert!(pair.target.records(MAP, 0).unwrap().len() > 50, "the map should be in many chunks");
    let reads = count_reads(&pair);
    pair.source.append("t", 0, [Record::new("one more")]).unwrap();
    pair.mirror().await;
    assert_eq!(reads.fired(), 0);

    assert_eq!(translate(&pair, [30_001]).await, [Some(10_000)]);
    assert_eq!(reads.fired(), 2, "an index, then a chunk of runs");

    let expected: Vec<_> =
        (0..=3 * RECORDS).map(|offset| Some(offset / 3)).chain([Some(RECORDS + 1), None]).collect();
    assert!(translate(&pair, 0..=3 * RECORDS + 2).await == expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn chunks_below_the_log_start_are_deleted() {
    let pair = mirrored().await;
    let live_chunks = || {
        pair.target.run_cleaner();
        pair.target.records(MAP, 0).unwrap().iter().filter(|record| record.value.is_some()).count()
    };
    let before = live_chunks();
    let start = 3 * (RECORDS - 5000);
    pair.link
        .source
        .delete_records([(TopicPartition::new("t", 0), start)])
        .await
        .into_values()
        .for_each(|done| _ = done.unwrap());
    // The first run moves the target's start, and the second at the latest prunes below it.
    pair.mirror().await;
    pair.mirror().await;

    assert_eq!(pair.target.offsets("t", 0).unwrap(), RECORDS - 5000..RECORDS);
    assert!(live_chunks() < before / 2, "{} of {before} are left", live_chunks());
    assert_eq!(translate(&pair, [0, start + 3000]).await, [Some(RECORDS - 5000), Some(RECORDS - 4000)]);
}
