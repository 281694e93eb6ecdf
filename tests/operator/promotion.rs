//! `promote`, `failover`, `reverse` and `finish`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cutover_wire::acl::{Acl, Operation, Resource};

use crate::clients::{Transactions, app_can_write, join, write_with_holes};
use crate::kafka::{RUNTIME, Row};
use crate::world::{World, eventually};

on_both!(
    waves_are_promoted_and_the_link_is_finished,
    a_source_that_is_not_still_is_refused,
    a_killed_promotion_is_resumed,
    the_fence_is_lifted_when_promotion_fails,
    retention_must_not_overtake_a_group,
    failover_needs_no_source,
    a_move_can_be_undone,
    abandoning_leaves_nothing_held,
);

fn waves_are_promoted_and_the_link_is_finished(world: &World) {
    world.link("wave", "per_topic: { wave-a: { final_settings: { segment.ms: '7200000' } } }");
    for topic in ["wave-a", "wave-b"] {
        world.source.create(topic, 1, &[("retention.ms", "86400000")]);
        world.source.write(topic, 0, &Row::numbered(0..100));
    }
    world.source.commit("wave-billing", "wave-a", &[60]);
    world.mirror();
    world.run("promote wave-a").matches("promote_plan");
    assert_eq!(world.target.setting("wave-a", "retention.ms"), "-1");
    world.run("promote wave-a --execute").matches("promote");
    world.run("promote wave-a --execute");
    eventually("the restored retention", || world.target.setting("wave-a", "retention.ms") == "86400000");
    assert_eq!(world.target.setting("wave-b", "retention.ms"), "-1");
    assert_eq!(world.target.committed("wave-billing"), [60]);

    // Producers have moved, one has not, and the group follows later.
    world.target.write("wave-a", 0, &Row::numbered(100..110));
    for topic in ["wave-a", "wave-b"] {
        world.source.write(topic, 0, &Row::numbered(200..203));
    }
    world.mirror();
    assert_eq!((world.target.extent("wave-a", 0), world.target.extent("wave-b", 0)), (0..110, 0..103));
    world.run("status").matches("status_late_records");
    world.refused("verify").says("wave-a:0:100..103");
    world.run("verify --accept late-records");
    world.source.commit("wave-billing", "wave-a", &[102]);

    let member = join(&world.source, "wave-billing", "wave-a", "classic");
    world.refused("finish --execute").matches("finish_refused");
    drop(member);
    world.run("promote --execute");
    world.run("status --wait promoted");
    world.run("finish --execute --accept late-records").matches("finish");
    assert_eq!(world.target.committed("wave-billing"), [100]);
    eventually("the final setting", || world.target.setting("wave-a", "segment.ms") == "7200000");
    assert!(!world.target.has_topic("_cutover-wave-state") && !world.target.has_topic("_cutover-wave-map"));
}

fn a_source_that_is_not_still_is_refused(world: &World) {
    world.link("noisy", "offsets: translated");
    world.source.create("noisy-orders", 1, &[]);
    let _mirror = world.start("mirror");
    world.run("status --wait caught-up --timeout 1m");
    let done = AtomicBool::new(false);
    let output = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                world.source.write("noisy-orders", 0, &Row::numbered(0..1));
            }
        });
        let output = world.command("promote --execute --quiet-period 2s --timeout 1s").output();
        done.store(true, Relaxed);
        output.unwrap()
    });
    assert_eq!(output.status.code(), Some(1), "{output:?}");

    let (producer, end) =
        (Transactions::new(&world.source, "noisy-orders"), world.source.extent("noisy-orders", 0).end);
    producer.open(&Row::numbered(1..3));
    world.run("status --wait caught-up --timeout 1m");
    world
        .refused("promote --execute --timeout 200ms")
        .says(&format!("a transaction is open from offset {end}"));
    assert_eq!(world.state("noisy-orders"), "mirroring");
    producer.end(&world.source, true, end + 3);
    world.run("promote --execute");
    assert_eq!(world.target.keys("noisy-orders", 0), world.source.keys("noisy-orders", 0));
}

