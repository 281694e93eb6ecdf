//! `cutover rehearse`: runs scenarios, or searches for faults with random ones.

mod search;
mod setup;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::pin::pin;

use clap::builder::{PossibleValue, PossibleValuesParser};
use cutover_harness::report::{Report, terminal};
use cutover_harness::scenario::built_in_faults;
use cutover_harness::{Rehearsal, Scenario, Verdict};
use cutover_migrator::{Error, LinkConfig, Result};
use futures_util::StreamExt;

use crate::cli::{Exit, Outcome, Output, interrupted};
use setup::Setup;

macro_rules! core_scenarios {
    ($($file:literal),*) => { [$(($file, include_str!(concat!("../../scenarios/core/", $file)))),*] };
}

const BUILT_IN: [(&str, &str); 5] = core_scenarios!(
    "acl-mismatch.yaml",
    "mid-sync-crash.yaml",
    "partition-count-mismatch.yaml",
    "retention-drift.yaml",
    "retention-overtakes-mirror.yaml"
);

/// The name that `--faults` takes for each of them.
const ALL: &str = "all";
/// Scenarios with more partitions than this keep a core busy, while small ones mostly wait.
const LARGE: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or folders of them [default: the built-in scenarios]
    #[arg(conflicts_with = "explore")]
    paths: Vec<PathBuf>,
    /// A link file that replaces each scenario's link. Its addresses and credentials are never used
    #[arg(long, value_name = "FILE", conflicts_with = "explore", requires = "paths")]
    link: Option<PathBuf>,
    /// Also run each scenario once with each of these faults on top
    #[arg(long, value_name = "FAULT,...", value_delimiter = ',', num_args = 0..=1, default_missing_value = ALL)]
    #[arg(value_parser = fault_names(), conflicts_with = "explore")]
    faults: Vec<String>,
    /// Write report.html, report.json and junit.xml into this folder
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Run this many random scenarios, and write what fails to small scenario files
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    explore: Option<u64>,
    /// Chooses the records; with --explore, the first scenario
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many scenarios run at once [default: by backend and size]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    #[command(flatten)]
    setup: Setup,
}

fn fault_names() -> PossibleValuesParser {
    let each = built_in_faults().into_iter().map(|(name, text)| PossibleValue::new(&*name.leak()).help(text));
    PossibleValuesParser::new([PossibleValue::new(ALL)].into_iter().chain(each))
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let work = async {
        let link = args.link.as_deref().map(LinkConfig::load).transpose()?;
        let scenarios = if args.explore.is_some() { Vec::new() } else { args.scenarios(link.as_ref())? };
        if let Some(folder) = &args.report {
            let unwritable = |cause| Error::Input(format!("--report {}: {cause}", folder.display()));
            std::fs::create_dir_all(folder).map_err(unwritable)?;
        }
        let mut rehearsal =
            args.setup.rehearsal(link.as_ref()).await?.seed(args.seed).samples(args.report.is_some());
        if let Some(jobs) = args.jobs.map(usize::from).or_else(|| args.jobs_for(&scenarios)) {
            rehearsal = rehearsal.jobs(jobs);
        }
        match args.explore {
            Some(count) => search::run(&rehearsal, &args, count, out).await,
            None => rehearse(&rehearsal, &args, scenarios, out).await,
        }
    };
    // Dropping the work ends its processes and removes its files.
    let ended = interrupted().run_until_cancelled_owned(work).await;
    ended.unwrap_or_else(|| Err(Error::Refused("the rehearsal was interrupted".into())))
}

impl Args {
    /// All are read before any runs, so that a typo in the last does not wait for the first.
    fn files(&self) -> Result<Vec<Scenario>> {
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

    fn scenarios(&self, link: Option<&LinkConfig>) -> Result<Vec<Scenario>> {
        let is_chosen = |name: &String| self.faults.iter().any(|chosen| chosen == ALL || chosen == name);
        let faults = Vec::from_iter(built_in_faults().into_iter().map(|(name, _)| name).filter(is_chosen));
        let (mut scenarios, mut names) = (Vec::new(), BTreeSet::new());
        for mut scenario in self.files()? {
            // Reports tell scenarios apart by name.
            let name = scenario.name.clone();
            for number in 2.. {
                if names.insert(scenario.name.clone()) {
                    break;
                }
                scenario.name = format!("{name}-{number}");
            }
            if let Some(link) = link {
                scenario = scenario.with_link(link);
            }
            self.setup.fit(&mut scenario);
            scenarios.push(scenario.clone());
            for fault in &faults {
                match scenario.with_fault(fault)? {
                    Some(faulty) => scenarios.push(faulty),
                    None => tracing::info!("{name} has too few brokers for the fault {fault}"),
                }
            }
        }
        Ok(scenarios)
    }

    fn jobs_for(&self, scenarios: &[Scenario]) -> Option<usize> {
        let is_large = |it: &Scenario| it.source.partition_count() > LARGE;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let is_heavy = self.setup.runs_mirror_maker() || scenarios.iter().any(is_large);
        let most = if is_heavy { Some(cores) } else { (!self.faults.is_empty()).then_some(2 * cores) };
        most.map(|jobs| jobs.min(6))
    }

    /// The command that runs one scenario file as this run did.
    fn command_for(&self, file: &Path, seed: u64) -> String {
        let words =
            ["cutover", "rehearse", &file.to_string_lossy(), "--seed", &seed.to_string()].map(str::to_owned);
        Vec::from_iter(words.into_iter().chain(self.setup.flags()).map(quoted)).join(" ")
    }

    fn write(&self, report: &Report) -> Result<()> {
        let Some(folder) = &self.report else { return Ok(()) };
        report.write(folder).map_err(|error| Error::Refused(error.0))?;
        tracing::info!("the report is in {}", folder.join("report.html").display());
        Ok(())
    }
}

/// One word of a shell command.
fn quoted(word: String) -> String {
    let is_plain =
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:,+".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

async fn rehearse(rehearsal: &Rehearsal, args: &Args, scenarios: Vec<Scenario>, out: Output) -> Outcome {
    let (mut running, mut outcomes) = (pin!(rehearsal.run_all(scenarios.clone())), Vec::new());
    while let Some(outcome) = running.next().await {
        if !out.is_json() {
            out.text(terminal::outcome(&outcome));
        }
        outcomes.push(outcome);
    }
    let mut report = Report::new(outcomes);
    let failed = report.scenarios.iter().filter(|outcome| outcome.verdict == Verdict::Failed);
    for (outcome, number) in failed.zip(1..) {
        let scenario = scenarios.iter().find(|scenario| scenario.name == outcome.name);
        let Some((folder, scenario)) = args.report.as_ref().zip(scenario) else { break };
        // With its link and its fault, so that the one file repeats the run.
        let file = folder.join(format!("failure-{number}.yaml"));
        let unwritable = |cause| Error::Refused(format!("cannot write {}: {cause}", file.display()));
        std::fs::write(&file, scenario.to_yaml()?).map_err(unwritable)?;
        report.repeat.insert(outcome.name.clone(), args.command_for(&file, args.seed));
    }
    out.report(&report, |report| format!("\n{}", terminal::summary(&report.scenarios)));
    args.write(&report)?;
    Ok(Exit::done_if(report.passed))
}
