//! The harness's own hands on a cluster. They go around the proxy, so no network fault touches them.

use std::collections::BTreeMap;
use std::ops::Range;

use cutover_wire::cluster::{
    Content, FetchLimits, Fetched, Isolation, NewTopic, OffsetAt, PerPartition, topic_name,
};
use cutover_wire::{BatchBuilder, Cluster, Codec, Record, Route, TopicPartition};
use futures_util::future::try_join_all;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use kafka_protocol::messages::offset_fetch_request::OffsetFetchRequestGroup;
use kafka_protocol::messages::{DescribeProducersRequest, GroupId, OffsetFetchRequest};

use crate::Result;
use crate::backend::Brokers;
use crate::history::{self, Logs, Read, WriteId};
use crate::scenario::{Settings, TopicShape};
use crate::workload::{ID_HEADER, identify};

const FILLER_BATCH: i64 = 65_536;

/// Earliest and latest offsets.
pub(super) type Spans = BTreeMap<TopicPartition, Range<i64>>;

pub(super) struct Admin {
    pub cluster: Cluster,
    pub brokers: Box<dyn Brokers>,
}

impl Admin {
    /// Creates empty topics, each starting at its start offset.
    pub(super) async fn create(&self, topics: &[(&String, &TopicShape)]) -> Result<()> {
        let starts_of = |(name, shape): &(&String, &TopicShape)| -> Vec<_> {
            let starts = (0..shape.partition_count())
                .map(|it| (TopicPartition::new(&***name, it), shape.start_of(it)));
            starts.filter(|(_, start)| *start > 0).collect()
        };
        // Filler has no keys and no real timestamps, and is deleted, so the settings come after it.
        let (padded, plain): (Vec<_>, Vec<_>) = topics.iter().partition(|topic| !starts_of(topic).is_empty());
        let new = |(name, shape): &(&String, &TopicShape), configs| NewTopic {
            name: name.to_string(),
            partitions: shape.partition_count(),
            replication_factor: shape.replicas.map_or(-1, i16::from),
            configs,
        };
        let for_filler =
            [("cleanup.policy", "delete"), ("retention.ms", "-1")].map(|(k, v)| (k.into(), v.into()));
        let new_plain = plain.iter().map(|topic| new(topic, topic.1.settings.clone()));
        let new_padded = padded.iter().map(|topic| new(topic, for_filler.clone().into()));
        all_ok(self.cluster.create_topics(&Vec::from_iter(new_plain.chain(new_padded)), false).await?)?;

        let mut unstarted = Vec::new();
        for (partition, start) in padded.iter().flat_map(starts_of) {
            if !self.brokers.start_at(&partition, start)? {
                unstarted.push((partition, start));
            }
        }
        try_join_all(unstarted.iter().map(|(partition, start)| self.fill(partition, *start))).await?;
        all_ok(self.cluster.delete_records(unstarted).await)?;

        let changes = padded.iter().map(|(name, shape)| {
            let undone = for_filler.iter().map(|(name, _): &(String, String)| (name.clone(), None));
            (name.to_string(), undone.chain(setting(&shape.settings)).collect())
        });
        self.configure(changes.collect()).await
    }

    async fn fill(&self, partition: &TopicPartition, end: i64) -> Result<()> {
        let producer = self.cluster.new_producer().await?;
        let filler = |count| {
            let mut builder = BatchBuilder::new();
            (0..count).for_each(|_| builder.push(0, None, None, &[]));
            builder.finish_as(Codec::Zstd, producer, 0)
        };
        let mut batch = filler(end.min(FILLER_BATCH));
        for at in (0..end).step_by(FILLER_BATCH as usize) {
            if at > 0 && end - at < FILLER_BATCH {
                batch = filler(end - at);
            }
            batch.header.base_sequence = cutover_wire::sequence_after(0, at);
            batch.seal();
            self.cluster.produce(partition, &batch).await?;
        }
        Ok(())
    }

    /// Sets or removes topic settings, and waits until the brokers show them.
    pub(super) async fn configure(
        &self,
        changes: BTreeMap<String, BTreeMap<String, Option<String>>>,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        all_ok(self.cluster.alter_topic_configs(&changes, false).await?)?;
        let (names, mut retry) = (Vec::from_iter(changes.keys().cloned()), self.cluster.retry());
        loop {
            let now = all_ok(self.cluster.topic_configs(&names).await?)?;
            let shows = |topic: &String, name: &String, value: &Option<String>| {
                let entry =
                    now[topic].get(name).filter(|it| it.source == cutover_wire::cluster::ConfigSource::Topic);
                entry.is_some() == value.is_some()
            };
            let shown =
                changes.iter().all(|(topic, all)| all.iter().all(|(name, value)| shows(topic, name, value)));
            if shown || !retry.pause().await {
                return Ok(());
            }
        }
    }

    /// The partitions of those of the topics that exist.
    pub(super) async fn partitions<S: AsRef<str>>(&self, topics: &[S]) -> Result<Vec<TopicPartition>> {
        let metadata = self.cluster.describe_topics(topics).await?;
        let found = topics.iter().filter_map(|name| metadata.topics.get(name.as_ref()));
        Ok(found.flat_map(|topic| topic.topic_partitions()).collect())
    }

