//! A YAML document that is taken apart piece by piece, so that what remains is what was not understood.

use indexmap::IndexMap;
use serde::Deserialize;

/// Mappings keep their order, which routing rules depend on.
#[derive(Clone, Default, Deserialize)]
#[serde(untagged)]
pub enum Node {
    #[default]
    Nothing,
    Text(String),
    Flag(bool),
    Number(serde_json::Number),
    List(Vec<Node>),
    Map(IndexMap<String, Node>),
}

impl Node {
    pub fn has(&self, key: &str) -> bool {
        matches!(self, Self::Map(map) if map.contains_key(key))
    }

    /// Removes and gives what is at `path`, whose steps have `/` between them.
    pub fn take(&mut self, path: &str) -> Self {
        let Self::Map(map) = self else { return Self::Nothing };
        match path.split_once('/') {
            Some((first, rest)) => map.get_mut(first).map(|inner| inner.take(rest)),
            None => map.shift_remove(path),
        }
        .unwrap_or_default()
    }

    pub fn text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.trim().to_owned()),
            Self::Flag(flag) => Some(flag.to_string()),
            Self::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    /// Whether it is one of `words`, in any letter case.
    pub fn is(self, words: &[&str]) -> bool {
        self.text().is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(&text)))
    }

    pub fn list(self) -> Vec<Self> {
        if let Self::List(list) = self { list } else { Vec::new() }
    }

    /// Every value in it, by its path with dots between the steps, which starts with `at`.
    pub fn leaves(self, at: &str) -> Vec<(String, String)> {
        let below = |step: &str| if at.is_empty() { step.to_owned() } else { format!("{at}.{step}") };
        match self {
            Self::Map(map) => map.into_iter().flat_map(|(key, inner)| inner.leaves(&below(&key))).collect(),
            Self::List(list) => list
                .into_iter()
                .enumerate()
                .flat_map(|(index, inner)| inner.leaves(&below(&index.to_string())))
                .collect(),
            leaf => Vec::from_iter(leaf.text().map(|text| (at.to_owned(), text))),
        }
    }
}
