//! A pair of clusters that stands for an operator's, with one of each problem that a snapshot can hold.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cutover_harness::backend::password_of;
use cutover_harness::local::{Distribution, LocalKafka, SASL_LISTENER};
use cutover_wire::acl::{Acl, Operation, Resource};
use cutover_wire::cluster::{Commit, NewTopic};
use cutover_wire::{BatchBuilder, ClientConfig, Cluster, Codec, TopicPartition};
use fakebroker::Listener;
use futures_util::{StreamExt, stream};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::Desk;

/// In every key, value and header.
pub const SECRET: &str = "classified";
pub const USER: &str = "mover";
pub const START: i64 = 5_000_000_000;
const PARTITIONS: i32 = 10;
const PATIENCE: Duration = Duration::from_secs(120);

/// The link that meets every planted problem.
pub const TROUBLED: &str = "
topics: { include: ['app-.*', 'odd-.*', misspelt], exclude: odd-excluded }
routes:
  - { match: odd-state-.*, to: odd-states }
  - { match: 'app-.*|odd-[a-t].*' }
per_topic:
  odd-padded: { offsets: identical }
  odd-refused: { replication_factor: 3 }
  odd-final: { final_settings: { no.such.setting: 1 } }
";

pub enum Site {
    Fake(fakebroker::Cluster),
    Real(LocalKafka),
}

impl Site {
    pub fn fake(brokers: u16) -> Self {
        let builder = fakebroker::Cluster::builder().brokers(brokers).user(USER, password_of(USER));
        let builder =
            builder.listener(Listener::named("OPEN")).listener(Listener::named(SASL_LISTENER).sasl());
        Self::Fake(builder.super_user("ANONYMOUS").enforce_acls().start().unwrap())
    }

    pub fn real(brokers: usize) -> Self {
        let builder = LocalKafka::builder(&Distribution::from_env().unwrap()).brokers(brokers).authorizer();
        let builder =
            builder.property("min.insync.replicas", "1").property("broker.session.timeout.ms", "18000");
        Self::Real(builder.plain_user(USER, &password_of(USER)).start().unwrap())
    }

    /// Where anyone may do anything.
    pub fn open(&self) -> String {
        match self {
            Self::Fake(fake) => fake.bootstrap_of("OPEN").unwrap(),
            Self::Real(real) => real.bootstrap(),
        }
    }

    pub fn secured(&self) -> String {
        match self {
            Self::Fake(fake) => fake.bootstrap_of(SASL_LISTENER).unwrap(),
            Self::Real(real) => real.bootstrap_of(SASL_LISTENER),
        }
    }

    pub async fn admin(&self) -> Cluster {
        Cluster::connect(ClientConfig::new("test", &self.open())).await.unwrap().with_retry_timeout(PATIENCE)
    }

    /// Real filler would take a minute for each billion, so a stopped broker's empty segments are renamed.
    fn start_high(&self, partitions: &[TopicPartition]) {
        let start = |name: &TopicPartition| START + i64::from(name.partition) * 100_000_000;
        let real = match self {
            Self::Fake(fake) => {
                return partitions
                    .iter()
                    .for_each(|it| fake.start_at(&it.topic, it.partition, start(it)).unwrap());
            }
            Self::Real(real) => real,
        };
        let brokers = 0..real.bootstrap().split(',').count();
        brokers.clone().for_each(|broker| real.kill(broker).unwrap());
        for (broker, name) in
            brokers.clone().flat_map(|broker| partitions.iter().map(move |name| (broker, name)))
        {
            let folder =
                real.folder().join(format!("broker-{broker}/data/{}-{}", name.topic, name.partition));
            for kind in ["log", "index", "timeindex"].into_iter().filter(|_| folder.exists()) {
                let _ = std::fs::rename(
                    folder.join(format!("{:020}.{kind}", 0)),
                    folder.join(format!("{:020}.{kind}", start(name))),
                );
            }
        }
        std::thread::scope(|scope| {
            brokers.for_each(|broker| _ = scope.spawn(move || real.restart(broker).unwrap()))
        });
    }
}

