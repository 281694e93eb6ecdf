//! The arguments of steps that act on a cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scenario::cluster::SettingsSchema;
use crate::scenario::{Acl, Settings, Share, Side, TopicShape, is_default};

/// A subscribing consumer that commits what it has read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Consume {
    /// Its group, one of `source.groups`.
    pub group: String,
    /// The default is the source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Side,
    /// It runs until `stop: consumers`. Otherwise it reads to the end, commits and leaves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub background: bool,
    /// Logs in as this user, where the cluster enforces ACLs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user: Option<String>,
}

/// A group's new offsets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Commit {
    /// One of `source.groups`.
    pub group: String,
    /// How much of each partition it has read. It stands right after the last record read.
    pub consumed: Share,
}

/// A topic on one cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicAt {
    /// The topic, by its name on `cluster`.
    pub topic: String,
    /// The default is the source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Side,
}

/// A new topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// Its name.
    pub topic: String,
    /// The default is the source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Side,
    /// Its partitions, settings and records.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: TopicShape,
}

/// A change to a topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Alter {
    /// The topic, by its name on `cluster`.
    pub topic: String,
    /// The default is the source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Side,
    /// Its new partition count.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partitions: Option<u16>,
    /// The settings that change.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "SettingsSchema")]
    pub settings: Settings,
}

/// A later start for a log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trim {
    /// The source topic.
    pub topic: String,
    /// How much of what each partition holds is deleted.
    pub oldest: Share,
    /// Deletes records that the mirror has not copied. Otherwise the step first waits until it has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overtake: bool,
}

/// An earlier end for a log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Truncate {
    /// The source topic.
    pub topic: String,
    /// How much of what each partition holds is dropped.
    pub newest: Share,
}

/// More ACLs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// A cluster that enforces ACLs.
    pub cluster: Side,
    /// The new ones.
    pub acls: Vec<Acl>,
}

/// What a topic should be like. What is left out is not compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inspect {
    /// The topic, by its name on `cluster`.
    pub topic: String,
    /// The cluster that is asked.
    pub cluster: Side,
    /// It does not exist.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent: bool,
    /// Its partition count.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partitions: Option<u16>,
    /// The latest offset of every partition.
    #[serde(default, skip_serializing_if = "is_default")]
    pub end: Option<i64>,
    /// The settings in effect.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "SettingsSchema")]
    pub settings: Settings,
}

/// A broker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BrokerAt {
    /// Its cluster.
    pub cluster: Side,
    /// Its number, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub broker: u8,
}
