//! Asks both clusters everything that the judgements need, in as few rounds as it can.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use cutover_wire::acl::Acl;
use cutover_wire::cluster::{Configs, Isolation, Metadata, OffsetAt, PerPartition, PerTopic};
use cutover_wire::{Cluster, Route, TopicPartition};
use kafka_protocol::messages::ApiVersionsRequest;

use super::CheckOptions;
use super::sample::{self, Sample};
use crate::catalog::{Catalog, LinkedTopic};
use crate::disk::{self, Outlook};
use crate::groups::linked_groups;
use crate::link::OffsetsMode;
use crate::settings::{Defaults, Planned};
use crate::state::{self, Promotion, StateLog};
use crate::{Error, Link, Result, acls, provision};

/// One source partition's log.
#[derive(Clone, Copy, Debug)]
pub struct Log {
    /// Where the mirror would read next.
    pub from: i64,
    /// The first offset of an open transaction, or else `end`.
    pub stable: i64,
    pub end: i64,
}

/// A cluster's ACLs, as far as we may know them.
pub enum Acls {
    NoAuthorizer,
    Hidden,
    Known(BTreeSet<Acl>),
}

/// How far the link has come with a topic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    New,
    /// New, on a reverse link: it continues the records that are there.
    Reversed,
    Begun,
    Promoted,
}

/// The source's groups that the link includes.
#[derive(Default)]
pub struct Groups {
    /// Those with commits on its topics.
    pub reading: Vec<String>,
    /// Those whose commits we may not read.
    pub denied: Vec<String>,
}

pub struct Survey {
    pub link: Link,
    pub catalog: Catalog,
    pub stages: BTreeMap<String, Stage>,
    pub source_configs: PerTopic<Configs>,
    pub logs: PerPartition<Log>,
    /// By source topic.
    pub samples: BTreeMap<Arc<str>, Sample>,
    /// The link's data and state topics on the target.
    pub target: Arc<Metadata>,
    pub target_configs: PerTopic<Configs>,
    pub target_ends: PerPartition<i64>,
    pub defaults: Defaults,
    pub round_trip: Duration,
    pub groups: Groups,
    pub source_acls: Acls,
    pub target_acls: Acls,
    pub disk: Outlook,
    /// By target topic. One whose sources' settings we may not read is missing.
    pub planned: BTreeMap<String, Planned>,
}

impl Survey {
    pub async fn take(link: &Link, state: Option<StateLog>, options: &CheckOptions) -> Result<Self> {
        let round_trip = round_trip(&link.target).await?;
        let catalog = Catalog::read(link).await?;
        let mut stages = BTreeMap::new();
        for name in catalog.topics.keys() {
            stages.insert(name.clone(), state.as_ref().map_or(Ok(Stage::New), |state| stage(state, name))?);
        }
        let own = state::topics(&link.config.name, 1).map(|topic| topic.name);
        let target = link.target.describe_topics(catalog.topics.keys().chain(&own)).await?;
        let new = || target.topics.values().filter(|topic| stages.get(&*topic.name) == Some(&Stage::New));
        let new_partitions: Vec<_> = new().flat_map(|topic| topic.topic_partitions()).collect();
        let existing: Vec<String> = target.topics.keys().map(|name| name.to_string()).collect();
        let source_names: Vec<String> = catalog.sources().map(|topic| topic.name.to_string()).collect();

        // A broker serves each connection one request at a time.
        let (for_configs, for_disk) = (link.source.fork(), link.fork());
        let read_source = async {
            let logs = logs(link, &catalog, state.as_ref(), &stages).await?;
            let samples = sample::take(&link.source, &logs, options).await;
            Ok((logs, samples))
        };
        let read_configs = async {
            let configs = for_configs.topic_configs(&source_names).await?;
            let mut found = acls_of(&for_configs).await?;
            if let Acls::Known(known) = &mut found {
                acls::drop_own(link, state.as_ref(), known)?;
            }
            Ok((configs, found, groups(link, &for_configs, &catalog).await?))
        };
        let read_target = async {
            let ends = link.target.offsets(new_partitions, OffsetAt::Latest, Isolation::Uncommitted).await;
            let configs = link.target.topic_configs(&existing).await?;
            Ok((ends, configs, provision::defaults(link).await?, acls_of(&link.target).await?))
        };
        let (
            (logs, samples),
            (source_configs, source_acls, groups),
            (target_ends, target_configs, defaults, target_acls),
            disk,
        ) = tokio::try_join!(read_source, read_configs, read_target, disk::outlook(&for_disk, &catalog))?;
        let plan = |topic: &LinkedTopic| {
            Some(Planned::new(&configs_of(&source_configs, topic)?, topic.merge, &topic.options))
        };
        let planned =
            catalog.topics.values().filter_map(|topic| Some((topic.name.clone(), plan(topic)?))).collect();
        Ok(Self {
            link: link.clone(),
            catalog,
            stages,
            source_configs,
            logs,
            samples,
            target,
            target_configs,
            target_ends,
            defaults,
            round_trip,
            groups,
            source_acls,
            target_acls,
            disk,
            planned,
        })
    }

