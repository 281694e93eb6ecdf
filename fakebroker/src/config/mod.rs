//! Settings of brokers, topics and groups, in the layers that Kafka keeps them in.

mod broker_keys;
mod changes;
mod group_keys;
mod key;
mod topic_keys;

use std::collections::BTreeMap;
use std::str::FromStr;

pub(crate) use changes::Change;
pub(crate) use group_keys::reset_duration_ms;
pub(crate) use key::{Key, Kind, items};
pub(crate) use topic_keys::{FORMAT_VERSION, UNLIMITED};

use crate::refusal::Verdict;

pub(crate) type Values = BTreeMap<String, String>;

/// What a set of settings belongs to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Topic(String),
    Broker(i32),
    AllBrokers,
    Group(String),
    ClientMetrics(String),
}

/// Where a value comes from, numbered as DescribeConfigs reports it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Source {
    Topic = 1,
    Broker = 2,
    AllBrokers = 3,
    Static = 4,
    Default = 5,
    ClientMetrics = 7,
    Group = 8,
}

pub(crate) struct Synonym {
    pub name: &'static str,
    pub value: String,
    pub source: Source,
}

/// One setting as an owner has it.
pub(crate) struct Entry {
    pub key: &'static Key,
    pub value: Option<String>,
    pub source: Source,
    pub synonyms: Vec<Synonym>,
}

impl Owner {
    pub fn keys(&self) -> &'static [Key] {
        match self {
            Self::Topic(_) => topic_keys::TOPIC,
            Self::Broker(_) | Self::AllBrokers => broker_keys::BROKER,
            Self::Group(_) => group_keys::GROUP,
            Self::ClientMetrics(_) => group_keys::CLIENT_METRICS,
        }
    }

    pub fn key(&self, name: &str) -> Option<&'static Key> {
        let keys = self.keys();
        keys.binary_search_by_key(&name, |key| key.name).ok().map(|index| &keys[index])
    }

    fn source(&self) -> Source {
        match self {
            Self::Topic(_) => Source::Topic,
            Self::Broker(_) => Source::Broker,
            Self::AllBrokers => Source::AllBrokers,
            Self::Group(_) => Source::Group,
            Self::ClientMetrics(_) => Source::ClientMetrics,
        }
    }
}

#[derive(Default)]
pub(crate) struct Configs {
    pub has_old_formats: bool,
    /// What `server.properties` would hold.
    fixed: Values,
    /// The lines of it that differ from broker to broker.
    own: BTreeMap<i32, Values>,
    /// Brokers share one behaviour, so where their settings differ, this one's decide.
    pub first_broker: i32,
    dynamic: BTreeMap<Owner, Values>,
}

impl Configs {
    /// Sets a broker setting as `server.properties` does. Like Kafka, keeps a name that it does not know.
    pub fn set_static(&mut self, name: &str, value: &str) -> Verdict {
        let value =
            Owner::AllBrokers.key(name).map_or_else(|| Ok(value.to_owned()), |key| key.parse(value))?;
        self.fixed.insert(name.to_owned(), value);
        Ok(())
    }

    pub fn set_own(&mut self, broker: i32, name: &str, value: String) {
        self.own.entry(broker).or_default().insert(name.to_owned(), value);
    }

    pub fn static_value(&self, name: &str) -> Option<&str> {
        self.fixed.get(name).map(String::as_str)
    }

    pub fn overrides(&self, owner: &Owner) -> &Values {
        static NONE: Values = Values::new();
        self.dynamic.get(owner).unwrap_or(&NONE)
    }

    pub fn replace(&mut self, owner: Owner, values: Values) {
        if values.is_empty() {
            self.dynamic.remove(&owner);
        } else {
            self.dynamic.insert(owner, values);
        }
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.dynamic.keys()
    }

    /// A broker setting in force. Values are checked on the way in, so a known name always parses.
    pub fn broker<T: FromStr + Default>(&self, name: &str) -> T {
        self.broker_value(self.first_broker, name).and_then(|value| value.parse().ok()).unwrap_or_default()
    }

    /// A topic's or a group's setting in force.
    pub fn get<T: FromStr + Default>(&self, owner: &Owner, name: &str) -> T {
        let value = owner.key(name).and_then(|key| self.value(self.overrides(owner), key, self.first_broker));
        value.and_then(|value| value.parse().ok()).unwrap_or_default()
    }

