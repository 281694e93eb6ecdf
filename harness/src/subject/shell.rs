//! A user's own tool, given as shell commands.

use std::process::Command;

use super::{Job, Operation, Subject, copier};
use crate::{Result, Scenario};

/// A migrator that `sh -c` starts. Variables named `CUTOVER_*` tell each command its clusters and topics.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    /// Copies until it gets SIGTERM.
    pub mirror: String,
    /// Runs at a promotion, once the copy has caught up.
    pub promote: Option<String>,
    /// Moves the groups that are in `"$@"`.
    pub move_groups: Option<String>,
    /// It writes in transactions, so its copy is read with `read_committed`.
    pub exactly_once: bool,
}

impl Subject for Shell {
    fn name(&self) -> &str {
        "command"
    }

    fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        copier::cannot_run("the command", scenario)
    }

    fn only_copies(&self) -> bool {
        true
    }

    fn writes_transactions(&self) -> bool {
        self.exactly_once
    }

    fn command(&self, job: &Job<'_>) -> Result<Command> {
        let (script, names) = match job.operation {
            Operation::Mirror => (Some(&self.mirror), &[][..]),
            Operation::Promote(scope) => (self.promote.as_ref(), &scope.topics[..]),
            Operation::MoveGroups(groups) => (self.move_groups.as_ref(), &groups[..]),
            other => return Err(format!("the command subject cannot do {other:?}").into()),
        };
        let (link, file) = (job.link, job.folder.join(format!("{}.yaml", uuid::Uuid::new_v4())));
        std::fs::write(&file, link.to_yaml()?)?;

        let mut command = copier::leashed(
            Command::new("sh").args(["-c", script.map_or(":", String::as_str), "sh"]).args(names),
        );
        command.env("CUTOVER_LINK", file).env("CUTOVER_FOLDER", job.folder);
        for (name, end) in [("CUTOVER_SOURCE", &link.source), ("CUTOVER_TARGET", &link.target)] {
            command.env(name, end.address.clone().unwrap_or_default());
            command.env(format!("{name}_CONFIG"), end.config.clone().unwrap_or_default());
        }
        for (name, filter) in [("CUTOVER_TOPICS", &link.topics), ("CUTOVER_GROUPS", &link.groups)] {
            let (include, exclude) = copier::patterns(filter);
            command.env(name, include).env(format!("{name}_EXCLUDE"), exclude.unwrap_or_default());
        }
        Ok(command)
    }
}
