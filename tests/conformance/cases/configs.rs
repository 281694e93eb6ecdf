//! The settings of topics, brokers, groups and client metrics.

use serde_json::{Value, json};

use super::steps::settings;
use crate::run::Run;

pub const TOPIC: i8 = 2;
const BROKER: i8 = 4;
const CLIENT_METRICS: i8 = 16;
pub const GROUP: i8 = 32;

pub fn describe(run: &mut Run, (kind, name): (i8, &str), keys: Value) {
    let resources = json!([{"ResourceType": kind, "ResourceName": name, "ConfigurationKeys": keys}]);
    run.send("DescribeConfigs", json!({"Resources": resources, "IncludeSynonyms": true}));
}

pub fn topic_configs(run: &mut Run) {
    let name = run.topic("t", 1, &[("retention.ms", "99999999999999")]);
    let (topic, absent) = ((TOPIC, &*name), run.name("absent"));
    describe(run, topic, Value::Null);
    describe(run, (TOPIC, &absent), Value::Null);
    describe(run, (TOPIC, "bad name"), Value::Null);

    let changed = json!(["cleanup.policy", "retention.ms", "segment.ms", "colour"]);
    for (key, operation, value) in [
        ("segment.ms", 0, Some("60000")),
        ("cleanup.policy", 2, Some("compact")),
        ("cleanup.policy", 3, Some("delete")),
        ("retention.ms", 1, None),
        ("retention.ms", 2, Some("1")),
        ("retention.ms", 0, None),
        ("colour", 0, Some("red")),
        ("colour", 1, None),
    ] {
        run.configure(topic, key, operation, value);
        describe(run, topic, changed.clone());
    }
    run.configure((TOPIC, &absent), "segment.ms", 0, Some("60000"));
    for (topic, pairs, dry) in [
        (&name, &[("retention.ms", "5")][..], true),
        (&name, &[("retention.ms", "6")], false),
        (&name, &[("retention.ms", "7"), ("retention.ms", "8")], false),
        (&name, &[("retention.ms", "soon")], false),
        (&absent, &[], false),
    ] {
        let resources = json!([{"ResourceType": TOPIC, "ResourceName": topic, "Configs": settings(pairs)}]);
        run.send("AlterConfigs", json!({"Resources": resources, "ValidateOnly": dry}));
        describe(run, (TOPIC, &name), changed.clone());
    }
}

/// Tries odd values on every setting that a topic has.
pub fn config_values(run: &mut Run) {
    let topic = run.topic("t", 1, &[]);
    let resources = json!([{"ResourceType": TOPIC, "ResourceName": topic, "ConfigurationKeys": null}]);
    let described = run.ask("DescribeConfigs", &json!({"Resources": resources}));
    let configs = described["Results"][0]["Configs"].as_array().unwrap();
    let mut keys: Vec<_> = configs.iter().map(|config| config["Name"].as_str().unwrap()).collect();
    keys.sort();
    for (index, value) in ["-3", "0", " 1 ", "0.5", "99999999999", "TRUE", "word", ""].into_iter().enumerate()
    {
        let topics = keys.iter().map(|key| {
            json!({"Name": run.name(&format!("{key}-{index}")), "NumPartitions": 1, "ReplicationFactor": 1,
                "Configs": settings(&[(key, value)])})
        });
        run.send("CreateTopics", json!({"Topics": topics.collect::<Value>(), "validateOnly": true}));
    }
}

pub fn other_configs(run: &mut Run) {
    let (group, metrics, own) = (run.name("group"), run.name("metrics"), run.side.broker_id.to_string());
    describe(
        run,
        (BROKER, &own),
        json!(["num.partitions", "message.max.bytes", "log.retention.hours", "broker.rack"]),
    );
    for broker in ["7", "x"] {
        describe(run, (BROKER, broker), Value::Null);
    }
    for broker in [&*own, ""] {
        run.configure((BROKER, broker), "num.partitions.x", 1, None);
        run.configure((BROKER, broker), "auto.create.topics.enable", 0, Some("false"));
        run.configure((BROKER, broker), "max.connections", 0, Some("many"));
        for (operation, value) in [(0, Some("50000")), (1, None)] {
            run.configure((BROKER, broker), "max.connections", operation, value);
            describe(run, (BROKER, broker), json!(["max.connections"]));
        }
    }
    describe(run, (GROUP, &group), Value::Null);
    for (key, value) in [
        ("consumer.session.timeout.ms", "50000"),
        ("consumer.session.timeout.ms", "1"),
        ("share.auto.offset.reset", "sideways"),
        ("colour", "red"),
    ] {
        run.configure((GROUP, &group), key, 0, Some(value));
    }
    describe(run, (GROUP, &group), json!(["consumer.session.timeout.ms"]));
    for (key, value) in [("match", "client_id=nobody"), ("interval.ms", "1"), ("colour", "red")] {
        run.configure((CLIENT_METRICS, &metrics), key, 0, Some(value));
    }
    describe(run, (CLIENT_METRICS, &metrics), Value::Null);

    run.topic("t", 1, &[]);
    for kinds in [json!([]), json!([TOPIC]), json!([GROUP, CLIENT_METRICS]), json!([99])] {
        run.list("ListConfigResources", json!({"ResourceTypes": kinds}), "ConfigResources");
    }
}
