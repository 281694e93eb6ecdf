//! `groups describe`, `groups sync` and `groups move`.

use crate::clients::{join, write_with_holes};
use crate::kafka::Row;
use crate::world::{World, eventually};

on_both!(
    a_sync_trails_and_never_rewinds,
    a_move_waits_for_the_group_and_the_mirror,
    the_mirror_syncs_until_the_group_is_moved,
    a_merge_skips_nothing,
    describe_names_the_member_of_each_partition,
);

fn a_sync_trails_and_never_rewinds(world: &World) {
    world.link("trail", "");
    world.source.create("trail-payments", 3, &[]);
    write_with_holes(&world.source, "trail-payments");
    world.source.write("trail-payments", 1, &Row::numbered(0..50));
    world.source.delete_below("trail-payments", 1, 50);
    world.mirror();
    world.source.write("trail-payments", 0, &Row::numbered(20..30));
    // On a marker, at the end of an emptied partition, at 0 of an empty one; ahead of the mirror; outside the link.
    world.source.commit("trail-marker", "trail-payments", &[16, 50, 0]);
    world.source.commit("trail-ahead", "trail-payments", &[33]);
    world.source.commit("other-than-trail", "trail-payments", &[5]);
    world.run("groups sync").matches("groups_sync_plan");
    assert_eq!(world.target.committed("trail-marker"), [0; 0]);
    world.run("groups sync --execute");
    assert_eq!(world.target.committed("trail-marker"), [10, 50, 0]);
    assert_eq!(world.target.committed("trail-ahead"), [20]);
    assert_eq!(world.target.committed("other-than-trail"), [0; 0]);

    world.mirror();
    world.target.commit("trail-marker", "trail-payments", &[28]);
    world.source.commit("trail-marker", "trail-payments", &[19]);
    world.run("groups sync --execute").matches("groups_sync");
    assert_eq!(world.target.committed("trail-ahead"), [25]);
    assert_eq!(world.target.committed("trail-marker"), [28, 50, 0]);
    world.refused("groups move trail-marker --execute").says("has committed offset 28");
    world.refused("groups sync trail-nobody").says("has no commit");
}

fn a_move_waits_for_the_group_and_the_mirror(world: &World) {
    world.link("move", "");
    world.source.create("move-orders", 2, &[]);
    (0..2).for_each(|partition| world.source.write("move-orders", partition, &Row::numbered(0..50)));
    world.mirror();
    world.source.write("move-orders", 0, &Row::numbered(50..60));
    // Kafka takes a commit past the end, which no mirror would ever reach.
    world.source.commit("move-billing", "move-orders", &[55, 999]);
    let member = join(&world.source, "move-billing", "move-orders", "classic");
    world.run("groups move move-billing").matches("groups_move_plan");
    world
        .refused("groups move move-billing --execute --timeout 100ms")
        .says("still has 1 member (reader-1 at 127.0.0.1)");
    drop(member);
    world.refused("groups move move-billing --execute --timeout 100ms").says("copied up to offset 50 of 55");
    assert_eq!(world.target.committed("move-billing"), [0; 0]);

    let _mirror = world.start("mirror");
    world.run("groups move --group move-billing --execute").matches("groups_move");
    assert_eq!(world.target.committed("move-billing"), [55, 50]);
    let _target = join(&world.target, "move-billing", "move-orders", "classic");
    world.run("groups move move-billing --execute").says("may start on the target");
    let _source = join(&world.source, "move-billing", "move-orders", "classic");
    world.run("status").says("group move-billing has members on both clusters");
    world.run("groups sync --execute").says("active on the target");
}

