//! One setting: its type, its default and the values that it takes.

use kafka_protocol::ResponseError::InvalidConfig;

use crate::refusal::{Verdict, refuse};

/// A setting's type, numbered as DescribeConfigs reports it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Boolean = 1,
    Text = 2,
    Int = 3,
    Short = 4,
    Long = 5,
    Double = 6,
    List = 7,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Rule {
    Any,
    AtLeast(i64),
    Between(i64, i64),
    OneOf(&'static [&'static str]),
    Custom(fn(&str) -> bool, &'static str),
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub rule: Rule,
    /// The broker settings that it falls back on, best first.
    pub fallbacks: &'static [&'static str],
    /// Whether it can be changed on a running cluster.
    pub dynamic: bool,
}

pub(crate) const fn key(name: &'static str, kind: Kind, default: &'static str) -> Key {
    Key { default: Some(default), ..unset(name, kind) }
}

pub(crate) const fn unset(name: &'static str, kind: Kind) -> Key {
    Key { name, kind, default: None, rule: Rule::Any, fallbacks: &[], dynamic: true }
}

/// The items of a comma-separated value.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Key {
    pub const fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    pub const fn min(self, least: i64) -> Self {
        self.rule(Rule::AtLeast(least))
    }

    pub const fn or(self, fallbacks: &'static [&'static str]) -> Self {
        Self { fallbacks, ..self }
    }

    pub const fn fixed(self) -> Self {
        Self { dynamic: false, ..self }
    }

    /// Checks `value`, and returns it as Kafka would print it.
    pub fn parse(&self, value: &str) -> Verdict<String> {
        let invalid = |why: &str| {
            refuse(InvalidConfig, format!("Invalid value {value} for configuration {}: {why}", self.name))
        };
        let value = value.trim();
        let (printed, expected) = match self.kind {
            Kind::Boolean => (reprint::<bool>(&value.to_lowercase()), "true or false"),
            Kind::Short => (reprint::<i16>(value), "a number of type SHORT"),
            Kind::Int => (reprint::<i32>(value), "a number of type INT"),
            Kind::Long => (reprint::<i64>(value), "a number of type LONG"),
            Kind::Double => (value.parse::<f64>().ok().map(|n| format!("{n:?}")), "a number of type DOUBLE"),
            Kind::Text => (Some(value.to_owned()), ""),
            Kind::List => (Some(items(value).collect::<Vec<_>>().join(",")), ""),
        };
        let Some(printed) = printed else { return invalid(&format!("Not {expected}")) };
        let number = printed.parse::<f64>().unwrap_or(f64::NAN);
        match self.rule {
            Rule::AtLeast(least) | Rule::Between(least, _) if number < least as f64 => {
                invalid(&format!("Value must be at least {least}"))
            }
            Rule::Between(_, most) if number > most as f64 => {
                invalid(&format!("Value must be no more than {most}"))
            }
            Rule::OneOf(choices) if !self.is_among(&printed, choices) => {
                invalid(&format!("String must be one of: {}", choices.join(", ")))
            }
            Rule::Custom(accepts, form) if !accepts(&printed) => invalid(&format!("Value must be {form}")),
            _ => Ok(printed),
        }
    }

    fn is_among(&self, value: &str, choices: &[&str]) -> bool {
        match self.kind {
            Kind::List => items(value).all(|item| choices.contains(&item)),
            _ => choices.contains(&value),
        }
    }
}

fn reprint<T: std::str::FromStr + ToString>(value: &str) -> Option<String> {
    value.parse::<T>().ok().map(|parsed| parsed.to_string())
}
