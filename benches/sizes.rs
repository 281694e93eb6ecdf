//! Times commands on users' files and clusters of a usual size, and of ten times that. The brokers are fakes.
//!
//! `cargo bench --bench sizes`

#[path = "support/process.rs"]
mod process;

use std::fs;
use std::process::Command;
use std::time::Instant;

use fakebroker::{Cluster, Record, Topic};
use tempfile::TempDir;

use process::Process;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const PARTITIONS: i32 = 10;

struct Rig {
    source: Cluster,
    target: Cluster,
    folder: TempDir,
    rows: Vec<(&'static str, String)>,
}

fn main() -> Result {
    // `cargo test --all-targets` runs benchmarks without the flag, only to see that they start.
    if std::env::args().any(|argument| argument == "--bench") {
        println!("| Command | Usual | Ten times that |\n|---|---|---|");
        for ((what, usual), (_, large)) in measure(1)?.into_iter().zip(measure(10)?) {
            println!("| {what} | {usual} | {large} |");
        }
    }
    Ok(())
}

fn measure(times: usize) -> Result<Vec<(&'static str, String)>> {
    let start = || Cluster::builder().config("message.max.bytes", "20000000").start();
    let mut rig = Rig { source: start()?, target: start()?, folder: TempDir::new()?, rows: Vec::new() };
    let topics = Vec::from_iter((0..200 * times).map(|index| format!("topic-{index}")));
    let each = |line: &dyn Fn(&String) -> String| topics.iter().map(line).collect::<String>();
    for topic in &topics {
        rig.source.create_topic(Topic::new(topic).partitions(PARTITIONS))?;
        for partition in 0..PARTITIONS {
            rig.source.append(topic, partition, vec![Record::new(vec![7; 100]); 10])?;
        }
    }
    let (source, target) = (rig.source.bootstrap(), rig.target.bootstrap());
    let ends = format!("source: {{ address: '{source}', config: client.properties }}\ntarget: '{target}'\n");
    rig.write("client.properties", each(&|topic| format!("application.{topic}=a setting of its own\n")))?;
    let names = each(&|topic| format!("  - {topic}\n"));
    let routes = each(&|topic| format!("  - {{ match: {topic}, to: new.{topic} }}\n"));
    let options = each(&|topic| format!("  {topic}: {{ settings: {{ segment.ms: 3600000 }} }}\n"));
    rig.write("link.yaml", format!("{ends}topics:\n{names}routes:\n{routes}per_topic:\n{options}"))?;
    rig.run("`check`", "check --link link.yaml")?;
    rig.run("`mirror --until-caught-up`", "mirror --until-caught-up --link link.yaml")?;
    rig.run("`verify`", "verify --link link.yaml")?;
    rig.run("`promote`", "promote --execute --link link.yaml")?;

    let rows = |topic: &String| {
        let row = |at: i32| format!("{topic}-reader-{},new.{topic},{},5\n", at / PARTITIONS, at % PARTITIONS);
        (0..5 * PARTITIONS).map(row).collect()
    };
    rig.write("offsets.csv", each(&rows))?;
    rig.run("`groups reset --from-file`", "groups reset --from-file offsets.csv --execute --link link.yaml")?;

    let shapes = each(&|topic| format!("    {topic}: {{ partitions: {PARTITIONS}, records: 100 }}\n"));
    rig.write("scenario.yaml", format!("source:\n  topics:\n{shapes}steps: [catch_up, promote: {{}}]\n"))?;
    rig.run("`rehearse`, without its child processes' memory", "rehearse scenario.yaml")?;

    for _ in 0..20 {
        rig.source.append("large", 0, [Record::new(vec![7; 1_000_000 * times])])?;
    }
    rig.write("large.yaml", format!("{ends}name: large\ntopics: large\n"))?;
    rig.run("`mirror`, large records", "mirror --until-caught-up --link large.yaml")?;
    rig.run("`verify`, large records", "verify --link large.yaml")?;
    Ok(rig.rows)
}

impl Rig {
    fn write(&self, name: &str, text: String) -> Result {
        Ok(fs::write(self.folder.path().join(name), text)?)
    }

    /// Runs a command that must succeed.
    fn run(&mut self, what: &'static str, line: &str) -> Result {
        let (mut command, began) = (Command::new(env!("CARGO_BIN_EXE_cutover")), Instant::now());
        command.args(line.split(' ')).current_dir(&self.folder);
        let (_, memory) = Process::start(command)?.finish().map_err(|cause| format!("`{line}`: {cause}"))?;
        self.rows.push((what, format!("{:.2} s, {memory:.0} MiB", began.elapsed().as_secs_f64())));
        Ok(())
    }
}
