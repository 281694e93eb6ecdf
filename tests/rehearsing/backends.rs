//! The container and existing backends.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use cutover_harness::backend::Container;
use cutover_wire::TopicPartition;
use cutover_wire::acl::{Acl, Operation, Resource};
use cutover_wire::cluster::{Commit, NewTopic};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::production::{Site, USER, contents, write_login};
use crate::{CORE, CUTOVER, Desk, SMALL};

#[test]
fn without_an_engine_the_other_backends_are_named() {
    let desk = Desk::new();
    let nowhere = format!("unix://{}", desk.path("no.sock").display());
    let said = desk
        .run(Command::new(CUTOVER).args(["rehearse", "--backend", "container"]).env("DOCKER_HOST", nowhere));
    said.exits(2).says("no container engine").says("`fake`").says("`local`").says("`existing`");
}

/// On the official image, unless `KAFKA_IMAGE` names another.
#[test]
#[ignore = "needs Docker"]
fn the_core_scenarios_pass_in_containers() {
    let (desk, image) =
        (Desk::new(), std::env::var("KAFKA_IMAGE").unwrap_or(Container::DEFAULT_IMAGE.into()));
    let left = || {
        desk.run(Command::new("docker").args(["ps", "-aq", "--filter", "label=cutover=rehearsal"]))
            .exits(0)
            .out
    };
    let before = left();
    desk.cutover(&["rehearse", CORE, "--backend", "container", "--image", &image])
        .exits(0)
        .says("5 passed, 0 failed, 0 skipped");
    assert_eq!(left(), before);
}

/// A cluster in use by others, who have the very names that the scenario has.
async fn staging() -> Site {
    let site = Site::fake(1);
    let (cluster, us) = (site.admin().await, format!("User:{USER}"));
    let orders = NewTopic { name: "orders".into(), partitions: 1, replication_factor: 1, configs: [].into() };
    cluster.create_topics(&[orders], false).await.unwrap();
    let commits = [(TopicPartition::new("orders", 0), Commit::default())].into();
    cluster
        .commit(&[("billing".into(), commits)].into(), None)
        .await
        .into_values()
        .for_each(|done| done.unwrap());
    let everything = [Resource::topic("*"), Resource::group("*"), Resource::cluster()];
    cluster.create_acls(&everything.map(|all| Acl::allow(&us, Operation::All, all))).await.unwrap();
    site
}

#[tokio::test(flavor = "multi_thread")]
async fn existing_clusters_are_left_as_they_were_found_even_after_ctrl_c() {
    let (source, target, desk) = (staging().await, staging().await, Desk::new());
    // Neither of these is the rehearsal's to copy.
    let others = [Resource::topic("*"), Resource::group("*")]
        .map(|all| Acl::allow("User:audit", Operation::Read, all));
    source.admin().await.create_acls(&others).await.unwrap();
    let before = [contents(&source).await, contents(&target).await];
    let (from, to) = (source.secured(), target.secured());
    let staging = [
        "rehearse",
        "--backend",
        "existing",
        "--source",
        &from,
        "--target",
        &to,
        "--source-config",
        "login",
        "--target-config",
        "login",
    ];
    write_login(&desk);

    desk.write("small.yaml", SMALL)
        .write("endless.yaml", &SMALL.replace("wait: caught-up", "wait: { more: 1000000 }"));
    let said = desk
        .cutover(&[&staging[..], &["small.yaml", "--faults", "replies-lost,target-broker-crash"]].concat());
    said.exits(0).says("2 passed, 0 failed, 1 skipped").says("leaves brokers alone");
    assert_eq!(before, [contents(&source).await, contents(&target).await]);

    let mut endless = Command::new(CUTOVER);
    let mut endless =
        endless.args(staging).arg("endless.yaml").current_dir(&desk.0).stderr(Stdio::null()).spawn().unwrap();
    let began = Instant::now();
    while !contents(&target).await.contains("-orders") {
        assert!(began.elapsed() < Duration::from_secs(60));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    kill(Pid::from_raw(endless.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(endless.wait().unwrap().code(), Some(1));
    assert_eq!(before, [contents(&source).await, contents(&target).await]);
}
