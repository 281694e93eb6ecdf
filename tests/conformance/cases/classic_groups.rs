//! Groups that join, sync and send heartbeats.

use serde_json::{Value, json};

use super::steps::{offset, with};
use crate::run::Run;

pub fn join_request(group: &str) -> Value {
    json!({"GroupId": group, "SessionTimeoutMs": 600_000, "RebalanceTimeoutMs": 600_000, "ProtocolType": "test",
        "Protocols": [{"Name": "first", "Metadata": "one"}, {"Name": "second", "Metadata": "two"}]})
}

/// Joins, with the second attempt that newer versions ask for.
pub fn join(run: &mut Run, request: &Value) -> Value {
    let reply = run.send("JoinGroup", request.clone());
    match reply["ErrorCode"] == 79 {
        true => run.send("JoinGroup", with(request, json!({"MemberId": reply["MemberId"]}))),
        false => reply,
    }
}

/// The fields by which a member that has joined names itself.
pub fn member(group: &str, joined: &Value) -> Value {
    json!({"GroupId": group, "MemberId": joined["MemberId"], "GenerationId": joined["GenerationId"]})
}

pub fn assign_to_self(member: &Value) -> Value {
    with(member, json!({"Assignments": [{"MemberId": member["MemberId"], "Assignment": "all"}]}))
}

pub fn leave(run: &mut Run, group: &str, id: &Value) {
    run.send("LeaveGroup", json!({"GroupId": group, "MemberId": id, "Members": [{"MemberId": id}]}));
}

pub fn describe(run: &mut Run, group: &str) {
    run.send("DescribeGroups", json!({"Groups": [group], "IncludeAuthorizedOperations": true}));
}

pub fn coordinators(run: &mut Run) {
    let key = run.name("key");
    for (kind, key) in
        [(0, &*key), (1, &key), (0, ""), (2, &key), (2, "group:AAAAAAAAAAAAAAAAAAAAAQ:0"), (9, &key)]
    {
        run.send("FindCoordinator", json!({"Key": key, "KeyType": kind, "CoordinatorKeys": [key]}));
    }
}

pub fn group_life(run: &mut Run) {
    let group = run.name("g");
    let request = join_request(&group);
    let me = member(&group, &join(run, &request));
    describe(run, &group);
    run.send("Heartbeat", me.clone());
    run.send(
        "SyncGroup",
        with(&assign_to_self(&me), json!({"ProtocolType": "test", "ProtocolName": "first"})),
    );
    describe(run, &group);
    for change in [
        json!({"GroupId": ""}),
        json!({"SessionTimeoutMs": 1}),
        json!({"MemberId": "nobody"}),
        json!({"ProtocolType": "other"}),
        json!({"Protocols": [{"Name": "third"}]}),
        json!({"GroupId": run.name("absent"), "MemberId": "nobody"}),
        json!({"GroupId": run.name("mute"), "Protocols": []}),
    ] {
        run.send("JoinGroup", with(&request, change));
    }
    for change in [
        json!({}),
        json!({"GenerationId": 9}),
        json!({"MemberId": "nobody"}),
        json!({"GroupId": run.name("absent")}),
        json!({"GroupId": ""}),
    ] {
        run.send("Heartbeat", with(&me, change.clone()));
        run.send(
            "SyncGroup",
            with(&with(&me, json!({"ProtocolType": "test", "ProtocolName": "first"})), change),
        );
    }
    run.send("SyncGroup", with(&me, json!({"ProtocolType": "test", "ProtocolName": "second"})));
    for filter in [json!({}), json!({"StatesFilter": ["stable"]}), json!({"TypesFilter": ["Consumer"]})] {
        run.list("ListGroups", filter, "Groups");
    }
    leave(run, &group, &json!("nobody"));
    leave(run, &run.name("absent"), &json!("nobody"));
    leave(run, &group, &me["MemberId"]);
    for group in [group, run.name("absent"), String::new()] {
        describe(run, &group);
    }
}

pub fn rebalance(run: &mut Run) {
    let (group, topic) = (run.name("g"), run.topic("t", 1, &[]));
    let request = join_request(&group);
    let commit = |run: &mut Run, member: &Value| {
        run.send(
            "OffsetCommit",
            json!({"GroupId": group, "MemberId": member["MemberId"],
            "GenerationIdOrMemberEpoch": member["GenerationId"], "Topics": offset(&topic, 0, 1)}),
        );
    };
    let leader = member(&group, &join(run, &request));
    run.send("SyncGroup", assign_to_self(&leader));

    let picky = with(&request, json!({"Protocols": [{"Name": "second", "Metadata": "picky"}]}));
    let picky = with(&picky, json!({"MemberId": run.send("JoinGroup", picky.clone())["MemberId"]}));
    let joining = run.begin("JoinGroup", picky.clone());
    run.until("Heartbeat", leader.clone(), |reply| reply["ErrorCode"] == 27);
    describe(run, &group);
    commit(run, &leader);
    run.send("SyncGroup", leader.clone());
    let rejoin = with(&request, json!({"MemberId": leader["MemberId"]}));
    let leader = member(&group, &run.send("JoinGroup", rejoin.clone()));
    let follower = member(&group, &run.finish(joining));
    commit(run, &leader);

    let syncing = run.begin("SyncGroup", follower.clone());
    run.send("SyncGroup", assign_to_self(&leader));
    run.finish(syncing);
    describe(run, &group);
    run.send("JoinGroup", picky);
    commit(run, &follower);
    commit(run, &json!({"GenerationId": -1}));
    commit(run, &with(&follower, json!({"GenerationId": 1})));

    leave(run, &group, &follower["MemberId"]);
    run.send("Heartbeat", leader);
    let leader = member(&group, &run.send("JoinGroup", with(&rejoin, json!({"SessionTimeoutMs": 1000}))));
    run.until("DescribeGroups", json!({"Groups": [group]}), |reply| {
        reply["Groups"][0]["GroupState"] == "Empty"
    });
    run.send("Heartbeat", leader);
    join(run, &request);
}

pub fn static_members(run: &mut Run) {
    for version in [9, 8] {
        run.at_most("JoinGroup", version);
        let group = run.name(&version.to_string());
        let instance = json!({"GroupInstanceId": "one"});
        let request = with(&join_request(&group), instance.clone());
        let old = with(&member(&group, &join(run, &request)), instance.clone());
        run.send("SyncGroup", assign_to_self(&old));
        let new = with(&member(&group, &join(run, &request)), instance.clone());
        for member in [&old, &new, &with(&new, json!({"GroupInstanceId": "two"}))] {
            run.send("Heartbeat", member.clone());
            run.send("SyncGroup", member.clone());
        }
        run.send("JoinGroup", with(&request, json!({"MemberId": old["MemberId"]})));
        describe(run, &group);
        for leaver in [
            with(&instance, json!({"MemberId": old["MemberId"]})),
            json!({"GroupInstanceId": "two"}),
            instance,
        ] {
            run.send("LeaveGroup", json!({"GroupId": group, "Members": [leaver]}));
        }
        describe(run, &group);
    }
}
