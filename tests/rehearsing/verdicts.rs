//! A rehearsal fails when it should, and leaves nothing behind.

use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{CUTOVER, Desk, Said};

fn rehearse(topic: &str, rest: &str) -> Said {
    let scenario = format!("source:\n  topics:\n    orders: {topic}\n{rest}");
    Desk::new().write("move.yaml", &scenario).cutover(&["rehearse", "move.yaml"])
}

#[test]
fn records_that_were_never_copied_are_counted_as_lost() {
    rehearse("{ records: 10 }", "steps: [catch_up, { produce: { topic: orders, records: 3 } }]")
        .exits(1)
        .says("zero-loss: 3 of 13 records lost")
        .says("source offset 10 is not on the target");
}

#[test]
fn closed_holes_are_not_parity() {
    rehearse(
        "{ records: 10, writes: { transactions: { records: 5 } } }",
        "steps: [catch_up, { promote: { accept: [translated-offsets] } }]\nexpect: [offset-parity]",
    )
    .exits(1)
    .says("the record of source offset 6 is at target offset 5");
}

#[test]
fn a_fault_that_never_fires_fails_its_scenario() {
    let steps = "steps: [{ fault: { cluster: target, request: markers, effect: lose-reply } }, catch_up]";
    rehearse("{ records: 10 }", steps).exits(1).says("never fired");
}

#[test]
fn a_step_that_should_be_refused_and_is_not_fails_its_scenario() {
    rehearse("{ records: 10 }", "steps: [{ refused: { step: catch_up } }]")
        .exits(1)
        .says("it was not refused");
}

#[test]
fn a_typo_is_bad_usage_and_names_its_line() {
    rehearse("{ recods: 10 }", "steps: []").exits(2).says("move.yaml:3:").says("records");
}

#[test]
fn random_scenarios_pass_and_are_counted() {
    let report = Desk::new().cutover(&["rehearse", "--explore", "12", "--json"]).exits(0).json();
    assert_eq!(report["totals"]["passed"], 12);
    assert!(report["totals"]["counts"]["faults"].as_u64() > Some(0));
    assert!(report["totals"]["checks"]["zero-loss"]["examined"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs KAFKA_HOME"]
fn local_brokers_end_with_a_rehearsal_however_that_ends() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let (desk, temporary) = (Desk::new(), tempfile::tempdir().unwrap());
        desk.write("wait.yaml", "source: {}\nsteps: [{ wait: { written: 1 } }]");
        let mut command = Command::new(CUTOVER);
        command.args(["rehearse", "--backend", "local"]).arg(desk.path("wait.yaml"));
        let mut rehearsal = command.env("TMPDIR", temporary.path()).stderr(Stdio::null()).spawn().unwrap();

        let clusters = || {
            let entries = temporary.path().read_dir().unwrap().flatten();
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("cutover-kafka-"))
        };
        let address = eventually(|| {
            let file =
                std::fs::read_to_string(clusters().next()?.path().join("broker-0/server.properties")).ok()?;
            let address =
                file.lines().find_map(|line| line.strip_prefix("advertised.listeners=PLAINTEXT://"))?;
            TcpStream::connect(address).ok().map(|_| address.to_owned())
        });
        kill(Pid::from_raw(rehearsal.id() as i32), signal).unwrap();
        rehearsal.wait().unwrap();
        eventually(|| (TcpStream::connect(&address).is_err() && clusters().count() == 0).then_some(()));
    }
}

fn eventually<T>(look: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "the condition never held"),
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
