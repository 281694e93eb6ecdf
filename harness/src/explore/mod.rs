//! Searches for faults in the migrator with random scenarios, and shrinks what fails.

mod episode;
mod plan;
mod shrink;

use std::collections::BTreeMap;

use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;

use crate::checker::Check;
use crate::outcome::Counts;
use crate::{Outcome, Rehearsal, Scenario, Verdict};
use plan::Plan;

/// The scenario that a seed stands for. A correct migrator passes every one.
pub fn scenario(seed: u64) -> Scenario {
    Plan::random(seed).scenario()
}

/// Runs the scenario of each seed, and gives each outcome when it is ready. An outcome has its seed.
pub fn explore(rehearsal: &Rehearsal, seeds: impl IntoIterator<Item = u64>) -> impl Stream<Item = Outcome> {
    let run = |seed| {
        let rehearsal = rehearsal.clone().seed(seed);
        async move { rehearsal.spawn(scenario(seed)).await }
    };
    stream::iter(seeds).map(run).buffer_unordered(rehearsal.jobs)
}

/// The smallest scenario found that fails as the explored `failure` did, with its outcome.
pub async fn shrink(rehearsal: &Rehearsal, failure: Outcome) -> (Scenario, Outcome) {
    let rehearsal = &rehearsal.clone().seed(failure.seed);
    let run = |plan: &Plan| rehearsal.spawn(plan.scenario());
    let (plan, outcome) = shrink::shrink(Plan::random(failure.seed), failure, run).await;
    (plan.scenario(), outcome)
}

/// The sums over a search.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Totals {
    /// How many scenarios passed.
    pub passed: u64,
    /// How many the backend or the subject could not run.
    pub skipped: u64,
    /// The seeds of those that failed.
    pub failed: Vec<u64>,
    /// How much happened in all.
    pub counts: Counts,
    /// What each check looked at, and found wrong.
    pub checks: BTreeMap<Check, CheckTotal>,
}

/// The sums of one check.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CheckTotal {
    /// How many records, partitions or positions it looked at.
    pub examined: u64,
    /// How many of those were wrong.
    pub anomalies: u64,
}

impl Totals {
    /// Counts one more scenario.
    pub fn add(&mut self, outcome: &Outcome) {
        match outcome.verdict {
            Verdict::Passed => self.passed += 1,
            Verdict::Skipped => self.skipped += 1,
            Verdict::Failed => self.failed.push(outcome.seed),
        }
        self.counts.written += outcome.counts.written;
        self.counts.read += outcome.counts.read;
        self.counts.kills += outcome.counts.kills;
        self.counts.faults += outcome.counts.faults;
        for finding in &outcome.findings {
            let total = self.checks.entry(finding.check).or_default();
            total.examined += finding.examined;
            total.anomalies += finding.anomalies;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_seed_gives_one_scenario_that_survives_being_written_to_a_file() {
        for seed in 0..200 {
            let text = scenario(seed).to_yaml().unwrap();
            let read = Scenario::parse(&text, "explored.yaml".as_ref());
            assert_eq!(read.unwrap_or_else(|error| panic!("{error}\n{text}")), scenario(seed));
        }
    }
}