fn the_mirror_syncs_until_the_group_is_moved(world: &World) {
    world.link("race", "sync: { groups_every: 10ms }");
    world.source.create("race-orders", 1, &[]);
    world.source.write("race-orders", 0, &Row::numbered(0..100));
    let _mirror = world.start("mirror");
    for round in 0..5 {
        let group = format!("race-{round}");
        world.source.commit(&group, "race-orders", &[1]);
        eventually("the background sync", || world.target.committed(&group) == [1]);
        (2..=20).for_each(|offset| world.source.commit(&group, "race-orders", &[offset]));
        world.run(&format!("groups move {group} --execute"));
        assert_eq!(world.target.committed(&group), [20]);
        world.source.commit(&group, "race-orders", &[90]);
    }
    // Once a later commit has been carried over, the moved groups have had their round too.
    world.source.commit("race-witness", "race-orders", &[7]);
    eventually("the background sync", || world.target.committed("race-witness") == [7]);
    (0..5).for_each(|round| assert_eq!(world.target.committed(&format!("race-{round}")), [20]));
}

fn a_merge_skips_nothing(world: &World) {
    world.link("merge", "routes: [{ match: merge-.*, to: merged }]");
    for (topic, numbers) in [("merge-eu", 0..30), ("merge-us", 100..130)] {
        world.source.create(topic, 1, &[]);
        world.source.write(topic, 0, &Row::numbered(numbers));
    }
    world.mirror();
    world.source.write("merge-eu", 0, &Row::numbered(30..40));
    world.mirror();
    assert_eq!(world.run("verify --json").json()["topics"][0]["records"], 70);

    world.source.commit("merge-half", "merge-eu", &[35]);
    world.source.commit("merge-half", "merge-us", &[10]);
    world.source.commit("merge-drained", "merge-eu", &[40]);
    world.source.commit("merge-drained", "merge-us", &[30]);
    world.run("groups move --all-groups --execute").says("group merge-half reads up to");
    assert_eq!(world.target.read("merged", 0)[&world.target.committed("merge-half")[0]].key, "k110");
    assert_eq!(world.target.committed("merge-drained"), [70]);
    world.run("promote merge-us --execute");
    world.refused("reverse").says("is a merge");
}

fn describe_names_the_member_of_each_partition(world: &World) {
    world.link("seen", "");
    world.source.create("seen-orders", 2, &[]);
    world.source.write("seen-orders", 0, &Row::numbered(0..100));
    world.source.delete_below("seen-orders", 0, 30);
    world.source.commit("seen-billing", "seen-orders", &[45]);
    world.run("groups describe").matches("groups_describe");
    world.refused("groups describe seen-nobody").says("there is no group seen-nobody");
    assert_members_are_seen(world, "seen", "classic");
}

#[test]
#[ignore = "needs KAFKA_HOME"]
fn a_member_under_the_consumer_protocol_counts() {
    let world = World::real("consumer protocol");
    world.link("next", "");
    world.source.create("next-orders", 2, &[]);
    if cutover_harness::local::Distribution::from_env().unwrap().major() < 4 {
        return assert_members_are_seen(&world, "next", "classic");
    }
    assert_members_are_seen(&world, "next", "consumer");
}

fn assert_members_are_seen(world: &World, prefix: &str, protocol: &str) {
    let (group, topic, address) =
        (format!("{prefix}-billing"), format!("{prefix}-orders"), &world.source.address);
    let _member = join(&world.source, &group, &topic, protocol);
    let described =
        world.run(&format!("groups describe --bootstrap-server {address} --group {group} --json")).json();
    let member = &described["groups"][0]["partitions"][1]["member"];
    assert_eq!(
        (&member["client_id"], &member["host"]),
        (&"reader-1".into(), &"127.0.0.1".into()),
        "{described}"
    );
    let reset = format!(
        "groups reset --bootstrap-server {address} --group {group} --topic {topic} --to-earliest --execute"
    );
    world.refused(&reset).says("Stop its consumers first");
}

#[test]
fn brokers_that_take_one_group_a_request_give_the_same() {
    a_sync_trails_and_never_rewinds(&World::posing_as("Kafka 2.1", fakebroker::Release::V2_1));
}
