//! The exact step: hands a stopped group over to the target.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cutover_wire::cluster::Commits;
use serde::Serialize;

use super::ledger::Page;
use super::round::Plan;
use super::{GroupOutcome, Round, SyncedOffset, describe_members, source_commits};
use crate::progress::Proof;
use crate::scan::every;
use crate::state::StateLog;
use crate::survey::{Choice, Survey, Wait, open_state};
use crate::{Error, Link, Result};

/// What to move.
#[derive(Clone, Debug)]
pub struct MoveOptions {
    /// The groups. With none, every group of the link that has commits in its topics.
    pub groups: Vec<String>,
    /// How long to wait for the groups to stop, and for the mirror to pass their commits.
    pub timeout: Duration,
    /// Whether to wait and commit, rather than only plan.
    pub execute: bool,
}

impl Default for MoveOptions {
    fn default() -> Self {
        Self { groups: Vec::new(), timeout: Duration::from_secs(60), execute: false }
    }
}

/// What a move did, or would do.
#[derive(Clone, Debug, Serialize)]
pub struct MoveReport {
    /// Whether it was more than a plan.
    pub executed: bool,
    /// By name.
    pub groups: Vec<GroupMove>,
}

/// One group's move.
#[derive(Clone, Debug, Serialize)]
pub struct GroupMove {
    /// The group.
    pub group: String,
    /// Its offsets were written and read back, now or by an earlier move. It may start on the target.
    pub moved: bool,
    /// What the move waits for.
    pub waits_for: Option<String>,
    /// Why it cannot be moved.
    pub refusal: Option<String>,
    /// Its commits in the link's topics.
    pub offsets: Vec<SyncedOffset>,
    /// The most that it reads again, because several topics are merged into one.
    pub reads_again: u64,
    /// The topics outside the link where it also has commits. Those stay behind.
    pub other_topics: Vec<String>,
}

impl MoveReport {
    /// Whether every group has moved or, in a plan, none is refused.
    pub fn succeeded(&self) -> bool {
        self.groups.iter().all(|group| if self.executed { group.moved } else { group.refusal.is_none() })
    }
}

/// Waits until each group has no member on the source and the mirror has passed its stable commits, writes them
/// on the target, and reads them back. From then on no sync touches the group.
pub async fn move_groups(link: &Link, options: &MoveOptions) -> Result<MoveReport> {
    let state = open_state(link).await?;
    let (mut open, mut groups, mut wait) =
        (options.groups.clone(), BTreeMap::new(), Wait::new(options.timeout));
    loop {
        let moves = attempt(link, &state, &open, options.execute).await?;
        open = moves
            .iter()
            .filter(|one| !one.moved && one.refusal.is_none())
            .map(|one| one.group.clone())
            .collect();
        moves.iter().flat_map(|one| &one.waits_for).take(1).for_each(|cause| wait.tell(cause));
        groups.extend(moves.into_iter().map(|one| (one.group.clone(), one)));
        if groups.is_empty() {
            return Err(Error::Refused(
                "source cluster: no group of the link has a commit in its topics".to_owned(),
            ));
        }
        if open.is_empty() || !options.execute || !wait.pause().await {
            return Ok(MoveReport { executed: options.execute, groups: groups.into_values().collect() });
        }
    }
}

