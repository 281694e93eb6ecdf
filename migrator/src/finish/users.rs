//! Who still reads or writes the source.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::cluster::{Led, topic_name};
use cutover_wire::{Cluster, TopicPartition};
use jiff::{SignedDuration, Timestamp};
use kafka_protocol::messages::DescribeProducersRequest;
use kafka_protocol::messages::describe_producers_request::TopicRequest;
use serde::Serialize;

use crate::groups::{Member, consumer_groups, examine};
use crate::survey::Survey;
use crate::{Link, Result};

/// A producer whose last record is older than this no longer counts as writing.
const RECENTLY: SignedDuration = SignedDuration::from_mins(15);

/// A group with members that reads some of the link's topics on the source.
#[derive(Clone, Debug, Serialize)]
pub struct Reader {
    /// The group.
    pub group: String,
    /// The link's topics that it reads.
    pub topics: Vec<String>,
    /// Its members.
    pub members: Vec<Member>,
}

/// A producer that has written to a source topic after its promotion, or lately if it is not promoted.
///
/// Kafka knows producers by number only, and only those that are idempotent.
#[derive(Clone, Debug, Serialize)]
pub struct Writer {
    /// The topic.
    pub topic: String,
    /// Its producer id.
    pub producer_id: i64,
    /// The timestamp of its last record.
    pub last_record: Timestamp,
}

/// Every group counts, not only the link's: the source is about to be retired under all of them.
pub(super) async fn readers(link: &Link, survey: &Survey) -> Result<Vec<Reader>> {
    let mut groups = examine(&link.source, &consumer_groups(&link.source).await?).await?;
    groups.retain(|_, (group, _)| !group.members.is_empty());
    let linked = BTreeSet::from_iter(survey.source_names());
    let readers = groups.into_iter().filter_map(|(name, (group, commits))| {
        let mut read: BTreeSet<_> = group.members.iter().flat_map(|member| &member.partitions).collect();
        if read.is_empty() {
            read.extend(commits.keys());
        }
        let topics: BTreeSet<_> =
            read.into_iter().map(|at| at.topic.to_string()).filter(|topic| linked.contains(topic)).collect();
        let members = group.members.iter().map(Member::from).collect();
        (!topics.is_empty()).then(|| Reader { group: name, topics: Vec::from_iter(topics), members })
    });
    Ok(readers.collect())
}

/// A source that does not tell, as before Kafka 2.8, gives none. Its late records still show.
pub(super) async fn writers(source: &Cluster, survey: &Survey) -> Vec<Writer> {
    let mut partitions = Vec::new();
    for topic in survey.topics.values() {
        partitions.extend(topic.late().iter().map(|late| late.topic_partition()));
        partitions.extend(topic.logs.keys().filter(|_| topic.promotion.is_none()).cloned());
    }
    let build = |led: &[Led<'_, ()>]| {
        let topic = |led: &Led<'_, ()>| {
            TopicRequest::default()
                .with_name(topic_name(&led.topic))
                .with_partition_indexes(led.map(|index, _, _| index))
        };
        DescribeProducersRequest::default().with_topics(led.iter().map(topic).collect())
    };
    let questions: Vec<_> = partitions.into_iter().map(|name| (name, ())).collect();
    let answers = source.ask_leaders(questions, build, |response, _, _| {
        let topics = response.topics.into_iter().flat_map(|topic| {
            let name = move |index| TopicPartition::new(topic.name.as_str(), index);
            topic
                .partitions
                .into_iter()
                .map(move |at| (name(at.partition_index), at.error_code, at.active_producers))
        });
        topics.collect()
    });
    let (now, mut last) = (Timestamp::now(), BTreeMap::new());
    for (name, producers) in answers.await {
        for producer in producers.unwrap_or_default() {
            let time = Timestamp::from_millisecond(producer.last_timestamp).unwrap_or_default();
            if now.duration_since(time) < RECENTLY {
                let latest = last.entry((name.topic.to_string(), producer.producer_id.0)).or_insert(time);
                *latest = time.max(*latest);
            }
        }
    }
    last.into_iter()
        .map(|((topic, producer_id), last_record)| Writer { topic, producer_id, last_record })
        .collect()
}
