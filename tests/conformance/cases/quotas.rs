//! Client quotas.

use serde_json::{Value, json};

use crate::run::Run;

pub fn client_quotas(run: &mut Run) {
    let name = run.name("user");
    let part = |kind: &str, name: Option<&str>| json!({"EntityType": kind, "EntityName": name});
    let user = part("user", Some(&name));
    let set = |key: &str, value: f64| json!({"Key": key, "Value": value});
    let rate = set("producer_byte_rate", 1000.0);
    for (entity, operations, dry) in [
        (json!([user]), json!([rate, set("request_percentage", 0.5)]), false),
        (json!([user, part("client-id", None)]), json!([rate]), false),
        (json!([user, part("client-id", Some("app"))]), json!([rate]), true),
        (json!([user]), json!([{"Key": "producer_byte_rate", "Remove": true}]), false),
        (json!([user]), json!([set("colour", 1.0)]), false),
        (json!([user]), json!([set("producer_byte_rate", -1.0)]), false),
        (json!([user]), json!([set("producer_byte_rate", 0.5)]), false),
        (json!([user]), json!([rate, rate]), false),
        (json!([]), json!([rate]), false),
        (json!([part("planet", Some("mars"))]), json!([rate]), false),
        (json!([user, part("ip", None)]), json!([rate]), false),
    ] {
        run.send(
            "AlterClientQuotas",
            json!({"Entries": [{"Entity": entity, "Ops": operations}], "ValidateOnly": dry}),
        );
    }
    let matching =
        |kind: &str, how: i8, name: Value| json!({"EntityType": kind, "MatchType": how, "Match": name});
    let user = matching("user", 0, json!(name));
    for (components, strict) in [
        (json!([user]), false),
        (json!([user]), true),
        (json!([user, matching("client-id", 1, Value::Null)]), false),
        (json!([user, matching("client-id", 2, Value::Null)]), true),
        (json!([user, user]), false),
        (json!([user, matching("ip", 2, Value::Null)]), false),
        (json!([matching("planet", 2, Value::Null)]), false),
    ] {
        run.send("DescribeClientQuotas", json!({"Components": components, "Strict": strict}));
    }
}
