//! Plain text for a terminal.

use std::fmt::Write;

use crate::checker::{Check, Finding};
use crate::outcome::{Counts, Outcome, Verdict};

/// How many moments before a failure, and how many lines of each log, are shown.
const TAIL: usize = 12;

/// One scenario: two lines for a pass, and what it takes to understand a failure.
pub fn outcome(outcome: &Outcome) -> String {
    let Outcome { name, counts: Counts { written, kills, faults, .. }, .. } = outcome;
    let mut lines = Vec::new();
    if outcome.verdict == Verdict::Skipped {
        lines.push(format!("skip  {name}: {}", outcome.cause.as_deref().unwrap_or_default()));
        return printable(&lines);
    }
    let word = if outcome.verdict == Verdict::Passed { "pass" } else { "FAIL" };
    let mut head =
        format!("{word}  {name}  ({:.1} s, {}", outcome.elapsed_ms as f64 / 1e3, counted(*written, "record"));
    for (count, noun) in [(*kills, "SIGKILL"), (faults - kills, "network or broker fault")] {
        if count > 0 {
            let _ = write!(head, ", {}", counted(count, noun));
        }
    }
    lines.push(head + ")");
    lines.extend(super::advice::lines(outcome));

    if outcome.verdict == Verdict::Passed {
        let held: Vec<_> = outcome.findings.iter().map(|finding| finding.check.to_string()).collect();
        lines.extend((!held.is_empty()).then(|| format!("      {}", held.join(", "))));
        return printable(&lines);
    }
    lines.extend(outcome.cause.iter().map(|cause| format!("      {}", cause.replace('\n', "\n        "))));
    for finding in outcome.findings.iter().filter(|finding| !finding.holds()) {
        lines.push(format!("      {}: {}", finding.check, count_of(finding)));
        let examples = finding.examples.iter();
        lines.extend(
            examples
                .map(|it| format!("        topic {}, partition {}: {}", it.topic, it.partition, it.detail)),
        );
    }
    if !outcome.timeline.is_empty() {
        lines.push("      what happened last:".into());
        let events = &outcome.timeline[outcome.timeline.len().saturating_sub(TAIL)..];
        lines.extend(
            events.iter().map(|event| format!("        {:6.2} s  {}", event.at_ms as f64 / 1e3, event.text)),
        );
    }
    for (name, log) in &outcome.logs {
        lines.push(format!("      log of {name}:"));
        let skipped = log.lines().count().saturating_sub(TAIL);
        lines.extend(log.lines().skip(skipped).map(|line| format!("        {line}")));
    }
    printable(&lines)
}

/// One line on several scenarios.
pub fn summary(outcomes: &[Outcome]) -> String {
    let count = |verdict| outcomes.iter().filter(|outcome| outcome.verdict == verdict).count();
    let (passed, failed, skipped) = (count(Verdict::Passed), count(Verdict::Failed), count(Verdict::Skipped));
    format!("{passed} passed, {failed} failed, {skipped} skipped")
}

/// What a finding counts, such as `3 of 500 records lost`.
pub fn count_of(finding: &Finding) -> String {
    let what = match finding.check {
        _ if finding.examined == 0 => return "the scenario gave it nothing to check".into(),
        Check::ZeroLoss => "records lost",
        Check::NoDuplicates => "records repeated",
        Check::Ordering => "records out of order",
        Check::SameContent => "records altered",
        Check::CommittedOnly => "records never committed",
        Check::OffsetParity => "offsets different",
        Check::GroupsResumeExactly => "group positions wrong",
        Check::LostRangeReported => "lost ranges misreported",
    };
    format!("{} of {} {what}", finding.anomalies, finding.examined)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Names and logs are anyone's text, and must not steer the terminal.
fn printable(lines: &[String]) -> String {
    lines.join("\n").replace(|c: char| c.is_control() && c != '\n', " ")
}
