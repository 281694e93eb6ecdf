//! Both transaction protocols.

use cutover_wire::Producer;
use serde_json::{Value, json};

use super::steps::{batch, offset, producer, sequenced, transactional, with};
use crate::run::Run;

/// The fields by which a producer names itself to its coordinator.
pub fn owner(id: &str, producer: Producer) -> Value {
    json!({"TransactionalId": id, "ProducerId": producer.id, "ProducerEpoch": producer.epoch})
}

pub fn end(run: &mut Run, id: &str, producer: Producer, commit: bool) -> Value {
    let reply = run.send("EndTxn", with(&owner(id, producer), json!({"Committed": commit})));
    run.await_markers(id);
    reply
}

pub fn add_partitions(run: &mut Run, id: &str, producer: Producer, topic: &str, partitions: &[i32]) {
    run.send("AddPartitionsToTxn", json!({"V3AndBelowTransactionalId": id, "V3AndBelowProducerId": producer.id,
        "V3AndBelowProducerEpoch": producer.epoch, "V3AndBelowTopics": [{"Name": topic, "Partitions": partitions}]}));
}

pub fn commit_offset(run: &mut Run, id: &str, producer: Producer, group: &str, topics: Value) {
    run.send("TxnOffsetCommit", with(&owner(id, producer), json!({"GroupId": group, "Topics": topics})));
}

pub fn describe(run: &mut Run, id: &str) {
    run.send("DescribeTransactions", json!({"TransactionalIds": [id]}));
}

/// The versions of a request choose the protocol.
pub fn speak_first_protocol(run: &mut Run) {
    for (api, version) in [("Produce", 11), ("AddPartitionsToTxn", 3), ("TxnOffsetCommit", 4), ("EndTxn", 4)]
    {
        run.at_most(api, version);
    }
}

pub fn producer_ids(run: &mut Run) {
    let id = run.name("txn");
    let first = run.init_producer(Some(&id));
    let second = run.init_producer(Some(&id));
    run.init_producer(None);
    run.init_producer(Some(""));
    for timeout in [0, i32::MAX] {
        run.send("InitProducerId", json!({"TransactionalId": id, "TransactionTimeoutMs": timeout}));
    }
    for claimed in
        [second, second, first, Producer { id: 1 << 50, epoch: 0 }, Producer { epoch: -1, ..first }]
    {
        run.send("InitProducerId", with(&owner(&id, claimed), json!({"TransactionTimeoutMs": 600_000})));
    }
    describe(run, &id);
}

pub fn first_protocol(run: &mut Run) {
    speak_first_protocol(run);
    let (id, group, topic) = (run.name("txn"), run.name("g"), run.topic("t", 2, &[]));
    let me = run.init_producer(Some(&id));
    end(run, &id, me, true);
    run.produce_in(&id, &topic, 0, &transactional(me, 0, 1));
    commit_offset(run, &id, me, &group, offset(&topic, 0, 1));
    add_partitions(run, &id, me, &topic, &[0, 5]);
    add_partitions(run, &run.name("absent"), me, &topic, &[0]);
    for (sequence, commit) in [(0, true), (2, false)] {
        add_partitions(run, &id, me, &topic, &[0, 1]);
        run.produce_in(&id, &topic, 0, &transactional(me, sequence, 2));
        run.send("AddOffsetsToTxn", with(&owner(&id, me), json!({"GroupId": group})));
        commit_offset(run, &id, me, &group, offset(&topic, 0, sequence.into()));
        run.committed(&group, Value::Null, true);
        run.read(&topic, 0);
        for commit in [commit, commit, !commit] {
            end(run, &id, me, commit);
        }
        run.committed(&group, Value::Null, true);
        describe(run, &id);
    }
    add_partitions(run, &id, me, &topic, &[0]);
    run.produce_in(&id, &topic, 0, &transactional(me, 4, 1));
    run.produce(&topic, 0, &sequenced(me, 5, 1));
    fence(run, &id);
    run.produce_in(&id, &topic, 0, &transactional(me, 5, 1));
    add_partitions(run, &id, me, &topic, &[0]);
    run.send("AddOffsetsToTxn", with(&owner(&id, me), json!({"GroupId": group})));
    commit_offset(run, &id, me, &group, offset(&topic, 0, 9));
    end(run, &id, me, true);
    run.read(&topic, 0);
    run.read(&topic, 1);
}

