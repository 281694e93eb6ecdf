//! What the workload writes.

use bytesize::ByteSize;
use cutover_migrator::link::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Rate, Share, Side, is_default};

/// Writes records with an idempotent producer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Produce {
    /// The topic, by its name on `cluster`.
    pub topic: String,
    /// The default is the source.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Side,
    /// How many, spread evenly over the partitions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub records: Option<u32>,
    /// With a rate, the producer runs in the background until `stop: producers`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rate: Option<Rate>,
    /// Writes only to this partition.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partition: Option<u16>,
    /// Replaces the topic's `writes`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: Option<Writes>,
    /// Writes in one transaction of this name, and leaves it open.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transaction: Option<String>,
    /// Logs in as this user, where the cluster enforces ACLs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub user: Option<String>,
    /// These records should not have been written: the migration need not keep them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stray: bool,
}

/// What records look like.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Writes {
    /// The size of a value. The default is 64 bytes.
    #[serde(default, skip_serializing_if = "is_default")]
    #[serde(serialize_with = "in_bytes")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub size: Option<ByteSize>,
    /// Values start with a schema registry id.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schema_id: bool,
    /// How many different keys a partition has; 0 for null keys. By default no key repeats.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keys: Option<u32>,
    /// How many records have a null value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tombstones: Share,
    /// Which headers they carry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Headers,
    /// How batches are compressed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub codec: Codec,
    /// The most records in a batch. The default is 200.
    #[serde(default, skip_serializing_if = "is_default")]
    pub batch: Option<u32>,
    /// How long ago they are stamped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub age: Option<Period>,
    /// How timestamps follow each other.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timestamps: Timestamps,
    /// The message format in which the broker stores them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: Format,
    /// Writes them in transactions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transactions: Option<Transactions>,
}

/// A size's own text form rounds it.
fn in_bytes<S: serde::Serializer>(size: &Option<ByteSize>, serializer: S) -> Result<S::Ok, S::Error> {
    size.map(|size| size.0).serialize(serializer)
}

/// A run of transactions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Transactions {
    /// How many records each holds.
    pub records: u32,
    /// How many are aborted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aborted: Share,
    /// How many producers interleave theirs. The default is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub producers: Option<u8>,
}

/// The headers of a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Headers {
    /// No headers.
    #[default]
    None,
    /// One header.
    Plain,
    /// A repeated key, a null value and an empty value.
    Awkward,
}

/// A compression codec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the names are Kafka's")]
pub enum Codec {
    #[default]
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

/// How timestamps follow each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Timestamps {
    /// They follow the clock.
    #[default]
    Clock,
    /// Each is a millisecond after the one before, and the last is now.
    Rising,
    /// All are the same.
    Equal,
    /// They jump back and forth by up to a minute.
    Unordered,
    /// All are -1.
    Missing,
    /// They lie ten years ahead.
    Future,
}

/// A message format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Before Kafka 0.10: no timestamps and no headers.
    V0,
    /// Kafka 0.10: no headers.
    V1,
    /// Since Kafka 0.11.
    #[default]
    V2,
}
