//! What `check` finds in topics, records and groups.

use std::time::Duration;

use cutover_migrator::check::{Kind, Severity};
use cutover_wire::TopicPartition;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use crate::Pair;
use crate::pair::{consume, eventually, produce};

const PATIENCE: Duration = Duration::from_secs(60);

on_both!(
    only_an_empty_topic_that_is_no_wider_is_adopted,
    holes_filler_and_open_transactions_are_stated_first,
    records_tell_of_sizes_schemas_and_tombstones,
    a_group_that_runs_on_the_target_is_named,
    what_the_target_will_not_take_is_found_in_a_dry_run,
    one_cluster_on_both_ends_is_refused,
);

fn client(end: &crate::pair::End, key: &str, value: &str) -> rdkafka::ClientConfig {
    let mut config = rdkafka::ClientConfig::new();
    config.set("bootstrap.servers", end.admin.config().bootstrap.join(",")).set(key, value);
    config
}

fn topics(pair: &Pair, kind: Kind) -> Vec<String> {
    let prefix = pair.own("t#-");
    pair.findings(kind)
        .into_iter()
        .filter_map(|finding| Some(finding.topic?.strip_prefix(&prefix)?.to_owned()))
        .collect()
}

async fn only_an_empty_topic_that_is_no_wider_is_adopted(pair: Pair) {
    let [narrow, wide, used, new] = ["t#-narrow", "t#-wide", "t#-used", "t#-new"].map(|name| pair.own(name));
    for topic in [&narrow, &wide, &used, &new] {
        pair.source.create(topic, 3, &[]).await;
        pair.source.fill(topic, 2, 5).await;
    }
    for (topic, partitions) in [(&narrow, 1), (&wide, 4), (&used, 2)] {
        pair.target.create(topic, partitions, &[]).await;
    }
    pair.target.fill(&used, 0, 1).await;
    pair.link("");
    assert_eq!(topics(&pair, Kind::FewerPartitions), ["narrow"]);
    assert_eq!(topics(&pair, Kind::MorePartitions), ["wide"]);
    assert_eq!(topics(&pair, Kind::TargetHoldsData), ["used"]);
    for untouched in [&new, &pair.own("_cutover-link#-state")] {
        assert_eq!(pair.target.partitions(untouched).await, None, "check created {untouched}");
    }

    assert!(pair.exits(1, "mirror --until-caught-up").contains("keys would move"));
    assert_eq!(consume(&pair.target.admin, &narrow, 2, 0).await.unwrap().len(), 5);
    assert_eq!(pair.target.overrides(&narrow).await["retention.ms"], "-1");
    assert_eq!(pair.target.partitions(&used).await, Some(2));
    assert!(pair.target.overrides(&wide).await.is_empty() && pair.target.overrides(&used).await.is_empty());
    assert_eq!(topics(&pair, Kind::TargetHoldsData), ["used"], "our own records are no obstacle");
}

async fn holes_filler_and_open_transactions_are_stated_first(pair: Pair) {
    let topic = pair.own("t#-ledger");
    pair.source.create(&topic, 1, &[]).await;
    pair.source.fill(&topic, 0, 100).await;
    pair.source.admin.delete_records([(TopicPartition::new(&*topic, 0), 60)]).await;
    let producer: BaseProducer = client(&pair.source, "transactional.id", &topic).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    for commit in [Some(true), Some(false), Some(true), None] {
        producer.begin_transaction().unwrap();
        (0..3).for_each(|_| producer.send(BaseRecord::<str, str>::to(&topic).payload("x")).unwrap());
        producer.flush(PATIENCE).unwrap();
        match commit {
            Some(true) => producer.commit_transaction(PATIENCE).unwrap(),
            Some(false) => producer.abort_transaction(PATIENCE).unwrap(),
            None => {}
        }
    }
    let message =
        |kind| Vec::from_iter(pair.findings(kind).into_iter().map(|finding| finding.message)).join("\n");
    pair.link("");
    assert_eq!(message(Kind::OpenTransaction), "partition 0 has a transaction open since offset 112");
    assert!(
        message(Kind::Holes).starts_with("6 offsets have no committed record"),
        "{}",
        message(Kind::Holes)
    );
    assert!(message(Kind::Filler).starts_with("it starts with 60 offsets of filler"));

    pair.mirror();
    let map = "source_topic,partition,source_offset,target_topic,target_offset,length\nT,0,60,T,60,43\nT,0,108,T,103,3\nT,0,112,T,106,0\n";
    assert_eq!(pair.run("export offsets"), map.replace('T', &topic));
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&pair.run("export offsets --json")).unwrap()[1]["target_offset"],
        103
    );

    pair.link("name: other#\noffsets: identical\nroutes: [{suffix: .b}]");
    assert!(
        message(Kind::Markers).starts_with("6 offsets in 2 gaps are padded with markers: 468 B"),
        "{}",
        message(Kind::Markers)
    );
    producer.abort_transaction(PATIENCE).unwrap();
}

