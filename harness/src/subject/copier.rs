//! What the subjects share that only copy.

use std::process::Command;

use cutover_migrator::link::{Filter, Pattern};

use crate::scenario::{OPERATOR, RequestKind, Scenario, Step, Wait};

impl Step {
    /// Whether it only asks Cutover for its view, or shows that translation takes consent. Leaving it out
    /// changes nothing on either cluster.
    pub(crate) fn only_consults(&self) -> bool {
        match self {
            Self::Check | Self::Status | Self::Verify(_) | Self::Translate(_) | Self::Finish => true,
            Self::Reported(it) => it.step.only_consults(),
            Self::Refused(it) => it.saying == ["translated-offsets"],
            _ => false,
        }
    }
}

/// Why a tool without Cutover's commands cannot run a scenario.
pub(super) fn cannot_run(tool: &str, scenario: &Scenario) -> Option<String> {
    let lacking = scenario.all_steps().into_iter().find_map(|step| match step {
        step if step.only_consults() => None,
        Step::Refused(it) | Step::Unreachable(it) | Step::Reported(it) => {
            (!matches!(*it.step, Step::Produce(_) | Step::Consume(_))).then(|| it.step.to_string())
        }
        Step::Killed(it) => Some(it.step.to_string()),
        Step::Promote(scope) => scope.fence.then(|| step.to_string()),
        Step::Fault(fault) => {
            let is_cutovers = fault.request == RequestKind::Markers || fault.of.as_deref() == Some(OPERATOR);
            is_cutovers.then(|| step.to_string())
        }
        Step::Failover(_)
        | Step::Pause(_)
        | Step::Resume(_)
        | Step::Resync(_)
        | Step::Reset(_)
        | Step::SyncGroups
        | Step::Wait(Wait::State(_)) => Some(step.to_string()),
        _ => None,
    });
    lacking.map(|step| format!("it tests `{step}`, which {tool} does not have"))
}

/// One regular expression for what a filter includes, and one for what it excludes, if anything.
pub(super) fn patterns(filter: &Filter) -> (String, Option<String>) {
    let any_of = |patterns: &[Pattern]| {
        (!patterns.is_empty()).then(|| Vec::from_iter(patterns.iter().map(Pattern::to_string)).join("|"))
    };
    (any_of(&filter.include).unwrap_or_else(|| ".*".into()), any_of(&filter.exclude))
}

/// The same program, killed with all that it started once its standard input closes. It then cannot outlive a
/// harness that got SIGKILL.
pub(super) fn leashed(command: &Command) -> Command {
    const LEASH: &str =
        r#"exec 3<&0; { read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & exec "$@" </dev/null"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", LEASH, "sh"]).arg(command.get_program()).args(command.get_args());
    shell
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_scenario_about_cutovers_own_commands_is_out_of_reach() {
        let reason = |steps: &str| {
            let text = format!("{{source: {{topics: {{t: {{}}}}}}, steps: [{steps}]}}");
            cannot_run("it", &Scenario::parse(&text, "s".as_ref()).unwrap())
        };
        assert_eq!(reason("check, {start: m}, {kill: m}, {promote: t}"), None);
        assert_eq!(reason("{refused: {step: check}}").unwrap(), "it tests `check`, which it does not have");
    }
}
