//! Reads whole logs for the checker.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::consumer::{is_final, reading};
use super::record::read_of;
use crate::Result;
use crate::backend::Access;
use crate::error::ensure;
use crate::history::{Logs, Read, TopicPartition};

/// Reads partitions from their start to their end, at this `isolation.level`. `timeout` bounds each silence.
pub(crate) fn read_logs(
    access: &Access,
    spans: &BTreeMap<TopicPartition, Range<i64>>,
    isolation: &str,
    timeout: Duration,
) -> Result<Logs> {
    let mut assignment = TopicPartitionList::new();
    for (name, span) in spans.iter().filter(|(_, span)| !span.is_empty()) {
        assignment.add_partition_offset(&name.topic, name.partition, Offset::Offset(span.start))?;
    }
    let Some((first, _)) = spans.first_key_value().filter(|_| assignment.count() > 0) else {
        return Ok(Logs::new());
    };
    // librdkafka wants a group even for a reader that never joins or commits.
    let consumer: BaseConsumer =
        reading(access, &format!("{}-reader", first.topic)).set("isolation.level", isolation).create()?;
    consumer.assign(&assignment)?;

    let mut logs: BTreeMap<String, BTreeMap<i32, Vec<Read>>> = BTreeMap::new();
    let (mut unfinished, mut heard) = (assignment.count(), Instant::now());
    while unfinished > 0 {
        match consumer.poll(Duration::from_millis(500)) {
            Some(Ok(message)) => {
                let partitions = match logs.get_mut(message.topic()) {
                    Some(partitions) => partitions,
                    None => logs.entry(message.topic().to_owned()).or_default(),
                };
                partitions.entry(message.partition()).or_default().push(read_of(&message));
                heard = Instant::now();
            }
            Some(Err(KafkaError::PartitionEOF(_))) => unfinished -= 1,
            Some(Err(cause)) if is_final(&cause) => {
                return Err(format!("the target cannot be read: {cause}").into());
            }
            Some(Err(_)) | None => {
                ensure!(heard.elapsed() < timeout, "reading the target stalled for {timeout:?}")
            }
        }
    }
    let logs = logs.into_iter().flat_map(|(topic, partitions)| {
        partitions.into_iter().map(move |(index, reads)| (TopicPartition::new(&*topic, index), reads))
    });
    Ok(logs.collect())
}
