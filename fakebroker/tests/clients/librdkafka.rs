//! An independent client produces, consumes, joins groups and runs transactions.

use std::time::{Duration, Instant};

use fakebroker::{Acl, ApiKey, Cluster, Fault, Operation, Record, Release, Resource, Topic};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::raw::PATIENCE;

pub fn config(cluster: &Cluster, settings: &[(&str, &str)]) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", cluster.bootstrap()).set("reconnect.backoff.ms", "10");
    config.extend(settings.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
    config
}

fn consumer(cluster: &Cluster, topic: &str, settings: &[(&str, &str)]) -> BaseConsumer {
    let mut config = config(cluster, settings);
    config.set("group.id", "readers").set("auto.offset.reset", "earliest").set("fetch.wait.max.ms", "50");
    let consumer: BaseConsumer = config.create().unwrap();
    consumer.subscribe(&[topic]).unwrap();
    consumer
}

pub fn send(producer: &BaseProducer, topic: &str, values: &[&str]) {
    for value in values {
        producer.send(BaseRecord::to(topic).key(*value).payload(*value)).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
}

fn receive(consumer: &BaseConsumer, count: usize) -> Vec<String> {
    let (started, mut values) = (Instant::now(), Vec::new());
    while values.len() < count {
        assert!(started.elapsed() < PATIENCE, "received only {values:?}");
        if let Some(Ok(message)) = consumer.poll(Duration::from_millis(20)) {
            values.push(String::from_utf8_lossy(message.payload().unwrap()).into_owned());
        }
    }
    values
}

pub fn stored(cluster: &Cluster, topic: &str) -> Vec<String> {
    let records = cluster.records(topic, 0).unwrap().into_iter();
    records.map(|record| String::from_utf8_lossy(&record.value.unwrap()).into_owned()).collect()
}

#[test]
fn every_release_and_codec_carries_records_to_a_group_that_commits() {
    let releases = [Release::V2_1, Release::V2_8, Release::V3_9, Release::V4_4];
    for (release, codec) in releases.into_iter().zip(["gzip", "snappy", "lz4", "zstd"]) {
        let cluster = Cluster::builder().brokers(3).release(release).start().unwrap();
        let producer = config(&cluster, &[("compression.type", codec), ("enable.idempotence", "true")]);
        send(&producer.create().unwrap(), "t", &["a", "b", "c"]);
        let consumer = consumer(&cluster, "t", &[]);
        assert_eq!(receive(&consumer, 3), ["a", "b", "c"]);
        consumer.commit_consumer_state(CommitMode::Sync).unwrap();
        assert_eq!(cluster.committed_offset("readers", "t", 0), Some(3));
        assert_eq!(cluster.unsupported_requests(), [""; 0]);
    }
}

#[test]
fn old_message_formats_are_stored_as_they_were_and_read_back() {
    for (format, codec) in [("0.9.0", "none"), ("0.9.0", "gzip"), ("0.10.2", "none"), ("0.10.2", "lz4")] {
        let cluster = Cluster::builder().release(Release::V2_8).start().unwrap();
        cluster.create_topic(Topic::new("t").config("message.format.version", format)).unwrap();
        cluster.start_at("t", 0, 5_000_000_000).unwrap();
        let values = ["a", "b"].map(|letter| letter.repeat(100));
        send(
            &config(&cluster, &[("compression.type", codec)]).create().unwrap(),
            "t",
            &[&values[0], &values[1]],
        );
        assert_eq!(receive(&consumer(&cluster, "t", &[("check.crcs", "true")]), 2), values);
        assert_eq!(cluster.offsets("t", 0).unwrap(), 5_000_000_000..5_000_000_002);
    }
}

#[test]
fn an_idempotent_write_whose_reply_is_lost_is_stored_once() {
    let cluster = Cluster::start().unwrap();
    let fault = cluster.inject(Fault::lose_reply().api(ApiKey::Produce).topic("t").times(1));
    send(&config(&cluster, &[("enable.idempotence", "true")]).create().unwrap(), "t", &["a"]);
    assert_eq!((fault.fired(), stored(&cluster, "t")), (1, vec!["a".to_owned()]));
}

#[test]
fn aborted_records_and_offsets_are_hidden_and_committed_ones_are_not() {
    let cluster = Cluster::start().unwrap();
    let producer: BaseProducer = config(&cluster, &[("transactional.id", "tx")]).create().unwrap();
    let other: BaseConsumer = config(&cluster, &[("group.id", "upstream")]).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    for (value, offset, commit) in [("lost", 1, false), ("kept", 2, true), ("lost too", 3, false)] {
        producer.begin_transaction().unwrap();
        send(&producer, "t", &[value]);
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset("t", 0, Offset::Offset(offset)).unwrap();
        producer.send_offsets_to_transaction(&offsets, &other.group_metadata().unwrap(), PATIENCE).unwrap();
        if commit { producer.commit_transaction(PATIENCE) } else { producer.abort_transaction(PATIENCE) }
            .unwrap();
    }
    cluster.append("t", 0, [Record::new("plain")]).unwrap();
    assert_eq!(receive(&consumer(&cluster, "t", &[]), 2), ["kept", "plain"]);
    assert_eq!(stored(&cluster, "t"), ["kept", "plain"]);
    assert_eq!(cluster.committed_offset("upstream", "t", 0), Some(2));
}

#[test]
fn clients_carry_on_as_each_broker_stops_and_starts() {
    let cluster = Cluster::builder().brokers(3).start().unwrap();
    cluster.create_topic("t").unwrap();
    let producer = config(&cluster, &[("enable.idempotence", "true")]).create().unwrap();
    let consumer = consumer(&cluster, "t", &[]);
    for (broker, value) in (1..).zip(["a", "b", "c"]) {
        cluster.stop_broker(broker).unwrap();
        send(&producer, "t", &[value]);
        assert_eq!(receive(&consumer, 1), [value]);
        cluster.start_broker(broker).unwrap();
    }
}

#[test]
fn each_sasl_mechanism_yields_the_principal_that_acls_judge() {
    let cluster = Cluster::builder().user("app", "secret").user("other", "x").enforce_acls().start().unwrap();
    cluster.create_topic("t").unwrap();
    cluster.add_acl(Acl::allow("User:app", Operation::Write, Resource::Topic("t")));
    let login = |mechanism, user, password| {
        let mut config =
            config(&cluster, &[("security.protocol", "SASL_PLAINTEXT"), ("sasl.mechanism", mechanism)]);
        config.set("sasl.username", user).set("sasl.password", password);
        config.create::<BaseProducer>().unwrap()
    };
    for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
        send(&login(mechanism, "app", "secret"), "t", &[mechanism]);
    }
    send(&login("PLAIN", "other", "x"), "t", &["denied"]);
    assert_eq!(stored(&cluster, "t"), ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]);
}

#[test]
fn two_members_divide_the_partitions_under_either_group_protocol() {
    for settings in [("group.protocol", "consumer"), ("heartbeat.interval.ms", "100")] {
        let cluster = Cluster::start().unwrap();
        cluster.create_topic(Topic::new("t").partitions(4)).unwrap();
        cluster.append("t", 0, [Record::new("a")]).unwrap();
        let first = consumer(&cluster, "t", &[settings]);
        assert_eq!(receive(&first, 1), ["a"]);
        let members = [first, consumer(&cluster, "t", &[settings])];
        let share = |member: &BaseConsumer| {
            member.poll(Duration::from_millis(10));
            member.assignment().unwrap().count()
        };
        cluster.wait_until(PATIENCE, |_| members.each_ref().map(share) == [2, 2]).unwrap();
        drop(members);
        cluster.wait_until(PATIENCE, |cluster| cluster.group_state("readers") == Some("Empty")).unwrap();
        assert_eq!(cluster.committed_offset("readers", "t", 0), Some(1));
    }
}
