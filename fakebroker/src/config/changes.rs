//! Works out, and checks, the settings that an owner would have after a change.

use kafka_protocol::ResponseError::{InvalidConfig, InvalidRequest};

use super::{Configs, FORMAT_VERSION, Kind, Owner, Values, items};
use crate::refusal::{Verdict, refuse};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Change<'a> {
    Set(&'a str),
    Delete,
    Append(&'a str),
    Subtract(&'a str),
}

impl Configs {
    /// Applies `changes` on top of `values`, and stores nothing.
    pub fn plan<'a>(
        &self,
        owner: &Owner,
        mut values: Values,
        changes: impl IntoIterator<Item = (&'a str, Change<'a>)>,
    ) -> Verdict<Values> {
        for (name, change) in changes {
            let value = match change {
                Change::Set(value) => value.to_owned(),
                Change::Delete => {
                    values.remove(name);
                    continue;
                }
                Change::Append(added) => {
                    let mut list = list_of(owner, &values, name)?;
                    for item in items(added) {
                        if !list.contains(&item) {
                            list.push(item);
                        }
                    }
                    list.join(",")
                }
                Change::Subtract(removed) => {
                    let mut list = list_of(owner, &values, name)?;
                    list.retain(|item| !items(removed).any(|unwanted| unwanted == *item));
                    list.join(",")
                }
            };
            values.insert(name.to_owned(), checked(owner, name, value)?);
        }
        match owner {
            Owner::Topic(_) => self.check_topic(owner, &values)?,
            Owner::Group(_) => self.check_group(&values)?,
            _ => {}
        }
        Ok(values)
    }

    fn check_topic(&self, owner: &Owner, values: &Values) -> Verdict {
        let number = |name| self.value(values, owner.key(name)?, self.first_broker)?.parse::<i64>().ok();
        if number("min.compaction.lag.ms") > number("max.compaction.lag.ms") {
            return refuse(InvalidConfig, "min.compaction.lag.ms must not exceed max.compaction.lag.ms");
        }
        if !self.has_old_formats && values.contains_key(FORMAT_VERSION) {
            return refuse(InvalidConfig, format!("Unknown topic config name: {FORMAT_VERSION}"));
        }
        if values.get("remote.storage.enable").is_some_and(|value| value == "true") {
            return refuse(InvalidConfig, "The broker has no tiered storage, so a topic cannot enable it.");
        }
        Ok(())
    }

    /// A group's `consumer.x` must lie between the broker's `group.consumer.min.x` and `group.consumer.max.x`.
    fn check_group(&self, values: &Values) -> Verdict {
        for (name, value) in values {
            let (Some((kind, rest)), Ok(value)) = (name.split_once('.'), value.parse::<i64>()) else {
                continue;
            };
            let bound = |side| {
                self.broker_value(self.first_broker, &format!("group.{kind}.{side}.{rest}"))?
                    .parse::<i64>()
                    .ok()
            };
            if let (Some(least), Some(most)) = (bound("min"), bound("max"))
                && !(least..=most).contains(&value)
            {
                return refuse(InvalidConfig, format!("{name} must be between {least} and {most}"));
            }
        }
        Ok(())
    }
}

fn list_of<'a>(owner: &Owner, values: &'a Values, name: &str) -> Verdict<Vec<&'a str>> {
    match owner.key(name) {
        Some(key) if key.kind == Kind::List => {
            Ok(items(values.get(name).map(String::as_str).or(key.default).unwrap_or("")).collect())
        }
        _ => refuse(InvalidConfig, format!("Cannot append to or subtract from {name}: it is not a list.")),
    }
}

fn checked(owner: &Owner, name: &str, value: String) -> Verdict<String> {
    match (owner, owner.key(name)) {
        (_, Some(key)) if !key.dynamic => {
            refuse(InvalidRequest, format!("Cannot update these configs dynamically: {name}"))
        }
        (Owner::Topic(_) | Owner::Group(_), Some(key)) => key.parse(&value),
        (_, Some(key)) => {
            key.parse(&value).or_else(|why| refuse(InvalidRequest, why.message.unwrap_or_default()))
        }
        (Owner::Topic(_), None) => refuse(InvalidConfig, format!("Unknown topic config name: {name}")),
        (Owner::Group(_), None) => refuse(InvalidConfig, format!("Unknown group config name: {name}")),
        (Owner::ClientMetrics(_), None) => {
            refuse(InvalidRequest, format!("Unknown client metrics configuration: {name}"))
        }
        // Plug-ins bring settings of their own, so a broker takes any name.
        (Owner::Broker(_) | Owner::AllBrokers, None) => Ok(value),
    }
}
