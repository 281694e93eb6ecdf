//! One cluster under test, and what tests do to it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use cutover_harness::local::{Distribution, LocalKafka, SASL_LISTENER};
use cutover_wire::cluster::{Commit, Content, FetchLimits, Isolation, NewTopic, OffsetAt};
use cutover_wire::{BatchBuilder, ClientConfig, Cluster, Codec, TopicPartition};
use fakebroker::{Listener, Release};
use tokio::runtime::Runtime;

use crate::world::eventually;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// The real source and target. Tests share them, each under topic and group names of its own.
pub static REAL: LazyLock<[LocalKafka; 2]> = LazyLock::new(|| {
    let distribution = Distribution::from_env().unwrap();
    let broker = || {
        LocalKafka::builder(&distribution)
            .property("log.cleaner.backoff.ms", "100")
            .property("log.retention.check.interval.ms", "3600000")
            .property("log.initial.task.delay.ms", "3600000")
    };
    std::thread::scope(|scope| {
        let source = scope.spawn(|| broker().authorizer().plain_user("app", "secret").start().unwrap());
        let target = broker().start().unwrap();
        [source.join().unwrap(), target]
    })
});

pub struct Kafka {
    pub address: String,
    /// Where the user `app` logs in. Only the source has it, and enforces ACLs.
    pub app_address: String,
    pub client: Cluster,
    pub fake: Option<fakebroker::Cluster>,
}

/// A record as tests write and read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub key: String,
    pub value: Option<String>,
    pub timestamp: i64,
}

impl Row {
    pub fn new(key: &str, value: Option<&str>) -> Self {
        let timestamp = jiff::Timestamp::now().as_millisecond();
        Self { key: key.to_owned(), value: value.map(str::to_owned), timestamp }
    }

    pub fn numbered(numbers: Range<i64>) -> Vec<Self> {
        numbers.map(|number| Self::new(&format!("k{number}"), Some(&format!("v{number}")))).collect()
    }
}

impl Kafka {
    pub fn fake(is_source: bool, release: Release) -> Self {
        let mut builder = fakebroker::Cluster::builder()
            .release(release)
            .brokers(2)
            .config("group.min.session.timeout.ms", "100")
            .config("auto.create.topics.enable", "false")
            .listener(Listener::named("PLAIN"));
        if is_source {
            let secured = builder.listener(Listener::named("SASL").sasl()).user("app", "secret");
            builder = secured.super_user("ANONYMOUS").enforce_acls();
        }
        let fake = builder.start().unwrap();
        let (address, app) =
            (fake.bootstrap_of("PLAIN").unwrap(), fake.bootstrap_of("SASL").unwrap_or_default());
        Self::at(address, app, Some(fake))
    }

    pub fn real(is_source: bool) -> Self {
        match is_source {
            true => Self::at(REAL[0].bootstrap(), REAL[0].bootstrap_of(SASL_LISTENER), None),
            false => Self::at(REAL[1].bootstrap(), String::new(), None),
        }
    }

    fn at(address: String, app_address: String, fake: Option<fakebroker::Cluster>) -> Self {
        let client = RUNTIME.block_on(Cluster::connect(ClientConfig::new("test", &address))).unwrap();
        Self { address, app_address, client, fake }
    }

    pub fn create(&self, topic: &str, partitions: i32, configs: &[(&str, &str)]) {
        let configs = configs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        let new = NewTopic { name: topic.to_owned(), partitions, replication_factor: 1, configs };
        RUNTIME.block_on(self.client.create_topics(&[new], false)).unwrap().remove(topic).unwrap().unwrap();
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        RUNTIME.block_on(self.client.describe_topics([topic])).unwrap().topics.contains_key(topic)
    }

    pub fn setting(&self, topic: &str, name: &str) -> String {
        let mut found = RUNTIME.block_on(self.client.topic_configs(&[topic.to_owned()])).unwrap();
        found.remove(topic).unwrap().unwrap()[name].value.clone().unwrap()
    }