/// Starts a new producer, which aborts what the old one left open.
pub fn fence(run: &mut Run, id: &str) -> Producer {
    let request = json!({"TransactionalId": id, "TransactionTimeoutMs": 600_000});
    let reply = run.until("InitProducerId", request.clone(), |reply| reply["ErrorCode"] != 51);
    producer(&run.keep("InitProducerId", request, reply))
}

pub fn second_protocol(run: &mut Run) {
    let (id, group, topic) = (run.name("txn"), run.name("g"), run.topic("t", 1, &[]));
    let mut me = run.init_producer(Some(&id));
    end(run, &id, me, true);
    me = producer(&end(run, &id, me, false));
    describe(run, &id);
    for commit in [true, false] {
        run.produce_in(&id, &topic, 0, &transactional(me, 0, 2));
        run.produce(&topic, 0, &batch(1));
        commit_offset(run, &id, me, &group, offset(&topic, 0, 2));
        commit_offset(run, &id, me, &group, offset(&run.name("absent"), 0, 2));
        run.committed(&group, json!([{"Name": topic, "PartitionIndexes": [0]}]), true);
        run.list_offset(&topic, json!({"Timestamp": -1}), 1);
        run.send("DescribeProducers", json!({"Topics": [{"Name": topic, "PartitionIndexes": [0]}]}));
        describe(run, &id);
        let next = producer(&end(run, &id, me, commit));
        end(run, &id, me, commit);
        end(run, &id, me, !commit);
        run.produce_in(&id, &topic, 0, &transactional(me, 2, 1));
        run.committed(&group, Value::Null, true);
        me = next;
    }
    run.produce_in(&id, &topic, 0, &transactional(me, 5, 1));
    run.produce_in(&id, &topic, 0, &transactional(me, 0, 1));
    for filter in [
        json!({}),
        json!({"StateFilters": ["Ongoing", "Asleep"]}),
        json!({"StateFilters": ["Empty"]}),
        json!({"ProducerIdFilters": [me.id]}),
        json!({"DurationFilter": 3_600_000}),
        json!({"TransactionalIdPattern": ".*-txn"}),
        json!({"TransactionalIdPattern": "txn"}),
        json!({"TransactionalIdPattern": "("}),
    ] {
        run.list("ListTransactions", filter, "TransactionStates");
    }
    fence(run, &id);
    end(run, &id, me, true);
    run.read(&topic, 0);
    for id in [id, run.name("absent"), String::new()] {
        describe(run, &id);
    }
}

/// Versions 4 and 5 of AddPartitionsToTxn, which brokers send to each other.
pub fn verification(run: &mut Run) {
    if run.version("AddPartitionsToTxn") < 4 {
        return;
    }
    let (id, topic) = (run.name("txn"), run.topic("t", 2, &[]));
    let me = run.init_producer(Some(&id));
    for (only_verify, partitions) in [(true, &[0][..]), (false, &[0]), (true, &[0, 1]), (false, &[5])] {
        let topics = json!([{"Name": topic, "Partitions": partitions}]);
        let transaction = with(&owner(&id, me), json!({"VerifyOnly": only_verify, "Topics": topics}));
        run.send("AddPartitionsToTxn", json!({"Transactions": [transaction]}));
    }
}

pub fn markers(run: &mut Run) {
    let topic = run.topic("t", 1, &[]);
    let me = run.init_producer(None);
    run.produce(&topic, 0, &sequenced(me, 0, 1));
    let marker = json!({"ProducerId": me.id, "ProducerEpoch": 0, "CoordinatorEpoch": 1, "TransactionResult": true,
        "Topics": [{"Name": topic, "PartitionIndexes": [0]}]});
    run.send("WriteTxnMarkers", json!({"Markers": [marker, marker]}));
    run.produce(&topic, 0, &sequenced(me, 1, 1));
    for change in [
        json!({"CoordinatorEpoch": 0}),
        json!({"ProducerEpoch": 1, "TransactionResult": false}),
        json!({"ProducerEpoch": 0}),
        json!({"ProducerEpoch": 1, "TransactionVersion": 2}),
        json!({"Topics": [{"Name": topic, "PartitionIndexes": [0, 1]}], "ProducerEpoch": 2}),
    ] {
        run.send("WriteTxnMarkers", json!({"Markers": [with(&marker, change)]}));
    }
    run.read(&topic, 0);
}
