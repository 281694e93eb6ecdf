//! `replay`.

use std::io::Write;
use std::process::Stdio;

use crate::clients::write_with_holes;
use crate::kafka::Row;
use crate::verify::COMPACTED;
use crate::world::{World, eventually};

on_both!(a_replay_needs_confirming_and_accounts_for_every_offset, an_interrupted_replay_adds_no_duplicates);

fn a_replay_needs_confirming_and_accounts_for_every_offset(world: &World) {
    world.source.create("replay-payments", 2, &[]);
    write_with_holes(&world.source, "replay-payments");
    world.source.write("replay-payments", 1, &Row::numbered(0..50));
    world.source.delete_below("replay-payments", 1, 30);
    world.source.create("replay-retry", 2, &[("retention.ms", "86400000")]);
    let one = format!("replay --bootstrap-server {}", world.source.address);
    let replay = format!("{one} replay-payments:0:5..20 replay-payments:1:20..40 --to-topic replay-retry");

    world.run(&replay).matches("replay_plan");
    world.refused(&format!("{replay} --execute")).says("not confirmed");
    world.refused(&format!("{replay} --execute --confirm replay-payments")).says("not confirmed");
    world.refused(&format!("{one} replay-payments:0:0..10001 --to-topic replay-retry")).says("--limit 10001");
    world.refused(&format!("{one} replay-payments:0:0..29 --to-topic replay-retry")).says("ends at 28");
    world.refused(&format!("{one} replay-payments:0:0..5 --to-topic replay-payments")).says("into itself");
    world
        .refused(&format!(
            "{one} replay-payments:0:11..17 --to-topic replay-retry --execute --confirm replay-retry"
        ))
        .says("Nothing was written");
    assert_eq!(world.source.extent("replay-retry", 0), 0..0);

    world.run(&format!("{replay} --execute --confirm replay-retry")).matches("replay_receipt");
    for (partition, range) in [(0, 5..20), (1, 20..40)] {
        let originals = world.source.read("replay-payments", partition);
        assert!(
            world
                .source
                .read("replay-retry", partition)
                .values()
                .eq(originals.range(range).map(|(_, row)| row))
        );
    }
    world.refused(&format!("{replay} --execute --confirm replay-retry")).says("an earlier run did it all");
    let mut typed = world.command(&format!("{replay} --execute --label again"));
    let mut typed = typed.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    typed.stdin.take().unwrap().write_all(b"replay-retry\r\n").unwrap();
    assert!(typed.wait().unwrap().success());
    assert_eq!(world.source.extent("replay-retry", 1), 0..20);

    world.source.create("replay-table", 1, &COMPACTED);
    world.source.write("replay-table", 0, &Row::numbered(0..10));
    world.source.write("replay-table", 0, &[Row::new("k4", Some("newer"))]);
    world.source.clean_away("replay-table", "k4", Some("v4"));
    let compacted =
        format!("{one} replay-table:0:0..10 --to-topic replay-retry --execute --confirm replay-retry");
    world.run(&compacted).says("taken by compaction: replay-table:0:4..5");
}

fn an_interrupted_replay_adds_no_duplicates(world: &World) {
    world.link("again", "");
    world.source.create("again-orders", 1, &[]);
    let rows = Row::numbered(0..6000);
    world.source.write("again-orders", 0, &rows);
    world.mirror();
    let into_mirror = "replay again-orders:0:0..5 --to-topic again-orders";
    world.refused(into_mirror).says("is still a mirror");

    // A small size limit makes it hundreds of batches, so that each run is cut short somewhere new.
    world.target.create("again-retry", 1, &[("max.message.bytes", "600")]);
    let replay =
        "replay again-orders:0:0..6000 --to-topic again-retry --execute --confirm again-retry --json";
    for round in 0..6 {
        let (end, running) = (world.target.extent("again-retry", 0).end, world.start(replay));
        let has_written = || world.target.extent("again-retry", 0).end > end;
        eventually("a batch", || has_written() || world.target.read("again-retry", 0).len() >= 6000);
        world.target.write("again-retry", 0, &[Row::new("other", Some("producer"))]);
        if round == 0 {
            let receipt =
                &serde_json::from_str::<serde_json::Value>(&running.interrupt()).unwrap()["receipt"];
            assert_eq!(receipt["written"], world.target.read("again-retry", 0).len() - 1);
        }
    }
    world.command(replay).output().unwrap();
    let copies = world.target.read("again-retry", 0).into_values().filter(|row| row.key != "other");
    assert_eq!(Vec::from_iter(copies), rows);
}
