//! Access control lists, and what they let a user do.

use serde_json::{Value, json};

use super::steps::{batch, fetch_request, offset, produce_request, with};
use crate::run::Run;
use crate::sides::GUEST;

const ANY: i8 = 1;
const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const MATCH: i8 = 2;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const READ: i8 = 3;
const WRITE: i8 = 4;
const DESCRIBE: i8 = 8;
const DENY: i8 = 2;
const ALLOW: i8 = 3;

fn allow_reading(principal: &str, topic: &str) -> Value {
    json!({"ResourceType": TOPIC, "ResourceName": topic, "ResourcePatternType": LITERAL, "Principal": principal,
        "Host": "*", "Operation": READ, "PermissionType": ALLOW})
}

pub fn acl_life(run: &mut Run) {
    let (user, topic) = (format!("User:{}", run.name("user")), run.name("t"));
    let acl = allow_reading(&user, &topic);
    let changes = [
        json!({}),
        json!({}),
        json!({"Operation": WRITE, "PermissionType": DENY}),
        json!({"ResourceName": run.name(""), "ResourcePatternType": PREFIXED}),
        json!({"ResourceType": GROUP}),
    ];
    run.send("CreateAcls", json!({"Creations": changes.map(|change| with(&acl, change))}));
    for change in [json!({"ResourceName": ""}), json!({"Principal": "untyped"}), json!({"ResourceType": 4})] {
        run.send("CreateAcls", json!({"Creations": [with(&acl, change)]}));
    }
    let all = json!({"ResourceTypeFilter": ANY, "ResourceNameFilter": null, "PatternTypeFilter": ANY,
        "PrincipalFilter": user, "HostFilter": null, "Operation": ANY, "PermissionType": ANY});
    let filters = [
        json!({"HostFilter": "10.0.0.1"}),
        json!({"PermissionType": DENY}),
        json!({"ResourceTypeFilter": TOPIC, "ResourceNameFilter": topic, "PatternTypeFilter": MATCH}),
        json!({}),
    ]
    .map(|change| with(&all, change));
    for filter in &filters {
        run.send("DescribeAcls", filter.clone());
    }
    for filter in &filters {
        run.send("DeleteAcls", json!({"Filters": [filter]}));
    }
    run.send("DescribeAcls", all);
}

pub fn acl_enforcement(run: &mut Run) {
    let (topic, group) = (run.topic("t", 1, &[]), run.name("g"));
    let (acl, mut guest) = (allow_reading(&format!("User:{GUEST}"), &topic), run.side.log_in(GUEST));
    for change in [
        json!({"Operation": DESCRIBE}),
        json!({"ResourceType": GROUP, "ResourceName": group}),
        json!({}),
        json!({"Operation": WRITE, "ResourceName": run.name(""), "ResourcePatternType": PREFIXED}),
        json!({"PermissionType": DENY}),
    ] {
        run.send("CreateAcls", json!({"Creations": [with(&acl, change)]}));
        for (api, request) in [
            ("Metadata", json!({"Topics": null, "IncludeTopicAuthorizedOperations": true})),
            ("Produce", produce_request(&topic, 0, &batch(1).to_bytes())),
            ("Fetch", fetch_request(&topic, json!({}))),
            ("InitProducerId", json!({"TransactionalId": null})),
            ("OffsetCommit", json!({"GroupId": group, "Topics": offset(&topic, 0, 1)})),
            ("DescribeGroups", json!({"Groups": [group], "IncludeAuthorizedOperations": true})),
            ("ListGroups", json!({})),
            ("DeleteTopics", json!({"Topics": [{"Name": topic}], "TimeoutMs": 30000})),
        ] {
            run.send_on(&mut guest, api, request);
        }
    }
}
