//! Committed offsets.

use serde_json::{Value, json};

use super::classic_groups::{assign_to_self, describe, join, join_request, leave, member};
use super::steps::{offset, with};
use crate::run::Run;

pub fn commits(run: &mut Run) {
    let (group, topic, absent) = (run.name("g"), run.topic("t", 4, &[]), run.name("absent"));
    let partitions = json!([
        {"PartitionIndex": 0, "CommittedOffset": 500, "CommittedLeaderEpoch": 3, "CommittedMetadata": "note"},
        {"PartitionIndex": 1, "CommittedOffset": -5, "CommittedMetadata": null},
        {"PartitionIndex": 2, "CommittedMetadata": "x".repeat(4097)},
        {"PartitionIndex": 4},
    ]);
    let topics = json!([{"Name": topic, "Partitions": partitions}, {"Name": absent, "Partitions": [{}]}]);
    run.send("OffsetCommit", json!({"GroupId": group, "Topics": topics}));
    for change in [
        json!({"GenerationIdOrMemberEpoch": 1, "MemberId": "nobody"}),
        json!({"GenerationIdOrMemberEpoch": 1, "MemberId": "nobody", "GroupId": absent}),
        json!({"Topics": offset(&absent, 0, 1), "GroupId": absent}),
    ] {
        run.send("OffsetCommit", with(&json!({"GroupId": group, "Topics": offset(&topic, 3, 1)}), change));
    }
    let asked =
        json!([{"Name": topic, "PartitionIndexes": [0, 1, 2, 9]}, {"Name": absent, "PartitionIndexes": [0]}]);
    for group in [&group, &absent] {
        run.committed(group, asked.clone(), false);
        run.committed(group, Value::Null, true);
        describe(run, group);
    }
    run.send("DeleteTopics", json!({"Topics": [{"Name": topic}], "TimeoutMs": 30000}));
    run.at_most("OffsetFetch", 9);
    let request = json!({"GroupId": group, "Topics": asked, "Groups": [{"GroupId": group, "Topics": asked}]});
    run.until("OffsetFetch", request, |reply| !reply.to_string().contains("note"));
}

pub fn group_deletion(run: &mut Run) {
    let (group, absent) = (run.name("g"), run.name("absent"));
    let (read, unread) = (run.topic("read", 1, &[]), run.topic("unread", 1, &[]));
    for topic in [&read, &unread] {
        run.send("OffsetCommit", json!({"GroupId": group, "Topics": offset(topic, 0, 1)}));
    }
    let delete_offsets = |run: &mut Run, group: &str| {
        let partitions = json!([{"PartitionIndex": 0}, {"PartitionIndex": 1}]);
        let topics = [&read, &unread, &absent].map(|topic| json!({"Name": topic, "Partitions": partitions}));
        run.send("OffsetDelete", json!({"GroupId": group, "Topics": topics}));
        run.committed(group, Value::Null, false);
    };
    let subscription = format!("\0\0\0\0\0\x01\0{}{read}\0\0\0\0", char::from(read.len() as u8));
    let consumer =
        json!({"ProtocolType": "consumer", "Protocols": [{"Name": "range", "Metadata": subscription}]});
    for kind in [consumer, json!({})] {
        let me = member(&group, &join(run, &with(&join_request(&group), kind)));
        run.send("SyncGroup", assign_to_self(&me));
        delete_offsets(run, &group);
        run.send("DeleteGroups", json!({"GroupsNames": [group, absent]}));
        leave(run, &group, &me["MemberId"]);
    }
    delete_offsets(run, &absent);
    run.send("DeleteGroups", json!({"GroupsNames": [group]}));
    run.committed(&group, Value::Null, false);
    describe(run, &group);
}
