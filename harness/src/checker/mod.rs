//! Judges a history. There is one function for each anomaly, and none of them does any I/O.

mod groups;
mod loss;
mod offsets;
mod records;
#[cfg(test)]
mod tests;

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::history::{History, TopicPartition};
pub(crate) use groups::misplacement;

/// How many offenders a finding shows.
const EXAMPLES: usize = 5;

/// Something that must hold at the end of a rehearsal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// Every acknowledged and committed record is on the target, unless retention or compaction removed it.
    ZeroLoss,
    /// No record is on the target twice.
    NoDuplicates,
    /// Each partition's records are in the order in which they were acknowledged, across promotion too.
    Ordering,
    /// Every record has its partition, key, value, headers and timestamp. This is always checked.
    SameContent,
    /// No reader of the target sees a record that the source did not commit. This is always checked.
    CommittedOnly,
    /// Every record has the same offset on both clusters, and the earliest and latest offsets are equal.
    OffsetParity,
    /// Every group goes on at exactly its next record.
    GroupsResumeExactly,
    /// `status` names exactly the offsets that retention deleted before they were copied.
    LostRangeReported,
}

impl Check {
    const ALWAYS: [Self; 2] = [Self::SameContent, Self::CommittedOnly];
    const DEFAULT: [Self; 4] =
        [Self::ZeroLoss, Self::NoDuplicates, Self::Ordering, Self::GroupsResumeExactly];

    fn judge(self) -> fn(&History, &mut Tally<'_>) {
        match self {
            Self::ZeroLoss => loss::lost,
            Self::NoDuplicates => records::repeated,
            Self::Ordering => records::reordered,
            Self::SameContent => records::altered,
            Self::CommittedOnly => records::uncommitted,
            Self::OffsetParity => offsets::shifted,
            Self::GroupsResumeExactly => groups::misplaced,
            Self::LostRangeReported => offsets::misreported,
        }
    }
}

/// The name that scenario files use.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The result of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The check.
    pub check: Check,
    /// How many records, partitions or positions it looked at.
    pub examined: u64,
    /// How many of those were wrong.
    pub anomalies: u64,
    /// The first few.
    pub examples: Vec<Example>,
}

/// One thing that was wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Example {
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// What was wrong there.
    pub detail: String,
}

impl Finding {
    /// An expectation that had nothing to look at has not been met.
    pub fn holds(&self) -> bool {
        self.anomalies == 0 && self.examined > 0
    }
}

/// Runs the checks in `expect`, or the default ones, and those that always run. `except` spares topics.
///
/// A check that was not asked for by name, and that had nothing to look at, is left out.
pub fn judge(
    history: &History,
    expect: Option<&[Check]>,
    except: &IndexMap<String, Vec<Check>>,
) -> Vec<Finding> {
    let mut checks = [expect.unwrap_or(&Check::DEFAULT), &Check::ALWAYS].concat();
    checks.sort();
    checks.dedup();
    let findings = checks.into_iter().map(|check| {
        let sources = except.iter().filter(|(_, spared)| spared.contains(&check)).map(|(topic, _)| &**topic);
        let targets =
            sources.clone().filter_map(|topic| history.destinations.get(topic)).map(|topic| &**topic);
        let finding = Finding { check, examined: 0, anomalies: 0, examples: Vec::new() };
        let mut tally = Tally { spared: sources.chain(targets).collect(), finding };
        check.judge()(history, &mut tally);
        tally.finding
    });
    findings
        .filter(|found| found.examined > 0 || expect.is_some_and(|named| named.contains(&found.check)))
        .collect()
}

/// A finding while it is counted.
struct Tally<'a> {
    spared: Vec<&'a str>,
    finding: Finding,
}

impl Tally<'_> {
    /// Counts one thing that was looked at, with what was wrong about it.
    fn count(&mut self, partition: &TopicPartition, anomaly: Option<String>) {
        if self.spared.contains(&&*partition.topic) {
            return;
        }
        self.finding.examined += 1;
        let Some(detail) = anomaly else { return };
        self.finding.anomalies += 1;
        if self.finding.examples.len() < EXAMPLES {
            let topic = partition.topic.to_string();
            self.finding.examples.push(Example { topic, partition: partition.partition, detail });
        }
    }
}
