//! A topic's settings, parsed once for the paths that use them on every batch.

use cutover_wire::Codec;

use crate::config::{Configs, FORMAT_VERSION, Owner, items};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    pub deletes: bool,
    pub compacts: bool,
    /// The codec that the broker rewrites batches with. `None` keeps the producer's.
    pub codec: Option<Codec>,
    /// The message format on disk.
    pub magic: u8,
    pub stamps_append_time: bool,
    pub max_age_ms: i64,
    pub max_lead_ms: i64,
    pub max_batch_bytes: usize,
    pub max_opened_bytes: usize,
    pub min_in_sync: usize,
    pub retention_ms: i64,
    pub retention_bytes: i64,
    pub segment_bytes: usize,
    pub segment_ms: i64,
    pub tombstone_ms: i64,
    pub min_compaction_lag_ms: i64,
    pub max_compaction_lag_ms: i64,
    pub min_dirty_ratio: f64,
    pub unclean_election: bool,
}

impl Settings {
    /// How long a segment stays open. A compacted one must close in time to be cleaned.
    pub fn roll_ms(&self) -> i64 {
        if self.compacts { self.segment_ms.min(self.max_compaction_lag_ms) } else { self.segment_ms }
    }

    pub fn of(topic: &str, configs: &Configs) -> Self {
        let owner = &Owner::Topic(topic.to_owned());
        let text = |name| configs.get::<String>(owner, name);
        let has_policy = |policy| items(&text("cleanup.policy")).any(|item| item == policy);
        let (codec, format) = (text("compression.type"), text(FORMAT_VERSION));
        Self {
            deletes: has_policy("delete"),
            compacts: has_policy("compact"),
            codec: match codec.as_str() {
                "uncompressed" => Some(Codec::None),
                name => Codec::ALL.into_iter().find(|codec| codec.name() == name),
            },
            magic: match format.split('.').take(2).collect::<Vec<_>>()[..] {
                ["0", "8" | "9"] => 0,
                ["0", "10"] => 1,
                _ => 2,
            },
            stamps_append_time: text("message.timestamp.type") == "LogAppendTime",
            max_age_ms: configs.get(owner, "message.timestamp.before.max.ms"),
            max_lead_ms: configs.get(owner, "message.timestamp.after.max.ms"),
            max_batch_bytes: configs.get(owner, "max.message.bytes"),
            max_opened_bytes: configs.get(owner, "max.decompressed.message.bytes"),
            min_in_sync: configs.get(owner, "min.insync.replicas"),
            retention_ms: configs.get(owner, "retention.ms"),
            retention_bytes: configs.get(owner, "retention.bytes"),
            segment_bytes: configs.get(owner, "segment.bytes"),
            segment_ms: configs.get(owner, "segment.ms"),
            tombstone_ms: configs.get(owner, "delete.retention.ms"),
            min_compaction_lag_ms: configs.get(owner, "min.compaction.lag.ms"),
            max_compaction_lag_ms: configs.get(owner, "max.compaction.lag.ms"),
            min_dirty_ratio: configs.get(owner, "min.cleanable.dirty.ratio"),
            unclean_election: configs.get(owner, "unclean.leader.election.enable"),
        }
    }
}
