//! Brokers that are old, slow or strict.

use std::time::Duration;

use cutover_wire::{BatchBuilder, Codec};
use fakebroker::{ApiKey, Cluster, Fault, Record, Release, ResponseError, Topic};

use super::pair::Pair;
use crate::{Link, LinkConfig};

fn numbered(count: usize) -> impl Iterator<Item = Record> {
    (0..count).map(|number| Record::new(number.to_string()))
}

#[tokio::test]
async fn it_copies_from_and_to_every_release_since_2_1() {
    for release in [Release::V2_1, Release::V2_8, Release::V3_9] {
        let old = || Cluster::builder().brokers(2).release(release);
        for pair in [Pair::of(old(), Cluster::builder()).await, Pair::of(Cluster::builder(), old()).await] {
            pair.source.create_topic(Topic::new("t").partitions(2)).unwrap();
            pair.source.start_at("t", 1, 5000).unwrap();
            for _ in 0..2 {
                pair.source.append("t", 1, numbered(50)).unwrap();
                pair.mirror().await;
                pair.assert_parity("t", 1);
            }
        }
    }
}

#[tokio::test]
async fn a_throttle_longer_than_the_time_out_is_no_failure() {
    let mut pair = Pair::start().await;
    let config = LinkConfig { request_timeout: Duration::from_secs(1), ..(*pair.link.config).clone() };
    pair.link = Link::connect(config).await.unwrap();
    pair.source.append("t", 0, (0..30).map(|_| Record::new(vec![7; 100_000]))).unwrap();
    let throttle =
        pair.target.inject(Fault::throttle(Duration::from_secs(2)).api(ApiKey::Produce).topic("t").times(1));
    let looks = pair.target.inject(Fault::delay(Duration::ZERO).api(ApiKey::OffsetForLeaderEpoch).topic("t"));
    pair.mirror().await;
    pair.assert_parity("t", 0);
    assert_eq!((throttle.fired(), looks.fired()), (1, 1), "only the first look, so no request timed out");
}

#[tokio::test]
async fn a_record_above_the_held_size_limit_raises_it() {
    let pair = Pair::start().await;
    let mut builder = BatchBuilder::new();
    for size in [10, 9_000_000, 10] {
        builder.push(1_700_000_000_000, None, Some(&vec![1; size]), &[]);
    }
    pair.source.create_topic(Topic::new("t").config("retention.ms", "-1")).unwrap();
    pair.source.append_stored("t", 0, builder.finish(Codec::None).to_bytes()).unwrap();
    pair.mirror().await;
    pair.assert_parity("t", 0);
    assert_eq!(pair.target.topic_config("t", "max.message.bytes").unwrap(), "16777216");
}

#[tokio::test]
async fn a_damaged_source_batch_stops_its_partition_alone() {
    let pair = Pair::start().await;
    pair.source.create_topic(Topic::new("t").partitions(2)).unwrap();
    pair.source.append("t", 1, numbered(5)).unwrap();
    let mut builder = BatchBuilder::new();
    builder.push(pair.source.log_time(), None, Some(b"value"), &[]);
    let mut batch = builder.finish(Codec::None);
    batch.header.crc ^= 1;
    pair.source.append_stored("t", 0, batch.to_bytes()).unwrap();

    let report = pair.try_mirror().await.unwrap();
    let messages: Vec<_> = report.failures.iter().map(ToString::to_string).collect();
    assert!(
        matches!(&messages[..], [only] if only.contains("partition 0") && only.contains("checksum")),
        "{messages:?}"
    );
    assert_eq!(pair.target.offsets("t", 0).unwrap(), 0..0);
    pair.assert_parity("t", 1);
}

#[tokio::test]
async fn a_denied_write_ends_the_run_and_leaves_no_failure_behind() {
    let pair = Pair::start().await;
    pair.source.append("t", 0, numbered(5)).unwrap();
    let denial = Fault::error(ResponseError::TopicAuthorizationFailed).api(ApiKey::Produce).topic("t");
    let denial = pair.target.inject(denial);
    let error = pair.try_mirror().await.unwrap_err().to_string();
    assert!(error.contains("target cluster: topic t partition 0: permission denied"), "{error}");
    denial.remove();
    pair.mirror().await;
    pair.assert_parity("t", 0);
}

#[tokio::test]
async fn a_pattern_that_selects_nothing_is_refused_before_anything_is_written() {
    let pair = Pair::start().await;
    assert!(pair.try_mirror().await.unwrap_err().to_string().contains("selects no topic"));
    assert_eq!(pair.target.topics(), Vec::<String>::new());
}
