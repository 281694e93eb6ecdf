//! Which source topics go to which target topic, and why the others stay behind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Metadata, Topic};
use serde::Serialize;
use uuid::Uuid;

use crate::link::{self, OffsetsMode, TopicOptions};
use crate::state::TopicRecord;
use crate::{Link, LinkConfig, Result, routing};

/// The source's topics, sorted by what the link does with them.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The topics to have on the target, by their names there.
    pub topics: BTreeMap<String, LinkedTopic>,
    /// The source topics that stay behind.
    pub excluded: BTreeMap<String, Exclusion>,
    targets: BTreeMap<Arc<str>, String>,
}

/// One target topic, and what it is made from.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkedTopic {
    /// Its name on the target.
    pub name: String,
    /// Its source topics, by name. There is at least one.
    pub sources: Vec<Arc<Topic>>,
    /// It has several sources, or its route may bring it more.
    pub merge: bool,
    /// Its offsets mode. A merge and a reverse link are always translated.
    pub offsets: OffsetsMode,
    /// Whether its log start follows the source's.
    pub follows_log_start: bool,
    /// What the link says about it.
    pub options: TopicOptions,
}

/// Why a source topic stays behind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exclusion {
    /// No pattern of `topics` matches it.
    NotIncluded,
    /// This pattern of `topics.exclude` matches it.
    Excluded(String),
    /// Its name marks it as some tool's own. Spelling the name out includes it.
    Internal,
    /// The brokers or a link keep their state in it. Nothing includes it.
    Reserved,
    /// No route matches it.
    NoRoute,
    /// Its route gives it this name, which no topic of ours may have.
    BadName(String),
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotIncluded => f.write_str("the link's `topics` does not match it"),
            Self::Excluded(pattern) => write!(f, "the link excludes `{pattern}`"),
            Self::Internal => f.write_str("it is internal to some tool, going by its name"),
            Self::Reserved => f.write_str("it holds the state of the brokers or of a link"),
            Self::NoRoute => f.write_str("no route matches it"),
            Self::BadName(name) => write!(f, "its route names it `{name}`, which is too long or reserved"),
        }
    }
}

impl Catalog {
    /// Asks the source for its topics.
    pub async fn read(link: &Link) -> Result<Self> {
        Ok(Self::new(&link.config, &*link.source.metadata().await?))
    }

    /// Sorts the topics in `source`.
    pub fn new(config: &LinkConfig, source: &Metadata) -> Self {
        let mut catalog = Self::default();
        let mut sources = BTreeMap::<String, Vec<Arc<Topic>>>::new();
        for (name, topic) in &source.topics {
            match if topic.internal { Err(Exclusion::Reserved) } else { place(config, name) } {
                Ok(target) => {
                    catalog.targets.insert(name.clone(), target.clone());
                    sources.entry(target).or_default().push(topic.clone());
                }
                Err(reason) => _ = catalog.excluded.insert(name.to_string(), reason),
            }
        }
        let linked = sources
            .into_iter()
            .map(|(name, sources)| (name.clone(), LinkedTopic::new(config, name, sources)));
        catalog.topics = linked.collect();
        catalog
    }

    /// Where a source topic goes.
    pub fn target_of(&self, source: &str) -> Option<&LinkedTopic> {
        self.topics.get(self.targets.get(source)?)
    }

    /// Every source topic of the link.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Topic>> {
        self.topics.values().flat_map(|topic| &topic.sources)
    }

    /// Every source partition of the link.
    pub(crate) fn source_partitions(&self) -> Vec<TopicPartition> {
        self.sources().flat_map(|topic| topic.topic_partitions()).collect()
    }
}

impl LinkedTopic {
    fn new(config: &LinkConfig, name: String, sources: Vec<Arc<Topic>>) -> Self {
        let names: Vec<&str> = sources.iter().map(|source| &*source.name).collect();
        let (merge, options) = shape(config, &name, &names);
        let translated = merge || config.reverses.is_some();
        let offsets =
            if translated { OffsetsMode::Translated } else { options.offsets.unwrap_or(config.offsets) };
        Self {
            name,
            merge,
            offsets,
            follows_log_start: !translated && options.retention.is_none(),
            options,
            sources,
        }
    }

    /// How many partitions it needs: records keep theirs, so as many as its widest source has.
    pub fn partitions(&self) -> i32 {
        self.sources.iter().map(|source| source.partitions.len() as i32).max().unwrap_or(0)
    }

