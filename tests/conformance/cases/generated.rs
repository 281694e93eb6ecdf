//! Sequences that proptest draws. The seed is fixed, so both brokers get the same ones; `CONFORMANCE_SEED` changes it.

use std::fmt::Debug;

use cutover_wire::{Codec, Producer};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::steps::{THEN, altered, batch_at, fetch_request, offset, producer, transactional, with};
use super::{classic_groups, configs, consumer_groups, topics, transactions};
use crate::run::Run;

fn sequences<T: Debug>(count: usize, length: usize, step: impl Strategy<Value = T>) -> Vec<Vec<T>> {
    let seed = std::env::var("CONFORMANCE_SEED").map_or(0, |seed| seed.parse().expect("a number"));
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let sequence = prop::collection::vec(step, length);
    (0..count).map(|_| sequence.new_tree(&mut runner).unwrap().current()).collect()
}

pub fn generated_logs(run: &mut Run) {
    let times = prop::collection::vec(THEN..THEN + 50, 1..4);
    let step = (0..8, times, select(&Codec::ALL[..]), 0..3i16, 0..4i32, -1..25i64);
    for (index, steps) in sequences(12, 60, step).into_iter().enumerate() {
        let topic = run.topic(&index.to_string(), 1, &[]);
        let (id, mut has_deleted) = (run.init_producer(None).id, false);
        for (action, times, codec, epoch, small, place) in steps {
            let batch = batch_at(&times, codec);
            match action {
                0 | 1 => drop(run.produce(&topic, 0, &batch)),
                2 | 3 => {
                    let stamp = (Producer { id, epoch }, small);
                    run.produce(
                        &topic,
                        0,
                        &altered(batch, |batch| (batch.header.producer, batch.header.base_sequence) = stamp),
                    );
                }
                4 => drop(run.send(
                    "Fetch",
                    fetch_request(&topic, json!({"FetchOffset": place, "PartitionMaxBytes": small * 150})),
                )),
                5 => run.list_offset(&topic, json!({"Timestamp": times[0]}), 0),
                // Kafka may find the latest time among deleted records, which the fake has let go.
                6 if small == 2 && has_deleted => {}
                6 => run.list_offset(&topic, json!({"Timestamp": -1 - small}), 0),
                _ => {
                    has_deleted = true;
                    run.delete_records(&topic, 0, place);
                }
            }
        }
    }
}

pub fn generated_transactions(run: &mut Run) {
    let step = (0..12, 0..2usize, 0..2i32, any::<bool>(), prop::bool::weighted(0.1));
    for (index, steps) in sequences(8, 50, step).into_iter().enumerate() {
        if index == 4 {
            transactions::speak_first_protocol(run);
        }
        let (topic, group) = (run.topic(&index.to_string(), 2, &[]), run.name(&index.to_string()));
        let ids = ["a", "b"].map(|name| run.name(&format!("{index}{name}")));
        let mut producers = ids.each_ref().map(|id| (run.init_producer(Some(id)), [0, 0]));
        for (action, who, partition, flag, stale) in steps {
            let (id, (current, sequences)) = (&ids[who], &mut producers[who]);
            let me = Producer { epoch: (current.epoch - i16::from(stale)).max(0), ..*current };
            match action {
                0..=3 => {
                    if index >= 4 && action > 0 {
                        transactions::add_partitions(run, id, me, &topic, &[partition]);
                    }
                    let sequence = &mut sequences[partition as usize];
                    let reply = run.produce_in(id, &topic, partition, &transactional(me, *sequence, 1));
                    *sequence += i32::from(reply["Responses"][0]["PartitionResponses"][0]["ErrorCode"] == 0);
                }
                4 => {
                    if index >= 4 {
                        run.send(
                            "AddOffsetsToTxn",
                            with(&transactions::owner(id, me), json!({"GroupId": group})),
                        );
                    }
                    transactions::commit_offset(
                        run,
                        id,
                        me,
                        &group,
                        offset(&topic, partition, me.epoch.into()),
                    );
                }
                5..=7 => {
                    let next = producer(&transactions::end(run, id, me, flag));
                    if next.epoch > current.epoch {
                        producers[who] = (next, [0, 0]);
                    }
                }
                8 => producers[who] = (transactions::fence(run, id), [0, 0]),
                9 => transactions::describe(run, id),
                10 => run.committed(&group, Value::Null, flag),
                _ => run.read(&topic, partition),
            }
        }
    }
}

