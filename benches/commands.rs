//! Times the operator's commands between two real brokers, as whole processes.
//!
//! `KAFKA_HOME=$(ci/fetch-kafka 4.4.0) cargo bench --bench commands -- [partitions|groups|volume]...`

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use cutover_harness::local::{Distribution, LocalKafka};
use cutover_wire::cluster::{Commit, NewTopic};
use cutover_wire::{Batch, BatchBuilder, ClientConfig, Cluster, Codec, TopicPartition};
use futures_util::future::try_join_all;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 5;

struct Rig {
    source: Cluster,
    brokers: [LocalKafka; 2],
}

#[tokio::main]
async fn main() -> Result {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let runs = |name: &str| chosen.is_empty() || chosen.iter().any(|word| word == name);
    let distribution = Distribution::from_env()?.at_full_speed();
    let start = || LocalKafka::builder(&distribution).property("broker.session.timeout.ms", "120000").start();
    let brokers = [start()?, start()?];
    let patience = Duration::from_secs(180);
    let config = ClientConfig::new("source", &brokers[0].bootstrap());
    let source =
        Cluster::connect(ClientConfig { request_timeout: patience, retry_timeout: patience, ..config });
    let rig = Rig { source: source.await?, brokers };

    println!("| Command | On | Median | Slowest | CPU |\n|---|---|---|---|---|");
    if runs("groups") {
        groups(&rig).await?;
    }
    if runs("volume") {
        volume(&rig, "plain", Codec::None).await?;
        volume(&rig, "zstd", Codec::Zstd).await?;
    }
    if runs("partitions") {
        partitions(&rig).await?;
    }
    Ok(())
}

async fn groups(rig: &Rig) -> Result {
    let partitions = rig.fill("groups", 1, 12, &batch(Codec::None), 2).await?;
    rig.run("groups", "mirror --until-caught-up")?;
    let mut times = Vec::new();
    for run in 0..RUNS {
        let commit = Commit { offset: run as i64 + 1, ..Commit::default() };
        let commits: BTreeMap<_, _> = partitions.iter().map(|name| (name.clone(), commit.clone())).collect();
        let all = (0..1000).map(|index| (format!("groups-{index}"), commits.clone())).collect();
        rig.source.commit(&all, None).await.into_values().collect::<cutover_wire::Result<()>>()?;
        times.push(rig.run("groups", "groups sync --execute")?);
    }
    report("groups sync", "1,000 groups of 12 partitions", times);
    report("groups move", "the same", vec![rig.run("groups", "groups move --all-groups --execute")?]);

    let target = Cluster::connect(ClientConfig::new("target", &rig.brokers[1].bootstrap())).await?;
    for commits in target.commits((0..1000).map(|index| format!("groups-{index}")), true).await.into_values()
    {
        assert_eq!(Vec::from_iter(commits?.into_values().map(|commit| commit.offset)), [RUNS as i64; 12]);
    }
    Ok(())
}

async fn volume(rig: &Rig, link: &str, codec: Codec) -> Result {
    rig.fill(link, 1, 12, &batch(codec), 5200).await?;
    let what = format!("1 GB in 16 KB batches, {link}");
    report("mirror --until-caught-up", &what, vec![rig.run(link, "mirror --until-caught-up")?]);
    rig.time(link, "verify", "the same")?;
    report("promote", "the same, verified", vec![rig.run(link, "promote --execute")?]);
    Ok(())
}

async fn partitions(rig: &Rig) -> Result {
    rig.fill("wide", 100, 100, &batch(Codec::Lz4), 1).await?;
    rig.time("wide", "check", "10,000 partitions, before mirroring")?;
    rig.run("wide", "mirror --until-caught-up")?;
    for command in ["check", "status", "verify"] {
        rig.time("wide", command, "10,000 partitions")?;
    }
    report("promote", "the same, verified", vec![rig.run("wide", "promote --execute")?]);
    Ok(())
}

/// Sixteen records of 1 KB that compress to about half.
fn batch(codec: Codec) -> Batch {
    let (mut random, mut builder) = (fastrand::Rng::with_seed(1), BatchBuilder::new());
    for _ in 0..16 {
        let value: Vec<u8> = (0..1000).map(|_| random.u8(b'a'..b'q')).collect();
        builder.push(jiff::Timestamp::now().as_millisecond(), None, Some(&value), &[]);
    }
    builder.finish(codec)
}

/// Prints one row, from each run's wall-clock and CPU seconds.
fn report(command: &str, on: &str, mut times: Vec<(f64, f64)>) {
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((median, cpu), (slowest, _)) = (times[times.len() / 2], times[times.len() - 1]);
    println!("| `{command}` | {on} | {median:.2} s | {slowest:.2} s | {cpu:.2} s |");
}

impl Rig {
    /// Makes the topics of `link` on the source, and writes `batch` so many times to each partition.
    async fn fill(
        &self,
        link: &str,
        topics: usize,
        partitions: i32,
        batch: &Batch,
        times: usize,
    ) -> Result<Vec<TopicPartition>> {
        let mut all = Vec::new();
        for index in 0..topics {
            let name = format!("{link}-{index}");
            let topic =
                NewTopic { name: name.clone(), partitions, replication_factor: 1, configs: BTreeMap::new() };
            self.source
                .create_topics(&[topic], false)
                .await?
                .into_values()
                .collect::<cutover_wire::Result<()>>()?;
            let names: Vec<_> =
                (0..partitions).map(|index| TopicPartition::new(name.as_str(), index)).collect();
            for _ in 0..times {
                try_join_all(names.iter().map(|name| self.source.produce(name, batch))).await?;
            }
            all.extend(names);
        }
        Ok(all)
    }

    fn time(&self, link: &str, command: &str, on: &str) -> Result {
        report(command, on, (0..RUNS).map(|_| self.run(link, command)).collect::<Result<_>>()?);
        Ok(())
    }

    /// Runs a command that must succeed. Gives its wall-clock and CPU seconds.
    fn run(&self, link: &str, line: &str) -> Result<(f64, f64)> {
        let cpu = || {
            let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
            Result::<f64>::Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
        };
        let (pattern, [source, target]) =
            (format!("{link}-.*"), self.brokers.each_ref().map(LocalKafka::bootstrap));
        let mut command = Command::new(env!("CARGO_BIN_EXE_cutover"));
        command.args(line.split(' ')).args(["--source", &source, "--target", &target, "--name", link]);
        let (began, spent) = (Instant::now(), cpu()?);
        let output = command.args(["--topics", &pattern, "--groups", &pattern]).output()?;
        if !output.status.success() {
            let [stdout, stderr] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            return Err(format!("`{line}` failed:\n{stdout}{stderr}").into());
        }
        Ok((began.elapsed().as_secs_f64(), cpu()? - spent))
    }
}