    /// What to store about it, once the target topic exists with this id.
    pub(crate) fn record(&self, id: Uuid) -> TopicRecord {
        TopicRecord {
            id,
            sources: self.sources.iter().map(|source| (source.name.to_string(), source.id)).collect(),
            partitions: self
                .sources
                .iter()
                .map(|source| (source.name.to_string(), source.partitions.len() as i32))
                .collect(),
            fills: self.offsets != OffsetsMode::Translated,
            identical: self.offsets == OffsetsMode::Identical,
            follows_log_start: self.follows_log_start,
        }
    }
}

/// Whether the target topic `name` is a merge of `sources`, and its options.
pub(crate) fn shape(config: &LinkConfig, name: &str, sources: &[&str]) -> (bool, TopicOptions) {
    let merge = sources.len() > 1 || routing::can_merge(&config.routes, name);
    (merge, config.options_for(&[&[name], sources].concat()))
}

/// The target's name for a source topic, which need not exist.
pub fn place(config: &LinkConfig, name: &str) -> Result<String, Exclusion> {
    if is_reserved(name) {
        return Err(Exclusion::Reserved);
    }
    if !config.topics.includes(name) {
        return Err(Exclusion::NotIncluded);
    }
    if let Some(pattern) = config.topics.excluded_by(name) {
        return Err(Exclusion::Excluded(pattern.to_string()));
    }
    if is_internal(name) && !config.topics.names(name) {
        return Err(Exclusion::Internal);
    }
    let target = routing::route(&config.routes, name).ok_or(Exclusion::NoRoute)?;
    if link::is_topic_name(&target) && !is_reserved(&target) {
        Ok(target)
    } else {
        Err(Exclusion::BadName(target))
    }
}

fn is_reserved(name: &str) -> bool {
    link::is_own(name) || ["__consumer_offsets", "__transaction_state", "__share_group_state"].contains(&name)
}

/// What Kafka, Confluent's components and MirrorMaker keep about one particular cluster.
fn is_internal(name: &str) -> bool {
    name.starts_with("__")
        || name.starts_with("_confluent")
        || name.ends_with(".checkpoints.internal")
        || name.starts_with("mm2-") && name.ends_with(".internal")
}

#[cfg(test)]
mod tests {
    use cutover_wire::cluster::Partition;

    use super::*;

    fn catalog(link: &str, topics: &[(&str, usize)]) -> Catalog {
        let topic = |&(name, partitions): &(&str, usize)| {
            let partitions = vec![Partition { leader: 0, leader_epoch: 0, replicas: vec![0] }; partitions];
            (name.into(), Arc::new(Topic { name: name.into(), id: Uuid::nil(), internal: false, partitions }))
        };
        let source = Metadata { topics: topics.iter().map(topic).collect(), ..Metadata::default() };
        Catalog::new(&crate::yaml::parse(link, "link").unwrap(), &source)
    }

    #[test]
    fn a_name_that_is_spelled_out_beats_a_default_exclusion() {
        let names =
            [("__audit", 1), ("__other", 1), ("__consumer_offsets", 1), ("_cutover-a-map", 1), ("tmp", 1)];
        let found = catalog("topics: {include: ['.*', __audit, __consumer_offsets], exclude: tmp}", &names);
        assert_eq!(Vec::from_iter(found.topics.keys()), ["__audit"]);
        assert_eq!(found.excluded["__other"], Exclusion::Internal);
        assert_eq!(found.excluded["__consumer_offsets"], Exclusion::Reserved);
        assert_eq!(found.excluded["_cutover-a-map"], Exclusion::Reserved);
        assert_eq!(found.excluded["tmp"], Exclusion::Excluded("tmp".into()));
    }

    #[test]
    fn a_merge_is_translated_and_as_wide_as_its_widest_source() {
        let link = "{offsets: identical, routes: [{match: cart-.*, to: carts}, {match: r-.*, to: r}, {match: a, to: b}]}";
        let found = catalog(link, &[("cart-eu", 2), ("cart-us", 5), ("r-1", 1), ("a", 1), ("z", 1)]);
        let carts = found.target_of("cart-eu").unwrap();
        assert_eq!(
            (carts.partitions(), carts.offsets, carts.follows_log_start),
            (5, OffsetsMode::Translated, false)
        );
        assert!(found.topics["r"].merge, "another topic may join it");
        assert_eq!((found.topics["b"].merge, found.topics["b"].offsets), (false, OffsetsMode::Identical));
        assert_eq!(found.excluded["z"], Exclusion::NoRoute);
    }

    #[test]
    fn each_option_comes_from_the_first_rule_that_sets_it() {
        let link = "per_topic: {a: {offsets: identical}, '.*': {offsets: translated, retention: {time: 7d}}}";
        let a = &catalog(link, &[("a", 1)]).topics["a"];
        assert_eq!((a.offsets, a.follows_log_start), (OffsetsMode::Identical, false));
    }
}
