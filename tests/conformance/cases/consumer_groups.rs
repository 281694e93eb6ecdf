//! Groups whose partitions the broker assigns (KIP-848).

use serde_json::{Value, json};

use super::classic_groups::{self, assign_to_self, join_request};
use super::steps::{offset, with};
use crate::run::Run;

const BEAT: &str = "ConsumerGroupHeartbeat";

pub fn joining(group: &str, member: &str, topic: &str) -> Value {
    json!({"GroupId": group, "MemberId": member, "RebalanceTimeoutMs": 600_000, "SubscribedTopicNames": [topic],
        "ServerAssignor": "range", "TopicPartitions": []})
}

pub fn describe(run: &mut Run, group: &str) {
    run.send("ConsumerGroupDescribe", json!({"GroupIds": [group], "IncludeAuthorizedOperations": true}));
}

pub fn consumer_group_life(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 2, &[]));
    let beat = |member: &str, reply: &Value, owned: Value| {
        let owned = if owned.is_null() { owned } else { json!([{"TopicId": topic, "Partitions": owned}]) };
        json!({"GroupId": group, "MemberId": member, "MemberEpoch": reply["MemberEpoch"], "TopicPartitions": owned})
    };
    let a = run.send(BEAT, joining(&group, "a", &topic));
    run.send(BEAT, beat("a", &a, json!([0, 1])));
    describe(run, &group);
    let b = run.send(BEAT, joining(&group, "b", &topic));
    run.send(BEAT, beat("a", &a, Value::Null));
    run.send(BEAT, beat("b", &b, Value::Null));
    describe(run, &group);
    let moved_on = run.send(BEAT, beat("a", &a, json!([0])));
    run.send(BEAT, beat("b", &b, Value::Null));
    describe(run, &group);
    classic_groups::describe(run, &group);
    run.list("ListGroups", json!({}), "Groups");

    for (member, epoch) in [
        ("a", &moved_on["MemberEpoch"]),
        ("a", &a["MemberEpoch"]),
        ("a", &json!(99)),
        ("c", &json!(1)),
        ("", &json!(-1)),
    ] {
        let topics = offset(&topic, 0, 1);
        run.send("OffsetCommit", json!({"GroupId": group, "MemberId": member, "GenerationIdOrMemberEpoch": epoch, "Topics": topics}));
        run.send(
            "OffsetFetch",
            json!({"Groups": [{"GroupId": group, "MemberId": member, "MemberEpoch": epoch, "Topics": null}]}),
        );
    }
    run.send("DeleteGroups", json!({"GroupsNames": [group]}));
    run.send("OffsetDelete", json!({"GroupId": group, "Topics": [{"Name": topic, "Partitions": [{}]}]}));
    run.send(BEAT, beat("a", &a, json!([0])));
    run.send(BEAT, beat("a", &a, json!([0, 1])));
    run.send(BEAT, beat("a", &json!({"MemberEpoch": 99}), Value::Null));
    for member in ["a", "b", "c"] {
        run.send(BEAT, beat(member, &json!({"MemberEpoch": -1}), Value::Null));
    }
    describe(run, &group);
    describe(run, &run.name("absent"));
}

/// Each newcomer takes partitions from those before it.
pub fn uniform_assignment(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 6, &[]));
    for member in ["a", "b", "c"] {
        run.send(BEAT, with(&joining(&group, member, &topic), json!({"ServerAssignor": "uniform"})));
        describe(run, &group);
    }
}

pub fn pattern_subscriptions(run: &mut Run) {
    let (group, named, matched) = (run.name("g"), run.topic("named", 1, &[]), run.topic("matched", 2, &[]));
    let pattern = json!({"SubscribedTopicRegex": format!("{matched}.*")});
    let joined = run.send(BEAT, with(&joining(&group, "a", &named), pattern));
    let beat = json!({"GroupId": group, "MemberId": "a", "MemberEpoch": joined["MemberEpoch"]});
    let resolved = run.until(BEAT, beat, |reply| reply["Assignment"].is_object());
    run.keep(BEAT, json!({}), resolved);
    describe(run, &group);
}

pub fn consumer_group_refusals(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 1, &[]));
    let request = joining(&group, "a", &topic);
    for change in [
        json!({"GroupId": ""}),
        json!({"MemberId": ""}),
        json!({"InstanceId": ""}),
        json!({"RackId": ""}),
        json!({"MemberEpoch": 1}),
        json!({"MemberEpoch": -2}),
        json!({"MemberEpoch": -3}),
        json!({"RebalanceTimeoutMs": -1}),
        json!({"TopicPartitions": null}),
        json!({"SubscribedTopicNames": null}),
        json!({"ServerAssignor": "lottery"}),
        json!({"SubscribedTopicRegex": "("}),
        json!({"InstanceId": "one", "RackId": "rack"}),
        json!({"InstanceId": "one", "MemberId": "b"}),
        json!({"InstanceId": "one", "MemberId": "b", "MemberEpoch": 1}),
        json!({"InstanceId": "one", "MemberEpoch": -2}),
        json!({"InstanceId": "one", "MemberId": "b"}),
    ] {
        run.send(BEAT, with(&request, change));
    }
    describe(run, &group);
    run.send("JoinGroup", join_request(&group));

    let classic = run.name("classic");
    let member = classic_groups::member(&classic, &classic_groups::join(run, &join_request(&classic)));
    run.send("SyncGroup", assign_to_self(&member));
    run.send(BEAT, joining(&classic, "a", &topic));
    describe(run, &classic);
    classic_groups::leave(run, &classic, &member["MemberId"]);
    run.send(BEAT, joining(&classic, "a", &topic));
}
