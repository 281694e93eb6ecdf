//! Which settings the target takes, and what each is without an override.

use std::collections::BTreeMap;

use super::{CLEANUP, RETENTION_BYTES, RETENTION_MS, same};

/// The default of each setting that can be changed; `None` where it could not be learned.
#[derive(Clone, Debug, Default)]
pub(crate) struct Defaults(pub BTreeMap<String, Option<String>>);

impl Defaults {
    /// With nothing learned at all, it assumes what every version of Kafka takes. A setting without which records
    /// could be lost is always tried, so that a target which keeps it to itself refuses the topic.
    pub fn takes(&self, key: &str) -> bool {
        [RETENTION_MS, RETENTION_BYTES, CLEANUP].contains(&key)
            || self.0.contains_key(key)
            || self.0.is_empty() && !key.ends_with(".max.ms")
    }

    /// Whether the target is known to lack the setting, or to keep it to itself.
    pub fn refuses(&self, key: &str) -> bool {
        !self.0.is_empty() && !self.0.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_deref()
    }

    /// The override that gives `key` this value, or `None` if the default does.
    pub fn override_for(&self, key: &str, value: &str) -> Option<String> {
        (!self.get(key).is_some_and(|default| same(default, value))).then(|| value.to_owned())
    }
}