    /// Writes the rows in batches of 25.
    pub fn write(&self, topic: &str, partition: i32, rows: &[Row]) {
        for some in rows.chunks(25) {
            let mut batch = BatchBuilder::new();
            for row in some {
                let value = row.value.as_ref().map(String::as_bytes);
                batch.push(row.timestamp, Some(row.key.as_bytes()), value, &[(b"from", Some(b"test"))]);
            }
            let (name, batch) = (TopicPartition::new(topic, partition), batch.finish(Codec::Lz4));
            RUNTIME.block_on(self.client.produce(&name, &batch)).unwrap();
        }
    }

    /// The committed records, by offset.
    pub fn read(&self, topic: &str, partition: i32) -> BTreeMap<i64, Row> {
        let (name, mut unread, mut rows) =
            (TopicPartition::new(topic, partition), self.extent(topic, partition), BTreeMap::new());
        while !unread.is_empty() {
            let fetch = self.client.fetch([(name.clone(), unread.start)], FetchLimits::default());
            let (from, fetched) = (unread.start, RUNTIME.block_on(fetch).remove(&name).unwrap().unwrap());
            for (batch, content) in fetched.batches().map(Result::unwrap) {
                unread.start = batch.header.next_offset();
                let mut scratch = Vec::new();
                let records = batch.records(&mut scratch).unwrap().map(Result::unwrap);
                for record in records.filter(|record| content == Content::Committed && record.offset >= from)
                {
                    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
                    let (key, value) = (record.key.map(text).unwrap_or_default(), record.value.map(text));
                    rows.insert(record.offset, Row { key, value, timestamp: record.timestamp });
                }
            }
        }
        rows
    }

    pub fn keys(&self, topic: &str, partition: i32) -> Vec<String> {
        self.read(topic, partition).into_values().map(|row| row.key).collect()
    }

    /// The earliest offset and the stable end.
    pub fn extent(&self, topic: &str, partition: i32) -> Range<i64> {
        let name = TopicPartition::new(topic, partition);
        let ask = |at| RUNTIME.block_on(self.client.offsets([name.clone()], at, Isolation::Committed));
        let [start, end] =
            [OffsetAt::Earliest, OffsetAt::Latest].map(|at| ask(at).remove(&name).unwrap().unwrap());
        start..end
    }

    pub fn delete_below(&self, topic: &str, partition: i32, offset: i64) {
        let deleted =
            RUNTIME.block_on(self.client.delete_records([(TopicPartition::new(topic, partition), offset)]));
        assert!(deleted.values().all(Result::is_ok), "{deleted:?}");
    }

    /// Keeps the cleaner going on partition 0, with records of the key `roll`, until no record has `key`.
    pub fn clean_away(&self, topic: &str, key: &str, value: Option<&str>) {
        eventually("the cleaner", || {
            self.write(topic, 0, &[Row::new("roll", Some(""))]);
            self.fake.iter().for_each(fakebroker::Cluster::run_cleaner);
            !self.read(topic, 0).values().any(|row| row.key == key && row.value.as_deref() == value)
        });
    }

    pub fn commit(&self, group: &str, topic: &str, offsets: &[i64]) {
        let commit = |(index, &offset)| {
            (TopicPartition::new(topic, index), Commit { offset, metadata: "note".to_owned() })
        };
        let commits = BTreeMap::from([(group.to_owned(), (0..).zip(offsets).map(commit).collect())]);
        RUNTIME.block_on(self.client.commit(&commits, None)).remove(group).unwrap().unwrap();
    }

    /// The group's offsets, by topic and partition.
    pub fn committed(&self, group: &str) -> Vec<i64> {
        let commits = RUNTIME.block_on(self.client.commits([group.to_owned()], true)).remove(group);
        commits.unwrap().unwrap().into_values().map(|commit| commit.offset).collect()
    }
}