pub struct Production {
    pub source: Site,
    pub target: Site,
    _clients: (BaseProducer, BaseConsumer),
}

fn topic(name: &str, partitions: i32, settings: &[(&str, &str)]) -> NewTopic {
    let configs = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    NewTopic { name: name.into(), partitions, replication_factor: 1, configs }
}

async fn create(cluster: &Cluster, topics: &[NewTopic]) {
    cluster.create_topics(topics, false).await.unwrap().into_values().for_each(Result::unwrap);
}

async fn write(cluster: &Cluster, partition: TopicPartition, count: usize, value: &[u8], codec: Codec) {
    let (mut batch, secret) = (BatchBuilder::new(), SECRET.as_bytes());
    let now = jiff::Timestamp::now().as_millisecond();
    for index in 0..count {
        batch.push(now, Some(format!("{SECRET}-{index}").as_bytes()), Some(value), &[(secret, Some(secret))]);
    }
    cluster.produce(&partition, &batch.finish(codec)).await.unwrap();
}

fn client(site: &Site, name: &str, value: &str) -> rdkafka::ClientConfig {
    let mut config = rdkafka::ClientConfig::new();
    config.set("bootstrap.servers", site.open()).set(name, value);
    config
}

impl Production {
    /// `healthy` topics named `app-N`, of ten partitions, with a group for every four; and the `odd-` ones.
    pub async fn plant(source: Site, target: Site, healthy: usize) -> Self {
        let apps = Vec::from_iter((0..healthy).map(|index| topic(&format!("app-{index}"), PARTITIONS, &[])));
        let partitions = |topics: &[NewTopic]| -> Vec<_> {
            topics
                .iter()
                .flat_map(|it| (0..PARTITIONS).map(|index| TopicPartition::new(&*it.name, index)))
                .collect()
        };
        let from = source.admin().await;
        create(&from, &apps).await;
        from.epoch_ends(partitions(&apps).into_iter().map(|name| (name, None))).await;
        source.start_high(&partitions(&apps));
        let (from, to, value) = (source.admin().await, target.admin().await, SECRET.repeat(20));
        let writes = stream::iter(partitions(&apps).into_iter().enumerate());
        let codec = |index: usize| Codec::ALL[index / PARTITIONS as usize % Codec::ALL.len()];
        writes
            .for_each_concurrent(32, |(index, name)| write(&from, name, 100, value.as_bytes(), codec(index)))
            .await;
        let halfway = |name: TopicPartition| {
            let offset = START + i64::from(name.partition) * 100_000_000 + 50;
            (name, Commit { offset, metadata: SECRET.into() })
        };
        let groups = apps.chunks(4).enumerate();
        let groups = groups.map(|(index, read)| {
            (format!("group-{index}"), partitions(read).into_iter().map(halfway).collect())
        });
        let mut groups = BTreeMap::from_iter(groups);

        let compact = ("cleanup.policy", "compact");
        let plain = [
            "more", "fewer", "held", "denied", "refused", "final", "avro", "paid", "padded", "open",
            "excluded", "unrouted",
        ];
        let mut odd = Vec::from_iter(plain.map(|name| topic(&format!("odd-{name}"), 2, &[])));
        odd.extend([
            topic("odd-state-a", 1, &[compact, ("delete.retention.ms", "60000")]),
            topic("odd-state-b", 1, &[compact]),
            topic("odd-large", 1, &[("max.message.bytes", "4000000")]),
            topic("odd-throttled", 1, &[("leader.replication.throttled.replicas", "*")]),
            NewTopic { replication_factor: 3, ..topic("odd-replicated", 1, &[]) },
        ]);
        create(&from, &odd).await;
        create(&to, &[topic("odd-more", 4, &[]), topic("odd-fewer", 1, &[]), topic("odd-held", 2, &[])])
            .await;
        let first = |topic: &str| TopicPartition::new(topic, 0);
        write(&from, first("odd-large"), 1, &vec![7; 1_100_000], Codec::None).await;
        write(&from, first("odd-avro"), 10, format!("\0\0\0\0\x2a{SECRET}").as_bytes(), Codec::None).await;
        write(&to, first("odd-held"), 3, value.as_bytes(), Codec::None).await;
        groups.insert("early".into(), [(first("odd-fewer"), Commit::default())].into());
        from.commit(&groups, None).await.into_values().for_each(|done| done.unwrap());

        let us = &format!("User:{USER}");
        let mut acls = Vec::from_iter(
            [Resource::topic("*"), Resource::group("*")].map(|all| Acl::allow(us, Operation::All, all)),
        );
        acls.extend(
            [Operation::Alter, Operation::DescribeConfigs].map(|it| Acl::allow(us, it, Resource::cluster())),
        );
        from.create_acls(
            &[&acls[..], &[Acl::allow("User:shop", Operation::Write, Resource::topic("app-0"))]].concat(),
        )
        .await
        .unwrap();
        to.create_acls(
            &[&acls[..], &[Acl::deny(us, Operation::Write, Resource::topic("odd-denied"))]].concat(),
        )
        .await
        .unwrap();

        let producer: BaseProducer = client(&source, "transactional.id", "t")
            .set("transaction.timeout.ms", "900000")
            .set("message.timeout.ms", "120000")
            .create()
            .unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        for topic in ["odd-paid", "odd-padded", "odd-open"] {
            producer.begin_transaction().unwrap();
            producer.send(BaseRecord::to(topic).partition(0).key(SECRET).payload(SECRET)).unwrap();
            producer.flush(PATIENCE).unwrap();
            if topic != "odd-open" {
                producer.commit_transaction(PATIENCE).unwrap();
            }
        }
        let early: BaseConsumer =
            client(&target, "group.id", "early").set("max.poll.interval.ms", "3600000").create().unwrap();
        early.subscribe(&["odd-fewer"]).unwrap();
        let began = Instant::now();
        while early.assignment().unwrap().count() == 0 {
            assert!(began.elapsed() < PATIENCE);
            early.poll(Duration::from_millis(50));
        }
        Self { source, target, _clients: (producer, early) }
    }

