//! Keeps the target's commits trailing the source's, for groups that do not run there yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cutover_wire::cluster::Commits;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::ledger::Page;
use super::round::{Plan, digest};
use super::{GroupOutcome, GroupSync, Round, consumer_groups, examine, linked_groups};
use crate::progress::Proof;
use crate::scan::every;
use crate::state::StateLog;
use crate::survey::{Choice, Survey, Wait, open_state};
use crate::{Error, Link, Result};

/// Brokers expire the commits of a group without members, so unchanged ones are written again this often.
const REFRESH: SignedDuration = SignedDuration::from_mins(15);

/// What to sync.
#[derive(Clone, Debug, Default)]
pub struct SyncOptions {
    /// The groups. With none, all of the link's.
    pub groups: Vec<String>,
    /// Whether to commit, rather than only plan.
    pub execute: bool,
}

/// What a sync did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SyncReport {
    /// Whether offsets were committed.
    pub executed: bool,
    /// The groups that have commits in the link's topics.
    pub groups: Vec<GroupSync>,
}

impl SyncReport {
    /// Why groups failed.
    pub fn failures(&self) -> impl Iterator<Item = &String> {
        self.groups.iter().filter(|group| group.outcome == GroupOutcome::Failed).flat_map(|group| &group.note)
    }
}

/// Translates each group's commits, caps them at the copy's end, and writes them where the target has no commit or
/// the one that we last wrote.
pub async fn sync(link: &Link, options: &SyncOptions) -> Result<SyncReport> {
    let (state, source) = tokio::try_join!(open_state(link), source_commits(link, &options.groups, false))?;
    let survey = Survey::take(link, &state, Choice::read_by(&source), Proof::LastBatch).await?;
    let linked = BTreeSet::from_iter(survey.source_names());
    let is_outside = |name: &&String| source[*name].keys().all(|at| !linked.contains(&*at.topic));
    if let Some(name) = options.groups.iter().find(is_outside) {
        return Err(super::handover::nothing_to_move(name));
    }
    sync_surveyed(link, &state, &survey, source, options.execute).await
}

/// One round of the mirror's sync. It reads no more than the source's commits while those stand still.
pub async fn sync_in_background(link: &Link, state: &StateLog) -> Result<()> {
    let groups = linked_groups(link, &link.source).await?;
    let (mut source, now) = (BTreeMap::new(), Timestamp::now());
    let is_linked = |topic: &str| crate::catalog::place(&link.config, topic).is_ok();
    for (group, commits) in link.source.commits(groups, false).await {
        let Ok(commits) = commits.inspect_err(|error| tracing::warn!("a group is not synced: {error}"))
        else {
            continue;
        };
        let settled = Page::read(state, &group)?.synced.is_some_and(|synced| {
            synced.moved
                || (synced.exact_for == Some(digest(&commits, is_linked))
                    && now.duration_since(synced.at) < REFRESH)
        });
        if !settled && commits.keys().any(|name| is_linked(&name.topic)) {
            source.insert(group, commits);
        }
    }
    if source.is_empty() {
        return Ok(());
    }
    let survey = Survey::take(link, state, Choice::read_by(&source), Proof::LastBatch).await?;
    let mut round = Round::plan(link, state, &survey, &source).await?;
    round.write(link, state, false, |plan| is_due(plan, now)).await?;
    let groups = round.plans.into_values().map(|plan| plan.report).collect();
    let report = SyncReport { executed: true, groups };
    if let Some(first) = report.failures().next() {
        tracing::warn!("{} groups are not synced. The first: {first}", report.failures().count());
    }
    Ok(())
}

/// Whether a group really reads a topic on the target, rather than only having the commits that we keep in step.
pub async fn read_on_target(link: &Link, state: &StateLog, target_topic: &str) -> Result<bool> {
    Ok(!readers_on_target(link, state, &[target_topic.to_owned()]).await?.is_empty())
}

/// The groups that really read some of `topics` on the target.
pub(crate) async fn readers_on_target(
    link: &Link,
    state: &StateLog,
    topics: &[String],
) -> Result<Vec<String>> {
    let groups = examine(&link.target, &consumer_groups(&link.target).await?).await?;
    state.catch_up().await?;
    let topics: BTreeSet<&str> = topics.iter().map(String::as_str).collect();
    let mut readers = Vec::new();
    for (name, (group, commits)) in groups {
        let page = Page::read(state, &name)?;
        let (handed_over, mut held) =
            (page.is_moved(), group.members.iter().flat_map(|member| &member.partitions));
        let mut committed = commits.iter().filter(|(partition, _)| topics.contains(&*partition.topic));
        if held.any(|partition| topics.contains(&*partition.topic))
            || committed.any(|(at, commit)| {
                handed_over || !group.members.is_empty() || !page.is_ours(at, commit.offset)
            })
        {
            readers.push(name);
        }
    }
    Ok(readers)
}

/// The source's commits of `groups`, or of all the link's groups if there are none.
pub(crate) async fn source_commits(
    link: &Link,
    groups: &[String],
    stable: bool,
) -> Result<BTreeMap<String, Commits>> {
    if let Some(group) = groups.iter().find(|group| !link.config.includes_group(group)) {
        return Err(Error::Refused(format!(
            "group {group} is not in the link named {}. Check the patterns that choose its groups",
            link.config.name
        )));
    }
    let groups = if groups.is_empty() { linked_groups(link, &link.source).await? } else { groups.to_vec() };
    every(link.source.commits(groups, stable).await)
}

/// Syncs `source` in the topics of `survey`, and waits its turn where another writer has a group.
pub(crate) async fn sync_surveyed(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    mut source: BTreeMap<String, Commits>,
    execute: bool,
) -> Result<SyncReport> {
    let (mut groups, mut wait) = (BTreeMap::new(), Wait::new(link.config.lease + Duration::from_secs(10)));
    loop {
        let mut round = Round::plan(link, state, survey, &source).await?;
        let now = Timestamp::now();
        let again = round.write(link, state, false, |plan| execute && is_due(plan, now)).await?;
        let retries = !again.is_empty() && wait.pause().await;
        for (name, mut plan) in round.plans {
            if again.contains(&name) {
                plan.fail(format!(
                    "target cluster: group {name}: another Cutover process keeps syncing it. Try again"
                ));
            }
            groups.insert(name, plan.report);
        }
        if !retries {
            return Ok(SyncReport { executed: execute, groups: groups.into_values().collect() });
        }
        source.retain(|name, _| again.contains(name));
        state.catch_up().await?;
    }
}

fn is_due(plan: &Plan, now: Timestamp) -> bool {
    let is_recorded = plan.page.synced.as_ref().is_some_and(|synced| {
        now.duration_since(synced.at) < REFRESH && (!plan.is_exact() || synced.exact_for == Some(plan.digest))
    });
    match plan.report.outcome {
        GroupOutcome::Synced => true,
        GroupOutcome::Unchanged => !plan.wanted.is_empty() && !is_recorded,
        _ => false,
    }
}
