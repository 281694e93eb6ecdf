//! `status`, `verify`, `offsets translate`, `pause`, `resume` and `resync`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::clients::write_with_holes;
use crate::kafka::{RUNTIME, Row};
use crate::world::World;

on_both!(
    a_copy_is_verified_once_it_is_whole,
    foreign_records_fail_a_partition_until_resync,
    closed_holes_need_consent,
    identical_offsets_verify_as_parity,
    records_deleted_from_the_target_are_missed,
    moving_logs_raise_no_alarm,
    a_missed_tombstone_blocks_promotion,
    a_loss_is_reported_and_needs_consent,
    a_paused_topic_stands_still,
    resync_refuses_what_it_cannot_bring_back,
    resync_leaves_topics_to_the_tool_that_owns_them,
    a_copy_may_keep_more_or_less_than_its_source,
);

pub const COMPACTED: [(&str, &str); 4] = [
    ("cleanup.policy", "compact"),
    ("segment.ms", "20"),
    ("min.cleanable.dirty.ratio", "0"),
    ("delete.retention.ms", "100"),
];

fn a_copy_is_verified_once_it_is_whole(world: &World) {
    world.link("whole", "");
    world.refused("verify").says("has no topics");
    world.source.create("whole-orders", 3, &[]);
    world.source.write("whole-orders", 0, &Row::numbered(0..1000));
    world.source.write("whole-orders", 1, &Row::numbered(0..60));
    world.source.delete_below("whole-orders", 0, 110);
    world.run("status").matches("status_before_mirroring");
    world.mirror();
    world.run("verify --offsets-only").says("No records were compared");
    world.run("verify --partitions").matches("verify_passes");

    world.source.write("whole-orders", 1, &Row::numbered(60..70));
    world.refused("verify --timeout 0s").matches("verify_behind");
    world.refused("status --wait caught-up --timeout 0s").matches("status_behind");
    world.mirror();
    world.run("status --wait caught-up");
    assert_eq!(world.run("verify --incremental --json").json()["topics"][0]["records"], 10);
    world.refused("verify whole-ordres").says("is not in the link");
}

fn foreign_records_fail_a_partition_until_resync(world: &World) {
    world.link("stray", "");
    world.source.create("stray-orders", 2, &[]);
    (0..2).for_each(|partition| world.source.write("stray-orders", partition, &Row::numbered(0..100)));
    world.source.commit("stray-billing", "stray-orders", &[40, 50]);
    world.mirror();
    world.run("groups move stray-billing --execute");
    world.target.write("stray-orders", 1, &Row::numbered(900..903));
    // Three more on the source make the ends equal, so an end offset alone would pass.
    (0..2).for_each(|partition| world.source.write("stray-orders", partition, &Row::numbered(100..103)));

    let cause = "topic stray-orders partition 1: offset 100 holds a record that the mirror did not write";
    world.refused("verify --timeout 0s").says(cause);
    world.refused("mirror --until-caught-up").says(cause);
    assert_eq!(world.target.extent("stray-orders", 0), 0..103, "the other partition goes on");
    world.refused("verify").says(cause);
    world.refused("promote --execute").says(cause);
    world.run("status").matches("status_failed");
    world.run("resync stray-orders").matches("resync_plan");
    assert_eq!(world.state("stray-orders"), "failed");

    world.run("resync --execute");
    world.mirror();
    world.run("verify");
    world.run("promote --execute");
    assert_eq!(world.target.read("stray-orders", 1), world.source.read("stray-orders", 1));
    assert_eq!(world.target.committed("stray-billing"), [40, 50]);
}

fn closed_holes_need_consent(world: &World) {
    world.link("holes", "");
    world.source.create("holes-payments", 1, &[]);
    write_with_holes(&world.source, "holes-payments");
    world.mirror();
    world.refused("verify").matches("verify_translated");
    world.refused("promote --execute").says("--accept translated-offsets");
    world.run("verify --accept translated-offsets");
    let translate = "offsets translate --topic holes-payments --partition 0 --offset";
    for (source, target) in [(0, 0), (9, 9), (10, 10), (13, 10), (17, 10), (18, 11), (27, 20), (28, 20)] {
        assert_eq!(
            world.run(&format!("{translate} {source}")).stdout,
            format!("{target}\n"),
            "offset {source}"
        );
    }
    world.refused(&format!("{translate} 29")).says("copied up to offset 28");
    world.run("promote --execute --accept translated-offsets");
}