    pub(super) async fn spans<S: AsRef<str>>(&self, topics: &[S]) -> Result<Spans> {
        let partitions = self.partitions(topics).await?;
        let ask = |at| self.cluster.offsets(partitions.clone(), at, Isolation::Uncommitted);
        let (starts, ends) = (all_ok(ask(OffsetAt::Earliest).await)?, all_ok(ask(OffsetAt::Latest).await)?);
        Ok(starts
            .into_iter()
            .zip(ends.into_values())
            .map(|((name, start), end)| (name, start..end))
            .collect())
    }

    pub(super) async fn fetch(&self, from: Vec<(TopicPartition, i64)>) -> PerPartition<Fetched> {
        self.cluster
            .fetch(from, FetchLimits { isolation: Isolation::Committed, ..FetchLimits::default() })
            .await
    }

    /// The offset and number of every committed record. It steers waits; the checker reads with librdkafka.
    pub(super) async fn skim(&self, spans: &Spans) -> Result<Logs> {
        let (mut logs, mut left, mut scratch) = (Logs::new(), spans.clone(), Vec::new());
        loop {
            left.retain(|_, span| !span.is_empty());
            if left.is_empty() {
                return Ok(logs);
            }
            for (name, fetched) in
                self.fetch(left.iter().map(|(name, it)| (name.clone(), it.start)).collect()).await
            {
                let (fetched, span) = (fetched?, left.entry(name.clone()).or_default());
                let log = logs.entry(name.clone()).or_default();
                span.end = span.end.min(fetched.last_stable);
                for batch in fetched.batches() {
                    let corrupt = |cause| self.cluster.corrupt(&name, cause);
                    let (batch, content) = batch.map_err(corrupt)?;
                    if content == Content::Committed {
                        for record in batch.records(&mut scratch).map_err(corrupt)? {
                            let record = record.map_err(corrupt)?;
                            let content = history::Content::default();
                            let read = Read { offset: record.offset, id: id_of(&record), content };
                            log.extend(span.contains(&record.offset).then_some(read));
                        }
                    }
                    span.start = batch.header.next_offset();
                }
            }
        }
    }

    /// A group's commits, each with its leader epoch.
    pub(super) async fn commits(&self, group: &str) -> Result<BTreeMap<TopicPartition, (i64, i32)>> {
        let id = GroupId(group.to_owned().into());
        let build = |version| match version {
            ..8 => OffsetFetchRequest::default().with_group_id(id.clone()).with_topics(None),
            _ => OffsetFetchRequest::default().with_groups(vec![
                OffsetFetchRequestGroup::default().with_group_id(id.clone()).with_topics(None),
            ]),
        };
        let error = |reply: &kafka_protocol::messages::OffsetFetchResponse| {
            reply.groups.first().map_or(reply.error_code, |group| group.error_code)
        };
        let reply = self.cluster.call(Route::Coordinator(group), build, error).await?;
        let mut commits = BTreeMap::new();
        macro_rules! gather {
            ($topics:expr) => {
                for topic in $topics {
                    for it in topic.partitions.iter().filter(|it| it.committed_offset >= 0) {
                        let name = TopicPartition::new(topic.name.as_str(), it.partition_index);
                        commits.insert(name, (it.committed_offset, it.committed_leader_epoch));
                    }
                }
            };
        }
        gather!(&reply.topics);
        gather!(reply.groups.iter().flat_map(|group| &group.topics));
        Ok(commits)
    }

    /// How many producers the leaders of a topic remember.
    pub(super) async fn remembered_producers(&self, topic: &str) -> Result<usize> {
        let questions = self.partitions(&[topic]).await?.into_iter().map(|partition| (partition, ()));
        let counts = self.cluster.ask_leaders(
            questions,
            |led| {
                let indexes = led.iter().flat_map(|topic| topic.map(|index, _, ()| index)).collect();
                let asked =
                    TopicRequest::default().with_name(topic_name(topic)).with_partition_indexes(indexes);
                DescribeProducersRequest::default().with_topics(vec![asked])
            },
            |reply, _, _| {
                let partitions = reply.topics.into_iter().flat_map(|topic| topic.partitions);
                let name = |index| TopicPartition::new(topic, index);
                partitions
                    .map(|it| (name(it.partition_index), it.error_code, it.active_producers.len()))
                    .collect()
            },
        );
        Ok(all_ok(counts.await)?.values().sum())
    }
}

/// The write that a record claims to be.
pub(super) fn id_of(record: &Record<'_>) -> Option<WriteId> {
    identify(record.value.or_else(|| record.headers.clone().find(|(key, _)| *key == ID_HEADER.as_bytes())?.1))
}

/// Settings as changes that set them.
pub(super) fn setting(settings: &Settings) -> impl Iterator<Item = (String, Option<String>)> {
    settings.iter().map(|(name, value)| (name.clone(), Some(value.clone())))
}

/// Every answer, or the first error.
pub(super) fn all_ok<K: Ord, V>(answers: BTreeMap<K, cutover_wire::Result<V>>) -> Result<BTreeMap<K, V>> {
    answers.into_iter().map(|(key, answer)| Ok((key, answer?))).collect()
}
