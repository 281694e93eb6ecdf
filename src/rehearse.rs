//! `cutover rehearse`: runs scenarios, or searches for faults with random ones.

use std::path::PathBuf;
use std::pin::pin;

use cutover_harness::backend::{Fake, Local};
use cutover_harness::explore::{self, Totals};
use cutover_harness::local::Distribution;
use cutover_harness::report::terminal;
use cutover_harness::{Rehearsal, Scenario, Verdict};
use cutover_migrator::{Error, Result};
use futures_util::StreamExt;

use crate::cli::{Exit, Outcome, Output, count, interrupted, table};

macro_rules! core_scenarios {
    ($($file:literal),*) => { [$(($file, include_str!(concat!("../scenarios/core/", $file)))),*] };
}

const BUILT_IN: [(&str, &str); 5] = core_scenarios!(
    "acl-mismatch.yaml",
    "mid-sync-crash.yaml",
    "partition-count-mismatch.yaml",
    "retention-drift.yaml",
    "retention-overtakes-mirror.yaml"
);

/// How many failures of a search are shrunk. More would mostly be the same fault again.
const SHRUNK: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or folders of them [default: the built-in scenarios]
    #[arg(conflicts_with = "explore")]
    paths: Vec<PathBuf>,
    /// Where the clusters come from
    #[arg(long, value_enum, default_value = "fake")]
    backend: Backend,
    /// The Kafka distribution that the local backend runs
    #[arg(long, value_name = "DIR", env = "KAFKA_HOME")]
    kafka_home: Option<PathBuf>,
    /// Another distribution for the source
    #[arg(long, value_name = "DIR", env = "SOURCE_KAFKA_HOME")]
    source_kafka_home: Option<PathBuf>,
    /// Run this many random scenarios, and write what fails to small scenario files
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    explore: Option<u64>,
    /// Chooses the records; with --explore, the first scenario
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many scenarios run at once [default: by backend]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Backend {
    /// Brokers inside this process
    Fake,
    /// Real brokers from a Kafka distribution
    Local,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let rehearsal = args.rehearsal()?;
    let work = async {
        match args.explore {
            Some(count) => search(&rehearsal, args.seed, count, out).await,
            None => Ok(rehearse(&rehearsal, args.scenarios()?, out).await),
        }
    };
    // Dropping the work ends its processes and removes its files.
    let ended = interrupted().run_until_cancelled_owned(work).await;
    ended.unwrap_or_else(|| Err(Error::Refused("the rehearsal was interrupted".into())))
}

impl Args {
    fn rehearsal(&self) -> Result<Rehearsal> {
        let rehearsal = match self.backend {
            Backend::Fake => Rehearsal::on(Fake),
            Backend::Local => {
                let unnamed =
                    "the local backend needs a Kafka distribution: pass --kafka-home DIR or set KAFKA_HOME";
                let home = self.kafka_home.as_ref().ok_or_else(|| Error::Input(unnamed.into()))?;
                let at = |home| Distribution::at(home).map_err(|cause| Error::Input(cause.to_string()));
                Rehearsal::on(Local::between(at(self.source_kafka_home.as_ref().unwrap_or(home))?, at(home)?))
            }
        };
        let rehearsal = rehearsal.seed(self.seed);
        Ok(if let Some(jobs) = self.jobs { rehearsal.jobs(jobs.into()) } else { rehearsal })
    }

    /// All are read before any runs, so that a typo in the last does not wait for the first.
    fn scenarios(&self) -> Result<Vec<Scenario>> {
        if self.paths.is_empty() {
            return BUILT_IN.iter().map(|(file, text)| Scenario::parse(text, file.as_ref())).collect();
        }
        let mut scenarios = Vec::new();
        for path in &self.paths {
            let files = Scenario::files(path)?;
            if files.is_empty() {
                return Err(Error::Input(format!("{}: expected .yaml files in this folder", path.display())));
            }
            for file in files {
                scenarios.push(Scenario::load(&file)?);
            }
        }
        Ok(scenarios)
    }
}

async fn rehearse(rehearsal: &Rehearsal, scenarios: Vec<Scenario>, out: Output) -> Exit {
    let (mut running, mut outcomes) = (pin!(rehearsal.run_all(scenarios)), Vec::new());
    while let Some(outcome) = running.next().await {
        if !out.is_json() {
            out.text(terminal::outcome(&outcome));
        }
        outcomes.push(outcome);
    }
    outcomes.sort_by(|a, b| a.name.cmp(&b.name));
    let has = |verdict| outcomes.iter().any(|outcome| outcome.verdict == verdict);
    // A run in which everything was skipped has shown nothing.
    let passed = has(Verdict::Passed) && !has(Verdict::Failed);
    let report = serde_json::json!({ "passed": passed, "scenarios": outcomes });
    out.report(&report, |_| format!("\n{}", terminal::summary(&outcomes)));
    Exit::done_if(passed)
}

async fn search(rehearsal: &Rehearsal, first: u64, scenarios: u64, out: Output) -> Outcome {
    let seeds = (0..scenarios).map(|index| first.wrapping_add(index));
    let (mut running, mut totals, mut failures) =
        (pin!(explore::explore(rehearsal, seeds)), Totals::default(), Vec::new());
    while let Some(outcome) = running.next().await {
        totals.add(&outcome);
        if outcome.verdict == Verdict::Failed {
            eprintln!("{}", terminal::outcome(&outcome));
            failures.extend((failures.len() < SHRUNK).then_some(outcome));
        } else if totals.passed.is_multiple_of(500) {
            tracing::info!("{} of {} scenarios have passed", count(totals.passed), count(scenarios));
        }
    }
    if !out.is_json() {
        out.text(totals_text(&totals));
    }

    let mut files = Vec::new();
    for failure in failures {
        tracing::info!("shrinking {}", failure.name);
        let (scenario, outcome) = explore::shrink(rehearsal, failure).await;
        let file = format!("{}.yaml", scenario.name);
        let again = format!("cutover rehearse {file} --seed {}", outcome.seed);
        let written = std::fs::write(&file, format!("# {again}\n{}", scenario.to_yaml()?));
        written.map_err(|cause| Error::Refused(format!("cannot write {file}: {cause}")))?;
        if !out.is_json() {
            out.text(format!("\n{}\n      to run it again: {again}", terminal::outcome(&outcome)));
        }
        files.push(file);
    }
    let passed = totals.failed.is_empty() && totals.passed > 0;
    if out.is_json() {
        out.json(&serde_json::json!({ "passed": passed, "totals": totals, "files": files }));
    }
    Ok(Exit::done_if(passed))
}

fn totals_text(totals: &Totals) -> String {
    let checks =
        totals.checks.iter().map(|(check, it)| [check.to_string(), count(it.examined), count(it.anomalies)]);
    format!(
        "{}\n\n{} passed, {} failed, {} skipped; {} records, {} faults, of which {} SIGKILLs",
        table(&["check", "examined", "anomalies"], checks),
        count(totals.passed),
        count(totals.failed.len() as u64),
        count(totals.skipped),
        count(totals.counts.written),
        count(totals.counts.faults),
        count(totals.counts.kills),
    )
}
