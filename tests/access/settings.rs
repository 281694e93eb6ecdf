//! Topic settings from the first record to `finish`, and their export.

use std::collections::BTreeMap;

use cutover_migrator::check::Kind;
use cutover_wire::cluster::OffsetAt;

use crate::Pair;
use crate::pair::{eventually, produce};

on_both!(
    settings_are_held_then_followed_then_restored,
    failover_restores_settings_without_the_source,
    where_tools_may_not_create_topics_check_prints_them,
    only_promoted_topics_are_exported,
);

fn values(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

async fn settings_are_held_then_followed_then_restored(pair: Pair) {
    let topic = pair.own("t#-keyed");
    let own = [
        ("cleanup.policy", "compact"),
        ("message.timestamp.type", "LogAppendTime"),
        ("segment.ms", "3600000"),
    ];
    pair.source
        .create(&topic, 1, &[&own[..], &[("leader.replication.throttled.replicas", "0:0")]].concat())
        .await;
    pair.source.fill(&topic, 0, 10).await;
    pair.link("per_topic: {.*: {settings: {flush.ms: 5000}, final_settings: {segment.jitter.ms: 7}}}");
    assert!(
        pair.findings(Kind::SettingNotCopied)[0]
            .message
            .ends_with("leader.replication.throttled.replicas=0:0")
    );
    let foreseen = pair.report("link.yaml")["topics"][0]["overrides"].take();

    pair.mirror();
    let held = pair.target.overrides(&topic).await;
    for (key, value) in [
        ("retention.ms", "-1"),
        ("message.timestamp.type", "CreateTime"),
        ("max.message.bytes", "8388608"),
        ("segment.ms", "3600000"),
    ] {
        assert_eq!(held[key], value, "{key}");
    }
    assert!(held["cleanup.policy"].contains("delete"));

    pair.source.alter(&topic, "min.compaction.lag.ms", "9").await;
    pair.source.alter(&topic, "retention.bytes", "123456789").await;
    pair.mirror();
    let followed = pair.target.overrides(&topic).await;
    assert_eq!((&*followed["min.compaction.lag.ms"], &*followed["retention.bytes"]), ("9", "-1"));

    pair.promote("");
    // The source's retention is its brokers' default, which the target's is not.
    let mut expected = values(&[&own[..], &[("retention.ms", "604800000"), ("flush.ms", "5000")]].concat());
    assert_eq!(foreseen, serde_json::json!(expected));
    expected.extend(values(&[("min.compaction.lag.ms", "9"), ("retention.bytes", "123456789")]));
    assert_eq!(pair.target.overrides(&topic).await, expected);
    pair.run("finish --execute");
    assert_eq!(pair.target.overrides(&topic).await["segment.jitter.ms"], "7");
}

async fn failover_restores_settings_without_the_source(pair: Pair) {
    let topic = pair.own("t#-a");
    pair.source.create(&topic, 1, &[("retention.ms", "86400000"), ("compression.type", "lz4")]).await;
    pair.source.fill(&topic, 0, 10).await;
    pair.link("");
    pair.mirror();
    pair.run("failover --execute --source 127.0.0.1:0");
    assert_eq!(pair.target.overrides(&topic).await, values(&[("compression.type", "lz4")]));
}

async fn where_tools_may_not_create_topics_check_prints_them(pair: Pair) {
    pair.source.create(&pair.own("t#-a"), 2, &[]).await;
    pair.source.fill(&pair.own("t#-a"), 1, 10).await;
    pair.link("create_topics: false");
    assert_eq!(pair.findings(Kind::TopicMissing).len(), 3);
    assert!(pair.exits(1, "check").contains(
        &pair.own(
            "--create --topic t#-a --partitions 2 --replication-factor 1 --config cleanup.policy=delete"
        )
    ));
    pair.exits(1, "mirror --until-caught-up");
    for topic in pair.report("link.yaml")["to_create"].as_array().unwrap() {
        let configs = topic["configs"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str().unwrap()));
        pair.target
            .create(
                topic["name"].as_str().unwrap(),
                topic["partitions"].as_i64().unwrap() as i32,
                &Vec::from_iter(configs),
            )
            .await;
    }
    pair.run("check");
    pair.mirror();
    pair.run("verify");
}

async fn only_promoted_topics_are_exported(pair: Pair) {
    pair.source.create(&pair.own("t#-plain"), 2, &[("retention.ms", "86400000")]).await;
    pair.source.create(&pair.own("t#-Odd_Name"), 1, &[("preallocate", "true")]).await;
    pair.link("");
    pair.mirror();
    pair.promote("t#-plain");
    assert!(
        pair.exits(1, "export confluent --namespace data")
            .contains(&pair.own("not promoted yet: t#-Odd_Name"))
    );
    pair.run("export confluent t#-plain --namespace data");
    pair.promote("");
    let exported = pair.run("export confluent --namespace data --rest-class ops/rest")
        + "\n"
        + &pair.run("export strimzi --namespace data --cluster main");
    insta::with_settings!({ filters => vec![(r"t\d+-", "t-"), ("-[0-9a-f]{8}", "-HASH")] }, {
        insta::allow_duplicates!(insta::assert_snapshot!("export", exported));
    });
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn a_tiered_source_is_copied_from_its_true_start() {
    assert!(
        crate::real::tiering_plugin().is_some(),
        "KAFKA_HOME has no tiered/ folder: make it with ci/fetch-kafka"
    );
    let pair = Pair::real().await;
    let topic = pair.own("t#-tiered");
    pair.source
        .create(
            &topic,
            2,
            &[
                ("remote.storage.enable", "true"),
                ("local.retention.bytes", "1"),
                ("segment.bytes", "1048576"),
            ],
        )
        .await;
    for partition in [0, 1].repeat(12) {
        produce(&pair.source.admin, &topic, partition, vec![vec![b'x'; 1000]; 400]).await.unwrap();
    }
    for partition in [0, 1] {
        eventually("segments leave the broker's disk", async || {
            pair.source.offset(&topic, partition, OffsetAt::EarliestLocal).await >= 4000
        })
        .await;
    }
    pair.link(
        "per_topic: {.*: {final_settings: {remote.storage.enable: true, local.retention.ms: 3600000}}}",
    );
    assert_eq!(pair.findings(Kind::TieredSource).len(), 1);
    let disk = &pair.report("link.yaml")["disk"];
    assert!(
        (9_900_000..10_300_000).contains(&disk["source_bytes"].as_u64().unwrap())
            && disk["remote_bytes"].as_u64() > Some(8_000_000),
        "{disk}"
    );

    pair.mirror();
    pair.run("verify");
    assert_eq!(
        (
            pair.target.offset(&topic, 1, OffsetAt::Earliest).await,
            pair.target.offset(&topic, 1, OffsetAt::Latest).await
        ),
        (0, 4800)
    );
    pair.promote("");
    assert!(!pair.target.overrides(&topic).await.contains_key("remote.storage.enable"));
    pair.run("finish --execute");
    assert_eq!(pair.target.overrides(&topic).await["remote.storage.enable"], "true");
}