    /// The logs of a topic's sources, but for those that could not be asked.
    pub fn logs_of<'a>(&'a self, topic: &'a LinkedTopic) -> impl Iterator<Item = (TopicPartition, Log)> + 'a {
        let partitions = topic.sources.iter().flat_map(|source| source.topic_partitions());
        partitions.filter_map(|name| self.logs.get(&name)?.as_ref().ok().map(|log| (name, *log)))
    }

    /// What was read of a topic's sources, put together.
    pub fn sample_of(&self, topic: &LinkedTopic) -> Sample {
        topic
            .sources
            .iter()
            .filter_map(|source| self.samples.get(&source.name))
            .fold(Sample::default(), Sample::and)
    }

    /// The topics that are not promoted yet.
    pub fn open_topics(&self) -> impl Iterator<Item = &LinkedTopic> {
        self.catalog.topics.values().filter(|topic| self.stages[&topic.name] != Stage::Promoted)
    }

    pub fn pads_holes(&self) -> bool {
        self.open_topics().any(|topic| topic.offsets == OffsetsMode::Identical)
    }
}

/// The settings of each of a topic's sources, if we may read them all.
pub fn configs_of<'a>(all: &'a PerTopic<Configs>, topic: &LinkedTopic) -> Option<Vec<&'a Configs>> {
    topic.sources.iter().map(|source| all.get(&*source.name)?.as_ref().ok()).collect()
}

fn stage(state: &StateLog, topic: &str) -> Result<Stage> {
    Ok(match (state.get::<Promotion>(topic)?, state.topic(topic)?) {
        (Some(_), _) => Stage::Promoted,
        (None, Some(_)) => Stage::Begun,
        (None, None) if state.control(topic)?.origins.is_empty() => Stage::New,
        (None, None) => Stage::Reversed,
    })
}

async fn logs(
    link: &Link,
    catalog: &Catalog,
    state: Option<&StateLog>,
    stages: &BTreeMap<String, Stage>,
) -> Result<PerPartition<Log>> {
    let open = catalog.topics.values().filter(|topic| stages[&topic.name] != Stage::Promoted);
    let partitions: Vec<_> =
        open.flat_map(|topic| &topic.sources).flat_map(|source| source.topic_partitions()).collect();
    let second = link.source.fork();
    let (mut starts, (mut ends, stables)) =
        tokio::join!(second.offsets(partitions.clone(), OffsetAt::Earliest, Isolation::Uncommitted), async {
            // In this order, records that arrive meanwhile cannot look like an open transaction.
            let ends =
                link.source.offsets(partitions.clone(), OffsetAt::Latest, Isolation::Uncommitted).await;
            (ends, link.source.offsets(partitions.clone(), OffsetAt::Latest, Isolation::Committed).await)
        });
    let mut logs = PerPartition::new();
    for (name, stable) in stables {
        let (Some(start), Some(end), Some(topic)) =
            (starts.remove(&name), ends.remove(&name), catalog.target_of(&name.topic))
        else {
            continue;
        };
        let position = match (state, stages[&topic.name]) {
            (Some(state), Stage::Reversed) => state.control(&topic.name)?.origin(name.partition).source.0,
            (Some(state), Stage::Begun) => {
                let checkpoint = state.checkpoint(
                    &TopicPartition::new(&*topic.name, name.partition),
                    state.control(&topic.name)?.copy,
                )?;
                checkpoint.and_then(|at| Some(at.lane_of(&name.topic)?.position.0)).unwrap_or(0)
            }
            _ => 0,
        };
        let log = || -> cutover_wire::Result<Log> {
            let end = end?;
            Ok(Log { from: start?.max(position).min(end), stable: stable?.min(end), end })
        };
        logs.insert(name, log());
    }
    Ok(logs)
}

async fn groups(link: &Link, source: &Cluster, catalog: &Catalog) -> Result<Groups> {
    let mut included = match linked_groups(link, source).await {
        Err(Error::Cluster(error)) if error.is_denied() => BTreeSet::new(),
        listed => BTreeSet::from_iter(listed?),
    };
    // Without Describe on the cluster, a group that we may not describe is not listed.
    included.extend(link.config.groups.spelled_out());
    let mut groups = Groups::default();
    for (name, commits) in source.commits(included, false).await {
        match commits {
            Ok(commits) if commits.keys().any(|at| catalog.target_of(&at.topic).is_some()) => {
                groups.reading.push(name)
            }
            Err(error) if error.is_denied() => groups.denied.push(name),
            _ => {}
        }
    }
    Ok(groups)
}

async fn acls_of(cluster: &Cluster) -> Result<Acls> {
    match cluster.acls().await {
        Ok(None) | Err(cutover_wire::Error::Unsupported { .. }) => Ok(Acls::NoAuthorizer),
        Ok(Some(acls)) => Ok(Acls::Known(acls)),
        Err(error) if error.is_denied() => Ok(Acls::Hidden),
        Err(error) => Err(error.into()),
    }
}

async fn round_trip(cluster: &Cluster) -> Result<Duration> {
    let (connection, mut best) = (cluster.connection(Route::Any).await?, Duration::MAX);
    for _ in 0..3 {
        let started = Instant::now();
        connection.send(&ApiVersionsRequest::default()).await?;
        best = best.min(started.elapsed());
    }
    Ok(best)
}
