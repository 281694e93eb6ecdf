//! The arguments of steps that run a command of the migrator.

use std::fmt;

use cutover_migrator::link::Period;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::scenario::{Share, is_default};

/// The topics that a command acts on. A topic's name alone is short for `{ topics: [name] }`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = or_a_name)]
pub struct Scope {
    /// The default is all of the link's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub topics: Vec<String>,
    /// What the operator accepts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub accept: Vec<Accept>,
    /// For `promote`: fences the source first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fence: bool,
    /// For `promote`: how long the source must stand still. The default is 200ms.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quiet_period: Option<Period>,
    /// How long the command waits for a condition. The default is half of a step's time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timeout: Option<Period>,
}

fn or_a_name(schema: &mut schemars::Schema) {
    schema.insert("type".into(), serde_json::json!(["object", "string"]));
}

impl Serialize for Scope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.topics[..] {
            [topic] if *self == (Self { topics: self.topics.clone(), ..Self::default() }) => {
                serializer.serialize_str(topic)
            }
            _ => Self::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Scope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Scope;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a topic's name, `{}` for all topics, or `{ topics: [...], accept: [...] }`")
            }

            fn visit_str<E: de::Error>(self, topic: &str) -> Result<Scope, E> {
                Ok(Scope { topics: vec![topic.to_owned()], ..Scope::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Scope, A::Error> {
                Scope::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Forms)
    }
}

/// What only the operator can decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Accept {
    /// Offsets differ between the clusters.
    TranslatedOffsets,
    /// Retention deleted records before they were copied.
    LostRecords,
    /// Records reached the source after promotion.
    LateRecords,
}

/// A group that changes clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// One of `source.groups`. The default is all that the link moves and that are not in `target.groups`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: Option<String>,
}

/// A group that goes back or ahead in time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    /// One of `source.groups`.
    pub group: String,
    /// The source topic in which it moves.
    pub topic: String,
    /// The time of the record this far into the topic. `100%` is a time after the last record.
    pub to: Share,
}
