//! `groups reset`.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use crate::clients::Transactions;
use crate::kafka::{Kafka, REAL, Row};
use crate::world::World;

on_both!(a_reset_can_be_undone, markers_do_not_mislead_a_reset_by_time);

/// Rows a minute apart, from `first` on.
fn minutely(first: Timestamp, numbers: std::ops::Range<i64>) -> Vec<Row> {
    let stamp =
        |(row, number): (Row, i64)| Row { timestamp: first.as_millisecond() + number * 60_000, ..row };
    Row::numbered(numbers.clone()).into_iter().zip(numbers).map(stamp).collect()
}

/// Partition 0 holds 10..100, partition 1 holds 0..20, and partition 2 is empty.
fn fill(kafka: &Kafka, topic: &str, first: Timestamp) {
    kafka.create(topic, 3, &[("retention.ms", "-1")]);
    kafka.write(topic, 0, &minutely(first, 0..100));
    kafka.write(topic, 1, &minutely(first, 0..20));
    kafka.delete_below(topic, 0, 10);
}

fn a_reset_can_be_undone(world: &World) {
    fill(&world.source, "undo-orders", "2025-03-01T10:00:00Z".parse().unwrap());
    let reset = format!("groups reset --bootstrap-server {} --group undo-billing", world.source.address);
    let to = |flags: &str| {
        world.run(&format!("{reset} {flags} --execute"));
        world.source.committed("undo-billing")
    };
    world.refused(&format!("{reset} --all-topics --to-earliest")).says("has no commits");
    world.run(&format!("{reset} --topic undo-orders --to-offset 50")).matches("groups_reset_plan");
    assert_eq!(world.source.committed("undo-billing"), [0; 0]);
    assert_eq!(to("--topic undo-orders --to-offset 50"), [50, 20, 0]);

    let flags = "--all-topics --to-datetime 2025-03-01T11:30 --time-zone Europe/Paris --margin 15m --execute";
    let ran = world.run(&format!("{reset} {flags}"));
    ran.matches("groups_reset");
    ran.says("2025-03-01T10:15:00Z");
    assert_eq!(world.source.committed("undo-billing"), [15, 15, 0]);
    let undo = ran.stdout.split_once("--from-file:\n").unwrap().1.replace('\n', "\r\n");
    std::fs::write(world.path("undo.csv"), format!("\u{feff}{undo}")).unwrap();
    assert_eq!(to("--from-file undo.csv"), [50, 20, 0]);

    assert_eq!(to("--topic undo-orders:0 --shift-by -5 --margin 10m"), [35, 20, 0]);
    assert_eq!(to("--all-topics --to-datetime 2030-01-01"), [100, 20, 0]);
    world.exits(2, &format!("{reset} --all-topics --to-datetime 01/03/2025")).says("year-month-day");
    world.refused(&format!("{reset} --topic undo-orders:7 --to-latest")).says("its last partition is 2");
    world.refused(&format!("{reset} --topic undo-Orders --to-latest")).says("does not exist");
    std::fs::write(world.path("bad.csv"), "undo-orders,0,5\nundo-orders,one,5\n").unwrap();
    world.exits(2, &format!("{reset} --from-file bad.csv --execute")).says("bad.csv: line 2");
    assert_eq!(world.source.committed("undo-billing"), [100, 20, 0]);
}

fn markers_do_not_mislead_a_reset_by_time(world: &World) {
    world.link("stamp", "offsets: identical");
    world.source.create("stamp-payments", 1, &[("retention.ms", "-1")]);
    let (producer, first) = (
        Transactions::new(&world.source, "stamp-payments"),
        Timestamp::now() - SignedDuration::from_hours(5),
    );
    for round in 0..3 {
        producer.open(&minutely(first, round * 10..round * 10 + 10)).end(
            &world.source,
            true,
            round * 11 + 11,
        );
    }
    world.mirror();
    let time = first + SignedDuration::from_secs(25 * 60 - 30);
    world.run(&format!(
        "groups reset --group stamp-billing --topic stamp-payments --to-datetime {time} --execute"
    ));
    assert_eq!(
        world.target.read("stamp-payments", 0)[&world.target.committed("stamp-billing")[0]].key,
        "k25"
    );
}

#[test]
#[ignore = "needs KAFKA_HOME"]
fn every_strategy_agrees_with_kafkas_own_tool() {
    let world = World::real("Kafka's tool");
    let first = Timestamp::from_second(Timestamp::now().as_second() - 200 * 60 - 45).unwrap();
    fill(&world.source, "tool-orders", first);
    world.source.create("tool-payments", 1, &[]);
    crate::clients::write_with_holes(&world.source, "tool-payments");
    world.source.commit("tool-billing", "tool-orders", &[40, 5, 0]);
    world.source.commit("tool-billing", "tool-payments", &[12]);
    world.source.commit("tool-audit", "tool-orders", &[3]);
    std::fs::write(world.path("plan.csv"), "tool-orders,0,3\ntool-orders,1,12\ntool-orders,2,9").unwrap();

    let at =
        |minutes| (first + SignedDuration::from_mins(minutes)).strftime("%Y-%m-%dT%H:%M:%S.000").to_string();
    let strategies = [
        "--all-topics --to-earliest".to_owned(),
        "--all-topics --to-latest".to_owned(),
        "--topic tool-orders:0,1 --to-offset 30".to_owned(),
        "--all-topics --shift-by -35".to_owned(),
        "--group tool-audit --topic tool-orders --to-current".to_owned(),
        format!("--all-topics --to-datetime {}", at(15)),
        format!("--all-topics --to-datetime {}+02:00", at(170)),
        format!("--all-topics --to-datetime {}Z", at(900)),
        "--all-topics --by-duration PT2H30M".to_owned(),
        "--from-file plan.csv".to_owned(),
    ];
    let class = match cutover_harness::local::Distribution::from_env().unwrap().major() {
        ..3 => "kafka.admin.ConsumerGroupCommand",
        _ => "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    };
    let lines = |text: &str| {
        BTreeSet::from_iter(text.lines().filter(|line| line.starts_with("tool-")).map(str::to_owned))
    };
    for strategy in strategies {
        let flags = format!(
            "--bootstrap-server {} --reset-offsets --group tool-billing {strategy} --export --dry-run",
            world.source.address
        );
        let ours = || lines(&world.run(&format!("groups reset {flags}")).stdout);
        let before = ours();
        let output =
            REAL[0].tool(class).current_dir(world.folder.path()).args(flags.split(' ')).output().unwrap();
        let theirs = lines(&String::from_utf8_lossy(&output.stdout));
        // A duration counts from now, so ours is taken on both sides of theirs.
        assert!(
            !theirs.is_empty() && (before == theirs || ours() == theirs),
            "{strategy}: {before:?}, but {output:?}"
        );
    }
}