async fn records_tell_of_sizes_schemas_and_tombstones(pair: Pair) {
    let [large, avro, keyed] = ["t#-large", "t#-avro", "t#-keyed"].map(|name| pair.own(name));
    pair.source.create(&large, 1, &[("max.message.bytes", "4000000")]).await;
    produce(&pair.source.admin, &large, 0, [vec![b'x'; 3_000_000]]).await.unwrap();
    pair.source.create(&avro, 1, &[]).await;
    produce(&pair.source.admin, &avro, 0, [b"\0\0\0\0\x2a-one-", b"\0\0\0\0\x2a-two-"]).await.unwrap();
    pair.source.create(&keyed, 1, &[("cleanup.policy", "compact"), ("delete.retention.ms", "60000")]).await;
    pair.source.fill(&keyed, 0, 3).await;
    pair.link("");
    assert_eq!(topics(&pair, Kind::OversizedRecord), ["large"]);
    assert_eq!(topics(&pair, Kind::SchemaIds), ["avro"]);
    assert_eq!(topics(&pair, Kind::TombstonesExpiring), ["keyed"]);
    let report = pair.report("link.yaml");
    assert!((3_000_000..3_010_000).contains(&report["disk"]["source_bytes"].as_u64().unwrap()), "{report:#}");
    assert!(report["disk"]["free_bytes"].as_u64().unwrap() > 0);
    pair.mirror();
    assert_eq!(pair.report("link.yaml")["disk"]["needed_bytes"], 0);
}

async fn a_group_that_runs_on_the_target_is_named(pair: Pair) {
    let (topic, group) = (pair.own("t#-a"), pair.own("g#-early"));
    pair.source.create(&topic, 1, &[]).await;
    pair.target.create(&topic, 1, &[]).await;
    pair.source.commit(&group, &topic, 0).await;
    pair.link("");
    assert_eq!(pair.findings(Kind::GroupActiveOnTarget), []);
    let consumer: BaseConsumer = client(&pair.target, "group.id", &group).create().unwrap();
    consumer.subscribe(&[&topic]).unwrap();
    eventually("the consumer joins", async || {
        consumer.poll(Duration::from_millis(50));
        consumer.assignment().unwrap().count() > 0
    })
    .await;
    assert_eq!(pair.findings(Kind::GroupActiveOnTarget)[0].group, Some(group));
}

async fn what_the_target_will_not_take_is_found_in_a_dry_run(pair: Pair) {
    for topic in ["t#-replicas", "t#-unknown", "t#-tiered"] {
        pair.source.create(&pair.own(topic), 1, &[]).await;
    }
    pair.link(
        "per_topic:
  .*-replicas: {replication_factor: 9}
  .*-unknown: {final_settings: {no.such.setting: 1}}
  .*-tiered: {final_settings: {remote.storage.enable: true, local.retention.ms: 604800000}}",
    );
    assert_eq!(topics(&pair, Kind::TopicRefused), ["replicas"]);
    let refused = pair.findings(Kind::SettingRefused);
    assert!(
        refused[0].severity == Severity::Error && refused[0].message.contains("is not below retention.ms"),
        "{refused:?}"
    );
    assert!(refused[1].message.contains("no.such.setting"), "{refused:?}");
}

async fn one_cluster_on_both_ends_is_refused(pair: Pair) {
    pair.write("target.properties", pair.source.properties(&pair.own("mover#")));
    let address = pair.source.admin.config().bootstrap.join(",");
    pair.write("link.yaml", format!("source: {address}\ntarget: {{config: target.properties}}"));
    assert_eq!(pair.findings(Kind::SameCluster).len(), 1);
    assert!(pair.exits(1, "mirror --until-caught-up").contains("are the same cluster"));
}

#[tokio::test]
async fn the_report_reads_as_a_plan_with_fixes() {
    let pair = Pair::fake().await;
    for (topic, partitions) in [("orders", 3), ("cart-eu", 1), ("cart-us", 2), ("stock", 1), ("scratch", 1)] {
        pair.source.create(topic, partitions, &[]).await;
        pair.source.fill(topic, 0, 1500).await;
    }
    pair.source.admin.delete_records([(TopicPartition::new("orders", 0), 1000)]).await;
    pair.source.commit("billing", "orders", 1200).await;
    pair.target.create("stock", 2, &[]).await;
    pair.link(
        "topics: {exclude: scratch}\ngroups: .*\nroutes: [{match: cart-.*, to: carts}, {}]\n\
         applications: [{principal: billing, reads: [orders, stock], writes: [stock], groups: [billing]}]",
    );
    insta::with_settings!({ filters => vec![(r"cluster [\w-]{22},", "cluster ID,"), (r"[\d.]+ [kMGT]?B free", "SIZE free")] }, {
        insta::assert_snapshot!("check", pair.exits(1, "check"));
    });
}

#[tokio::test]
async fn a_broker_that_advertises_a_dead_address_is_named() {
    let pair = Pair::fake().await;
    let target = fakebroker::Cluster::builder().brokers(2).start().unwrap();
    // Bound, so that nothing else can be there, and not listening.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (endpoints, port) = (target.endpoints(), dead.local_addr().unwrap().port());
    target.advertise(endpoints[1].address, "127.0.0.1", port).unwrap();
    pair.link("");
    let text = pair.exits(3, &format!("check --target {}", endpoints[0].address));
    assert!(text.contains(&format!("127.0.0.1:{port}")) && text.contains("broker 2 advertises"), "{text}");
}