fn a_killed_promotion_is_resumed(world: &World) {
    world.link("kill", "");
    let steps = ["catch-up", "quiet", "seal", "verify", "groups", "commit", "settings", "acls"];
    for step in steps {
        world.source.create(&format!("kill-{step}"), 1, &[("retention.ms", "86400000")]);
    }
    let _mirror = world.start("mirror");
    for step in steps {
        let topic = format!("kill-{step}");
        world.source.write(&topic, 0, &Row::numbered(0..100));
        world.source.commit(&topic, &topic, &[70]);
        world.start(&format!("promote {topic} --execute")).await_log(&format!("step={step}"));
        // A record that arrives behind a seal must still be copied, unless the final ends were stored first.
        world.source.write(&topic, 0, &Row::numbered(100..101));
        let report = world.run(&format!("promote {topic} --execute --json")).json();
        let late = report["topics"][0]["late"].as_array().unwrap().len() as i64;
        assert_eq!(world.target.extent(&topic, 0), 0..101 - late, "killed at {step}");
        assert_eq!((world.state(&topic), world.target.committed(&topic)), ("promoted".to_owned(), vec![70]));
        eventually("the restored retention", || world.target.setting(&topic, "retention.ms") == "86400000");
    }
}

fn allow_app(world: &World, topic: &str) {
    let acls = [Operation::Write, Operation::Read]
        .map(|operation| Acl::allow("User:app", operation, Resource::topic(topic)));
    RUNTIME.block_on(world.source.client.create_acls(&acls)).unwrap();
    eventually("the ACL", || app_can_write(&world.source, topic));
}

fn denials(world: &World, topic: &str) -> usize {
    let acls = RUNTIME.block_on(world.source.client.acls()).unwrap().unwrap();
    acls.iter().filter(|acl| acl.deny && acl.resource.name == topic).count()
}

fn the_fence_is_lifted_when_promotion_fails(world: &World) {
    world.link("fence", "offsets: translated");
    world.source.create("fence-orders", 1, &[]);
    allow_app(world, "fence-orders");
    let producer = Transactions::new(&world.source, "fence-orders");
    producer.open(&Row::numbered(0..2));
    world.mirror();
    world.run("promote --fence").says("fence on the source");
    assert_eq!(denials(world, "fence-orders"), 0);
    world
        .refused("promote --fence --execute --timeout 100ms")
        .says("step=fence")
        .says("a transaction is open");
    eventually("the fence to lift", || denials(world, "fence-orders") == 0);

    producer.end(&world.source, true, 4);
    world.mirror();
    world.run("promote --fence --execute");
    assert!(!app_can_write(&world.source, "fence-orders"));
    world.run("finish --execute").says("lift the fence on: fence-orders");
    eventually("the fence to lift", || app_can_write(&world.source, "fence-orders"));
}

fn retention_must_not_overtake_a_group(world: &World) {
    world.link("aged", "");
    world.source.create("aged-by-time", 1, &[("retention.ms", "3600000")]);
    world.source.create("aged-by-size", 1, &[("retention.bytes", "1000")]);
    let mut rows = Row::numbered(0..1000);
    rows[..500].iter_mut().for_each(|row| row.timestamp -= 7_200_000);
    for topic in ["aged-by-time", "aged-by-size"] {
        world.source.write(topic, 0, &rows);
        world.source.commit("aged-billing", topic, &[499]);
    }
    world.mirror();
    world.refused("promote").matches("promote_refused");
    world
        .refused("promote aged-by-time --execute")
        .says("from offset 499 on, which group aged-billing has not read");
    assert_eq!(
        (world.state("aged-by-time"), world.target.setting("aged-by-time", "retention.ms")),
        ("mirroring".into(), "-1".into())
    );
    world.source.commit("aged-billing", "aged-by-time", &[500]);
    world.run("promote aged-by-time --execute");
    world.run("promote aged-by-size --execute --accept lost-records");
}

