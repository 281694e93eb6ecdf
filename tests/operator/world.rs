//! Two clusters, a link file between them, and the binary.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fakebroker::Release;
use tempfile::TempDir;

use crate::kafka::Kafka;

pub struct World {
    pub source: Kafka,
    pub target: Kafka,
    pub folder: TempDir,
    name: String,
}

/// What a command printed.
pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

/// A process that is killed when it is dropped.
pub struct Running(pub Child);

impl World {
    pub fn fake(name: &str) -> Self {
        Self::posing_as(name, Release::default())
    }

    pub fn posing_as(name: &str, release: Release) -> Self {
        Self {
            source: Kafka::fake(true, release),
            target: Kafka::fake(false, release),
            folder: TempDir::new().unwrap(),
            name: name.into(),
        }
    }

    pub fn real(name: &str) -> Self {
        Self {
            source: Kafka::real(true),
            target: Kafka::real(false),
            folder: TempDir::new().unwrap(),
            name: name.into(),
        }
    }

    /// Writes the link file. The link is called `prefix`, and takes the topics and groups that start with it.
    pub fn link(&self, prefix: &str, more: &str) {
        let (source, target) = (&self.source.address, &self.target.address);
        let sync = if more.contains("sync:") { "" } else { "sync: { groups: false }" };
        let text = format!(
            "name: {prefix}\nsource: {source}\ntarget: {target}\ntopics: {prefix}.*\ngroups: {prefix}.*\n\
             lease: 2s\nrequest_timeout: 5s\n{sync}\n{more}"
        );
        std::fs::write(self.path("link.yaml"), text).unwrap();
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// The command in `line`, with the link file unless it names another or a cluster.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cutover"));
        command.current_dir(self.folder.path()).args(line.split_whitespace()).stdin(Stdio::null());
        if !["--link", "--bootstrap-server"].iter().any(|flag| line.contains(flag)) {
            command.args(["--link", "link.yaml"]);
        }
        if line.starts_with("promote") && !line.contains("--quiet-period") {
            command.args(["--quiet-period", "100ms"]);
        }
        command
    }

    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{}: `{line}` printed\n{stdout}\n{stderr}", self.name);
        Ran { stdout, stderr }
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn refused(&self, line: &str) -> Ran {
        self.exits(1, line)
    }

    #[track_caller]
    pub fn mirror(&self) {
        self.run("mirror --until-caught-up");
    }

    pub fn start(&self, line: &str) -> Running {
        Running(self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn state(&self, topic: &str) -> String {
        self.run(&format!("status {topic} --json")).json()["topics"][0]["state"].as_str().unwrap().to_owned()
    }
}

impl Ran {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let Self { stdout, stderr } = self;
        assert!(stdout.contains(text) || stderr.contains(text), "`{text}` is not in\n{stdout}\n{stderr}");
        self
    }

    /// Compares standard output with the snapshot called `name`.
    #[track_caller]
    pub fn matches(&self, name: &str) {
        let filters = vec![
            (r"20\d\d-\d\d-\d\dT[\d:.]+Z", "[time]"),
            (r"127\.0\.0\.1:\d+(,127\.0\.0\.1:\d+)*", "[address]"),
            (r"\(\d[\d.]* k?B\)", "([size])"),
            (r"topics in [\dms ]+\.", "topics in [time]."),
            (r"producer \d+", "producer [id]"),
        ];
        insta::with_settings!({ filters => filters, prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::allow_duplicates! { insta::assert_snapshot!(name, self.stdout) }
        });
    }
}

impl Running {
    /// Returns once the process has logged `text`.
    pub fn await_log(&mut self, text: &str) {
        let mut log = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains(text)), "it ended without logging `{text}`");
    }

    /// Sends Ctrl-C, and gives what the process printed.
    pub fn interrupt(mut self) -> String {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.0.id() as i32), nix::sys::signal::SIGINT)
            .unwrap();
        let printed = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        self.0.wait().unwrap();
        printed
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}