    /// Writes a link file between the two, with `rest` after the addresses.
    pub fn link(&self, desk: &Desk, name: &str, rest: &str) {
        let (source, target) = (self.source.secured(), self.target.secured());
        let ends = format!(
            "source: {{ address: '{source}', config: login }}\ntarget: {{ address: '{target}', config: login }}\n"
        );
        write_login(desk);
        desk.write(name, &(ends + rest));
    }
}

/// A Java client's properties for [`USER`], in the file `login`.
pub fn write_login(desk: &Desk) {
    let module = "org.apache.kafka.common.security.plain.PlainLoginModule";
    let jaas = format!("{module} required username=\"{USER}\" password=\"{}\";", password_of(USER));
    desk.write(
        "login",
        &format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config={jaas}\n"),
    );
}

/// Every topic with its offsets and settings, every group with its commits, and every ACL.
pub async fn contents(site: &Site) -> String {
    let cluster = site.admin().await;
    let metadata = cluster.metadata().await.unwrap();
    let topics = metadata.topics.values().filter(|topic| !topic.internal);
    let ends = cluster
        .epoch_ends(topics.clone().flat_map(|topic| topic.topic_partitions()).map(|it| (it, None)))
        .await;
    let settings = cluster.topic_configs(&Vec::from_iter(topics.map(|topic| topic.name.to_string()))).await;
    let commits = cluster.commits(cluster.list_groups().await.unwrap().into_keys(), false).await;
    format!("{ends:?}\n{commits:?}\n{:?}\n{settings:?}", cluster.acls().await)
}
