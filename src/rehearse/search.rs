//! `cutover rehearse --explore`: searches for faults with random scenarios.

use std::collections::BTreeMap;
use std::pin::pin;

use cutover_harness::explore::{self, Totals};
use cutover_harness::report::{Report, terminal};
use cutover_harness::{Rehearsal, Verdict};
use cutover_migrator::Error;
use futures_util::StreamExt;

use super::Args;
use crate::cli::{Exit, Outcome, Output, count, table};

/// How many failures of a search are shrunk. More would mostly be the same fault again.
const SHRUNK: usize = 3;

pub async fn run(rehearsal: &Rehearsal, args: &Args, scenarios: u64, out: Output) -> Outcome {
    let mut reported = Vec::new();
    let seeds = (0..scenarios).map(|index| args.seed.wrapping_add(index));
    let (mut running, mut totals, mut failures) =
        (pin!(explore::explore(rehearsal, seeds)), Totals::default(), Vec::new());
    while let Some(outcome) = running.next().await {
        totals.add(&outcome);
        reported.extend(args.report.is_some().then(|| outcome.clone()));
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

    let (mut files, mut repeat) = (Vec::new(), BTreeMap::new());
    for failure in failures {
        tracing::info!("shrinking {}", failure.name);
        let (scenario, outcome) = explore::shrink(rehearsal, failure).await;
        let file = format!("{}.yaml", scenario.name);
        let again = args.command_for(file.as_ref(), outcome.seed);
        repeat.insert(scenario.name.clone(), again.clone());
        let written = std::fs::write(&file, format!("# {again}\n{}", scenario.to_yaml()?));
        written.map_err(|cause| Error::Refused(format!("cannot write {file}: {cause}")))?;
        if !out.is_json() {
            out.text(format!("\n{}\n      to run it again: {again}", terminal::outcome(&outcome)));
        }
        files.push(file);
    }
    args.write(&Report { repeat, ..Report::new(reported) })?;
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
