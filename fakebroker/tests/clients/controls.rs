//! What the handle does to a running cluster, as clients see it.

use std::net::TcpStream;
use std::time::Duration;

use fakebroker::ResponseError::NotEnoughReplicas;
use fakebroker::{Cluster, Error, Record, Topic};
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::{FetchRequest, GroupId, JoinGroupRequest, MetadataRequest};

use crate::raw::{PATIENCE, Raw, batch, topic};

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

fn fetch(partition: FetchPartition) -> FetchRequest {
    let partitions = vec![partition.with_partition_max_bytes(1 << 20)];
    let topics = vec![FetchTopic::default().with_topic(topic()).with_partitions(partitions)];
    FetchRequest::default().with_max_wait_ms(i32::MAX).with_min_bytes(1).with_topics(topics)
}

#[tokio::test]
async fn it_runs_inside_a_single_threaded_runtime_and_is_shared_between_threads() {
    let cluster = Cluster::start().unwrap();
    cluster.create_topic("t").unwrap();
    let is_written = |cluster: &Cluster| cluster.offsets("t", 0).unwrap().end == 1;
    assert!(matches!(cluster.until(Duration::ZERO, is_written).await, Err(Error::TimedOut(_))));
    std::thread::scope(|scope| scope.spawn(|| Raw::connect(&cluster).produce(&[0], b"v")).join().unwrap());
    cluster.until(PATIENCE, is_written).await.unwrap();
}

#[test]
fn seeding_wakes_a_waiting_fetch() {
    let cluster = Cluster::start().unwrap();
    cluster.create_topic("t").unwrap();
    let mut raw = Raw::connect(&cluster);
    raw.write(&fetch(FetchPartition::default()), 12);
    cluster.append_stored("t", 0, batch(b"v")).unwrap();
    assert_eq!(
        raw.read::<FetchRequest>(12).unwrap().responses[0].partitions[0].records,
        Some(with_epoch_0(batch(b"v")))
    );
}

fn with_epoch_0(batch: bytes::Bytes) -> bytes::Bytes {
    [&batch[..12], &[0; 4], &batch[16..]].concat().into()
}

#[test]
fn each_clock_moves_without_the_other() {
    let cluster = Cluster::start().unwrap();
    let join = JoinGroupRequest::default()
        .with_group_id(GroupId("g".into()))
        .with_session_timeout_ms(600_000)
        .with_protocol_type("any".into())
        .with_protocols(vec![JoinGroupRequestProtocol::default()]);
    Raw::connect(&cluster).call(&join, 0).unwrap();
    let observe = || (cluster.group_members("g").len(), cluster.records("t", 0).unwrap().len());

    cluster.append("t", 0, [Record::new("old")]).unwrap();
    cluster.advance_log_clock(2 * WEEK);
    assert_eq!(observe(), (1, 0));
    cluster.append("t", 0, [Record::new("new")]).unwrap();
    cluster.advance_timeouts(2 * WEEK);
    assert_eq!(observe(), (0, 1));
}

#[test]
fn a_reader_past_a_truncation_is_told_where_the_logs_diverge() {
    let cluster = Cluster::start().unwrap();
    let append = || [(); 3].map(|()| cluster.append("t", 0, [Record::new("v")]).unwrap());
    append();
    cluster.truncate("t", 0, 1).unwrap();
    append();
    let request = fetch(FetchPartition::default().with_fetch_offset(3).with_last_fetched_epoch(0));
    let response = Raw::connect(&cluster).call(&request, 12).unwrap();
    let diverging = &response.responses[0].partitions[0].diverging_epoch;
    assert_eq!((diverging.epoch, diverging.end_offset), (0, 1));
}

#[test]
fn a_stopped_broker_refuses_connections_and_leaves_the_in_sync_replicas() {
    let cluster = Cluster::builder().brokers(2).start().unwrap();
    cluster.create_topic(Topic::new("t").config("min.insync.replicas", "2")).unwrap();
    let (mut raw, second) = (Raw::connect(&cluster), cluster.endpoints()[1].address);
    cluster.stop_broker(2).unwrap();
    assert!(TcpStream::connect(second).is_err());
    assert_eq!(raw.produce(&[0], b"v"), Some(vec![NotEnoughReplicas.code()]));
    cluster.start_broker(2).unwrap();
    TcpStream::connect(second).unwrap();
    assert_eq!(raw.produce(&[0], b"v"), Some(vec![0]));
}

#[test]
fn metadata_gives_the_advertised_address() {
    let cluster = Cluster::start().unwrap();
    cluster.advertise(cluster.endpoints()[0].address, "proxy.invalid", 7).unwrap();
    let broker = Raw::connect(&cluster).call(&MetadataRequest::default(), 12).unwrap().brokers.remove(0);
    assert_eq!((broker.host.as_str(), broker.port), ("proxy.invalid", 7));
}

#[test]
fn mistakes_are_named() {
    let cluster = Cluster::start().unwrap();
    let errors = [
        cluster.create_topic("no spaces"),
        cluster.create_topic(Topic::new("t").config("retention", "1")),
        cluster.append("t", 3, [Record::new("v")]).map(drop),
        cluster.stop_broker(0),
        Cluster::builder().config("num.partitions", "many").start().map(drop),
    ];
    let causes = [
        "only ASCII letters",
        "Unknown topic config name: retention",
        "no partition 3",
        "no broker 0",
        "num.partitions",
    ];
    for (error, cause) in errors.into_iter().zip(causes) {
        let message = error.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
