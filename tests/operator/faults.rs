//! The commands under faults that only the fake broker can time.

use std::time::Duration;

use fakebroker::{ApiKey, Fault, ResponseError};

use crate::kafka::Row;
use crate::world::{World, eventually};

/// A mirrored topic of 100 records, with a group at 10.
fn mirrored() -> World {
    let world = World::fake("faults");
    world.link("f", "");
    world.source.create("f-orders", 1, &[]);
    world.source.write("f-orders", 0, &Row::numbered(0..100));
    world.source.commit("f-billing", "f-orders", &[10]);
    world.mirror();
    world
}

fn inject(world: &World, fault: Fault) -> fakebroker::FaultHandle {
    world.target.fake.as_ref().unwrap().inject(fault)
}

#[test]
fn a_slow_sync_cannot_land_after_a_move() {
    let world = mirrored();
    let slow = inject(&world, Fault::delay(Duration::from_millis(1500)).api(ApiKey::OffsetCommit).times(1));
    let mut sync = world.start("groups sync --execute");
    eventually("the sync's commit", || slow.fired() == 1);
    world.source.commit("f-billing", "f-orders", &[20]);
    world.run("groups move f-billing --execute");
    sync.0.wait().unwrap();
    assert_eq!(world.target.committed("f-billing"), [20]);
}

#[test]
fn the_commit_of_a_killed_sync_is_still_ours() {
    let world = mirrored();
    let slow = inject(&world, Fault::delay(Duration::from_millis(500)).api(ApiKey::OffsetCommit).times(1));
    let sync = world.start("groups sync --execute");
    eventually("the sync's commit", || slow.fired() == 1);
    drop(sync);
    eventually("the commit to land", || world.target.committed("f-billing") == [10]);
    world.source.commit("f-billing", "f-orders", &[20]);
    world.run("groups sync --execute");
    assert_eq!(world.target.committed("f-billing"), [20]);
}

#[test]
fn a_promotion_whose_groups_fail_is_unsealed() {
    let world = mirrored();
    let denied =
        inject(&world, Fault::error(ResponseError::GroupAuthorizationFailed).api(ApiKey::OffsetCommit));
    world.refused("promote --execute").says("group f-billing");
    assert_eq!(world.state("f-orders"), "mirroring");
    assert_eq!(world.target.setting("f-orders", "retention.ms"), "-1");
    denied.remove();
    world.run("promote --execute");
    assert_eq!(world.target.committed("f-billing"), [10]);
}

#[test]
fn a_source_rewritten_below_the_verified_mark_is_noticed_without_a_mirror() {
    let world = mirrored();
    world.run("verify");
    world.source.fake.as_ref().unwrap().truncate("f-orders", 0, 75).unwrap();
    world.source.write("f-orders", 0, &Row::numbered(500..525));
    assert_eq!(world.source.extent("f-orders", 0), world.target.extent("f-orders", 0));
    for command in ["verify --incremental", "promote --execute", "groups move f-billing --execute"] {
        world.refused(command).says("cut back to offset 75");
    }
}

#[test]
fn a_replay_looks_before_it_resends() {
    let world = mirrored();
    let rows = Vec::from_iter(Row::numbered(0..50).into_iter().map(|row| Row { timestamp: 1000, ..row }));
    world.source.create("old", 1, &[("retention.ms", "-1")]);
    world.source.write("old", 0, &rows);
    world.target.create("retry", 1, &[("retention.ms", "-1")]);
    let lost = inject(&world, Fault::lose_reply().api(ApiKey::Produce).topic("retry").times(1));
    // A resend would be held until the broker has forgotten the producer, and then be appended again.
    inject(&world, Fault::delay(Duration::from_millis(500)).api(ApiKey::Produce).topic("retry").after(1));
    let mut replay = world.start("replay old:0:0..50 --to-topic retry --execute --confirm retry");
    eventually("the replay", || {
        world.target.fake.as_ref().unwrap().expire_producers();
        replay.0.try_wait().unwrap().is_some()
    });
    assert!(replay.0.wait().unwrap().success());
    assert_eq!((lost.fired(), Vec::from_iter(world.target.read("retry", 0).into_values())), (1, rows));
}

#[test]
fn a_group_that_we_may_not_describe_stops_nothing() {
    let world = mirrored();
    for kafka in [&world.source, &world.target] {
        kafka.commit("stranger", "f-orders", &[1]);
        let denied = Fault::error(ResponseError::GroupAuthorizationFailed).group("stranger");
        kafka.fake.as_ref().unwrap().inject(denied);
    }
    world.run(&format!("groups describe --bootstrap-server {}", world.source.address)).says("f-billing");
    world.run("resync f-orders").says("for lack of Describe on them: stranger");
    world.run("promote --execute");
    world.run("finish --execute").says("for lack of Describe on them: stranger");
}
