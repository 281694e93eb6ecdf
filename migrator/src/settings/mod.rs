//! Which topic settings are held while a topic is a mirror, which follow the source, and which belong to the
//! destination. Nothing here talks to a cluster.

mod defaults;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cutover_wire::cluster::{ConfigSource, Configs};
use serde::{Deserialize, Serialize};

use crate::link::TopicOptions;
use crate::state::Stored;
pub(crate) use defaults::Defaults;

pub(crate) const CLEANUP: &str = "cleanup.policy";
pub(crate) const MAX_MESSAGE: &str = "max.message.bytes";
pub(crate) const RETENTION_MS: &str = "retention.ms";
pub(crate) const RETENTION_BYTES: &str = "retention.bytes";
const MIN_INSYNC: &str = "min.insync.replicas";
const TIMESTAMP_TYPE: &str = "message.timestamp.type";
const COMPRESSION: &str = "compression.type";
/// Before Kafka 3.6 one bound served for both directions.
const OLD_BOUND: &str = "message.timestamp.difference.max.ms";
const BOUNDS: [&str; 2] = ["message.timestamp.before.max.ms", "message.timestamp.after.max.ms"];

/// A source batch may exceed its own topic's limit, after cleaning or a change of the limit.
pub(crate) const ROOMY_MESSAGE: i64 = 8 << 20;

const FOLLOWED: [&str; 18] = [
    "compression.gzip.level",
    "compression.lz4.level",
    "compression.zstd.level",
    "delete.retention.ms",
    "file.delete.delay.ms",
    "flush.messages",
    "flush.ms",
    "index.interval.bytes",
    "max.compaction.lag.ms",
    "min.cleanable.dirty.ratio",
    "min.compaction.lag.ms",
    MIN_INSYNC,
    "preallocate",
    "segment.bytes",
    "segment.index.bytes",
    "segment.jitter.ms",
    "segment.ms",
    "unclean.leader.election.enable",
];

/// Values by setting name.
pub type Values = BTreeMap<String, String>;

/// Changes to a topic's overrides. `None` removes one.
pub(crate) type Changes = BTreeMap<String, Option<String>>;

/// What a link does with a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It could delete, refuse or alter mirrored records, so it takes effect at promotion.
    Held,
    /// It follows the source throughout.
    Followed,
    /// It is about the cluster, not the data: placement, throttles, tiered storage, a vendor's key. It is not copied.
    Destination,
}

/// What a link does with the setting called `key`.
pub fn role(key: &str) -> Role {
    match key {
        CLEANUP | MAX_MESSAGE | RETENTION_MS | RETENTION_BYTES | TIMESTAMP_TYPE | COMPRESSION | OLD_BOUND => {
            Role::Held
        }
        _ if BOUNDS.contains(&key) => Role::Held,
        _ if FOLLOWED.contains(&key) => Role::Followed,
        _ => Role::Destination,
    }
}

/// Whether a link gives a copy its source's value of the setting called `key`.
pub fn is_copied_setting(key: &str) -> bool {
    role(key) != Role::Destination
}

/// The settings that a target topic has once it is promoted. They are stored, since `failover` has no source to ask.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Planned {
    /// The effective values, whether or not each needs an override.
    pub values: Values,
    /// The retention is the link's own, and holds while the topic is a mirror too.
    pub own_retention: bool,
}

impl Stored for Planned {
    const KIND: &'static str = "settings";
}

impl Planned {
    /// From the effective settings of a topic's sources, and what the link says about it.
    pub(crate) fn new(sources: &[&Configs], merge: bool, options: &TopicOptions) -> Self {
        let each: Vec<Self> = sources.iter().map(|source| Self::of(source)).collect();
        let mut planned = each.first().cloned().unwrap_or_default();
        if merge {
            planned.widen(&each, options.merge_compacted);
        }
        // A rule for many topics must not start deleting the live keys of one that only ever compacts.
        if let Some(retention) = options.retention.filter(|_| planned.deletes()) {
            planned.set(RETENTION_MS, retention.time.map_or(-1, |time| time.0.as_millis() as i64));
            planned.set(RETENTION_BYTES, retention.size.map_or(-1, |size| size.0 as i64));
            planned.own_retention = true;
        }
        planned.values.extend(options.settings.clone());
        planned
    }

    fn of(source: &Configs) -> Self {
        let copied = source.iter().filter(|(key, _)| is_copied_setting(key));
        let mut values: Values =
            copied.filter_map(|(key, entry)| Some((key.clone(), entry.value.clone()?))).collect();
        if let Some(old) = values.get(OLD_BOUND).cloned() {
            // Brokers that know all three use the old one wherever a new one is unset.
            for bound in BOUNDS {
                if source.get(bound).is_none_or(|entry| entry.source == ConfigSource::Default) {
                    values.insert(bound.to_owned(), old.clone());
                }
            }
        }
        Self { values, own_retention: false }
    }

