//! What a cluster holds before the first step.

use std::collections::BTreeMap;
use std::fmt;

use cutover_wire::acl::Operation;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Share, Writes, is_default};

/// Broker or topic settings, by their Kafka names.
pub type Settings = BTreeMap<String, String>;

/// The schema of [`Settings`]: a number or a boolean needs no quotes.
pub(super) type SettingsSchema = BTreeMap<String, serde_json::Value>;

/// One of the two clusters.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// The cluster that is moved.
    #[default]
    Source,
    /// The cluster that it moves to.
    Target,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Source => "source",
            Self::Target => "target",
        })
    }
}

/// A cluster and its contents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClusterShape {
    /// How many brokers it has. The default is one. From three on, topics have three replicas.
    #[serde(default, skip_serializing_if = "is_default")]
    pub brokers: Option<u8>,
    /// Broker settings, such as `log.retention.ms`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "SettingsSchema")]
    pub settings: Settings,
    /// With a list, even an empty one, the cluster enforces ACLs, and the link logs in as `User:mirror`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub acls: Option<Vec<Acl>>,
    /// Its topics, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub topics: IndexMap<String, TopicShape>,
    /// Its consumer groups, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: IndexMap<String, GroupShape>,
    /// For the target: it is the source itself, under another address.
    #[serde(default, skip_serializing_if = "is_default")]
    pub same_as_source: bool,
}

impl ClusterShape {
    /// How many brokers it has.
    pub fn broker_count(&self) -> usize {
        self.brokers.unwrap_or(1).into()
    }

    /// How many partitions its topics have together.
    pub fn partition_count(&self) -> usize {
        self.topics.values().map(|topic| topic.partition_count() as usize).sum()
    }
}

/// A topic and its records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicShape {
    /// How many partitions it has. The default is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partitions: Option<u16>,
    /// Its replication factor. The default is the cluster's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replicas: Option<u8>,
    /// The offset at which every partition starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub start_offset: u64,
    /// The offsets at which the first partitions start instead.
    #[serde(default, skip_serializing_if = "is_default")]
    pub start_offsets: Vec<u64>,
    /// How many records it holds, spread evenly over its partitions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub records: u32,
    /// What its records look like, here and in `produce` steps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: Writes,
    /// Topic settings, such as `cleanup.policy`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "SettingsSchema")]
    pub settings: Settings,
    /// The target topic where its records must end up, if the link renames or merges it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub becomes: Option<String>,
    /// The link leaves it out, so none of its records may reach the target.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stays: bool,
}

impl TopicShape {
    /// How many partitions it has.
    pub fn partition_count(&self) -> i32 {
        self.partitions.unwrap_or(1).into()
    }

    /// The offset at which a partition starts.
    pub fn start_of(&self, partition: i32) -> i64 {
        *self.start_offsets.get(partition as usize).unwrap_or(&self.start_offset) as i64
    }
}

/// A consumer group and its committed offsets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupShape {
    /// The topics that it reads.
    pub topics: Vec<String>,
    /// How much of each partition it has read. Without this it has committed nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub consumed: Option<Share>,
    /// It has a member throughout, which reads nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub active: bool,
}

/// Permissions of one principal. A name that ends in `*` stands for a prefix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acl {
    /// Whom it concerns, such as `User:billing`.
    pub principal: String,
    /// The operations that are allowed, such as `Read` and `DescribeConfigs`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<String>")]
    pub allow: Vec<Operation>,
    /// The operations that are denied.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<String>")]
    pub deny: Vec<Operation>,
    /// On these topics.
    #[serde(default, skip_serializing_if = "is_default")]
    pub topics: Vec<String>,
    /// On these groups.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: Vec<String>,
    /// On these transactional ids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transactional_ids: Vec<String>,
    /// On the cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: bool,
}
