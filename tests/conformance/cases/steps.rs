//! Requests that many cases make.

use cutover_wire::{Attributes, Batch, BatchBuilder, Codec, Producer};
use serde_json::{Value, json};

use crate::encode::text;
use crate::run::Run;

/// The time of the first record in a batch.
pub const THEN: i64 = 1_700_000_000_000;

pub fn batch_at(times: &[i64], codec: Codec) -> Batch {
    let mut builder = BatchBuilder::new();
    for time in times {
        builder.push(*time, Some(b"key"), Some(b"value"), &[(b"header", None)]);
    }
    builder.finish(codec)
}

pub fn batch(records: i64) -> Batch {
    batch_at(&Vec::from_iter(THEN..THEN + records), Codec::None)
}

/// `batch`, changed and with its checksum made right again.
pub fn altered(mut batch: Batch, change: impl FnOnce(&mut Batch)) -> Batch {
    change(&mut batch);
    batch.seal();
    batch
}

pub fn sequenced(producer: Producer, sequence: i32, records: i64) -> Batch {
    altered(batch(records), |batch| {
        (batch.header.producer, batch.header.base_sequence) = (producer, sequence)
    })
}

pub fn transactional(producer: Producer, sequence: i32, records: i64) -> Batch {
    altered(sequenced(producer, sequence, records), |batch| {
        batch.header.attributes = Attributes::TRANSACTIONAL
    })
}

/// The producer that a reply names.
pub fn producer(reply: &Value) -> Producer {
    let number = |name| reply[name].as_i64().unwrap_or(-1);
    Producer { id: number("ProducerId"), epoch: number("ProducerEpoch") as i16 }
}

/// `base` with the fields of `changes` set.
pub fn with(base: &Value, changes: Value) -> Value {
    let mut merged = base.clone();
    merged.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    merged
}

pub fn settings(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"Name": name, "Value": value})).collect()
}

pub fn produce_request(topic: &str, partition: i32, log: &[u8]) -> Value {
    json!({"Acks": -1, "TimeoutMs": 30000,
        "TopicData": [{"Name": topic, "PartitionData": [{"Index": partition, "Records": text(log)}]}]})
}

/// Asks for partition 0 from offset 0, unless `partition` says otherwise.
pub fn fetch_request(topic: &str, partition: Value) -> Value {
    let partition = with(&json!({"PartitionMaxBytes": 1_000_000}), partition);
    json!({"Topics": [{"Topic": topic, "Partitions": [partition]}]})
}

/// The entries of a commit.
pub fn offset(topic: &str, partition: i32, offset: i64) -> Value {
    json!([{"Name": topic, "Partitions": [{"PartitionIndex": partition, "CommittedOffset": offset}]}])
}

impl Run<'_> {
    pub fn topic(&mut self, suffix: &str, partitions: i32, configs: &[(&str, &str)]) -> String {
        let name = self.name(suffix);
        let topic = json!({"Name": name, "NumPartitions": partitions, "ReplicationFactor": 1, "Configs": settings(configs)});
        let reply = self.ask("CreateTopics", &json!({"Topics": [topic]}));
        assert_eq!(reply["Topics"][0]["ErrorCode"], 0, "{} answered {reply}", self.side);
        self.learn(&name);
        name
    }

    pub fn produce(&mut self, topic: &str, partition: i32, batch: &Batch) -> Value {
        self.send("Produce", produce_request(topic, partition, &batch.to_bytes()))
    }

    pub fn produce_in(&mut self, transaction: &str, topic: &str, partition: i32, batch: &Batch) -> Value {
        let request = produce_request(topic, partition, &batch.to_bytes());
        self.send("Produce", with(&request, json!({"TransactionalId": transaction})))
    }

    /// Reads a whole partition at both isolation levels.
    pub fn read(&mut self, topic: &str, partition: i32) {
        for level in [0, 1] {
            let request = fetch_request(topic, json!({"Partition": partition}));
            self.send("Fetch", with(&request, json!({"IsolationLevel": level})));
        }
    }

    pub fn list_offset(&mut self, topic: &str, partition: Value, isolation: i8) {
        let topics = json!([{"Name": topic, "Partitions": [partition]}]);
        self.send("ListOffsets", json!({"ReplicaId": -1, "IsolationLevel": isolation, "Topics": topics}));
    }

    pub fn delete_records(&mut self, topic: &str, partition: i32, offset: i64) {
        let topics =
            json!([{"Name": topic, "Partitions": [{"PartitionIndex": partition, "Offset": offset}]}]);
        self.send("DeleteRecords", json!({"Topics": topics, "TimeoutMs": 30000}));
    }

    /// Asks for all of a group's offsets, or those of `topics`.
    pub fn committed(&mut self, group: &str, topics: Value, stable: bool) {
        let groups = json!([{"GroupId": group, "Topics": topics}]);
        self.send(
            "OffsetFetch",
            json!({"GroupId": group, "Topics": topics, "Groups": groups, "RequireStable": stable}),
        );
    }

    pub fn init_producer(&mut self, transaction: Option<&str>) -> Producer {
        producer(
            &self.send(
                "InitProducerId",
                json!({"TransactionalId": transaction, "TransactionTimeoutMs": 600_000}),
            ),
        )
    }

    /// Waits until the markers of a transaction that has ended are in the logs.
    pub fn await_markers(&mut self, transaction: &str) {
        self.until("DescribeTransactions", json!({"TransactionalIds": [transaction]}), |reply| {
            !reply["TransactionStates"][0]["TransactionState"]
                .as_str()
                .unwrap_or_default()
                .starts_with("Prepare")
        });
    }

    /// Applies one operation to a setting: 0 sets, 1 deletes, 2 appends and 3 subtracts.
    pub fn configure(
        &mut self,
        (kind, resource): (i8, &str),
        name: &str,
        operation: i8,
        value: Option<&str>,
    ) {
        let configs = json!([{"Name": name, "ConfigOperation": operation, "Value": value}]);
        let resources = json!([{"ResourceType": kind, "ResourceName": resource, "Configs": configs}]);
        self.send("IncrementalAlterConfigs", json!({"Resources": resources}));
    }
}
