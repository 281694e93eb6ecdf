//! Gets target topics ready for their first record.

use std::collections::BTreeMap;
use std::sync::Arc;

use cutover_wire::cluster::{ConfigChanges, Configs, Isolation, NewTopic, OffsetAt, PerTopic, Topic};
use kafka_protocol::ResponseError;

use super::{Each, alter, defaults, follow, grow, is_objection, refusal};
use crate::catalog::LinkedTopic;
use crate::settings::{Defaults, MAX_MESSAGE, Planned, Values};
use crate::state::{Entry, StateLog};
use crate::{Error, Link, Result};

/// Why a topic cannot be mirrored as things stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    MorePartitions { has: usize, needs: usize },
    HoldsRecords { offsets: i64 },
    NotCreated { partitions: i32 },
    CompactedMerge,
}

impl Obstacle {
    /// The cause, and the fix.
    pub fn explain(self) -> (String, &'static str) {
        match self {
            Self::MorePartitions { has, needs } => (
                format!(
                    "it has {has} partitions and its source has {needs}, so keys would move to other partitions"
                ),
                "Delete it on the target, or route the source topic to another name",
            ),
            Self::HoldsRecords { offsets } => (
                format!(
                    "it already holds records, or has held them ({offsets} offsets), that this link did not write"
                ),
                "Delete it on the target, or route the source topic to another name",
            ),
            Self::NotCreated { partitions } => (
                format!(
                    "it does not exist, and the link may not create topics. It needs {partitions} partitions"
                ),
                "Create it as `cutover check` prints it",
            ),
            Self::CompactedMerge => (
                "it merges compacted topics, where one topic's key erases the same key of another".to_owned(),
                "Route them apart, or consent with `merge_compacted: true` under `per_topic`",
            ),
        }
    }
}

/// What stands in the way of starting `topic`. `existing` is its partition count on the target, and the sum of
/// its end offsets.
pub(crate) fn obstacle(
    topic: &LinkedTopic,
    sources: &[&Configs],
    existing: Option<(usize, i64)>,
    may_create: bool,
) -> Option<Obstacle> {
    let compacted = |source: &&Configs| Planned::new(&[source], false, &Default::default()).is_compacted();
    let needs = topic.partitions() as usize;
    match existing {
        _ if topic.merge && !topic.options.merge_compacted && sources.iter().any(compacted) => {
            Some(Obstacle::CompactedMerge)
        }
        Some((has, _)) if has > needs => Some(Obstacle::MorePartitions { has, needs }),
        Some((_, offsets @ 1..)) => Some(Obstacle::HoldsRecords { offsets }),
        None if !may_create => Some(Obstacle::NotCreated { partitions: topic.partitions() }),
        _ => None,
    }
}

/// The link's choice; else the source's, but at least three, as far as the target has brokers.
pub(crate) fn replication_factor(topic: &LinkedTopic, brokers: usize) -> i16 {
    let partitions = topic.sources.iter().flat_map(|source| &source.partitions);
    let on_source = partitions.map(|partition| partition.replicas.len()).min().unwrap_or(0);
    topic
        .options
        .replication_factor
        .map_or(on_source.max(3).min(brokers) as i16, |chosen| chosen.get().into())
}

/// The request that creates `topic` with its settings already held, so that it never runs on the target's defaults.
pub(crate) fn creation(
    topic: &LinkedTopic,
    planned: &Planned,
    defaults: &Defaults,
    brokers: usize,
) -> NewTopic {
    let chosen = topic.options.settings.clone().into_iter();
    let chosen = chosen.filter(|(key, _)| crate::settings::role(key) != crate::settings::Role::Held);
    NewTopic {
        name: topic.name.clone(),
        partitions: topic.partitions(),
        replication_factor: replication_factor(topic, brokers),
        configs: chosen.chain(planned.held(defaults)).collect(),
    }
}

/// Creates each topic, or adopts one that has never held a record and grows it. A topic that is refused is left
/// exactly as it was. On a reverse link a topic is adopted with its records.
pub async fn prepare(link: &Link, state: &StateLog, topics: &[&LinkedTopic]) -> Result<Each<Arc<Topic>>> {
    if topics.is_empty() {
        return Ok(Each::new());
    }
    let source_names: Vec<String> =
        topics.iter().flat_map(|topic| &topic.sources).map(|source| source.name.to_string()).collect();
    let (sources, defaults) =
        tokio::try_join!(async { Ok(link.source.topic_configs(&source_names).await?) }, defaults(link))?;
    let mut work = Work { link, state, defaults, open: BTreeMap::new(), failed: BTreeMap::new() };
    let existing = work.survey(topics, &sources).await?;
    let entries = work.open.iter().map(|(name, (_, planned))| Entry::put(name, planned));
    state.append(&entries.collect::<Vec<_>>()).await?;
    work.create(&existing).await?;
    work.adopt(&existing).await?;
    work.conclude().await
}

struct Work<'a> {
    link: &'a Link,
    state: &'a StateLog,
    defaults: Defaults,
    open: BTreeMap<String, (&'a LinkedTopic, Planned)>,
    failed: BTreeMap<String, Error>,
}

impl<'a> Work<'a> {
    fn fail(&mut self, topic: &str, error: impl Into<Error>) {
        self.open.remove(topic);
        self.failed.insert(topic.to_owned(), error.into());
    }

