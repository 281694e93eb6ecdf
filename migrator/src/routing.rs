//! Which name a source topic has on the target.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::link::Pattern;
use crate::link::values::name_part;

/// One routing rule. With only `match`, the topic keeps its name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
pub struct Route {
    /// The source topics that the rule takes. `None` takes all.
    pub pattern: Option<Pattern>,
    /// What it does with them.
    pub destination: Destination,
}

/// How a route names the target topic.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Destination {
    /// As on the source.
    #[default]
    SameName,
    /// The source's name between two pieces of text, either of which may be empty.
    Around {
        /// Goes before the name.
        prefix: String,
        /// Goes after it.
        suffix: String,
    },
    /// This topic, for every source topic that the rule takes.
    Topic(String),
}

/// The target's name for `topic`, or `None` if no route takes it. With no routes, it keeps its name.
pub fn route(routes: &[Route], topic: &str) -> Option<String> {
    if routes.is_empty() {
        return Some(topic.to_owned());
    }
    first_match(routes, topic).map(|route| route.destination.name_for(topic))
}

/// The rule that decides where `topic` goes.
pub(crate) fn first_match<'a>(routes: &'a [Route], topic: &str) -> Option<&'a Route> {
    routes.iter().find(|route| route.pattern.as_ref().is_none_or(|pattern| pattern.matches(topic)))
}

/// Whether more than one source topic could come to be routed to `target` by name.
pub(crate) fn can_merge(routes: &[Route], target: &str) -> bool {
    let mut into = routes
        .iter()
        .filter(|route| matches!(&route.destination, Destination::Topic(name) if name == target));
    into.next().is_some_and(|first| {
        into.next().is_some() || !first.pattern.as_ref().is_some_and(Pattern::is_one_name)
    })
}

impl Destination {
    pub(crate) fn name_for(&self, topic: &str) -> String {
        match self {
            Self::SameName => topic.to_owned(),
            Self::Around { prefix, suffix } => format!("{prefix}{topic}{suffix}"),
            Self::Topic(name) => name.clone(),
        }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Route")]
struct Written {
    /// The source topics that the rule takes. The default is all.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pattern: Option<Pattern>,
    /// The one target topic. Several source topics are merged into it.
    #[serde(deserialize_with = "name_part", skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    /// Goes before the source's name.
    #[serde(deserialize_with = "name_part", skip_serializing_if = "Option::is_none")]
    prefix: Option<String>,
    /// Goes after the source's name.
    #[serde(deserialize_with = "name_part", skip_serializing_if = "Option::is_none")]
    suffix: Option<String>,
}

impl TryFrom<Written> for Route {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let destination = match (written.to, written.prefix, written.suffix) {
            (None, None, None) => Destination::SameName,
            (Some(topic), None, None) => Destination::Topic(topic),
            (None, prefix, suffix) => {
                Destination::Around { prefix: prefix.unwrap_or_default(), suffix: suffix.unwrap_or_default() }
            }
            (Some(_), ..) => {
                return Err("expected a route with either `to`, or `prefix` and `suffix`, not both");
            }
        };
        Ok(Self { pattern: written.pattern, destination })
    }
}

impl From<Route> for Written {
    fn from(Route { pattern, destination }: Route) -> Self {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        match destination {
            Destination::SameName => Self { pattern, ..Self::default() },
            Destination::Topic(topic) => Self { pattern, to: Some(topic), ..Self::default() },
            Destination::Around { prefix, suffix } => {
                Self { pattern, to: None, prefix: given(prefix), suffix: given(suffix) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_route_wins() {
        let routes: Vec<Route> = crate::yaml::parse(
            "[{match: cart-.*, to: carts}, {match: cart-eu, to: never}, {match: eu-.*, prefix: a., suffix: .b}, {match: stock}]",
            "routes",
        )
        .unwrap();
        assert_eq!(route(&routes, "cart-eu").as_deref(), Some("carts"));
        assert_eq!(route(&routes, "eu-x").as_deref(), Some("a.eu-x.b"));
        assert_eq!(route(&routes, "stock").as_deref(), Some("stock"));
        assert_eq!(route(&routes, "other"), None);
        assert_eq!(route(&[], "other").as_deref(), Some("other"));
    }
}
