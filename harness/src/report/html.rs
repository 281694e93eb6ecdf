//! One page that needs no other file and runs no script.

use askama::Template;
use cutover_migrator::check::Severity;

use super::advice::{self, Advice, word};
use super::chart::Chart;
use super::tables::{self, Table, gist};
use super::{Report, grouped, seconds, terminal};
use crate::{Outcome, Result, Verdict};

/// The scenarios past this many have a line each, and their details in the JSON file.
const MOST_DETAILED: usize = 50;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    /// Also the class that colours it.
    verdict: &'static str,
    summary: String,
    /// Failures first.
    outcomes: Vec<&'a Outcome>,
    /// Errors and warnings.
    to_fix: Vec<Advice>,
    notes: Vec<Advice>,
    details: Vec<Detail<'a>>,
}

struct Detail<'a> {
    outcome: &'a Outcome,
    chart: Option<Chart>,
    tables: Vec<Table>,
    repeat: Option<&'a String>,
}

impl Page<'_> {
    fn failures(&self) -> impl Iterator<Item = &Outcome> {
        self.details
            .iter()
            .map(|detail| detail.outcome)
            .take_while(|outcome| outcome.verdict == Verdict::Failed)
    }
}

pub(super) fn page(report: &Report) -> Result<String> {
    let mut outcomes = Vec::from_iter(&report.scenarios);
    outcomes.sort_by_key(|outcome| {
        [Verdict::Failed, Verdict::Passed, Verdict::Skipped].iter().position(|it| *it == outcome.verdict)
    });

    // The same clusters under each fault get the same advice.
    let mut all: Vec<Advice> = Vec::new();
    for advice in outcomes.iter().flat_map(|outcome| advice::of(outcome)) {
        if !all.iter().any(|known| known.is_about_the_same_as(&advice)) {
            all.push(advice);
        }
    }
    all.sort_by_key(|advice| advice.severity);
    let (notes, to_fix) = all.into_iter().partition(|advice| advice.severity == Severity::Note);

    let ran = outcomes.iter().take_while(|outcome| outcome.verdict != Verdict::Skipped).take(MOST_DETAILED);
    let details = ran.map(|&outcome| Detail {
        outcome,
        chart: Chart::of(outcome),
        tables: tables::of(outcome),
        repeat: report.repeat.get(&outcome.name),
    });
    let verdict = outcomes.first().map_or("skipped", |worst| match worst.verdict {
        Verdict::Failed => "failed",
        Verdict::Passed => "passed",
        Verdict::Skipped => "skipped",
    });
    let summary = terminal::summary(&report.scenarios);
    let page = Page { verdict, summary, details: details.collect(), outcomes, to_fix, notes };
    Ok(page.render().map_err(|cause| cause.to_string())?)
}
