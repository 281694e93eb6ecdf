//! Creating, describing, moving and deleting topics.

use serde_json::{Value, json};

use super::steps::{batch, settings, with};
use crate::run::Run;

pub fn describe(run: &mut Run, topic: &str) -> Value {
    run.send("Metadata", json!({"Topics": [{"Name": topic}], "AllowAutoTopicCreation": false}))
}

pub fn metadata(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    let operations =
        json!({"IncludeClusterAuthorizedOperations": true, "IncludeTopicAuthorizedOperations": true});
    run.send("Metadata", with(&operations, json!({"Topics": [{"Name": topic}, {"Name": topic}]})));
    describe(run, "__consumer_offsets");
    describe(run, "bad name");
    run.list("Metadata", json!({"Topics": null}), "Topics");
    run.list("Metadata", json!({"Topics": []}), "Topics");
    if run.version("Metadata") >= 4 {
        describe(run, &run.name("absent"));
    }
    if run.version("Metadata") >= 10 {
        for id in [topic, run.name("absent")] {
            run.send("Metadata", json!({"Topics": [{"TopicId": id, "Name": null}]}));
        }
    }
}

pub fn creation_on_first_use(run: &mut Run) {
    let request = json!({"Topics": [{"Name": run.name("t")}]});
    // The first answer differs on purpose: Kafka has the client ask again.
    run.until("Metadata", request, |reply| reply["Topics"][0]["ErrorCode"] == 0);
    describe(run, &run.name("t"));
    run.send("Metadata", json!({"Topics": [{"Name": "bad name"}]}));
}

pub fn topic_creation(run: &mut Run) {
    let broker = run.side.broker_id;
    let plain = json!({"Name": run.name("a.b"), "NumPartitions": 2, "ReplicationFactor": 1});
    run.send("CreateTopics", json!({"Topics": [plain], "validateOnly": true}));
    run.send("CreateTopics", json!({"Topics": [plain]}));
    let placed =
        |assignments| json!({"NumPartitions": -1, "ReplicationFactor": -1, "Assignments": assignments});
    let changes = [
        json!({"Name": run.name("a.b")}),
        json!({"Name": run.name("a_b")}),
        json!({"Name": ""}),
        json!({"Name": ".."}),
        json!({"Name": "bad name"}),
        json!({"Name": "x".repeat(250)}),
        json!({"Name": "__cluster_metadata"}),
        json!({"NumPartitions": 0}),
        json!({"NumPartitions": -1, "ReplicationFactor": -1}),
        json!({"ReplicationFactor": 0}),
        json!({"ReplicationFactor": 2}),
        json!({"Configs": settings(&[("retention.ms", "5000"), ("cleanup.policy", "compact, delete")])}),
        json!({"Configs": settings(&[("retention.ms", "soon")])}),
        json!({"Configs": settings(&[("colour", "red")])}),
        json!({"Configs": [{"Name": "retention.ms", "Value": null}]}),
        json!({"Assignments": [{"BrokerIds": [broker]}]}),
        placed(json!([{"BrokerIds": [broker]}, {"PartitionIndex": 1, "BrokerIds": [broker]}])),
        placed(json!([{"BrokerIds": [7]}])),
        placed(json!([{"BrokerIds": [broker, broker]}])),
        placed(json!([{"BrokerIds": []}])),
        placed(json!([{"PartitionIndex": 1, "BrokerIds": [broker]}])),
        json!({"Name": run.name("twice")}),
        json!({"Name": run.name("twice")}),
    ];
    let numbered = |index: usize| with(&plain, json!({"Name": run.name(&index.to_string())}));
    let topics: Value =
        changes.into_iter().enumerate().map(|(index, change)| with(&numbered(index), change)).collect();
    run.send("CreateTopics", json!({"Topics": topics}));
    run.list("Metadata", json!({"Topics": null}), "Topics");
}

