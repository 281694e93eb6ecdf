//! The `fakebroker` program: its file, its first lines and its HTTP controls.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rdkafka::ClientConfig;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::librdkafka::send;

const FILE: &str = r#"
brokers: 3
release: 3.9
config: { log.retention.hours: 1, auto.create.topics.enable: false }
topics:
  orders:
    start_offset: 5000
    config: { segment.ms: 60000 }
    records: [{ key: alice, value: 2, headers: [[trace, x]] }]
groups:
  billing: { orders: { 0: 5001 } }
acls:
  - { principal: "User:app", operation: describe_configs, resource: { topic: orders } }
"#;

struct Program {
    child: Child,
    bootstrap: String,
    url: String,
}

fn command(file: &NamedTempFile, yaml: &str) -> Command {
    std::fs::write(file, yaml).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fakebroker"));
    command.args(["--http-port", "0", "--file"]).arg(file.path());
    command
}

impl Program {
    fn start(yaml: &str) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut child = command(&file, yaml).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        Self { child, bootstrap: lines.next().unwrap(), url: lines.next().unwrap() }
    }

    fn post(&self, name: &str, body: Value, headers: &[(&str, &str)]) -> (u16, Value) {
        let request = ureq::post(format!("{}/{name}", self.url))
            .config()
            .proxy(None)
            .http_status_as_error(false)
            .build();
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = request.send(body.to_string()).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.body_mut().as_reader()).unwrap())
    }

    fn control(&self, name: &str, body: Value) -> Value {
        let (status, answer) = self.post(name, body, &[]);
        assert_eq!(status, 200, "{answer}");
        answer
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

#[test]
fn a_file_seeds_the_cluster_and_http_drives_it() {
    let program = Program::start(&format!("\u{feff}{}", FILE.replace('\n', "\r\n")));
    assert_eq!(program.bootstrap.matches("127.0.0.1:").count(), 3);
    assert_eq!(
        program.control("group", json!({ "group": "billing" }))["offsets"],
        json!({ "orders": { "0": 5001 } })
    );

    program.control("stop_broker", json!({ "broker": 1 }));
    let fault = program.control(
        "inject",
        json!({ "effect": { "error": "NOT_ENOUGH_REPLICAS" }, "api": "Produce", "times": 1 }),
    );
    send(
        &ClientConfig::new().set("bootstrap.servers", &program.bootstrap).create().unwrap(),
        "orders",
        &["bob"],
    );
    program
        .control("wait", json!({ "topic": "orders", "partition": 0, "offset": 5002, "timeout_ms": 60000 }));
    assert_eq!(program.control("fault", fault), json!({ "fired": 1 }));
    let records = program.control("records", json!({ "topic": "orders" }))["records"].take();
    assert_eq!([&records[0]["value"], &records[0]["headers"][0][1], &records[1]["key"]], ["2", "x", "bob"]);

    program.control("advance_log_clock", json!({ "ms": 7_200_000 }));
    let partition = json!({ "partition": 0, "leader": 2, "start_offset": 5002, "end_offset": 5002 });
    assert_eq!(program.control("topic", json!({ "topic": "orders" }))["partitions"][0], partition);
}

#[test]
fn bad_calls_and_web_pages_are_refused() {
    let program = Program::start("");
    let status = |name, body, headers: &[(&str, &str)]| program.post(name, body, headers).0;
    assert_eq!(status("stop_broker", json!({ "broker": 9 }), &[]), 404);
    assert_eq!(status("stop_broker", json!({ "brokr": 1 }), &[]), 400);
    assert_eq!(
        status("wait", json!({ "topic": "t", "partition": 0, "offset": 1, "timeout_ms": 1 }), &[]),
        504
    );
    assert_eq!(status("cluster", json!({}), &[("Origin", "http://page.invalid")]), 403);
    assert_eq!(status("cluster", json!({}), &[("Host", "page.invalid")]), 403);
}

#[test]
fn a_typo_in_the_file_is_located_without_showing_a_password() {
    let file = NamedTempFile::new().unwrap();
    let output = command(&file, "users: { app: hunter2 }\nbrokres: 3\n").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        message.contains("brokres") && message.contains("line 2") && !message.contains("hunter2"),
        "{message}"
    );
}