    /// Every setting of `owner` as `broker` sees it, if the owner's overrides were `overrides`.
    pub fn describe(&self, owner: &Owner, overrides: &Values, broker: i32) -> Vec<Entry> {
        let keys = owner.keys().iter().filter(|key| self.has_old_formats || key.name != FORMAT_VERSION);
        keys.filter(|key| *owner != Owner::AllBrokers || overrides.contains_key(key.name))
            .map(|key| {
                let (value, synonyms) = match owner {
                    Owner::Broker(id) => {
                        (self.broker_value(*id, key.name).map(str::to_owned), self.synonyms(*id, &[key.name]))
                    }
                    _ => {
                        let own = overrides.get(key.name).cloned();
                        let own = own.map(|value| Synonym { name: key.name, value, source: owner.source() });
                        let stands_alone = matches!(owner, Owner::Group(_)) && key.fallbacks.is_empty();
                        let default = key.default.filter(|_| stands_alone).map(str::to_owned);
                        let default =
                            default.map(|value| Synonym { name: key.name, value, source: Source::Default });
                        let synonyms =
                            own.into_iter().chain(self.synonyms(broker, key.fallbacks)).chain(default);
                        (self.value(overrides, key, broker), synonyms.collect())
                    }
                };
                let source = synonyms.first().map_or(Source::Default, |synonym| synonym.source);
                Entry { key, value, source, synonyms }
            })
            .collect()
    }

    fn value(&self, overrides: &Values, key: &Key, broker: i32) -> Option<String> {
        let inherited = || {
            key.fallbacks
                .iter()
                .find_map(|name| Some(in_milliseconds(name, self.broker_value(broker, name)?)))
        };
        overrides.get(key.name).cloned().or_else(inherited).or_else(|| key.default.map(str::to_owned))
    }

    pub fn broker_value(&self, broker: i32, name: &str) -> Option<&str> {
        self.layers(broker, name).into_iter().find_map(|(_, value)| value)
    }

    fn layers(&self, broker: i32, name: &str) -> [(Source, Option<&str>); 4] {
        let dynamic = |owner| self.overrides(&owner).get(name).map(String::as_str);
        let own = self.own.get(&broker).and_then(|own| own.get(name)).map(String::as_str);
        [
            (Source::Broker, dynamic(Owner::Broker(broker))),
            (Source::AllBrokers, dynamic(Owner::AllBrokers)),
            (Source::Static, own.or_else(|| self.static_value(name))),
            (Source::Default, Owner::AllBrokers.key(name).and_then(|key| key.default)),
        ]
    }

    /// Kafka lists nothing before the first mention of the preferred name, so a retention that comes from
    /// `log.retention.hours` has no synonym and claims to be a default.
    fn synonyms(&self, broker: i32, names: &[&'static str]) -> Vec<Synonym> {
        let in_layer = |layer: usize| {
            names.iter().filter_map(move |&name| {
                let (source, value) = self.layers(broker, name)[layer];
                Some(Synonym { name, value: value?.to_owned(), source })
            })
        };
        (0..4).flat_map(in_layer).skip_while(|synonym| synonym.name != names[0]).collect()
    }
}

fn in_milliseconds(name: &str, value: &str) -> String {
    let unit = match name.rsplit('.').next() {
        Some("hours") => 3_600_000,
        Some("minutes") => 60_000,
        _ => return value.to_owned(),
    };
    value.parse::<i64>().map_or(-1, |count| (count * unit).max(-1)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_is_sorted_and_its_defaults_are_valid() {
        let name = String::new;
        for owner in
            [Owner::Topic(name()), Owner::AllBrokers, Owner::Group(name()), Owner::ClientMetrics(name())]
        {
            assert!(owner.keys().is_sorted_by_key(|key| key.name), "{owner:?}");
            for key in owner.keys() {
                assert_eq!(key.default.map(|value| key.parse(value).unwrap()).as_deref(), key.default);
                assert!(key.fallbacks.iter().all(|name| Owner::AllBrokers.key(name).is_some()));
            }
        }
    }

    #[test]
    fn retention_in_hours_applies_but_is_reported_as_a_default() {
        let mut configs = Configs::default();
        configs.set_static("log.retention.hours", "2").unwrap();
        let entries = configs.describe(&Owner::Topic("t".into()), &Values::new(), 1);
        let retention = entries.iter().find(|entry| entry.key.name == "retention.ms").unwrap();
        assert_eq!((retention.value.as_deref(), retention.source), (Some("7200000"), Source::Default));
    }
}
