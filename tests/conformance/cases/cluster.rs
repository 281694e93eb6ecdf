//! What a broker says about itself.

use serde_json::json;

use super::steps::with;
use crate::decode;
use crate::run::Run;

pub fn api_versions(run: &mut Run) {
    for name in ["conformance", "bad name"] {
        run.send("ApiVersions", json!({"ClientSoftwareName": name, "ClientSoftwareVersion": "1.0"}));
    }
    let client = json!({"ClientSoftwareName": "conformance", "ClientSoftwareVersion": "1.0"});
    for meant_for in [json!({"ClusterId": "another", "NodeId": 0}), json!({"NodeId": 0})] {
        run.send("ApiVersions", with(&client, meant_for));
    }
}

pub fn cluster_description(run: &mut Run) {
    for endpoint in [1, 2, 9] {
        run.send(
            "DescribeCluster",
            json!({"EndpointType": endpoint, "IncludeClusterAuthorizedOperations": true}),
        );
    }
}

/// Asks for no real change, since all cases share the broker.
pub fn features(run: &mut Run) {
    for (feature, level) in [
        ("group.version", 1),
        ("group.version", 9),
        ("group.version", 0),
        ("group.version", -1),
        ("colour", 1),
    ] {
        let updates = json!([{"Feature": feature, "MaxVersionLevel": level, "UpgradeType": 1}]);
        run.send("UpdateFeatures", json!({"FeatureUpdates": updates}));
    }
}

pub fn telemetry(run: &mut Run) {
    let subscription = run.send("GetTelemetrySubscriptions", json!({}));
    run.know_id("me", decode::id(subscription["ClientInstanceId"].as_str().unwrap()));
    let push = json!({"ClientInstanceId": "me", "SubscriptionId": subscription["SubscriptionId"]});
    // Kafka throttles a client's second push, and the fake does not, so each client pushes once.
    run.send("PushTelemetry", with(&push, json!({"ClientInstanceId": ""})));
    run.send("PushTelemetry", with(&push, json!({"ClientInstanceId": run.name("other")})));
    run.send("PushTelemetry", push);
}

pub fn quorum(run: &mut Run) {
    for topic in ["__cluster_metadata", "another"] {
        run.send("DescribeQuorum", json!({"Topics": [{"TopicName": topic, "Partitions": [{}]}]}));
    }
}
