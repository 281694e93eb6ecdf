//! The regular expressions that clients send, which match a whole name.

use kafka_protocol::ResponseError::InvalidRegularExpression;
use regex_lite::Regex;

use crate::refusal::{Refusal, Verdict};

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    pub source: String,
    anchored: Regex,
}

impl Pattern {
    pub fn new(source: &str) -> Verdict<Self> {
        // Compiled alone first, or `a)(b` would pass by borrowing the anchor's parentheses.
        let anchored =
            Regex::new(source).and_then(|_| Regex::new(&format!("^(?:{source})$"))).map_err(|error| {
                Refusal::new(
                    InvalidRegularExpression,
                    format!("`{source}` is not a valid regular expression: {error}."),
                )
            })?;
        Ok(Self { source: source.to_owned(), anchored })
    }

    pub fn matches(&self, name: &str) -> bool {
        self.anchored.is_match(name)
    }
}