pub fn topic_growth_and_deletion(run: &mut Run) {
    let broker = run.side.broker_id;
    let (topic, absent) = (run.topic("t", 1, &[]), run.name("absent"));
    let grow =
        |count: i32, assignments: Value| json!({"Name": topic, "Count": count, "Assignments": assignments});
    run.send(
        "CreatePartitions",
        json!({"Topics": [grow(9, Value::Null)], "ValidateOnly": true, "TimeoutMs": 30000}),
    );
    for topics in [
        json!([grow(2, Value::Null), {"Name": absent, "Count": 2, "Assignments": null}]),
        json!([grow(2, Value::Null)]),
        json!([grow(1, Value::Null)]),
        json!([grow(3, json!([{"BrokerIds": [broker]}]))]),
        json!([grow(5, json!([{"BrokerIds": [broker]}]))]),
        json!([grow(4, json!([{"BrokerIds": [7]}]))]),
        json!([grow(4, Value::Null), grow(5, Value::Null)]),
    ] {
        run.send("CreatePartitions", json!({"Topics": topics, "TimeoutMs": 30000}));
    }
    describe(run, &topic);
    for names in [vec![&topic, &topic], vec![&absent], vec![&topic]] {
        let topics: Value = names.iter().map(|name| json!({"Name": name})).collect();
        run.send("DeleteTopics", json!({"TopicNames": names, "Topics": topics, "TimeoutMs": 30000}));
    }
    describe(run, &topic);
    run.produce(&topic, 0, &batch(1));
    if run.version("DeleteTopics") >= 6 {
        let other = run.topic("other", 1, &[]);
        for topic in [
            json!({}),
            json!({"Name": other, "TopicId": other}),
            json!({"TopicId": absent}),
            json!({"TopicId": other}),
        ] {
            run.send("DeleteTopics", json!({"Topics": [topic], "TimeoutMs": 30000}));
        }
    }
}

pub fn topic_pages(run: &mut Run) {
    let (first, second) = (run.topic("a", 3, &[]), run.topic("b", 2, &[]));
    let request = json!({"Topics": [{"Name": second}, {"Name": first}]});
    let cursor = |topic: &str, partition: i32| json!({"TopicName": topic, "PartitionIndex": partition});
    for change in [
        json!({}),
        json!({"ResponsePartitionLimit": 2}),
        json!({"ResponsePartitionLimit": 3}),
        json!({"ResponsePartitionLimit": 2, "Cursor": cursor(&first, 2)}),
        json!({"Cursor": cursor(&second, 1)}),
        json!({"Cursor": cursor(&first, -1)}),
        json!({"Cursor": cursor("elsewhere", 0)}),
        json!({"Topics": [{"Name": run.name("absent")}, {"Name": "bad name"}]}),
    ] {
        run.send("DescribeTopicPartitions", with(&request, change));
    }
}

pub fn reassignment(run: &mut Run) {
    let broker = run.side.broker_id;
    let (topic, absent) = (run.topic("t", 1, &[]), run.name("absent"));
    for (name, partition, replicas) in [
        (&topic, 0, json!([broker])),
        (&topic, 0, json!([7])),
        (&topic, 0, json!([broker, broker])),
        (&topic, 0, json!([])),
        (&topic, 0, Value::Null),
        (&topic, 1, json!([broker])),
        (&absent, 0, json!([broker])),
    ] {
        let topics =
            json!([{"Name": name, "Partitions": [{"PartitionIndex": partition, "Replicas": replicas}]}]);
        run.send("AlterPartitionReassignments", json!({"Topics": topics}));
    }
    run.send("ListPartitionReassignments", json!({"Topics": null}));
    run.send("ListPartitionReassignments", json!({"Topics": [{"Name": topic, "PartitionIndexes": [0, 1]}]}));
    for kind in [0, 1] {
        let partitions =
            json!([{"Topic": topic, "Partitions": [0, 1]}, {"Topic": absent, "Partitions": [0]}]);
        run.send("ElectLeaders", json!({"ElectionType": kind, "TopicPartitions": partitions}));
    }
    run.list("ElectLeaders", json!({"TopicPartitions": null}), "ReplicaElectionResults");
    describe(run, &topic);
}

pub fn log_dirs(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    run.produce(&topic, 0, &batch(3));
    let topics =
        json!([{"Topic": topic, "Partitions": [0, 1, 2]}, {"Topic": run.name("absent"), "Partitions": [0]}]);
    let described = run.send("DescribeLogDirs", json!({"Topics": topics}));
    let here = &described["Results"][0]["LogDir"];
    for (path, partition) in [(here, 0), (here, 2), (&json!("/nowhere"), 0)] {
        let dirs = json!([{"Path": path, "Topics": [{"Name": topic, "Partitions": [partition]}]}]);
        run.send("AlterReplicaLogDirs", json!({"Dirs": dirs}));
    }
}
