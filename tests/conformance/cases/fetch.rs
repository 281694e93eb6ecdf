//! Reading records, and finding places in a log.

use cutover_wire::Codec;
use serde_json::json;

use super::steps::{THEN, batch, batch_at, fetch_request, with};
use crate::run::Run;

pub fn fetch_and_refuse(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    for partition in [0, 0, 1] {
        run.produce(&topic, partition, &batch(3));
    }
    for partition in [
        json!({}),
        json!({"FetchOffset": 4}),
        json!({"FetchOffset": 6}),
        json!({"FetchOffset": 7}),
        json!({"FetchOffset": -1}),
        json!({"Partition": 2}),
        json!({"PartitionMaxBytes": 1}),
        json!({"PartitionMaxBytes": 200}),
        json!({"CurrentLeaderEpoch": 0, "LastFetchedEpoch": 0, "FetchOffset": 3}),
        json!({"CurrentLeaderEpoch": 1}),
        json!({"LastFetchedEpoch": 0, "FetchOffset": 9}),
        json!({"LastFetchedEpoch": 3, "FetchOffset": 3}),
    ] {
        run.send("Fetch", fetch_request(&topic, partition));
    }
    run.send("Fetch", fetch_request(&run.name("absent"), json!({})));
    let both =
        json!([{"Partition": 1, "PartitionMaxBytes": 9999}, {"Partition": 0, "PartitionMaxBytes": 9999}]);
    run.send("Fetch", json!({"MaxBytes": 1, "Topics": [{"Topic": topic, "Partitions": both}]}));

    let at_the_end =
        with(&fetch_request(&topic, json!({"FetchOffset": 6})), json!({"MinBytes": 1, "MaxWaitMs": 20}));
    run.send("Fetch", at_the_end.clone());
    let waiting = run.begin("Fetch", with(&at_the_end, json!({"MaxWaitMs": 50000})));
    run.produce(&topic, 0, &batch(1));
    run.finish(waiting);

    let zstd = run.topic("zstd", 1, &[("compression.type", "zstd")]);
    run.produce(&zstd, 0, &batch(1));
    run.read(&zstd, 0);
}

pub fn fetch_sessions(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    for version in [18, 12, 7] {
        run.at_most("Fetch", version);
        let opened = run.send("Fetch", with(&fetch_request(&topic, json!({})), json!({"SessionEpoch": 0})));
        let step = |epoch: i32| json!({"SessionId": opened["SessionId"], "SessionEpoch": epoch});
        run.send("Fetch", step(1));
        run.produce(&topic, 0, &batch(1));
        run.send("Fetch", step(2));
        run.send("Fetch", step(2));
        run.send("Fetch", with(&fetch_request(&topic, json!({"Partition": 1})), step(3)));
        run.send(
            "Fetch",
            with(&step(4), json!({"ForgottenTopicsData": [{"Topic": topic, "Partitions": [0]}]})),
        );
        run.send("Fetch", with(&fetch_request(&topic, json!({"Partition": 5})), step(5)));
        run.send("Fetch", step(6));
        run.send("Fetch", step(-1));
        run.send("Fetch", step(7));
    }
}

pub fn offsets_by_time(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    run.produce(&topic, 0, &batch_at(&[THEN, THEN + 30, THEN + 10], Codec::None));
    run.produce(&topic, 0, &batch_at(&[THEN + 20, THEN + 50, THEN + 50], Codec::Lz4));
    for time in [-1, -2, -3, -4, -5, -6, -7, 0, THEN + 10, THEN + 31, THEN + 51] {
        for partition in [0, 1] {
            run.list_offset(&topic, json!({"PartitionIndex": partition, "Timestamp": time}), 0);
        }
    }
    run.list_offset(&topic, json!({"PartitionIndex": 2, "Timestamp": -1}), 0);
    run.list_offset(&topic, json!({"CurrentLeaderEpoch": 1, "Timestamp": -1}), 1);
    run.list_offset(&run.name("absent"), json!({"Timestamp": -1}), 0);
    let twice = json!([{"Name": topic, "Partitions": [{"Timestamp": -1}, {"Timestamp": -2}]}]);
    run.send("ListOffsets", json!({"ReplicaId": -1, "Topics": twice}));
}

pub fn epochs_and_deletion(run: &mut Run) {
    let topic = run.topic("t", 2, &[]);
    run.produce(&topic, 0, &batch(5));
    for (partition, current, wanted) in [(0, -1, 0), (0, 0, 1), (0, 1, 0), (0, 0, -1), (1, 0, 0), (2, 0, 0)] {
        let partitions =
            json!([{"Partition": partition, "CurrentLeaderEpoch": current, "LeaderEpoch": wanted}]);
        run.send("OffsetForLeaderEpoch", json!({"Topics": [{"Topic": topic, "Partitions": partitions}]}));
    }
    for (partition, offset) in [(0, 2), (0, 1), (0, 6), (0, -2), (1, -1), (2, 0), (0, -1)] {
        run.delete_records(&topic, partition, offset);
        run.send("Fetch", fetch_request(&topic, json!({"FetchOffset": 2})));
        run.list_offset(&topic, json!({"Timestamp": 0}), 0);
        run.list_offset(&topic, json!({"Timestamp": -2}), 0);
    }
    run.delete_records(&run.name("absent"), 0, 0);
    run.delete_records("__consumer_offsets", 0, 0);
}
