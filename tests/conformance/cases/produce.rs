//! Writing records.

use cutover_wire::{Attributes, Batch, BatchBuilder, Codec, Producer};
use serde_json::json;

use super::steps::{THEN, altered, batch, batch_at, produce_request, sequenced, transactional, with};
use crate::run::Run;

pub fn produce_and_refuse(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    for codec in Codec::ALL {
        run.produce(&topic, 0, &batch_at(&[THEN, THEN + 1], codec));
    }
    let good = batch(1).to_bytes();
    let request = produce_request(&topic, 1, &good);
    run.send("Produce", with(&request, json!({"Acks": 1})));
    run.send("Produce", with(&request, json!({"Acks": 2})));
    run.post("Produce", with(&request, json!({"Acks": 0})));
    run.send("Produce", request);
    run.produce(&topic, 2, &batch(1));
    run.produce(&topic, -1, &batch(1));
    run.produce(&run.name("absent"), 0, &batch(1));
    run.produce(&topic, 0, &altered(batch(2), |batch| batch.header.count = 3));
    run.read(&topic, 0);
    run.read(&topic, 1);
}

pub fn batch_validation(run: &mut Run) {
    let topic = run.topic("t", 1, &[]);
    let changes: [fn(&mut Batch); 10] = [
        |batch| batch.header.base_offset = 5,
        |batch| batch.header.leader_epoch = 9,
        |batch| batch.header.last_offset_delta = 7,
        |batch| batch.header.last_offset_delta = -1,
        |batch| (batch.header.count, batch.header.last_offset_delta) = (0, -1),
        |batch| batch.header.max_timestamp = 0,
        |batch| batch.header.attributes = batch.header.attributes.with(Attributes::CONTROL),
        |batch| batch.header.attributes = batch.header.attributes.with(Attributes::LOG_APPEND_TIME),
        |batch| batch.header.attributes = batch.header.attributes.with(Attributes::TRANSACTIONAL),
        |batch| batch.header.producer = Producer { id: 1 << 50, epoch: 0 },
    ];
    for change in changes {
        for codec in [Codec::None, Codec::Gzip] {
            run.produce(&topic, 0, &altered(batch_at(&[THEN, THEN + 1], codec), change));
        }
    }
    let good = batch(1).to_bytes();
    for log in [&[][..], &good[..good.len() - 1], &good.repeat(2)] {
        run.send("Produce", produce_request(&topic, 0, log));
    }
    let mut damaged = batch(1);
    damaged.header.crc ^= 1;
    run.produce(&topic, 0, &damaged);
    run.produce(&topic, 0, &batch_at(&[-1], Codec::None));
    run.learn("__consumer_offsets");
    run.produce("__consumer_offsets", 0, &batch(1));
    run.read(&topic, 0);
}

pub fn topic_rules_for_records(run: &mut Run) {
    let mut keyless = BatchBuilder::new();
    keyless.push(THEN, Some(b""), None, &[]);
    keyless.push(THEN, None, Some(b"value"), &[]);
    let batches = [
        batch(2),
        batch(40),
        keyless.finish(Codec::None),
        batch_at(&[THEN + 5, THEN], Codec::Snappy),
        batch_at(&[THEN, 4_000_000_000_000], Codec::None),
    ];
    let rules = [
        ("cleanup.policy", "compact"),
        ("compression.type", "zstd"),
        ("compression.type", "uncompressed"),
        ("max.message.bytes", "200"),
        ("message.timestamp.before.max.ms", "1000"),
        ("message.timestamp.type", "LogAppendTime"),
        ("min.insync.replicas", "2"),
    ];
    for (index, rule) in rules.into_iter().enumerate() {
        let topic = run.topic(&index.to_string(), 1, &[rule]);
        for batch in &batches {
            run.produce(&topic, 0, batch);
        }
        run.read(&topic, 0);
        run.delete_records(&topic, 0, 0);
    }
}

pub fn idempotence(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    let first = run.init_producer(None);
    let second = Producer { epoch: 1, ..first };
    // A repeat, a gap, an overlap, enough batches to forget the first, and the first again.
    for (sequence, records) in
        [(0, 2), (0, 2), (3, 1), (1, 2), (2, 1), (3, 1), (4, 1), (5, 1), (6, 1), (0, 2)]
    {
        run.produce(&topic, 0, &sequenced(first, sequence, records));
    }
    for (producer, sequence) in [(second, 7), (second, 0), (first, 7)] {
        run.produce(&topic, 0, &sequenced(producer, sequence, 1));
    }
    for sequence in [i32::MAX, 1, 0] {
        run.produce(&topic, 1, &sequenced(first, sequence, 2));
    }
    run.produce(&topic, 0, &transactional(second, 1, 1));
    run.read(&topic, 0);
    let topics = json!([{"Name": topic, "PartitionIndexes": [0, 1, 2]},
        {"Name": run.name("absent"), "PartitionIndexes": [0]}, {"Name": "bad name", "PartitionIndexes": [0]}]);
    run.send("DescribeProducers", json!({"Topics": topics}));
}