    /// A merge keeps whatever any of its sources would keep, and takes whatever any would take.
    fn widen(&mut self, sources: &[Self], consent: bool) {
        let all = |limit: fn(&Self) -> Option<i64>| sources.iter().map(limit).collect::<Option<Vec<i64>>>();
        self.set(RETENTION_MS, all(Self::retention_ms).and_then(|each| each.into_iter().max()).unwrap_or(-1));
        let total = all(Self::retention_bytes).map(|each| each.into_iter().fold(0, i64::saturating_add));
        self.set(RETENTION_BYTES, total.unwrap_or(-1));
        for key in [MAX_MESSAGE, OLD_BOUND, BOUNDS[0], BOUNDS[1], "segment.bytes", "delete.retention.ms"] {
            if let Some(largest) = sources.iter().filter_map(|source| source.number(key)).max() {
                self.set(key, largest);
            }
        }
        if !(consent && sources.iter().all(Self::is_compacted)) {
            self.set(CLEANUP, "delete");
        }
    }

    /// Whether the cleaner removes records that a later one with the same key replaces.
    pub fn is_compacted(&self) -> bool {
        self.values.get(CLEANUP).is_some_and(|policy| policy.contains("compact"))
    }

    /// The age at which records are deleted, if any.
    pub fn retention_ms(&self) -> Option<i64> {
        self.number(RETENTION_MS).filter(|&limit| limit >= 0 && self.deletes())
    }

    /// The size above which a partition's oldest records are deleted, if any.
    pub fn retention_bytes(&self) -> Option<i64> {
        self.number(RETENTION_BYTES).filter(|&limit| limit >= 0 && self.deletes())
    }

    pub(crate) fn number(&self, key: &str) -> Option<i64> {
        self.values.get(key)?.parse().ok()
    }

    fn deletes(&self) -> bool {
        self.values.get(CLEANUP).is_none_or(|policy| policy.contains("delete"))
    }

    fn set(&mut self, key: &str, value: impl ToString) {
        self.values.insert(key.to_owned(), value.to_string());
    }

    /// The overrides that make the topic a safe mirror. They are all explicit, so that no change of the
    /// target's defaults can touch it.
    pub(crate) fn held(&self, target: &Defaults) -> Values {
        let own = |limit: Option<i64>| limit.filter(|_| self.own_retention).unwrap_or(-1).to_string();
        let held = [
            (RETENTION_MS, own(self.retention_ms())),
            (RETENTION_BYTES, own(self.retention_bytes())),
            (CLEANUP, "delete".to_owned()),
            (TIMESTAMP_TYPE, "CreateTime".to_owned()),
            (COMPRESSION, "producer".to_owned()),
            (MAX_MESSAGE, self.number(MAX_MESSAGE).unwrap_or(0).max(ROOMY_MESSAGE).to_string()),
        ];
        let bounds = [OLD_BOUND, BOUNDS[0], BOUNDS[1]].map(|key| (key, i64::MAX.to_string()));
        let settable = held.into_iter().chain(bounds).filter(|(key, _)| target.takes(key));
        settable.map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// What brings the settings that are not held in line, on a topic that has `current` and so many replicas.
    pub(crate) fn following(&self, current: &Configs, replicas: usize, target: &Defaults) -> Changes {
        let mut changes = Changes::new();
        for (key, value) in self.values.iter().filter(|(key, _)| role(key) != Role::Held) {
            let value = fitted(key, value, replicas);
            let differs = match current.get(key) {
                Some(entry) => !entry.read_only && !entry.value.as_ref().is_some_and(|now| same(now, &value)),
                // The link asked for it by name, so the target gets to say why not.
                None => role(key) == Role::Destination,
            };
            if differs {
                changes.insert(key.clone(), target.override_for(key, &value));
            }
        }
        // Compacting what the source no longer does would lose records.
        if !self.is_compacted() && Self::of(current).is_compacted() {
            changes.insert(CLEANUP.to_owned(), Some("delete".to_owned()));
        }
        changes
    }

    /// The overrides that a new topic ends with, as far as the target's defaults are known.
    pub(crate) fn overrides(&self, replicas: usize, target: &Defaults) -> Values {
        let foreseen =
            self.values.iter().filter(|(key, _)| target.get(key).is_some() || role(key) == Role::Destination);
        foreseen
            .filter_map(|(key, value)| {
                Some((key.clone(), target.override_for(key, &fitted(key, value, replicas))?))
            })
            .collect()
    }

    /// What replaces the held settings at promotion.
    pub(crate) fn releasing(&self, target: &Defaults) -> Changes {
        let released = |key: String| {
            let value = self.values.get(&key).and_then(|value| target.override_for(&key, value));
            (key, value)
        };
        self.held(target).into_keys().map(released).collect()
    }
}

/// More in-sync replicas than there are would stop every write.
fn fitted(key: &str, value: &str, replicas: usize) -> String {
    match value.parse::<usize>() {
        Ok(count) if key == MIN_INSYNC => count.min(replicas).to_string(),
        _ => value.to_owned(),
    }
}

/// Whether two spellings are one value. A list's order does not matter.
pub(crate) fn same(a: &str, b: &str) -> bool {
    fn parts(text: &str) -> std::collections::BTreeSet<String> {
        text.split(',').map(|part| part.trim().to_lowercase()).collect()
    }
    a == b || parts(a) == parts(b)
}

/// A topic's overrides.
pub(crate) fn overrides(configs: &Configs) -> Values {
    let own = configs.iter().filter(|(_, entry)| entry.source == ConfigSource::Topic);
    own.filter_map(|(key, entry)| Some((key.clone(), entry.value.clone()?))).collect()
}
