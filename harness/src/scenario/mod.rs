//! Scenario files: two clusters, a link, steps and expectations.

mod cluster;
mod fault;
mod library;
mod names;
mod quantity;
mod relink;
mod step;
mod traffic;

use std::path::{Path, PathBuf};

pub use cluster::{Acl, ClusterShape, GroupShape, Settings, Side, TopicShape};
use cutover_migrator::link::{LinkConfig, Period};
use cutover_migrator::{Error, Result, yaml};
pub use fault::{Effect, Fault, Network, RequestKind, Signal};
use indexmap::IndexMap;
pub use library::built_in_faults;
pub use quantity::{Rate, Share};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use step::*;
pub use traffic::{Codec, Format, Headers, Produce, Timestamps, Transactions, Writes};

use crate::checker::Check;

/// One rehearsal. The same scenario runs on every backend.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// What reports call it. The default is the file's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// What goes wrong, and what must hold all the same.
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The cluster that is moved, before the first step.
    pub source: ClusterShape,
    /// The cluster that it moves to, before the first step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: ClusterShape,
    /// A link file. Its addresses and credentials are replaced, and never used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub link: LinkConfig,
    /// What happens, in order.
    pub steps: Vec<Step>,
    /// What must hold at the end. The default is zero-loss, no-duplicates, ordering and groups-resume-exactly.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Option<Vec<Check>>,
    /// The checks that a source topic is spared, because the scenario makes it fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub except: IndexMap<String, Vec<Check>>,
    /// How long one step may take. The default depends on the backend.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step_timeout: Option<Period>,
}

impl Scenario {
    /// Reads a scenario file. An error gives the file, the line and the expected form.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&yaml::read(path)?, path)
    }

    /// Reads the text of the scenario file at `origin`.
    pub fn parse(text: &str, origin: &Path) -> Result<Self> {
        let mut scenario: Self = yaml::parse(text, &origin.display().to_string())?;
        if scenario.name.is_empty() {
            scenario.name = origin.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        names::validate(&scenario).map_err(|mistake| {
            Error::Input(format!("{}:{}: {}", origin.display(), mistake.line_in(text), mistake.message))
        })?;
        Ok(scenario)
    }

    /// The scenario files at `path`: the file itself, or those below a folder in order of name.
    pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let unreadable = |cause| Error::Input(format!("{}: {cause}", path.display()));
        let mut files = Vec::new();
        for entry in path.read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let extension = entry.path().extension().unwrap_or_default().to_ascii_lowercase();
            if entry.file_type().map_err(unreadable)?.is_dir() || extension == "yaml" || extension == "yml" {
                files.extend(Self::files(&entry.path())?);
            }
        }
        files.sort();
        Ok(files)
    }

    /// The scenario as a file.
    pub fn to_yaml(&self) -> Result<String> {
        yaml::to_string(self)
    }

    /// One of the two clusters.
    pub fn cluster(&self, side: Side) -> &ClusterShape {
        match side {
            Side::Source => &self.source,
            Side::Target => &self.target,
        }
    }

    /// Every step, including those inside other steps.
    pub fn all_steps(&self) -> Vec<&Step> {
        let mut steps: Vec<&Step> = self.steps.iter().collect();
        let mut next = 0;
        while let Some(step) = steps.get(next).copied() {
            steps.extend(step.inner());
            next += 1;
        }
        steps
    }

    /// The groups that a `move` step is about.
    pub(crate) fn groups_moved_by(&self, step: &Move) -> Vec<String> {
        let moves = |topic: &String| self.source.topics.get(topic).is_none_or(|topic| !topic.stays);
        let all = self.source.groups.iter().filter(|(name, group)| {
            self.link.includes_group(name)
                && !self.target.groups.contains_key(*name)
                && group.topics.iter().any(moves)
        });
        step.group.clone().map_or_else(|| all.map(|(name, _)| name.clone()).collect(), |group| vec![group])
    }

    /// Whether a step stops a broker of this cluster, or moves work between its brokers.
    pub fn disturbs(&self, side: Side) -> bool {
        self.all_steps().iter().filter_map(|step| step.disturbance()).any(|(disturbed, _)| disturbed == side)
    }

    /// Whether records are written in a message format from before Kafka 0.11.
    pub fn uses_old_formats(&self) -> bool {
        self.all_writes().any(|writes| writes.format != Format::V2)
    }

    /// Whether records are written in transactions.
    pub fn uses_transactions(&self) -> bool {
        let opens_one = |step: &&Step| matches!(step, Step::Produce(Produce { transaction: Some(_), .. }));
        self.all_writes().any(|writes| writes.transactions.is_some())
            || self.all_steps().iter().any(opens_one)
    }

    fn all_writes(&self) -> impl Iterator<Item = &Writes> {
        let of_steps = self.all_steps().into_iter().filter_map(|step| match step {
            Step::Produce(produce) => produce.writes.as_ref(),
            Step::CreateTopic(create) => Some(&create.with.writes),
            _ => None,
        });
        self.source.topics.values().map(|topic| &topic.writes).chain(of_steps)
    }

    /// The users that log in to a cluster that enforces ACLs: the link's, and those that steps name.
    pub fn users(&self) -> Vec<&str> {
        let named = self.all_steps().into_iter().filter_map(|step| match step {
            Step::Produce(Produce { user, .. }) | Step::Consume(Consume { user, .. }) => user.as_deref(),
            _ => None,
        });
        let mut users: Vec<_> = named.chain([LINK_USER]).collect();
        users.sort_unstable();
        users.dedup();
        users
    }

    /// The same scenario with `prefix` before the name of every topic and group, so that it can share its
    /// clusters with others. There is none if the link renames topics, or if a name marks a topic as internal.
    pub fn prefixed(&self, prefix: &str) -> Option<Self> {
        names::prefixed(self, prefix)
    }
}

/// Who the link logs in as, where a cluster enforces ACLs.
pub const LINK_USER: &str = "mirror";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
