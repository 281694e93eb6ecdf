//! Client quotas, and the throttle that exceeding a byte rate earns.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use kafka_protocol::ResponseError::InvalidRequest;

use crate::refusal::{Verdict, refuse};

const USER: &str = "user";
const CLIENT_ID: &str = "client-id";
pub(crate) const IP: &str = "ip";
pub(crate) const ENTITY_TYPES: [&str; 3] = [USER, CLIENT_ID, IP];
pub(crate) const PRODUCER_RATE: &str = "producer_byte_rate";
pub(crate) const CONSUMER_RATE: &str = "consumer_byte_rate";

/// Kafka averages a rate over ten seconds at least, so that much may come at once.
const BURST_MS: f64 = 10_000.0;

/// A name, or `None` for the default, by entity type.
pub(crate) type Entity = BTreeMap<String, Option<String>>;

/// A quota's key and its new value, or `None` to remove it.
type Changes<'a> = [(&'a str, Option<f64>)];

#[derive(Default)]
pub(crate) struct Quotas {
    pub limits: BTreeMap<Entity, BTreeMap<String, f64>>,
    /// By broker, key and the names that share the quota: the time at which what was sent is paid for.
    paid_until: HashMap<(i32, &'static str, [Option<String>; 2]), f64>,
}

pub(crate) fn check(entity: &Entity, changes: &Changes<'_>) -> Verdict {
    let keys: &[&str] = match entity.keys().map(String::as_str).collect::<Vec<_>>()[..] {
        [IP] => &["connection_creation_rate"],
        [USER] | [CLIENT_ID] | [CLIENT_ID, USER] => {
            &[PRODUCER_RATE, CONSUMER_RATE, "request_percentage", "controller_mutation_rate"]
        }
        _ => return refuse(InvalidRequest, "A quota is for a user, a client id, both of them, or an IP."),
    };
    if let Some(Some(ip)) =
        entity.get(IP).filter(|ip| ip.as_ref().is_some_and(|ip| ip.parse::<IpAddr>().is_err()))
    {
        return refuse(InvalidRequest, format!("{ip} is not a valid IP address."));
    }
    for (key, value) in changes.iter().filter_map(|(key, value)| Some((key, (*value)?))) {
        let problem = if !keys.contains(key) {
            "is not a quota of this entity"
        } else if value.is_nan() || value <= 0.0 {
            "must be greater than 0"
        } else if value.fract() != 0.0 && !["request_percentage", "controller_mutation_rate"].contains(key) {
            "cannot be a fractional value"
        } else {
            continue;
        };
        return refuse(InvalidRequest, format!("{key} {problem}."));
    }
    Ok(())
}

impl Quotas {
    pub fn alter(&mut self, entity: Entity, changes: &Changes<'_>) {
        let mut values = self.limits.remove(&entity).unwrap_or_default();
        for (key, value) in changes {
            match value {
                Some(value) => values.insert((*key).to_owned(), *value),
                None => values.remove(*key),
            };
        }
        if !values.is_empty() {
            self.limits.insert(entity, values);
        }
        self.paid_until.clear();
    }

    /// Counts `bytes` against the most specific quota that applies, and returns the throttle in milliseconds.
    pub fn charge(
        &mut self,
        broker: i32,
        key: &'static str,
        [user, client]: [&str; 2],
        bytes: usize,
        now: i64,
    ) -> i64 {
        if self.limits.is_empty() {
            return 0;
        }
        // By name, by default, or not at all.
        let choices = |kind: &str, name: &str| {
            [Some((kind.to_owned(), Some(name.to_owned()))), Some((kind.to_owned(), None)), None]
        };
        let mut entities = choices(USER, user).into_iter().flat_map(|user| {
            choices(CLIENT_ID, client)
                .map(|client| user.clone().into_iter().chain(client).collect::<Entity>())
        });
        let Some((rate, entity)) =
            entities.find_map(|entity| Some((*self.limits.get(&entity)?.get(key)?, entity)))
        else {
            return 0;
        };
        let sharers = [(USER, user), (CLIENT_ID, client)]
            .map(|(kind, name)| entity.contains_key(kind).then(|| name.to_owned()));
        let paid_until = self.paid_until.entry((broker, key, sharers)).or_default();
        *paid_until = paid_until.max(now as f64) + bytes as f64 * 1000.0 / rate;
        (*paid_until - now as f64 - BURST_MS).max(0.0) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_user_beats_the_default_and_a_throttle_repays_the_excess() {
        let mut quotas = Quotas::default();
        quotas.alter([(USER.into(), None)].into(), &[(PRODUCER_RATE, Some(100.0))]);
        quotas.alter([(USER.into(), Some("vip".into()))].into(), &[(PRODUCER_RATE, Some(1e6))]);
        assert_eq!(quotas.charge(1, PRODUCER_RATE, ["vip", "c"], 1200, 0), 0);
        assert_eq!(quotas.charge(1, PRODUCER_RATE, ["plain", "c"], 1200, 0), 2000);
        assert_eq!(quotas.charge(1, PRODUCER_RATE, ["plain", "another client"], 0, 1500), 500);
        assert_eq!(quotas.charge(1, CONSUMER_RATE, ["plain", "c"], 1200, 0), 0);
    }
}
