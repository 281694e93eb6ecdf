//! Applications, played by librdkafka.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, FutureProducer, FutureRecord, Producer};

use crate::kafka::{Kafka, RUNTIME, Row};
use crate::world::eventually;

const PATIENCE: Duration = Duration::from_secs(60);

/// A transactional producer to partition 0 of one topic.
pub struct Transactions(BaseProducer, String);

impl Transactions {
    pub fn new(kafka: &Kafka, topic: &str) -> Self {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &kafka.address).set("transactional.id", topic);
        let producer: BaseProducer = config.create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        Self(producer, topic.to_owned())
    }

    pub fn open(&self, rows: &[Row]) -> &Self {
        self.0.begin_transaction().unwrap();
        for row in rows {
            let record = BaseRecord::to(&self.1).partition(0).key(&row.key).timestamp(row.timestamp);
            self.0.send(record.payload(row.value.as_deref().unwrap_or_default())).unwrap();
        }
        self.0.flush(PATIENCE).unwrap();
        self
    }

    /// Ends the transaction, and waits until its marker has brought the log's stable end to `end`.
    pub fn end(&self, kafka: &Kafka, commit: bool, end: i64) {
        if commit { self.0.commit_transaction(PATIENCE) } else { self.0.abort_transaction(PATIENCE) }
            .unwrap();
        eventually("the marker", || kafka.extent(&self.1, 0).end == end);
    }
}

/// Offsets 0..10 hold k0..k9, then come a marker, five aborted records and a marker, and 17..27 hold k10..k19.
pub fn write_with_holes(kafka: &Kafka, topic: &str) {
    let producer = Transactions::new(kafka, topic);
    producer.open(&Row::numbered(0..10)).end(kafka, true, 11);
    producer.open(&Row::numbered(100..105)).end(kafka, false, 17);
    producer.open(&Row::numbered(10..20)).end(kafka, true, 28);
}

/// A member that holds every partition of `topic` until it is dropped, and commits nothing.
pub fn join(kafka: &Kafka, group: &str, topic: &str, protocol: &str) -> BaseConsumer {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", &kafka.address)
        .set("group.id", group)
        .set("group.protocol", protocol)
        .set("client.id", "reader-1")
        .set("enable.auto.commit", "false")
        .create()
        .unwrap();
    consumer.subscribe(&[topic]).unwrap();
    eventually("the assignment", || {
        consumer.poll(Duration::from_millis(50));
        consumer.assignment().unwrap().count() > 0
    });
    consumer
}

/// Whether the user `app` can write one record to `topic`.
pub fn app_can_write(kafka: &Kafka, topic: &str) -> bool {
    let producer: FutureProducer = ClientConfig::new()
        .set("bootstrap.servers", &kafka.app_address)
        .set("security.protocol", "SASL_PLAINTEXT")
        .set("sasl.mechanism", "PLAIN")
        .set("sasl.username", "app")
        .set("sasl.password", "secret")
        .set("message.timeout.ms", "30000")
        .create()
        .unwrap();
    RUNTIME
        .block_on(producer.send(FutureRecord::to(topic).partition(0).key("app").payload("app"), PATIENCE))
        .is_ok()
}
