//! Compares two brokers' replies, after replacing what must differ: ids, ports, paths and times.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::deliberate;

pub struct Exchange {
    pub api: &'static str,
    pub version: i16,
    pub request: Value,
    pub reply: Value,
}

/// A field in which the fake's reply is not Kafka's.
pub struct Difference {
    /// The same for every version of a request.
    pub place: String,
    pub description: String,
}

/// Ids that a broker chooses. Each is replaced by the order of its first appearance, so sameness is compared.
/// The fields in a row hold the same kind of id.
const IDS: &[&[&str]] = &[
    &["BrokerId", "ControllerId", "IsrNodes", "LeaderId", "NodeId", "ReplicaId", "ReplicaNodes"],
    &["ClientInstanceId"],
    &["ClusterId"],
    &["MemberId", "Leader"],
    &["ProducerId"],
    &["SessionId"],
    &["SubscriptionId"],
    &["TopicId"],
];
/// Facts about the machine or about the broker's past. Only their presence is compared.
const CIRCUMSTANCES: &[&str] = &["FinalizedFeaturesEpoch", "LogDir", "Port", "TotalBytes", "UsableBytes"];
/// Kafka lists entries in the order of its hash tables, so lists are sorted by the fields that name an entry.
const NAMING: &[&str] = &[
    "ApiKey",
    "Name",
    "Topic",
    "TopicName",
    "GroupId",
    "TransactionalId",
    "User",
    "ResourceType",
    "ResourceName",
    "PatternType",
    "Principal",
    "Operation",
    "Entity",
    "EntityType",
    "Mechanism",
    "Key",
    "GroupInstanceId",
    "InstanceId",
    "MemberId",
    "TopicId",
    "PartitionIndex",
    "Partition",
    "PartitionId",
    "Index",
    "ProducerId",
];
/// Lists whose order means something.
const ORDERED: &[&str] = &["AbortedTransactions", "Records", "Synonyms"];

/// Every error code in a reply, zeros included.
pub fn error_codes(reply: &Value) -> Vec<i64> {
    match reply {
        Value::Array(items) => items.iter().flat_map(error_codes).collect(),
        Value::Object(fields) => {
            let own = fields.iter().filter(|(name, _)| name.ends_with("ErrorCode"));
            own.filter_map(|(_, code)| code.as_i64()).chain(fields.values().flat_map(error_codes)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn compare(real: &[Exchange], fake: &[Exchange]) -> Vec<Difference> {
    let (mut real_aliases, mut fake_aliases) = (Aliases::default(), Aliases::default());
    let mut differences = Vec::new();
    for (real, fake) in real.iter().zip(fake) {
        let (mut expected, mut got) = (real.reply.clone(), fake.reply.clone());
        real_aliases.normalise("", &mut expected);
        fake_aliases.normalise("", &mut got);
        deliberate::excuse(real.api, &mut expected, &mut got);
        let mut fields = Vec::new();
        differing(String::new(), &expected, &got, &mut fields);
        differences.extend(fields.into_iter().map(|(path, expected, got)| {
            let (expected, got) = (expected.to_string(), got.to_string());
            let (api, version, request) = (real.api, real.version, real.request.to_string());
            Difference {
                place: format!("{api}{path} {}", expected.replace(|c: char| c.is_ascii_digit(), "")),
                description: format!(
                    "{api} v{version} {path}\n   asked {request:.300}\n   Kafka {expected:.400}\n   fake  {got:.400}"
                ),
            }
        }));
    }
    if real.len() != fake.len() {
        let description =
            format!("the case took {} steps on Kafka, and {} on the fake", real.len(), fake.len());
        differences.push(Difference { place: String::new(), description });
    }
    differences
}

fn differing<'a>(
    path: String,
    real: &'a Value,
    fake: &'a Value,
    found: &mut Vec<(String, &'a Value, &'a Value)>,
) {
    match (real, fake) {
        (Value::Object(ours), Value::Object(theirs)) if real["Closed"] == fake["Closed"] => {
            for name in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
                differing(format!("{path}.{name}"), &real[name], &fake[name], found);
            }
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            for (index, (real, fake)) in ours.iter().zip(theirs).enumerate() {
                let label =
                    real["Name"].as_str().map_or_else(|| index.to_string(), |name| format!("{name:.50}"));
                differing(format!("{path}[{label}]"), real, fake, found);
            }
        }
        _ if real != fake => found.push((path, real, fake)),
        _ => {}
    }
}

#[derive(Default)]
struct Aliases(HashMap<(&'static str, String), usize>);

impl Aliases {
    fn normalise(&mut self, name: &str, value: &mut Value) {
        let is_none = value.is_null() || *value == -1 || *value == "" || *value == "AAAAAAAAAAAAAAAAAAAAAA";
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| self.normalise(name, value)),
            Value::Array(items) => {
                if name == "Partitions" {
                    items.sort_by_key(Value::as_i64);
                }
                if !ORDERED.contains(&name) {
                    // First by name alone, so that ids are met in the same order on both sides.
                    items.sort_by_cached_key(|item| item["Name"].to_string());
                }
                items.iter_mut().for_each(|item| self.normalise(name, item));
                if !ORDERED.contains(&name) {
                    items.sort_by_cached_key(|item| {
                        NAMING.iter().map(|key| item[key].to_string()).collect::<String>()
                    });
                }
            }
            _ if is_none || (name == "SessionId" && *value == 0) => {}
            _ if CIRCUMSTANCES.contains(&name) => *value = "present".into(),
            Value::String(id) if name == "ResourceName" && ["0", "1"].contains(&&**id) => {
                *id = "the broker".into()
            }
            _ if let Some([kind, ..]) = IDS.iter().find(|fields| fields.contains(&name)) => {
                let next = self.0.keys().filter(|(other, _)| other == kind).count();
                *value = format!("{kind} {}", self.0.entry((kind, value.to_string())).or_insert(next)).into();
            }
            Value::Number(number) if number.as_i64().is_some_and(is_about_now) => *value = "now".into(),
            _ => {}
        }
    }
}

fn is_about_now(milliseconds: i64) -> bool {
    milliseconds.abs_diff(jiff::Timestamp::now().as_millisecond()) < 3_600_000
}
