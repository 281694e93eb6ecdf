//! Where logs start and end, and moving their start.

use std::sync::Arc;

use kafka_protocol::messages::delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::{
    DeleteRecordsRequest, ListOffsetsRequest, OffsetForLeaderEpochRequest, TopicName,
};

use super::{Cluster, Isolation, Led, PerPartition, TopicPartition, topic_name};

/// Which offset of a partition to look up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffsetAt {
    /// The log start, remote segments included.
    Earliest,
    /// The first offset on the broker's own disk. From Kafka 3.5.
    EarliestLocal,
    /// The high watermark, or the last stable offset under [`Isolation::Committed`].
    Latest,
    /// The first record stamped at or after this time, in milliseconds since 1970.
    Time(i64),
}

/// The answer to an [`OffsetAt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FoundOffset {
    /// The offset, or -1 if no record is that recent.
    pub offset: i64,
    /// The record's timestamp, after a lookup by time.
    pub timestamp: i64,
}

impl Cluster {
    /// Looks one offset up in each partition.
    pub async fn list_offsets(
        &self,
        questions: impl IntoIterator<Item = (TopicPartition, OffsetAt)>,
        isolation: Isolation,
    ) -> PerPartition<FoundOffset> {
        let entry = |index, epoch, at: &OffsetAt| {
            let timestamp = match *at {
                OffsetAt::Earliest => -2,
                OffsetAt::EarliestLocal => -4,
                OffsetAt::Latest => -1,
                OffsetAt::Time(time) => time.max(0),
            };
            let partition = ListOffsetsPartition::default().with_partition_index(index);
            partition.with_current_leader_epoch(epoch).with_timestamp(timestamp)
        };
        let topic = |led: &Led<'_, _>| {
            ListOffsetsTopic::default().with_name(topic_name(&led.topic)).with_partitions(led.map(entry))
        };
        let build = |led: &[Led<'_, _>]| {
            ListOffsetsRequest::default()
                .with_replica_id((-1).into())
                .with_isolation_level(isolation as i8)
                .with_timeout_ms(self.timeout_ms())
                .with_topics(led.iter().map(topic).collect())
        };
        self.ask_leaders(questions, build, |response, _, connection| {
            connection.throttle(response.throttle_time_ms);
            flatten(response.topics.into_iter().map(|topic| (topic.name, topic.partitions)), |found| {
                let answer = FoundOffset { offset: found.offset, timestamp: found.timestamp };
                (found.partition_index, found.error_code, answer)
            })
        })
        .await
    }

    /// Looks the same offset up in each partition.
    pub async fn offsets(
        &self,
        partitions: impl IntoIterator<Item = TopicPartition>,
        at: OffsetAt,
        isolation: Isolation,
    ) -> PerPartition<i64> {
        let questions: Vec<_> = partitions.into_iter().map(|name| (name, at)).collect();
        let found = self.list_offsets(questions, isolation).await;
        found.into_iter().map(|(name, found)| (name, found.map(|found| found.offset))).collect()
    }

    /// Where each leader epoch ends in its partition, or -1 if the leader cannot tell.
    ///
    /// For `None`, the current epoch, this is the true end of the log: it counts what is not replicated yet.
    pub async fn epoch_ends(
        &self,
        questions: impl IntoIterator<Item = (TopicPartition, Option<i32>)>,
    ) -> PerPartition<i64> {
        let entry = |index, current, asked: &Option<i32>| {
            let partition = OffsetForLeaderPartition::default().with_partition(index);
            partition.with_current_leader_epoch(current).with_leader_epoch(asked.unwrap_or(current))
        };
        let topic = |led: &Led<'_, _>| {
            OffsetForLeaderTopic::default().with_topic(topic_name(&led.topic)).with_partitions(led.map(entry))
        };
        let build = |led: &[Led<'_, _>]| {
            let request = OffsetForLeaderEpochRequest::default().with_replica_id((-1).into());
            request.with_topics(led.iter().map(topic).collect())
        };
        self.ask_leaders(questions, build, |response, _, _| {
            let topics = response.topics.into_iter().map(|topic| (topic.topic, topic.partitions));
            flatten(topics, |found| (found.partition, found.error_code, found.end_offset))
        })
        .await
    }

    /// Moves each log's start up to the given offset. Gives the new starts.
    pub async fn delete_records(
        &self,
        starts: impl IntoIterator<Item = (TopicPartition, i64)>,
    ) -> PerPartition<i64> {
        let entry = |index, _, start: &i64| {
            DeleteRecordsPartition::default().with_partition_index(index).with_offset(*start)
        };
        let topic = |led: &Led<'_, _>| {
            DeleteRecordsTopic::default().with_name(topic_name(&led.topic)).with_partitions(led.map(entry))
        };
        let build = |led: &[Led<'_, _>]| {
            let request = DeleteRecordsRequest::default().with_timeout_ms(self.timeout_ms());
            request.with_topics(led.iter().map(topic).collect())
        };
        self.ask_leaders(starts, build, |response, _, _| {
            let topics = response.topics.into_iter().map(|topic| (topic.name, topic.partitions));
            flatten(topics, |done| (done.partition_index, done.error_code, done.low_watermark))
        })
        .await
    }
}

fn flatten<P, V>(
    topics: impl Iterator<Item = (TopicName, Vec<P>)>,
    read: impl Fn(P) -> (i32, i16, V),
) -> Vec<(TopicPartition, i16, V)> {
    let mut all = Vec::new();
    for (name, partitions) in topics {
        let name: Arc<str> = name.as_str().into();
        for (index, code, answer) in partitions.into_iter().map(&read) {
            all.push((TopicPartition::new(name.clone(), index), code, answer));
        }
    }
    all
}
