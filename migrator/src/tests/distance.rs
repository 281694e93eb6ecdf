//! Clusters that are far away.

use std::time::Duration;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::FetchLimits;
use fakebroker::{ApiKey, Cluster, Fault, Record, Release, Topic};

use super::pair::Pair;
use crate::verify::{VerifyOptions, verify};

const DEFAULT_LIMIT: usize = 1_048_588;
const WEEK_MS: i64 = 7 * 86_400_000;

/// The round trip is measured with ApiVersions.
fn move_away(cluster: &Cluster) {
    cluster.inject(Fault::delay(Duration::from_millis(50)).api(ApiKey::ApiVersions));
}

fn write(cluster: &Cluster, partition: i32, megabytes: usize, age: i64) {
    for number in 0..10 * megabytes {
        let record = Record::new(vec![number as u8; 100_000]).timestamp(cluster.log_time() - age);
        cluster.append("t", partition, [record]).unwrap();
    }
}

/// Copies 10 MB of that age to a distant target, and gives the copy's largest batch.
async fn largest_batch(release: Release, topic: Topic, age: i64) -> usize {
    let pair = Pair::of(Cluster::builder(), Cluster::builder().release(release)).await;
    move_away(&pair.target);
    pair.source.create_topic(topic.config("retention.ms", "-1")).unwrap();
    write(&pair.source, 0, 10, age);
    pair.mirror().await;
    pair.assert_parity("t", 0);
    let limits = FetchLimits { max_bytes: 20 << 20, partition_max_bytes: 20 << 20, ..FetchLimits::default() };
    let mut fetched = pair.link.target.fetch([(TopicPartition::new("t", 0), 0)], limits).await;
    let batches = fetched.pop_first().unwrap().1.unwrap().batches();
    batches.map(|batch| batch.unwrap().0.size()).max().unwrap()
}

#[tokio::test]
async fn only_old_records_get_larger_batches_and_only_where_the_target_can_keep_them() {
    let plain = || Topic::new("t");
    assert!(largest_batch(Release::V4_4, plain(), WEEK_MS).await > 2 * DEFAULT_LIMIT);
    assert!(largest_batch(Release::V4_4, plain(), 0).await <= DEFAULT_LIMIT);
    assert!(largest_batch(Release::V2_1, plain(), WEEK_MS).await <= DEFAULT_LIMIT);
    let small_segments = plain().config("segment.bytes", "1500000");
    assert!(largest_batch(Release::V4_4, small_segments, WEEK_MS).await <= 1_500_000);
}

#[tokio::test(flavor = "multi_thread")]
async fn uneven_partitions_are_copied_and_verified_whichever_cluster_is_far() {
    for far in [[true, false], [false, true], [true, true]] {
        let pair = Pair::of(Cluster::builder().brokers(2), Cluster::builder()).await;
        [&pair.source, &pair.target].into_iter().zip(far).filter(|it| it.1).for_each(|it| move_away(it.0));
        pair.source.create_topic(Topic::new("t").partitions(30)).unwrap();
        for (partition, megabytes) in [(0, 1), (1, 12), (13, 3), (29, 1)] {
            write(&pair.source, partition, megabytes, 0);
        }
        pair.mirror().await;
        (0..30).for_each(|partition| pair.assert_parity("t", partition));
        let report = verify(&pair.link, &VerifyOptions::default()).await.unwrap();
        assert_eq!((report.passed, report.topics[0].records), (true, 170), "{report:?}");
    }
}