async fn attempt(link: &Link, state: &StateLog, names: &[String], execute: bool) -> Result<Vec<GroupMove>> {
    let source = source_commits(link, names, true).await?;
    let running = every(link.source.describe_groups(source.keys().cloned().collect::<Vec<_>>()).await)?;
    let survey = Survey::take(link, state, Choice::read_by(&source), Proof::LastBatch).await?;
    let mut round = Round::plan(link, state, &survey, &source).await?;
    let linked = BTreeSet::from_iter(survey.source_names());
    state.catch_up().await?;

    let mut moves = BTreeMap::new();
    for (name, commits) in
        source.iter().filter(|(name, _)| !names.is_empty() || round.plans.contains_key(*name))
    {
        let plan = round.plans.get(name);
        let others: BTreeSet<_> =
            commits.keys().map(|at| at.topic.to_string()).filter(|topic| !linked.contains(topic)).collect();
        let mut one = GroupMove {
            group: name.clone(),
            moved: false,
            waits_for: None,
            refusal: None,
            offsets: plan.map(|plan| plan.report.offsets.clone()).unwrap_or_default(),
            reads_again: plan.map_or(0, |plan| plan.report.reads_again),
            other_topics: Vec::from_iter(others),
        };
        let is_running = !running[name].members.is_empty();
        match plan {
            Some(plan) if !is_running && has_started(plan) => one.moved = true,
            Some(plan) if plan.stuck || plan.report.outcome == GroupOutcome::Failed => {
                one.refusal = plan.report.note.clone()
            }
            // A sync that came after the page was read would pass for the group's own commit.
            Some(plan)
                if plan.report.outcome == GroupOutcome::MovedOn && Page::read(state, name)? != plan.page =>
            {
                one.waits_for = Some(contested(name));
            }
            Some(plan)
                if matches!(plan.report.outcome, GroupOutcome::ActiveOnTarget | GroupOutcome::MovedOn) =>
            {
                one.refusal = plan.report.note.as_ref().map(|note| {
                    format!("{note}, and a move would override that. Stop it and delete the group there, or place it with `cutover groups reset`")
                });
            }
            _ if is_running => {
                let members = describe_members(&running[name]);
                one.waits_for =
                    Some(format!("source cluster: group {name} still has {members}. Stop its consumers"));
            }
            Some(plan) => one.waits_for = plan.report.note.clone(),
            None => one.refusal = Some(nothing_to_move(name).to_string()),
        }
        moves.insert(name.clone(), one);
    }
    let is_ready =
        |one: &GroupMove| execute && !one.moved && one.waits_for.is_none() && one.refusal.is_none();
    let ready: Vec<_> = moves.values().filter(|one| is_ready(one)).map(|one| one.group.clone()).collect();
    if ready.is_empty() {
        return Ok(moves.into_values().collect());
    }
    let lost_turn = round.write(link, state, true, |plan| is_ready(&moves[&plan.report.group])).await?;

    let (written, still, after) = tokio::join!(
        link.target.commits(ready.clone(), false),
        link.source.describe_groups(ready.clone()),
        link.source.commits(ready.clone(), true),
    );
    let (written, still, after) = (every(written)?, every(still)?, every(after)?);
    for name in &ready {
        let (one, plan) = (moves.get_mut(name).expect("it came from there"), &round.plans[name]);
        if plan.report.outcome == GroupOutcome::Failed {
            one.refusal = plan.report.note.clone();
        } else if !still[name].members.is_empty() || after[name] != source[name] {
            one.waits_for =
                Some(format!("source cluster: group {name} is still committing. Stop its consumers"));
        } else if lost_turn.contains(name) || !holds(&written[name], &plan.wanted) {
            one.waits_for = Some(contested(name));
        } else {
            one.moved = true;
        }
    }
    Ok(moves.into_values().collect())
}

/// Whether an earlier move handed these very commits over, and the group has run on the target since.
fn has_started(plan: &Plan) -> bool {
    matches!(plan.report.outcome, GroupOutcome::ActiveOnTarget | GroupOutcome::MovedOn)
        && plan
            .page
            .synced
            .as_ref()
            .is_some_and(|synced| synced.moved && synced.exact_for == Some(plan.digest))
}

fn contested(group: &str) -> String {
    format!("target cluster: group {group}: something else is committing for it. Try again")
}

fn holds(found: &Commits, wanted: &Commits) -> bool {
    wanted.iter().all(|(name, commit)| found.get(name) == Some(commit))
}

pub(super) fn nothing_to_move(group: &str) -> Error {
    Error::Refused(format!(
        "source cluster: group {group} has no commit in the link's topics. Check its name; \
         `cutover groups reset` gives a new group its place on the target"
    ))
}
