//! The migrator under test. Each of its operations is a real process, which can be killed and frozen.

mod child;
mod copier;
mod mm2;
mod operations;
mod shell;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

pub use child::{Cutover, hook};
use cutover_migrator::LinkConfig;
pub use mm2::MirrorMaker;
use serde::{Deserialize, Serialize};
pub use shell::Shell;

use crate::Result;
use crate::scenario::{Scenario, Scope};

/// A migrator. It reaches the clusters only at the addresses in its [`Job`], which are the proxy's.
pub trait Subject: Send + Sync {
    /// Its name on the command line.
    fn name(&self) -> &str;

    /// Why it cannot run a scenario, which is then skipped.
    fn cannot_run(&self, _scenario: &Scenario) -> Option<String> {
        None
    }

    /// Whether it has none of Cutover's checks, so that the harness watches its lag as an operator would. It
    /// then gets only [`Operation::Mirror`], [`Operation::Promote`] and the moves of groups.
    fn only_copies(&self) -> bool {
        false
    }

    /// Whether it writes in transactions, so that only `read_committed` consumers may read its copy.
    fn writes_transactions(&self) -> bool {
        false
    }

    /// The process that does a job. Exit code 0 means done, and SIGTERM asks a mirror to stop.
    ///
    /// Standard error is its log. Standard output is a [`Reply`] in JSON, or any text. Standard input closes
    /// when the harness ends.
    fn command(&self, job: &Job<'_>) -> Result<Command>;
}

/// One operation, and all that its process needs.
#[derive(Debug)]
pub struct Job<'a> {
    /// What to do.
    pub operation: &'a Operation,
    /// The link, with this process's addresses and credentials.
    pub link: &'a LinkConfig,
    /// The step of promotion at whose start the process must die by SIGKILL.
    pub die_at: Option<&'a str>,
    /// How long it may wait for a condition.
    pub patience: Duration,
    /// A folder for files, which lasts as long as the rehearsal.
    pub folder: &'a Path,
}

/// What a subject is asked to do. Those that change something do so, as with `--execute`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each is the command, or the flag, of that name")]
pub enum Operation {
    Mirror,
    CatchUp,
    Check,
    Status,
    Verify(Scope),
    Promote(Scope),
    Failover(Scope),
    Pause(Scope),
    Resume(Scope),
    Resync(Scope),
    Finish,
    SyncGroups,
    MoveGroups(Vec<String>),
    /// To a time in milliseconds since 1970, in a target topic.
    ResetGroup {
        group: String,
        topic: String,
        time: i64,
    },
    /// Each offset follows its partition.
    Translate {
        topic: String,
        offsets: Vec<(i32, i64)>,
    },
}

/// What an operation said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reply {
    /// Why it stopped short of a report.
    pub error: Option<String>,
    /// Its report, as `--json` prints it.
    pub report: serde_json::Value,
    /// From `status`: each topic, by its source and its target name.
    pub topics: BTreeMap<String, TopicStatus>,
    /// From `translate`: the target offsets, in the order asked.
    pub offsets: Vec<i64>,
}

/// What `status` says of one topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TopicStatus {
    /// Such as `mirroring`.
    pub state: String,
    /// The source offsets that were lost, by partition.
    pub lost: BTreeMap<i32, Vec<Range<i64>>>,
    /// All of it, as text.
    pub text: String,
}

impl Reply {
    /// All that it says, for matching and for messages. Each entry of a list in the report is a line.
    pub fn text(&self) -> String {
        match (&self.error, &self.report) {
            (Some(error), _) => error.clone(),
            (None, serde_json::Value::String(text)) => text.clone(),
            (None, serde_json::Value::Object(fields)) => {
                // The lists say what went wrong, so they come first.
                let (lists, rest): (Vec<_>, Vec<_>) = fields.iter().partition(|(_, value)| value.is_array());
                let lines = lists.into_iter().chain(rest).flat_map(|(name, value)| {
                    let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    entries.iter().map(move |entry| format!("{name}:{entry}").replace('"', ""))
                });
                lines.collect::<Vec<_>>().join("\n")
            }
            (None, report) => report.to_string(),
        }
    }
}
