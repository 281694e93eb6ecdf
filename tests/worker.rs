//! `cutover mirror` as a service: metrics, health, JSON logs and SIGTERM.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use fakebroker::{Cluster, Record};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

const PATIENCE: Duration = Duration::from_secs(120);

fn get(address: &str, path: &str) -> String {
    let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(socket, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn it_serves_metrics_logs_json_and_hands_over_on_sigterm() {
    let (source, target) = (Cluster::start().unwrap(), Cluster::start().unwrap());
    source.append("orders", 0, [Record::new("a"), Record::new("b")]).unwrap();
    let mut mirror = Command::new(env!("CARGO_BIN_EXE_cutover"))
        .args(["mirror", "--source", &source.bootstrap(), "--target", &target.bootstrap()])
        .args(["--metrics", "127.0.0.1:0", "--log-format", "json", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(mirror.stderr.take().unwrap()).lines();
    let first: serde_json::Value = serde_json::from_str(&log.next().unwrap().unwrap()).unwrap();
    let address = first["message"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
    let shows = |path: &str, text: &str| target.wait_until(PATIENCE, |_| get(&address, path).contains(text));

    let healthy = shows("/metrics", "cutover_mirror_records_total{link=\"default\"} 2")
        .and_then(|()| shows("/health", "200 OK"));
    target.append("orders", 0, [Record::new("a stranger's")]).unwrap();
    let failed = shows("/health", "offset 2 holds a record that the mirror did not write");
    kill(Pid::from_raw(mirror.id() as i32), Signal::SIGTERM).unwrap();
    let output = mirror.wait_with_output().unwrap();

    healthy.and(failed).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["failures"][0]["kind"]), (Some(1), &"foreign-write".into()));
    assert_eq!(target.group_members("_cutover-default"), Vec::<String>::new(), "it gave its lease up");
}
