//! Asks one cluster what it holds, in a few rounds of bulk requests.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::time::{Duration, Instant};

use cutover_migrator::{LinkConfig, Result};
use cutover_wire::cluster::{Commits, Configs, Isolation, OffsetAt};
use cutover_wire::{Cluster, TopicPartition};

use super::sample::{self, Sample};
use crate::scenario::Side;

/// For how long the logs are watched, to learn their rates.
const WATCH: Duration = Duration::from_secs(2);

/// What a cluster holds, at its real size.
#[derive(Default)]
pub(super) struct Survey {
    pub side: Side,
    pub brokers: u8,
    pub topics: BTreeMap<String, Topic>,
    pub groups: BTreeMap<String, Group>,
}

#[derive(Default)]
pub(super) struct Topic {
    /// The earliest and latest offsets of each partition.
    pub spans: Vec<Range<i64>>,
    pub replicas: usize,
    /// Empty if we may not read them.
    pub configs: Configs,
    pub sample: Sample,
    pub offsets_a_second: f64,
    /// A partition in which one transaction stayed open for as long as it was watched.
    pub stalled: Option<u16>,
}

#[derive(Default)]
pub(super) struct Group {
    /// In the surveyed topics.
    pub commits: Commits,
    pub has_members: bool,
}

impl Topic {
    pub(super) fn offsets(&self) -> i64 {
        self.spans.iter().map(|span| span.end - span.start).sum()
    }
}

type Offsets = BTreeMap<TopicPartition, i64>;

impl Survey {
    pub(super) async fn of_source(cluster: &Cluster, names: &[String], link: &LinkConfig) -> Result<Self> {
        let (mut survey, spans) = Self::of_topics(cluster, Side::Source, names).await?;
        let began = Instant::now();
        let partitions = Vec::from_iter(spans.keys().cloned());
        let watch = async {
            let watcher = cluster.fork();
            let stable = offsets(&watcher, &partitions, OffsetAt::Latest, Isolation::Committed).await?;
            tokio::time::sleep_until((began + WATCH).into()).await;
            let ends = offsets(&watcher, &partitions, OffsetAt::Latest, Isolation::Uncommitted).await?;
            let watched = began.elapsed();
            let open = Vec::from_iter(partitions.iter().filter(|it| stable[it] < spans[it].end).cloned());
            let mut stalled = offsets(&watcher, &open, OffsetAt::Latest, Isolation::Committed).await?;
            stalled.retain(|name, now| *now == stable[name]);
            Ok((ends, watched, stalled))
        };
        let sampling = async { Ok(sample::take(cluster, &spans).await) };
        let for_groups = cluster.fork();
        let ((ends, watched, stalled), mut samples, groups) =
            tokio::try_join!(watch, sampling, survey.groups_of(&for_groups, link))?;

        survey.groups = groups;
        for (name, topic) in &mut survey.topics {
            let partitions =
                (0..topic.spans.len()).map(|index| TopicPartition::new(name.as_str(), index as i32));
            let grown: i64 = partitions.clone().map(|it| ends[&it] - spans[&it].end).sum();
            topic.offsets_a_second = grown.max(0) as f64 / watched.as_secs_f64();
            topic.stalled =
                partitions.clone().position(|it| stalled.contains_key(&it)).map(|index| index as u16);
            topic.sample = samples.remove(name.as_str()).unwrap_or_default();
        }
        Ok(survey)
    }

    /// The target's records are not read.
    pub(super) async fn of_target(cluster: &Cluster, names: &[String], link: &LinkConfig) -> Result<Self> {
        let (survey, _) = Self::of_topics(cluster, Side::Target, names).await?;
        Ok(Self { groups: survey.groups_of(cluster, link).await?, ..survey })
    }

    async fn of_topics(
        cluster: &Cluster,
        side: Side,
        names: &[String],
    ) -> Result<(Self, BTreeMap<TopicPartition, Range<i64>>)> {
        let metadata = cluster.describe_topics(BTreeSet::from_iter(names)).await?;
        let partitions = Vec::from_iter(metadata.topics.values().flat_map(|topic| topic.topic_partitions()));
        let mut configs =
            cluster.topic_configs(&Vec::from_iter(metadata.topics.keys().map(ToString::to_string))).await?;
        let starts = offsets(cluster, &partitions, OffsetAt::Earliest, Isolation::Uncommitted).await?;
        let ends = offsets(cluster, &partitions, OffsetAt::Latest, Isolation::Uncommitted).await?;
        let spans = BTreeMap::from_iter(
            starts
                .into_iter()
                .zip(ends.into_values())
                .map(|((name, start), end)| (name, start..end.max(start))),
        );

        let mut survey =
            Self { side, brokers: metadata.brokers.len().try_into().unwrap_or(u8::MAX), ..Self::default() };
        for (name, topic) in &metadata.topics {
            let configs = match configs.remove(&**name).transpose() {
                Err(error) if error.is_denied() => None,
                configs => configs?,
            };
            let topic = Topic {
                spans: topic.topic_partitions().map(|it| spans[&it].clone()).collect(),
                replicas: topic.partitions.iter().map(|it| it.replicas.len()).min().unwrap_or(1),
                configs: configs.unwrap_or_default(),
                ..Topic::default()
            };
            survey.topics.insert(name.to_string(), topic);
        }
        Ok((survey, spans))
    }

    /// The link's groups that have commits in these topics, or on the target members.
    async fn groups_of(&self, cluster: &Cluster, link: &LinkConfig) -> Result<BTreeMap<String, Group>> {
        let listed = match cluster.list_groups().await {
            Err(error) if error.is_denied() => BTreeMap::new(),
            listed => listed?,
        };
        let names = Vec::from_iter(listed.into_keys().filter(|name| link.includes_group(name)));
        let mut groups = BTreeMap::<_, Group>::new();
        for (name, commits) in cluster.commits(names.clone(), false).await {
            let mut commits =
                commits.or_else(|error| if error.is_denied() { Ok(Commits::new()) } else { Err(error) })?;
            commits.retain(|partition, _| self.topics.contains_key(&*partition.topic));
            groups.extend((!commits.is_empty()).then_some((name, Group { commits, has_members: false })));
        }
        if self.side == Side::Target {
            for (name, group) in cluster.describe_groups(names).await {
                if group.is_ok_and(|group| !group.members.is_empty()) {
                    groups.entry(name).or_default().has_members = true;
                }
            }
        }
        Ok(groups)
    }
}

async fn offsets(
    cluster: &Cluster,
    partitions: &[TopicPartition],
    at: OffsetAt,
    isolation: Isolation,
) -> Result<Offsets> {
    let answers = cluster.offsets(partitions.to_vec(), at, isolation).await;
    answers.into_iter().map(|(name, offset)| Ok((name, offset?))).collect()
}

/// Its real size, in a sentence.
impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spans = || self.topics.values().flat_map(|topic| &topic.spans);
        let rate: f64 = self.topics.values().map(|topic| topic.offsets_a_second).sum();
        write!(
            f,
            "The real source had topics: {}, partitions: {}, groups: {}, offsets: {}, offsets a second: {rate:.0}, \
             highest start offset: {}.",
            self.topics.len(),
            spans().count(),
            self.groups.len(),
            self.topics.values().map(Topic::offsets).sum::<i64>(),
            spans().map(|span| span.start).max().unwrap_or(0),
        )
    }
}