pub fn generated_topics(run: &mut Run) {
    let keys = select(&["cleanup.policy", "segment.ms", "compression.type"][..]);
    let step = (0..7, select(&["a.b", "a_b", "c"][..]), 0..4, keys, select(&["compact", "9999", "gzip"][..]));
    for (action, suffix, count, key, value) in sequences(1, 100, step).concat() {
        let name = run.name(suffix);
        let create = json!({"Topics": [{"Name": name, "NumPartitions": count, "ReplicationFactor": 1}]});
        let grow =
            json!({"Topics": [{"Name": name, "Count": count, "Assignments": null}], "TimeoutMs": 30000});
        match action {
            0 | 1 => drop(run.send("CreateTopics", create)),
            2 => drop(run.send("CreatePartitions", grow)),
            3 => drop(run.send("DeleteTopics", json!({"Topics": [{"Name": name}], "TimeoutMs": 30000}))),
            4 => run.configure((configs::TOPIC, &name), key, count as i8, Some(value)),
            5 => configs::describe(run, (configs::TOPIC, &name), json!([key])),
            _ => drop(topics::describe(run, &name)),
        }
    }
}

/// One member at a time, so that no request has to wait for another.
pub fn generated_groups(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    for (index, steps) in sequences(8, 50, (0..10, 0..3, prop::bool::weighted(0.2))).into_iter().enumerate() {
        let group = run.name(&index.to_string());
        let mut me = json!({"GroupId": group, "MemberId": "", "GenerationId": -1});
        for (action, partition, stale) in steps {
            let claim = if stale { with(&me, json!({"GenerationId": 1})) } else { me.clone() };
            let commit = json!({"GroupId": group, "MemberId": claim["MemberId"],
                "GenerationIdOrMemberEpoch": claim["GenerationId"], "Topics": offset(&topic, partition, index as i64)});
            match action {
                0 | 1 => {
                    let request =
                        with(&classic_groups::join_request(&group), json!({"MemberId": me["MemberId"]}));
                    me = classic_groups::member(&group, &classic_groups::join(run, &request));
                }
                2 => drop(run.send("SyncGroup", classic_groups::assign_to_self(&claim))),
                3 => drop(run.send("Heartbeat", claim)),
                4 | 5 => drop(run.send("OffsetCommit", commit)),
                6 => {
                    classic_groups::leave(run, &group, &me["MemberId"]);
                    me = with(&me, json!({"MemberId": "", "GenerationId": -1}));
                }
                7 => drop(run.send("DeleteGroups", json!({"GroupsNames": [group]}))),
                8 => run.committed(&group, Value::Null, false),
                _ => classic_groups::describe(run, &group),
            }
        }
    }
}

/// Members join, leave, and report what they own sooner or later.
pub fn generated_consumer_groups(run: &mut Run) {
    let topic = run.topic("t", 5, &[]);
    for (index, steps) in sequences(6, 50, (0..8, 0..3usize)).into_iter().enumerate() {
        let group = run.name(&index.to_string());
        let mut members = [(); 3].map(|()| (json!(0), json!([])));
        for (action, who) in steps {
            let (name, (epoch, owned)) = (["a", "b", "c"][who], &mut members[who]);
            let beat = json!({"GroupId": group, "MemberId": name, "MemberEpoch": epoch});
            let request = match action {
                _ if *epoch == 0 => consumer_groups::joining(&group, name, &topic),
                0 => with(&beat, json!({"MemberEpoch": -1})),
                1 | 2 => beat,
                _ => with(&beat, json!({"TopicPartitions": [{"TopicId": topic, "Partitions": owned}]})),
            };
            let reply = run.send("ConsumerGroupHeartbeat", request);
            *epoch = reply["MemberEpoch"].as_i64().unwrap_or(0).max(0).into();
            if reply["Assignment"].is_object() {
                *owned = reply["Assignment"]["TopicPartitions"][0]["Partitions"].clone();
            }
            if action == 7 {
                consumer_groups::describe(run, &group);
            }
        }
    }
}
