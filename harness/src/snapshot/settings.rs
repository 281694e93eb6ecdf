//! Restates a real cluster's settings for the brokers of a rehearsal, which are of a current release.

use cutover_migrator::is_copied_setting;
use cutover_wire::cluster::{ConfigSource, Configs};

use super::survey::Survey;
use crate::scenario::Settings;

pub(super) const MAX_MESSAGE: &str = "max.message.bytes";
pub(super) const OLDEST_ACCEPTED: &str = "message.timestamp.before.max.ms";
const NEWEST_ACCEPTED: &str = "message.timestamp.after.max.ms";
/// Before Kafka 3.6 it stood for both of those.
const EITHER_ACCEPTED: &str = "message.timestamp.difference.max.ms";
const NEVER: &str = "9223372036854775807";

/// The topic settings whose defaults bear on a move, each with its name on a broker and Kafka's own default.
const DEFAULTS: [(&str, &str, &str); 14] = [
    ("cleanup.policy", "log.cleanup.policy", "delete"),
    ("compression.type", "compression.type", "producer"),
    ("delete.retention.ms", "log.cleaner.delete.retention.ms", "86400000"),
    ("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms", NEVER),
    (MAX_MESSAGE, "message.max.bytes", "1048588"),
    (NEWEST_ACCEPTED, "log.message.timestamp.after.max.ms", "3600000"),
    (OLDEST_ACCEPTED, "log.message.timestamp.before.max.ms", NEVER),
    ("message.timestamp.type", "log.message.timestamp.type", "CreateTime"),
    ("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms", "0"),
    ("min.insync.replicas", "min.insync.replicas", "1"),
    ("retention.bytes", "log.retention.bytes", "-1"),
    ("retention.ms", "log.retention.ms", "604800000"),
    ("segment.bytes", "log.segment.bytes", "1073741824"),
    ("segment.ms", "log.roll.ms", "604800000"),
];

/// A link does not copy these, but any broker takes them.
const HARMLESS: [&str; 2] =
    ["follower.replication.throttled.replicas", "leader.replication.throttled.replicas"];

/// What a cluster's topics have without an override.
pub(super) fn defaults_of(survey: &Survey) -> Settings {
    let entries = survey.topics.values().flat_map(|topic| &topic.configs);
    let inherited = entries.filter(|(_, entry)| entry.source != ConfigSource::Topic);
    inherited.filter_map(|(name, entry)| Some((name.clone(), entry.value.clone()?))).collect()
}

/// The broker settings that give topics these defaults.
pub(super) fn for_brokers(defaults: &Settings) -> Settings {
    let defaults = modern(defaults.clone());
    let differing = DEFAULTS.iter().filter_map(|&(name, on_broker, usual)| {
        defaults.get(name).filter(|value| *value != usual).map(|value| (on_broker.to_owned(), value.clone()))
    });
    differing.collect()
}

/// A topic's overrides, and the names of those that a rehearsal's brokers might refuse.
pub(super) fn for_topic(configs: &Configs) -> (Settings, Vec<String>) {
    let own = configs.iter().filter(|(_, entry)| entry.source == ConfigSource::Topic);
    let own = own.filter_map(|(name, entry)| Some((name.clone(), entry.value.clone()?)));
    let (kept, left): (Settings, Settings) =
        own.partition(|(name, _)| is_copied_setting(name) || HARMLESS.contains(&name.as_str()));
    (modern(kept), left.into_keys().collect())
}

fn modern(mut settings: Settings) -> Settings {
    if let Some(bound) = settings.remove(EITHER_ACCEPTED) {
        for name in [OLDEST_ACCEPTED, NEWEST_ACCEPTED] {
            if settings.get(name).is_none_or(|value| value == NEVER) {
                settings.insert(name.to_owned(), bound.clone());
            }
        }
    }
    settings
}

/// A topic's limit of this name. There is none if it is negative.
pub(super) fn limit(configs: &Configs, name: &str) -> Option<u64> {
    configs.get(name)?.value.as_ref()?.parse().ok()
}

/// The largest batch that a new topic takes, on brokers with these settings.
pub(super) fn default_size_limit(brokers: &Settings) -> u64 {
    let (_, name, usual) =
        DEFAULTS.into_iter().find(|(name, ..)| *name == MAX_MESSAGE).expect("it is listed");
    brokers.get(name).map_or(usual, String::as_str).parse().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unusual_defaults_are_stated_and_by_a_current_brokers_names() {
        let settings = |pairs: &[(&str, &str)]| {
            Settings::from_iter(pairs.iter().map(|&(name, value)| (name.into(), value.into())))
        };
        let old = settings(&[("retention.ms", "5"), ("cleanup.policy", "delete"), (EITHER_ACCEPTED, NEVER)]);
        assert_eq!(
            for_brokers(&old),
            settings(&[("log.retention.ms", "5"), ("log.message.timestamp.after.max.ms", NEVER)])
        );
    }
}
