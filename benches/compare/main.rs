//! Copies the same backlog between the same real brokers with each tool, and checks every copy.
//!
//! `KAFKA_HOME=$(ci/fetch-kafka 4.4.0) MM2_HOME=$(ci/fetch-kafka 4.3.2) cargo bench --bench compare -- [NAME...]`

mod backlog;
mod delay;
mod digest;
mod holes;
mod live;
mod measure;
#[path = "../support/process.rs"]
mod process;
mod rdkafka_loop;
mod rig;
mod tools;
mod workloads;

use std::path::PathBuf;

use clap::Parser;

use rig::Rig;
use tools::Tool;
use workloads::Workload;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
struct Args {
    /// The workloads to run, and `latency`, `idle`, `workers` or `holes` [default: all]
    names: Vec<String>,
    /// The tools to run
    #[arg(long, value_delimiter = ',', default_value = "cutover,mm2,rdkafka")]
    tools: Vec<Tool>,
    /// Another peer, run as: PROGRAM SOURCE TARGET TOPIC PARTITIONS RECORDS CODEC
    #[arg(long, value_name = "PROGRAM")]
    peer: Option<PathBuf>,
    /// Multiplies every backlog
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Copies by each tool. The one with the median rate is shown
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    if let Ok(job) = std::env::var(rdkafka_loop::JOB) {
        return rdkafka_loop::run(&serde_json::from_str(&job)?);
    }
    let args = Args::parse();
    // `cargo test --all-targets` runs benchmarks without the flag, only to see that they start.
    if args.bench { tokio::runtime::Runtime::new()?.block_on(compare(&args)) } else { Ok(()) }
}

async fn compare(args: &Args) -> Result<()> {
    let chosen = |name: &str| args.names.is_empty() || args.names.iter().any(|chosen| chosen == name);
    let workloads: Vec<_> = workloads::all().into_iter().filter(|workload| chosen(workload.name)).collect();
    println!(
        "| Workload | Tool | MB/s | CPU-s a GB | Peak MiB | MB/s, all runs |\n|---|---|--:|--:|--:|---|"
    );
    for group in workloads.chunk_by(|a, b| a.brokers == b.brokers) {
        let rig = Rig::start(group[0].brokers).await?;
        // Brokers that have not compiled their hot paths yet would slow whichever tool came first.
        let warm_up = Workload { name: "warm-up", ..workloads::all()[1].clone() }.scaled(args.scale.min(1.0));
        run(args, &rig, &warm_up, &[Tool::Cutover, Tool::Rdkafka], 1).await?;
        for workload in group {
            let tools = args.tools.iter().copied().chain(args.peer.as_ref().map(|_| Tool::Peer));
            let tools: Vec<_> = tools.filter(|tool| tool.can_copy(workload)).collect();
            for row in run(args, &rig, &workload.scaled(args.scale), &tools, args.runs).await? {
                println!("{row}");
            }
        }
    }
    if ["latency", "idle", "workers"].into_iter().any(chosen) {
        live::run(&Rig::start(1).await?, chosen).await?;
    }
    if chosen("holes") {
        holes::run()?;
    }
    Ok(())
}

/// Gives a table row for each tool. The tools take turns, so that a slow spell of the machine hits all alike.
async fn run(
    args: &Args,
    rig: &Rig,
    workload: &Workload,
    tools: &[Tool],
    runs: usize,
) -> Result<Vec<String>> {
    backlog::write(rig, workload).await?;
    let expected = digest::read(&rig.source, workload.name).await?;
    // The first copy of a fresh backlog may have to wait for the disk, so it is not counted.
    backlog::create(&rig.target, workload).await?;
    let first = tools::cutover("mirror", &rig.job(workload, &expected, runs), rig.folder())?;
    measure::copy(rig, first, workload, &expected).await?;
    rig.clear_target().await?;
    let mut results: Vec<Vec<_>> = tools.iter().map(|_| Vec::new()).collect();
    let mut verified = Vec::new();
    for round in 0..runs {
        for (&tool, results) in tools.iter().zip(&mut results) {
            let job = rig.job(workload, &expected, round);
            // Every tool finds its topic there, so that none is timed while the brokers still open its logs.
            backlog::create(&rig.target, workload).await?;
            let command = tool.command(&job, rig.folder(), args.peer.as_deref())?;
            let copied = measure::copy(rig, command, workload, &expected).await;
            results.push(copied.map_err(|cause| format!("{}: {cause}", tool.name()))?);
            if digest::read(&rig.target, workload.name).await?.contents() != expected.contents() {
                return Err(format!("{}: the copy that {} made differs", workload.name, tool.name()).into());
            }
            if tool == Tool::Cutover {
                verified
                    .push(measure::verification(|| tools::cutover("verify", &job, rig.folder()), &expected)?);
            }
            rig.clear_target().await?;
        }
    }
    rig.source.delete_topics(&[workload.name.to_owned()]).await?;
    let named = tools
        .iter()
        .map(|tool| tool.name())
        .zip(results)
        .chain((!verified.is_empty()).then_some(("cutover verify", verified)));
    let rows = named.map(|(name, mut runs)| {
        runs.sort_by(|a, b| a.rate.total_cmp(&b.rate));
        let rates: Vec<_> = runs.iter().map(|run| format!("{:.0}", run.rate)).collect();
        let measure::Figures { rate, cpu, memory } = runs[runs.len() / 2];
        format!("| {} | {name} | {rate:.0} | {cpu:.2} | {memory:.0} | {} |", workload.name, rates.join(", "))
    });
    Ok(rows.collect())
}