    /// Decides which topics may go ahead, and gives those of them that exist.
    async fn survey(
        &mut self,
        topics: &[&'a LinkedTopic],
        sources: &PerTopic<Configs>,
    ) -> Result<Vec<String>> {
        let target = &self.link.target;
        let found = target.describe_topics(topics.iter().map(|topic| &topic.name)).await?;
        let partitions: Vec<_> = found.topics.values().flat_map(|topic| topic.topic_partitions()).collect();
        let ends = target.offsets(partitions, OffsetAt::Latest, Isolation::Uncommitted).await;
        for &topic in topics {
            let judge = || -> Result<Planned> {
                if let Some(&code) = found
                    .missing
                    .get(&*topic.name)
                    .filter(|&&code| code != ResponseError::UnknownTopicOrPartition)
                {
                    target.check(format_args!("topic {}", topic.name), code.code(), None)?;
                }
                let configs =
                    topic.sources.iter().map(|source| sources[&*source.name].as_ref().map_err(Clone::clone));
                let configs: Vec<&Configs> = configs.collect::<Result<_, _>>()?;
                let mut existing = None;
                if let Some(there) = found.topics.get(&*topic.name) {
                    let offsets =
                        there.topic_partitions().map(|name| ends[&name].clone()).sum::<Result<i64, _>>()?;
                    let reversed = !self.state.control(&topic.name)?.origins.is_empty();
                    existing = Some((there.partitions.len(), if reversed { 0 } else { offsets }));
                }
                match obstacle(topic, &configs, existing, self.link.config.create_topics)
                    .map(Obstacle::explain)
                {
                    Some((cause, fix)) => Err(refusal(&topic.name, format!("{cause}. {fix}"))),
                    None => Ok(Planned::new(&configs, topic.merge, &topic.options)),
                }
            };
            match judge() {
                Ok(planned) => _ = self.open.insert(topic.name.clone(), (topic, planned)),
                Err(error) => self.fail(&topic.name, error),
            }
        }
        Ok(self.open.keys().filter(|name| found.topics.contains_key(name.as_str())).cloned().collect())
    }

    async fn create(&mut self, existing: &[String]) -> Result<()> {
        let (target, brokers) = (&self.link.target, self.link.target.cached().brokers.len());
        let missing = self.open.iter().filter(|(name, _)| existing.binary_search(name).is_err());
        let mut wanted: Vec<NewTopic> =
            missing.map(|(_, (topic, planned))| creation(topic, planned, &self.defaults, brokers)).collect();
        let mut answers = target.create_topics(&wanted, false).await?;
        wanted.retain_mut(|topic| {
            answers[&topic.name].as_ref().is_err_and(is_objection)
                && self.lower_limit(&topic.name, &mut topic.configs)
        });
        answers.extend(target.create_topics(&wanted, false).await?);
        for (name, answer) in answers {
            match answer {
                // Someone made it meanwhile, with who knows what settings. The next attempt surveys it.
                Err(error) if error.code() == Some(ResponseError::TopicAlreadyExists) => {
                    self.fail(
                        &name,
                        Error::TimedOut(format!(
                            "target cluster: topic {name}: it appeared while it was being created"
                        )),
                    );
                }
                Err(error) => self.fail(&name, error),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    async fn adopt(&mut self, existing: &[String]) -> Result<()> {
        let as_changes = |held: &BTreeMap<String, Values>| -> ConfigChanges {
            let set = |values: &Values| {
                values.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect()
            };
            held.iter().map(|(name, values)| (name.clone(), set(values))).collect()
        };
        let mut held: BTreeMap<String, Values> =
            existing.iter().map(|name| (name.clone(), self.open[name].1.held(&self.defaults))).collect();
        let mut answers = alter(self.link, as_changes(&held)).await?;
        held.retain(|name, values| {
            answers.get(name).is_some_and(|answer| answer.as_ref().is_err_and(is_objection))
                && self.lower_limit(name, values)
        });
        answers.extend(alter(self.link, as_changes(&held)).await?);
        for (name, answer) in answers {
            answer.unwrap_or_else(|error| self.fail(&name, error));
        }
        Ok(())
    }

    /// A managed service may cap the size limit below the room that we would like. False if it is already as low
    /// as the source's.
    fn lower_limit(&self, topic: &str, held: &mut Values) -> bool {
        let Some(needed) = self.open[topic].1.values.get(MAX_MESSAGE) else { return false };
        held.get_mut(MAX_MESSAGE).is_some_and(|limit| std::mem::replace(limit, needed.clone()) != *needed)
    }

    async fn conclude(mut self) -> Result<Each<Arc<Topic>>> {
        let topics: Vec<_> = self.open.values().map(|(topic, _)| *topic).collect();
        let mut grown = BTreeMap::new();
        for (name, outcome) in grow(self.link, &topics).await? {
            match outcome {
                Ok(topic) => _ = grown.insert(name, topic),
                Err(error) => self.fail(&name, error),
            }
        }
        let plans = self.open.iter().map(|(name, (_, planned))| (name.clone(), planned.clone())).collect();
        let (warnings, configs) = follow::apply(self.link, &plans, &self.defaults).await?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let prepared = configs.into_iter().map(|(name, configs)| {
            let prepared = configs.map(|_| grown[&name].clone()).map_err(Error::from);
            (name, prepared)
        });
        Ok(prepared.chain(self.failed.into_iter().map(|(name, error)| (name, Err(error)))).collect())
    }
}
