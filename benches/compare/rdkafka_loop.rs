//! A consume-and-produce loop on librdkafka: the copy that someone would write by hand.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::Result;
use crate::tools::Job;

/// The variable that makes the benchmark's executable be this loop. It holds a [`Job`] as JSON.
pub const JOB: &str = "CUTOVER_BENCH_LOOP";

pub fn run(job: &Job) -> Result<()> {
    let client = |address: &str, settings: &[(&str, &str)]| {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", address);
        if let Some(authority) = &job.authority {
            config.set("security.protocol", "ssl").set("ssl.ca.location", authority.to_string_lossy());
        }
        settings.iter().for_each(|&(key, value)| _ = config.set(key, value));
        config
    };
    let reading = [
        ("group.id", "loop"),
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        ("isolation.level", "read_committed"),
        ("check.crcs", "true"),
        ("max.partition.fetch.bytes", "2097152"),
        ("queued.min.messages", "200000"),
        ("fetch.queue.backoff.ms", "2"),
    ];
    let writing = [
        ("enable.idempotence", "true"),
        ("compression.type", &job.codec),
        ("linger.ms", "10"),
        ("batch.size", "1000000"),
        ("batch.num.messages", "100000"),
        ("queue.buffering.max.messages", "200000"),
        ("delivery.report.only.error", "true"),
    ];
    let consumer: BaseConsumer = client(&job.source, &reading).create()?;
    let producer: BaseProducer = client(&job.target, &writing).create()?;
    let mut partitions = TopicPartitionList::new();
    (0..job.partitions)
        .try_for_each(|index| partitions.add_partition_offset(&job.topic, index, Offset::Beginning))?;
    consumer.assign(&partitions)?;

    for (count, message) in (0..job.records).zip(consumer.iter()) {
        let message = message?;
        let mut record = BaseRecord::<[u8], [u8]>::to(&job.topic).partition(message.partition());
        (record.key, record.payload, record.timestamp) =
            (message.key(), message.payload(), message.timestamp().to_millis());
        while let Err((error, refused)) = producer.send(record) {
            if error.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                return Err(error.into());
            }
            record = refused;
            producer.poll(Duration::from_millis(1));
        }
        if count % 4096 == 0 {
            producer.poll(Duration::ZERO);
        }
    }
    Ok(producer.flush(Duration::from_secs(300))?)
}
