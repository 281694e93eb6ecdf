//! A member of a consumer group.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};

use super::{Stop, client_config};
use crate::Result;
use crate::backend::Access;
use crate::error::ensure;
use crate::history::TopicPartition;

const COMMIT_EVERY: Duration = Duration::from_millis(200);

/// One `consume` step.
pub(crate) struct Consumption {
    pub group: String,
    pub topics: Vec<String>,
    /// It ends when it has been at the end of this many partitions. Without this it runs until it is stopped.
    pub partitions: Option<usize>,
    pub access: Access,
    pub timeout: Duration,
}

impl Consumption {
    /// Reads, commits and leaves the group. Gives the first offset that it read in each partition.
    pub(crate) fn run(&self, stop: &Stop) -> Result<BTreeMap<TopicPartition, i64>> {
        let consumer: BaseConsumer = reading(&self.access, &self.group)
            .set("session.timeout.ms", "10000")
            .set("heartbeat.interval.ms", "1000")
            .create()?;
        consumer.subscribe(&Vec::from_iter(self.topics.iter().map(String::as_str)))?;

        let mut firsts: BTreeMap<String, BTreeMap<i32, i64>> = BTreeMap::new();
        let mut at_end = 0;
        let (began, mut committed) = (Instant::now(), Instant::now());
        while !stop.is_set() && self.partitions.is_none_or(|partitions| at_end < partitions) {
            let in_time = self.partitions.is_none() || began.elapsed() < self.timeout;
            ensure!(in_time, "group {} did not reach the end within {:?}", self.group, self.timeout);
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    let partitions = firsts.entry(message.topic().to_owned()).or_default();
                    partitions.entry(message.partition()).or_insert(message.offset());
                }
                Some(Err(KafkaError::PartitionEOF(_))) => at_end += 1,
                Some(Err(cause)) if is_final(&cause) => return Err(cause.into()),
                Some(Err(_)) | None => {}
            }
            if committed.elapsed() > COMMIT_EVERY {
                // The last commit, below, is the one that must succeed.
                let _ = consumer.commit_consumer_state(CommitMode::Async);
                committed = Instant::now();
            }
        }
        self.commit(&consumer)?;
        let firsts = firsts.into_iter().flat_map(|(topic, partitions)| {
            partitions.into_iter().map(move |(index, offset)| (TopicPartition::new(&*topic, index), offset))
        });
        Ok(firsts.collect())
    }

    fn commit(&self, consumer: &BaseConsumer) -> Result<()> {
        let deadline = Instant::now() + self.timeout;
        loop {
            match consumer.commit_consumer_state(CommitMode::Sync) {
                Err(cause) if cause.rdkafka_error_code() != Some(RDKafkaErrorCode::NoOffset) => {
                    ensure!(Instant::now() < deadline && !is_final(&cause), "group {}: {cause}", self.group);
                    std::thread::sleep(Duration::from_millis(100));
                }
                _ => return Ok(()),
            }
        }
    }
}

/// The settings of every consumer: it commits nothing by itself, and says when it is at a log's end.
pub(super) fn reading(access: &Access, group: &str) -> rdkafka::ClientConfig {
    let mut config = client_config(access);
    config
        .set("group.id", group)
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "earliest")
        .set("check.crcs", "true")
        .set("fetch.wait.max.ms", "50")
        .set("fetch.error.backoff.ms", "50")
        .set("fetch.queue.backoff.ms", "10");
    config
}

/// Whether reading on would not help.
pub(super) fn is_final(cause: &KafkaError) -> bool {
    use RDKafkaErrorCode::*;
    matches!(
        cause.rdkafka_error_code(),
        Some(
            TopicAuthorizationFailed
                | GroupAuthorizationFailed
                | Authentication
                | BadMessage
                | BadCompression
        )
    )
}
