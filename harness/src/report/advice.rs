//! What `check` said during a rehearsal, as things to fix.

use cutover_migrator::check::{Finding, Kind, Severity, Side};
use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, Verdict};
use crate::subject::Operation;

/// The findings of one kind that have the same fix.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Advice {
    pub severity: Severity,
    pub kind: Kind,
    pub cluster: Side,
    /// Each finding, with the topic or group that it is about.
    pub cases: Vec<String>,
    pub fix: String,
}

impl Advice {
    /// Counts of offsets in the cases differ from run to run, so they are not compared.
    pub(crate) fn is_about_the_same_as(&self, other: &Self) -> bool {
        let gist = |it: &Self| {
            (it.severity, it.kind, it.cluster, it.cases.join("").replace(|c: char| c.is_ascii_digit(), ""))
        };
        self.fix == other.fix && gist(self) == gist(other)
    }
}

#[derive(Deserialize)]
struct Checked {
    findings: Vec<Finding>,
}

/// The findings of the last `check`, gravest first. A refusal that the scenario expected is no advice.
pub(crate) fn of(outcome: &Outcome) -> Vec<Advice> {
    let last = outcome.commands.iter().enumerate().rfind(|(_, run)| run.operation == Operation::Check);
    let stands = last.filter(|(index, run)| {
        run.exit_code == Some(0) || outcome.verdict == Verdict::Failed && index + 1 == outcome.commands.len()
    });
    let checked = stands.and_then(|(_, run)| Checked::deserialize(&run.reply.report).ok());
    let mut all: Vec<Advice> = Vec::new();
    for Finding { severity, kind, cluster, topic, group, message, fix, .. } in
        checked.into_iter().flat_map(|it| it.findings)
    {
        let case = match (topic, group) {
            (Some(topic), _) => format!("topic {topic}: {message}"),
            (None, Some(group)) => format!("group {group}: {message}"),
            (None, None) => message,
        };
        match all
            .iter_mut()
            .find(|it| (it.severity, it.kind, it.cluster, &it.fix) == (severity, kind, cluster, &fix))
        {
            Some(alike) => alike.cases.push(case),
            None => all.push(Advice { severity, kind, cluster, cases: vec![case], fix }),
        }
    }
    all
}

/// The name that JSON gives a variant.
pub(crate) fn word(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}

/// The errors and warnings, for a terminal.
pub(crate) fn lines(outcome: &Outcome) -> Vec<String> {
    const SHOWN: usize = 3;
    let mut lines = Vec::new();
    for Advice { severity, kind, cluster, cases, fix } in
        of(outcome).iter().filter(|it| it.severity != Severity::Note)
    {
        lines.push(format!("      {} on the {}: {}", word(severity), word(cluster), word(kind)));
        lines.extend(cases.iter().take(SHOWN).map(|case| format!("        {case}")));
        lines.extend((cases.len() > SHOWN).then(|| format!("        and {} more", cases.len() - SHOWN)));
        lines.push(format!("        fix: {fix}"));
    }
    lines
}

/// A refusal by `check` in a few words. Its findings are shown apart.
pub(crate) fn refusal(said: String) -> String {
    let Ok(Checked { findings }) = serde_json::from_str(&said) else { return said };
    match findings.iter().filter(|finding| finding.severity == Severity::Error).count() {
        1 => "it found 1 error, so the move would not succeed".to_owned(),
        errors => format!("it found {errors} errors, so the move would not succeed"),
    }
}