fn identical_offsets_verify_as_parity(world: &World) {
    world.link("same", "offsets: identical");
    world.source.create("same-payments", 1, &[]);
    write_with_holes(&world.source, "same-payments");
    world.mirror();
    let topic = &world.run("verify --json").json()["topics"][0];
    assert_eq!((&topic["offsets"], &topic["records"]), (&"parity".into(), &20.into()));
}

fn records_deleted_from_the_target_are_missed(world: &World) {
    world.link("cut", "");
    world.source.create("cut-orders", 1, &[]);
    world.source.write("cut-orders", 0, &Row::numbered(0..100));
    world.mirror();
    world.run("verify");
    world.target.delete_below("cut-orders", 0, 30);
    for command in ["verify", "verify --offsets-only", "promote --execute"] {
        world.refused(command).says("a record of the source is missing (source offset 0)");
    }
    // Once the source has lost them too, the logs agree again.
    world.source.delete_below("cut-orders", 0, 45);
    world.run("verify").says("different-start");
    world.run("promote --execute").says("parity");
    assert_eq!(world.target.extent("cut-orders", 0), 45..100);
}

fn moving_logs_raise_no_alarm(world: &World) {
    world.link("busy", "offsets: translated");
    world.source.create("busy-events", 1, &[]);
    world.source.create("busy-table", 1, &COMPACTED);
    let _mirror = world.start("mirror");
    world.run("status --wait caught-up --timeout 1m");
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in (0..2000).take_while(|_| !done.load(Relaxed)) {
                world.source.write("busy-events", 0, &Row::numbered(0..100));
                world.source.write("busy-table", 0, &Row::numbered(round % 7..30));
                // Retention stays behind the mirror, and so takes nothing that is not copied.
                world.source.delete_below(
                    "busy-events",
                    0,
                    (world.target.extent("busy-events", 0).end - 330).max(0),
                );
                let sides = [&world.source, &world.target];
                sides[round as usize % 2].fake.iter().for_each(fakebroker::Cluster::run_cleaner);
            }
        });
        let passes = (0..8).map(|_| world.command("verify").output().unwrap());
        let failed: Vec<_> = passes.filter(|output| !output.status.success()).collect();
        done.store(true, Relaxed);
        assert!(failed.is_empty(), "{failed:?}");
    });
    world.run("promote --execute");
}

fn a_missed_tombstone_blocks_promotion(world: &World) {
    world.link("tomb", "offsets: translated");
    world.source.create("tomb-table", 1, &COMPACTED);
    world.source.write("tomb-table", 0, &Row::numbered(0..10));
    world.mirror();
    world.run("verify");
    world.source.write("tomb-table", 0, &[Row::new("k4", Some("newer"))]);
    world.source.clean_away("tomb-table", "k4", Some("v4"));
    world.run("status").says("tombstones can expire");
    world.mirror();
    world.run("verify");

    world.source.write("tomb-table", 0, &[Row::new("k3", None)]);
    world.source.clean_away("tomb-table", "k3", None);
    world.mirror();
    // The key lies below the verified mark, where only the cleaned hole makes promotion look again.
    world
        .refused("promote --execute")
        .says("a key is live only on the target (source offset 3, target offset 3; 1 in all)");
    world.refused("verify");
    world.run("resync tomb-table --execute");
    world.mirror();
    world.run("promote --execute");
    assert!(!world.target.keys("tomb-table", 0).contains(&"k3".to_owned()));
}

