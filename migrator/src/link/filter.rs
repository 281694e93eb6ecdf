//! Patterns that match whole names, and the include and exclude lists made of them.

use std::fmt;
use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::values::written_as_text;

/// A regular expression that matches a whole name.
#[derive(Debug, Clone)]
pub struct Pattern {
    text: String,
    matcher: Matcher,
}

/// A link may list thousands of plain names, which are too dear to compile and run one by one.
#[derive(Debug, Clone)]
enum Matcher {
    Name(String),
    Regex(Regex),
}

impl Pattern {
    /// A pattern that matches `name` and nothing else.
    pub fn literal(name: &str) -> Self {
        regex::escape(name).replace("\\-", "-").parse().expect("an escaped name is a regular expression")
    }

    /// Whether all of `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        match &self.matcher {
            Matcher::Name(only) => only == name,
            Matcher::Regex(regex) => regex.is_match(name),
        }
    }

    /// Whether it is a plain name. A dot is taken to mean itself.
    pub(crate) fn is_one_name(&self) -> bool {
        super::is_topic_name(&self.text.replace("\\.", ".").replace("\\-", "-"))
    }

    /// Whether the pattern spells `name` out, alone or as one of its alternatives.
    pub fn names(&self, name: &str) -> bool {
        self.matches(name)
            && self.text.split(['|', '(', ')', '^', '$']).any(|part| part.replace('\\', "") == name)
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // It would be a valid pattern that matches nothing.
        if text.contains(',') && !text.contains(['{', '[', '\\']) {
            return Err(format!(
                "`{text}` has a comma: expected one regular expression, with `|` between names"
            ));
        }
        let undotted = text.replace("\\.", "_");
        if !undotted.contains('.') && super::is_topic_name(&undotted) {
            return Ok(Self { text: text.to_owned(), matcher: Matcher::Name(text.replace('\\', "")) });
        }
        // Compiled alone first, so that `a)|(b` cannot escape the anchors.
        match Regex::new(text).and_then(|_| Regex::new(&format!("^(?:{text})$"))) {
            Ok(regex) if !text.is_empty() => {
                Ok(Self { text: text.to_owned(), matcher: Matcher::Regex(regex) })
            }
            Ok(_) => {
                Err("the pattern is empty: expected a regular expression such as `orders-.*`".to_owned())
            }
            Err(cause) => {
                let cause = cause.to_string();
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(format!(
                    "`{text}` is not a regular expression ({cause}): expected a form such as `orders-.*`"
                ))
            }
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Pattern {}

impl std::hash::Hash for Pattern {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

written_as_text!(Pattern, { "type": "string", "description": "A regular expression that matches a whole name" });

/// Chooses topics or groups by name. It is written as a pattern, a list of them, or `{include, exclude}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Filter {
    /// A name must match one of these. With none, every name is included.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<Pattern>,
    /// A name that matches one of these is left out, whatever includes it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<Pattern>,
}

impl Filter {
    /// Whether `name` is included and not excluded.
    pub fn matches(&self, name: &str) -> bool {
        self.includes(name) && self.excluded_by(name).is_none()
    }

    pub(crate) fn includes(&self, name: &str) -> bool {
        self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(name))
    }

    pub(crate) fn excluded_by(&self, name: &str) -> Option<&Pattern> {
        self.exclude.iter().find(|pattern| pattern.matches(name))
    }

    /// The names that are included one by one, and not excluded.
    pub(crate) fn spelled_out(&self) -> impl Iterator<Item = String> {
        let parts = self.include.iter().flat_map(|pattern| pattern.text.split('|'));
        parts
            .map(|part| part.replace("\\.", "."))
            .filter(|name| super::is_topic_name(name) && self.matches(name))
    }

    /// Whether the user spelled `name` out, which beats a default exclusion.
    pub(crate) fn names(&self, name: &str) -> bool {
        self.include.iter().any(|pattern| pattern.names(name))
    }
}

impl From<Pattern> for Filter {
    fn from(pattern: Pattern) -> Self {
        Self { include: vec![pattern], exclude: Vec::new() }
    }
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<Pattern>().map(Self::from)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lists {
    #[serde(default, deserialize_with = "included")]
    #[schemars(with = "OneOrMany")]
    include: Vec<Pattern>,
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "OneOrMany")]
    exclude: Vec<Pattern>,
}

struct OneOrMany;

impl JsonSchema for OneOrMany {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Patterns".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "anyOf": [generator.subschema_for::<Pattern>(), generator.subschema_for::<Vec<Pattern>>()]
        })
    }
}

impl<'de> Visitor<'de> for OneOrMany {
    type Value = Vec<Pattern>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a regular expression or a list of them")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![text.parse().map_err(E::custom)?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    deserializer.deserialize_any(OneOrMany)
}

fn included<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    not_empty(one_or_many(deserializer)?)
}

// An empty list reads as "nothing", and must not quietly come to mean "everything".
fn not_empty<E: de::Error>(patterns: Vec<Pattern>) -> Result<Vec<Pattern>, E> {
    if patterns.is_empty() {
        return Err(E::custom("the list is empty: expected a pattern; for none at all, write `exclude: .*`"));
    }
    Ok(patterns)
}

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;

        impl<'de> Visitor<'de> for Forms {
            type Value = Filter;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a regular expression, a list of them, or `{include: ..., exclude: ...}`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Filter, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Filter, A::Error> {
                Ok(Filter { include: not_empty(OneOrMany.visit_seq(list)?)?, exclude: Vec::new() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Filter, A::Error> {
                let Lists { include, exclude } = Lists::deserialize(MapAccessDeserializer::new(map))?;
                Ok(Filter { include, exclude })
            }
        }

        deserializer.deserialize_any(Forms)
    }
}

impl JsonSchema for Filter {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Filter".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "anyOf": [generator.subschema_for::<OneOrMany>(), Lists::json_schema(generator)]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names_only() {
        let pattern: Pattern = "orders|pay.*".parse().unwrap();
        assert!(pattern.matches("orders") && pattern.matches("payments"));
        assert!(!pattern.matches("orders-eu") && !pattern.matches("repay"));
        assert!("a)|(b".parse::<Pattern>().is_err());
    }

    #[test]
    fn only_a_name_that_is_spelled_out_counts_as_named() {
        let pattern: Pattern = r"(__audit|a\.b)|__x.*".parse().unwrap();
        assert!(pattern.names("__audit") && pattern.names("a.b"));
        assert!(!pattern.names("__xy"));
    }
}
