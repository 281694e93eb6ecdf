//! Where the fake differs from Kafka on purpose. docs/fakebroker.md gives the reasons.

use serde_json::Value;

/// Codes that say little without a message: a bad topic name, partition count, replication factor, assignment,
/// setting or request, and a failed login.
const VAGUE_ERRORS: [i64; 7] = [17, 37, 38, 39, 40, 42, 58];

/// Removes the deliberate differences from a pair of replies.
pub fn excuse(api: &str, real: &mut Value, fake: &mut Value) {
    excuse_wording(real, fake);
    match api {
        // The fake advertises only what it serves.
        "ApiVersions" => {
            keep_shared(real, fake, "ApiKeys", "ApiKey");
            // Kafka answers the telemetry calls too, but advertises them only with a plug-in.
            if let Some(Value::Array(keys)) = fake.get_mut("ApiKeys") {
                keys.retain(|key| key["ApiKey"] != 71 && key["ApiKey"] != 72);
            }
            keep_shared(real, fake, "SupportedFeatures", "Name");
            keep_shared(real, fake, "FinalizedFeatures", "Name");
        }
        // Its groups have no settings for the streams protocol or for threads.
        "DescribeConfigs" => {
            if let Some(Value::Array(configs)) = real.pointer_mut("/Results/0/Configs") {
                let names =
                    |config: &Value, part| config["Name"].as_str().is_some_and(|name| name.contains(part));
                configs.retain(|config| !names(config, "streams.") && !names(config, ".offload."));
            }
        }
        // A refusal has 0 for the leader, which is Kafka's own id here and nobody's in the fake.
        "DescribeQuorum" if real["Topics"][0]["Partitions"][0]["ErrorCode"] == 3 => {
            real["Topics"][0]["Partitions"][0]["LeaderId"] =
                fake["Topics"][0]["Partitions"][0]["LeaderId"].clone();
        }
        // Both count down to the token's expiry, but they are not asked at the same moment.
        "SaslAuthenticate" => {
            const SLACK_MS: u64 = 600_000;
            if let (Some(ours @ 1..), Some(theirs @ 1..)) =
                (real["SessionLifetimeMs"].as_u64(), fake["SessionLifetimeMs"].as_u64())
                && ours.abs_diff(theirs) < SLACK_MS
            {
                real["SessionLifetimeMs"] = theirs.into();
            }
        }
        // It has no metadata log.
        "DescribeQuorum" => {
            for offset in ["HighWatermark", "CurrentVoters/0/LogEndOffset"] {
                if let Some(offset) = real.pointer_mut(&format!("/Topics/0/Partitions/0/{offset}")) {
                    *offset = 0.into();
                }
            }
        }
        _ => {}
    }
}

fn keep_shared(real: &mut Value, fake: &Value, list: &str, key: &str) {
    if let (Some(Value::Array(ours)), Some(theirs)) = (real.get_mut(list), fake[list].as_array()) {
        ours.retain(|entry| theirs.iter().any(|other| other[key] == entry[key]));
    }
}

/// The fake words its own messages. It must have one where Kafka explains a vague code, and none on success.
fn excuse_wording(real: &mut Value, fake: &mut Value) {
    let speaks = |message: &Value| message.as_str().is_some_and(|text| !text.is_empty());
    match (real, fake) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.iter_mut().zip(theirs).for_each(|(real, fake)| excuse_wording(real, fake));
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            for name in ours.keys().filter(|name| name.ends_with("ErrorMessage")).cloned().collect::<Vec<_>>()
            {
                let code = ours.get(&name.replace("Message", "Code")).and_then(Value::as_i64);
                let fake_speaks = theirs.get(&name).is_some_and(speaks);
                let is_fine = match code {
                    Some(0) => !fake_speaks,
                    Some(code) if !VAGUE_ERRORS.contains(&code) => true,
                    _ => fake_speaks || !speaks(&ours[&name]),
                };
                if is_fine {
                    ours.remove(&name);
                    theirs.remove(&name);
                }
            }
            for (name, real) in ours {
                theirs.get_mut(name).into_iter().for_each(|fake| excuse_wording(real, fake));
            }
        }
        _ => {}
    }
}
