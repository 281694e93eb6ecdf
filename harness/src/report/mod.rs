//! Outcomes, as people and other programs read them.

pub(crate) mod advice;
mod chart;
mod html;
mod junit;
mod tables;
pub mod terminal;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::{Outcome, Result, Verdict};

/// The outcomes of one run. It serializes as `cutover rehearse --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// None failed, and not all were skipped.
    pub passed: bool,
    /// In order of name.
    pub scenarios: Vec<Outcome>,
    /// The shell command that runs a scenario again, by the scenario's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub repeat: BTreeMap<String, String>,
}

impl Report {
    /// Gathers outcomes. The page has a timeline for those that [have samples](crate::Rehearsal::samples).
    pub fn new(mut scenarios: Vec<Outcome>) -> Self {
        scenarios.sort_by(|a, b| a.name.cmp(&b.name));
        let has = |verdict| scenarios.iter().any(|outcome| outcome.verdict == verdict);
        Self { passed: has(Verdict::Passed) && !has(Verdict::Failed), scenarios, repeat: BTreeMap::new() }
    }

    /// Writes `report.html`, `report.json` and `junit.xml` into a folder that exists.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let files = [
            ("report.html", html::page(self)?),
            ("report.json", serde_json::to_string_pretty(self)?),
            ("junit.xml", junit::document(self)?),
        ];
        for (name, text) in files {
            let file = folder.join(name);
            std::fs::write(&file, text)
                .map_err(|cause| format!("cannot write {}: {cause}", file.display()))?;
        }
        Ok(())
    }
}

/// `1,234,567`.
fn grouped(number: impl ToString) -> String {
    let mut text = number.to_string();
    let sign = usize::from(text.starts_with('-'));
    (sign + 1..text.len().saturating_sub(2)).rev().step_by(3).for_each(|at| text.insert(at, ','));
    text
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", milliseconds as f64 / 1e3)
}

#[cfg(test)]
mod tests {
    #[test]
    fn digits_are_grouped_from_the_right() {
        let all = [0, -123, 1000, -123_456, 5_000_000_000_i64].map(super::grouped);
        assert_eq!(all, ["0", "-123", "1,000", "-123,456", "5,000,000,000"]);
    }
}
