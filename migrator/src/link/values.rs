//! The values of a link file that are written as one word: durations, rates, modes and names.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::{SignedDuration, Span, SpanRelativeTo};

/// Gives a type with `FromStr` and `Display` its serde and schema forms, as a string.
macro_rules! written_as_text {
    ($type:ty, $schema:tt) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::link::values::Parsed(std::marker::PhantomData))
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use written_as_text;

/// Parses inside the visitor, so that an error points at the value and not at its mapping.
pub(crate) struct Parsed<T>(pub std::marker::PhantomData<T>);

impl<T: FromStr<Err = String>> serde::de::Visitor<'_> for Parsed<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Reads a length of time such as `500ms`, `10s`, `1h 30m`, `7d` or `PT10M`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let span = text.trim().parse::<Span>().or_else(|_| text.trim().to_lowercase().parse());
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| format!("`{text}` is not a length of time: expected a number and a unit, such as 500ms, 10s, 5m, 2h or 7d"))
}

/// A length of time above zero, written with its unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_duration(text)? {
            Duration::ZERO => {
                Err(format!("`{text}` is no time at all: expected more than zero, such as 10s"))
            }
            duration => Ok(Self(duration)),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}

written_as_text!(Period, { "type": "string", "examples": ["500ms", "10s", "7d"] });

/// `#[serde(with)]` for a field that is a plain `Duration`.
pub(crate) mod period {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Period;

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        Period(*duration).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        Period::deserialize(deserializer).map(|period| period.0)
    }
}

/// Bytes a second, written as `50MB/s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ByteRate(pub u64);

impl FromStr for ByteRate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        match lower.strip_suffix("/s").unwrap_or(&lower).trim().parse() {
            Ok(ByteSize(bytes @ 1..)) => Ok(Self(bytes)),
            _ => Err(format!("`{text}` is not a rate: expected bytes a second above zero, such as 50MB/s")),
        }
    }
}

impl fmt::Display for ByteRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1_000_000, "MB"), (1 << 20, "MiB")];
        let (size, unit) =
            units.into_iter().find(|(size, _)| self.0.is_multiple_of(*size)).unwrap_or((1, "B"));
        write!(f, "{}{unit}/s", self.0 / size)
    }
}

written_as_text!(ByteRate, { "type": "string", "examples": ["50MB/s"] });

/// How a topic's offsets on the target relate to the source's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum OffsetsMode {
    /// Pads the start of the log, so that offsets are equal unless there are holes inside it.
    #[default]
    Auto,
    /// Also pads every hole with a marker. Offsets are equal, or the topic fails.
    Identical,
    /// Pads nothing. Offsets are translated exactly.
    Translated,
}

impl FromStr for OffsetsMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Auto, Self::Identical, Self::Translated]
            .into_iter()
            .find(|mode| mode.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| format!("`{text}` is not an offsets mode: expected auto, identical or translated"))
    }
}

impl fmt::Display for OffsetsMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Auto => "auto",
            Self::Identical => "identical",
            Self::Translated => "translated",
        })
    }
}

written_as_text!(OffsetsMode, { "enum": ["auto", "identical", "translated"] });

/// The longest name that Kafka gives a topic.
const MAX_TOPIC_NAME: usize = 249;

/// Whether Kafka accepts `name` for a topic.
pub fn is_topic_name(name: &str) -> bool {
    (1..=MAX_TOPIC_NAME).contains(&name.len())
        && !matches!(name, "." | "..")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// `#[serde(deserialize_with)]` for text that becomes a topic's name, or part of one.
pub(crate) fn name_part<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: From<String>,
{
    struct NamePart(String);

    impl FromStr for NamePart {
        type Err = String;

        fn from_str(text: &str) -> Result<Self, String> {
            check_name_part(text).map(|()| Self(text.to_owned()))
        }
    }

    deserializer.deserialize_str(Parsed(std::marker::PhantomData)).map(|NamePart(text)| text.into())
}

pub(crate) fn check_name_part(text: &str) -> Result<(), String> {
    if !text.is_empty() && is_topic_name(&format!("x{text}")) {
        return Ok(());
    }
    Err(format!("`{text}` cannot be part of a topic's name: expected letters, digits, `.`, `_` and `-`"))
}

/// A Kafka principal, such as `User:billing`. A bare name is a user.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Principal(String);

impl Principal {
    /// The principal as Kafka writes it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Principal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.trim().split_once(':').unwrap_or(("User", text.trim()));
        // Kafka compares the type exactly, so `user:` would silently grant nothing.
        let kind = if kind.eq_ignore_ascii_case("user") { "User" } else { kind };
        if kind.is_empty() || name.trim().is_empty() {
            return Err(format!("`{text}` is not a principal: expected a form such as User:billing"));
        }
        Ok(Self(format!("{kind}:{}", name.trim())))
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

written_as_text!(Principal, { "type": "string", "examples": ["User:billing"] });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit_and_may_use_days() {
        assert_eq!(parse_duration("7d"), Ok(Duration::from_secs(7 * 86_400)));
        assert_eq!(parse_duration(" 10 S "), Ok(Duration::from_secs(10)));
        assert_eq!(parse_duration("PT1H30M"), Ok(Duration::from_secs(5_400)));
        for bad in ["10", "-5s", "1 month", ""] {
            assert!(parse_duration(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_rate_is_written_back_exactly() {
        for text in ["50MB/s", "3MiB/s", "1234567B/s"] {
            assert_eq!(text.parse::<ByteRate>().unwrap().to_string(), text);
        }
        assert!("0MB/s".parse::<ByteRate>().is_err());
    }

    #[test]
    fn a_bare_principal_is_a_user() {
        for text in ["billing", "user:billing", "User: billing"] {
            assert_eq!(text.parse::<Principal>().unwrap().as_str(), "User:billing");
        }
    }
}
