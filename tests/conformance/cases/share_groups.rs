//! Share groups, whose members take and acknowledge single records (KIP-932).

use serde_json::{Value, json};

use super::configs::GROUP;
use super::steps::{batch, offset, with};
use crate::run::Run;

const BEAT: &str = "ShareGroupHeartbeat";

/// Joins, and waits for partitions: Kafka assigns them only once it has stored their state.
fn join(run: &mut Run, group: &str, topic: &str) -> Value {
    let request = json!({"GroupId": group, "MemberId": "member", "SubscribedTopicNames": [topic]});
    run.until(BEAT, request, |reply| reply["Assignment"]["TopicPartitions"][0].is_object())
}

fn leave(run: &mut Run, group: &str) {
    run.send(BEAT, json!({"GroupId": group, "MemberId": "member", "MemberEpoch": -1}));
}

fn describe_offsets(run: &mut Run, group: &str, topics: Value) {
    run.send("DescribeShareGroupOffsets", json!({"Groups": [{"GroupId": group, "Topics": topics}]}));
}

pub fn share_group_life(run: &mut Run) {
    let (group, absent) = (run.name("g"), run.name("absent"));
    let request = json!({"GroupId": group, "MemberId": "member", "SubscribedTopicNames": [absent]});
    let joined = run.send(BEAT, request.clone());
    for change in [
        json!({"MemberEpoch": joined["MemberEpoch"], "SubscribedTopicNames": null}),
        json!({"MemberEpoch": 99}),
        json!({"MemberEpoch": -2}),
        json!({"MemberEpoch": 1, "MemberId": "nobody"}),
        json!({"MemberEpoch": 1, "GroupId": absent}),
        json!({"GroupId": ""}),
        json!({"MemberId": ""}),
        json!({"SubscribedTopicNames": []}),
    ] {
        run.send(BEAT, with(&request, change));
    }
    let describe = json!({"GroupIds": [group], "IncludeAuthorizedOperations": true});
    run.send("ShareGroupDescribe", describe.clone());
    run.send("ShareGroupDescribe", json!({"GroupIds": [absent]}));
    run.list("ListGroups", json!({}), "Groups");
    let topic = run.topic("t", 1, &[]);
    run.send("OffsetCommit", json!({"GroupId": group, "Topics": offset(&topic, 0, 1)}));
    run.send("DeleteGroups", json!({"GroupsNames": [group]}));
    leave(run, &group);
    run.send("ShareGroupDescribe", describe);
    run.send("DeleteGroups", json!({"GroupsNames": [group]}));
}

pub fn share_delivery(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 1, &[]));
    run.configure((GROUP, &group), "share.auto.offset.reset", 0, Some("earliest"));
    run.produce(&topic, 0, &batch(3));
    run.produce(&topic, 0, &batch(3));
    join(run, &group, &topic);
    let step = |epoch: i32, acknowledged: &[(i64, i64, &[i8])]| {
        let batches = acknowledged.iter().map(|(first, last, kinds)| json!({"FirstOffset": first, "LastOffset": last, "AcknowledgeTypes": kinds}));
        json!({"GroupId": group, "MemberId": "member", "ShareSessionEpoch": epoch,
            "Topics": [{"TopicId": topic, "Partitions": [{"AcknowledgementBatches": batches.collect::<Value>()}]}]})
    };
    let fetch = |step: Value, records: i32, wait: i32| {
        with(&step, json!({"MaxWaitMs": wait, "MinBytes": 1, "MaxRecords": records, "BatchSize": 100}))
    };
    let (accept, release, reject) = (1, 2, 3);
    run.send("ShareFetch", fetch(step(1, &[]), 2, 0));
    run.send("ShareFetch", fetch(step(0, &[(0, 0, &[accept])]), 2, 0));
    run.send("ShareFetch", fetch(step(0, &[]), 2, 30000));
    run.send("ShareAcknowledge", step(1, &[(0, 2, &[accept, release, reject])]));
    run.send("ShareAcknowledge", step(2, &[(0, 0, &[accept])]));
    run.send("ShareAcknowledge", step(3, &[(1, 1, &[accept])]));
    run.send("ShareAcknowledge", step(4, &[(50, 51, &[accept])]));
    run.send("ShareAcknowledge", step(5, &[(2, 1, &[accept])]));
    run.send("ShareAcknowledge", step(6, &[(1, 1, &[9])]));
    for epoch in [0, 99] {
        run.send("ShareAcknowledge", step(epoch, &[]));
    }
    run.send("ShareFetch", fetch(step(99, &[]), 100, 0));
    run.send("ShareFetch", fetch(step(7, &[]), 100, 30000));
    run.send("ShareFetch", fetch(step(8, &[(1, 1, &[accept]), (3, 5, &[accept])]), 100, 20));
    for _ in 0..2 {
        run.send("ShareAcknowledge", step(-1, &[]));
    }
}

pub fn share_fetch_sizes(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 1, &[]));
    run.configure((GROUP, &group), "share.auto.offset.reset", 0, Some("earliest"));
    let size = batch(1).size();
    for _ in 0..6 {
        run.produce(&topic, 0, &batch(1));
    }
    join(run, &group, &topic);
    for (epoch, bytes) in [1, size * 3 / 2, 0, size * 2].into_iter().enumerate() {
        let wait = if bytes == 0 { 200 } else { 30000 };
        run.send("ShareFetch", json!({"GroupId": group, "MemberId": "member", "ShareSessionEpoch": epoch, "MaxWaitMs": wait,
            "MaxBytes": bytes, "MaxRecords": 100, "BatchSize": 100, "Topics": [{"TopicId": topic, "Partitions": [{}]}]}));
    }
}

/// Which partitions an answer mentions when none has records.
pub fn idle_share_fetches(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 1, &[]));
    join(run, &group, &topic);
    let fetch = |epoch: usize, partitions: &[i32]| {
        let partitions: Value = partitions.iter().map(|index| json!({"PartitionIndex": index})).collect();
        json!({"GroupId": group, "MemberId": "member", "ShareSessionEpoch": epoch, "MaxWaitMs": 200,
            "MaxRecords": 100, "BatchSize": 100, "Topics": [{"TopicId": topic, "Partitions": partitions}]})
    };
    for (epoch, partitions) in [&[0][..], &[0], &[]].into_iter().enumerate() {
        run.send("ShareFetch", fetch(epoch, partitions));
    }
}

pub fn share_offsets(run: &mut Run) {
    let (group, topic, absent) = (run.name("g"), run.topic("t", 2, &[]), run.name("absent"));
    run.produce(&topic, 0, &batch(5));
    join(run, &group, &topic);
    let asked = json!([{"TopicName": topic, "Partitions": [0, 1]}, {"TopicName": absent, "Partitions": [0]}]);
    let starts = json!([{"TopicName": topic, "Partitions": [{"StartOffset": 2}, {"PartitionIndex": 5}]},
        {"TopicName": absent, "Partitions": [{}]}]);
    let delete =
        |group: &str| json!({"GroupId": group, "Topics": [{"TopicName": topic}, {"TopicName": absent}]});
    for has_member in [true, false] {
        run.send("AlterShareGroupOffsets", json!({"GroupId": group, "Topics": starts}));
        describe_offsets(run, &group, asked.clone());
        run.send("DeleteShareGroupOffsets", delete(&group));
        describe_offsets(run, &group, Value::Null);
        if has_member {
            leave(run, &group);
        }
    }
    describe_offsets(run, &absent, Value::Null);
    run.send("DeleteShareGroupOffsets", delete(&absent));
}
