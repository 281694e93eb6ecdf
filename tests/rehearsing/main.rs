//! An operator's rehearsal, through the command line: snapshots, backends, subjects and reports.

mod backends;
mod browser;
mod production;
mod snapshot;
mod subjects;
mod verdicts;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const CORE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/core");
const CUTOVER: &str = env!("CARGO_BIN_EXE_cutover");

/// A move of one topic and one group, under traffic.
const SMALL: &str = "
source:
  topics:
    orders: { partitions: 2, start_offset: 50, records: 200 }
  groups:
    billing: { topics: [orders], consumed: 50% }
target: { brokers: 3 }
steps:
  - produce: { topic: orders, rate: 100/s }
  - start: mirror
  - wait: caught-up
  - stop: producers
  - promote: {}
  - move: {}
  - produce: { topic: orders, cluster: target, records: 10 }
expect: [zero-loss, no-duplicates, ordering, offset-parity, groups-resume-exactly]
";

/// A folder in which commands run.
struct Desk(TempDir);

/// What a command printed.
struct Said {
    code: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> &Self {
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn cutover(&self, arguments: &[&str]) -> Said {
        self.run(Command::new(CUTOVER).args(arguments))
    }

    /// With `cutover` on its path.
    fn run(&self, command: &mut Command) -> Said {
        let folder = Path::new(CUTOVER).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        let output = command.current_dir(&self.0).env("PATH", path).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Said { code: output.status.code().unwrap(), out, err }
    }
}

impl Said {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