fn a_loss_is_reported_and_needs_consent(world: &World) {
    world.link("loss", "");
    world.source.create("loss-orders", 1, &[]);
    world.source.write("loss-orders", 0, &Row::numbered(0..100));
    world.source.commit("loss-billing", "loss-orders", &[20]);
    world.mirror();
    world.run("groups move loss-billing --execute");
    world.source.write("loss-orders", 0, &Row::numbered(100..200));
    world.source.delete_below("loss-orders", 0, 150);
    world.run("status").says("lost to retention: loss-orders:0:100..150");

    // A group reads the copy, so the mirror may not erase it to follow the source's start.
    world.refused("mirror --until-caught-up").says("--accept lost-records");
    world.run("resume");
    world.refused("mirror --until-caught-up");
    world.run("resume --accept lost-records");
    world.command("mirror --until-caught-up").output().unwrap();
    world.refused("promote --execute --accept translated-offsets").says("loss-orders:0:100..150");
    world.run("promote --execute --accept lost-records,translated-offsets");
    let expected = Row::numbered(0..100).into_iter().chain(Row::numbered(150..200)).map(|row| row.key);
    assert_eq!(world.target.keys("loss-orders", 0), Vec::from_iter(expected));
}

fn a_paused_topic_stands_still(world: &World) {
    world.link("pause", "");
    for topic in ["pause-a", "pause-b"] {
        world.source.create(topic, 1, &[]);
    }
    let _mirror = world.start("mirror");
    world.run("status --wait caught-up --timeout 1m");
    world.run("pause pause-a").matches("pause");
    for topic in ["pause-a", "pause-b"] {
        world.source.write(topic, 0, &Row::numbered(0..10));
    }
    world.run("status pause-b --wait caught-up --timeout 1m");
    assert_eq!((world.state("pause-a"), world.target.extent("pause-a", 0)), ("paused".to_owned(), 0..0));
    world.refused("verify").says("cutover resume");
    world.run("resume");
    world.run("verify");
}

fn resync_refuses_what_it_cannot_bring_back(world: &World) {
    world.link("keep", "");
    for topic in ["keep-theirs", "keep-promoted"] {
        world.source.create(topic, 1, &[]);
    }
    world.target.create("keep-theirs", 1, &[]);
    world.target.write("keep-theirs", 0, &Row::numbered(0..5));
    world.refused("mirror --until-caught-up");
    world.run("promote keep-promoted --execute");
    world.refused("resync keep-theirs --execute").says("the link never wrote it");
    world.refused("resync keep-promoted --execute").says("promoted");
    world.refused("resync --execute").says("no copy has failed");
    assert_eq!(world.target.extent("keep-theirs", 0), 0..5);
}

fn resync_leaves_topics_to_the_tool_that_owns_them(world: &World) {
    world.link("owned", "");
    world.source.create("owned-orders", 1, &[]);
    world.source.write("owned-orders", 0, &Row::numbered(0..10));
    world.mirror();
    world.link("owned", "create_topics: false");
    world.refused("resync owned-orders --execute").says("with your own tool");
    RUNTIME.block_on(world.target.client.delete_topics(&["owned-orders".to_owned()])).unwrap();
    world.target.create("owned-orders", 1, &[]);
    assert_eq!(world.state("owned-orders"), "failed");
    world.run("resync --execute");
    world.mirror();
    world.run("verify");
}

fn a_copy_may_keep_more_or_less_than_its_source(world: &World) {
    let options =
        "own-history: { settings: { cleanup.policy: delete } }, own-recent: { retention: { time: 1d } }";
    world.link("own-", &format!("offsets: translated\nper_topic: {{ {options} }}"));
    world.source.create("own-history", 1, &COMPACTED);
    world.source.write("own-history", 0, &Row::numbered(0..10));
    world.source.create("own-recent", 1, &[]);
    write_with_holes(&world.source, "own-recent");
    world.mirror();
    world.source.write("own-history", 0, &[Row::new("k4", Some("newer"))]);
    world.mirror();
    world.source.clean_away("own-history", "k4", Some("v4"));
    world.mirror();
    world.target.delete_below("own-recent", 0, 13);
    assert_eq!(world.run("verify --json").json()["topics"][1]["records"], 7);
}