fn failover_needs_no_source(world: &World) {
    world.link("gone", "");
    for topic in ["gone-orders", "gone-deleted"] {
        world.source.create(topic, 1, &[("retention.ms", "86400000")]);
        world.source.write(topic, 0, &Row::numbered(0..100));
    }
    world.source.commit("gone-billing", "gone-orders", &[60]);
    world.mirror();
    world.run("groups sync --execute");
    world.source.write("gone-orders", 0, &Row::numbered(100..120));
    RUNTIME.block_on(world.source.client.delete_topics(&["gone-deleted".to_owned()])).unwrap();
    world.refused("promote gone-deleted --execute").says("it was deleted");
    world.refused("resync gone-deleted --execute").says("the only copy");

    // A listener that accepts and never answers stands for the lost source.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let gone = format!("--source {}", silent.local_addr().unwrap());
    world.run(&format!("failover {gone}")).matches("failover_plan");
    world.run(&format!("failover {gone} --execute"));
    world.run(&format!("status {gone} --without-source --wait promoted"));
    eventually("the restored retention", || {
        world.target.setting("gone-deleted", "retention.ms") == "86400000"
    });
    assert_eq!(
        (world.target.extent("gone-deleted", 0), world.target.committed("gone-billing")),
        (0..100, vec![60])
    );
    world.run("status").says("late on the source: gone-orders:0:100..120");
    world.run(&format!("finish {gone} --without-source --execute"));
}

fn a_move_can_be_undone(world: &World) {
    world.link("back", "offsets: translated\nroutes: [{ prefix: new. }]");
    world.source.create("back-payments", 1, &[("retention.ms", "86400000")]);
    write_with_holes(&world.source, "back-payments");
    for group in ["back-fast", "back-slow", "back-stayed"] {
        world.source.commit(group, "back-payments", &[2]);
    }
    world.mirror();
    world.refused("reverse").says("no promoted topic");
    world.run("promote --execute");
    world.run("groups move back-fast back-slow --execute");
    world.target.write("new.back-payments", 0, &Row::numbered(20..30));
    world.target.commit("back-fast", "new.back-payments", &[25]);
    world.target.commit("back-slow", "new.back-payments", &[12]);
    world.source.commit("back-stayed", "back-payments", &[20]);

    world.run("reverse").matches("reverse_plan");
    assert_eq!(world.source.extent("back-payments", 0), 0..28);
    world.run("reverse --execute --output back.yaml");
    world.target.write("new.back-payments", 0, &Row::numbered(30..35));
    world.run("reverse --execute --output back.yaml");
    assert_eq!(world.run("verify --link back.yaml --json").json()["topics"][0]["records"], 15);
    world.refused("resync --link back.yaml back-payments --execute").says("before the cutover");
    world.run("promote --link back.yaml --execute");
    world.run("groups move --link back.yaml back-fast back-slow --execute");

    let old = world.source.read("back-payments", 0);
    assert_eq!(world.source.keys("back-payments", 0), world.target.keys("new.back-payments", 0));
    for (group, next) in [("back-fast", "k25"), ("back-slow", "k12"), ("back-stayed", "k13")] {
        assert_eq!(old[&world.source.committed(group)[0]].key, next, "{group}");
    }
    eventually("the restored retention", || {
        world.source.setting("back-payments", "retention.ms") == "86400000"
    });
    world.run("finish --link back.yaml --execute");
    world.run("finish --execute");
}

fn abandoning_leaves_nothing_held(world: &World) {
    world.link("quit", "");
    for topic in ["quit-promoted", "quit-mirrored"] {
        world.source.create(topic, 1, &[("retention.ms", "86400000")]);
        allow_app(world, topic);
    }
    let mut mirror = world.start("mirror");
    world.run("promote quit-promoted --fence --execute");
    world.run("status --wait caught-up --timeout 1m");
    world.run("finish --abandon").matches("finish_abandon_plan");
    world.run("finish --abandon --execute");
    eventually("the mirror to end", || mirror.0.try_wait().unwrap().is_some());
    eventually("the fence to lift", || denials(world, "quit-promoted") == 0);
    eventually("the restored retention", || {
        world.target.setting("quit-mirrored", "retention.ms") == "86400000"
    });
    world.refused("finish --abandon --execute").says("has no state");
}
