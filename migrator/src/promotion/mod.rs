//! Hands topics over to the applications.
//!
//! Every step can be repeated, so a promotion that was killed is resumed by running it again. Until the final ends
//! are stored it can fail, and then leaves the topics as it found them.

mod failover;
mod quiet;
mod report;
mod retention;
mod steps;

use std::time::Duration;

pub use crate::state::Promotion;
pub(crate) use failover::delete_filler;
pub use failover::{FailoverOptions, FailoverReport, MissingRecords, TrailingGroup, failover};
pub use report::{PromotedTopic, PromotionReport};

use crate::progress::Proof;
use crate::replay::OffsetRange;
use crate::scan::every;
use crate::state::{Entry, StateLog};
use crate::survey::{Choice, Survey, no_topics, open_state};
use crate::verify::{self, Verified};
use crate::{Accept, Link, Meter, Result, acls, groups, listed, provision};

/// What to promote, and how.
#[derive(Clone, Debug)]
pub struct PromoteOptions {
    /// Topics, by their name on either cluster. With none, all of the link's.
    pub topics: Vec<String>,
    /// What is no reason to refuse.
    pub accept: Vec<Accept>,
    /// Whether to deny writes on the source first.
    pub fence: bool,
    /// How long the source's ends must stand still.
    pub quiet_period: Duration,
    /// How long to wait for the source to stand still, and for the mirror to catch up.
    pub timeout: Duration,
    /// Whether to promote, rather than only plan.
    pub execute: bool,
    /// Counts the source's offsets as they are verified.
    pub meter: Meter,
}

impl Default for PromoteOptions {
    fn default() -> Self {
        Self {
            topics: Vec::new(),
            accept: Vec::new(),
            fence: false,
            quiet_period: Duration::from_secs(3),
            timeout: Duration::from_secs(30),
            execute: false,
            meter: Meter::default(),
        }
    }
}

/// Plans the promotion of a wave of topics, and with `execute` carries it out: for all of them or for none.
pub async fn promote(link: &Link, options: &PromoteOptions) -> Result<PromotionReport> {
    let state = open_state(link).await?;
    let mut survey = Survey::take(link, &state, Choice::Named(&options.topics), Proof::EveryBatch).await?;
    if survey.topics.is_empty() {
        return Err(no_topics(link));
    }
    let unfinished =
        survey.topics.values().filter(|topic| topic.promotion.as_ref().is_none_or(|so_far| !so_far.done));
    let mut unfinished: Vec<_> = unfinished.map(|topic| topic.name.clone()).collect();
    let mut report = PromotionReport::new(&survey);
    survey.retain(|topic| topic.promotion.is_none());
    if options.execute && !survey.topics.is_empty() && state.exists() {
        let started =
            survey.topics.values().filter(|topic| topic.progress.is_some() && topic.failure.is_none());
        report.warnings =
            provision::follow(link, &state, &Vec::from_iter(started.map(|topic| topic.name.clone()))).await?;
        acls::refresh(link, &state).await?;
    }
    plan(link, &state, &survey, options, &mut report).await?;
    report.write_acls = acls::plan_writes(link, &state, &unfinished).await?;
    if !options.execute {
        return Ok(report);
    }
    if !survey.topics.is_empty() {
        steps::reach_point_of_no_return(link, &state, survey, options, &mut report).await?;
    }
    // A topic that is past its point of no return is completed even if the rest of its wave is refused.
    unfinished.retain(|topic| state.get::<Promotion>(topic).is_ok_and(|promotion| promotion.is_some()));
    report.write_acls = complete(link, &state, &unfinished).await?;
    if report.refusals.is_empty() {
        report.conclude(&state)?;
    }
    Ok(report)
}

/// Notes what stands in the way, what would be waited for, and what would be done.
async fn plan(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    options: &PromoteOptions,
    report: &mut PromotionReport,
) -> Result<()> {
    let cut = survey.cut();
    for topic in survey.topics.values() {
        // Being behind is no refusal yet, so each partition is judged as far as it has come.
        let reached = topic.logs.keys().filter(|source| topic.has_reached(source, topic.position(source)));
        let reached =
            reached.map(|source| (source.clone(), topic.position(source).min(cut[source]))).collect();
        let verdict = verify::judge_ends(state, topic, &reached, &options.accept).await?;
        let unverified = Verified::of(state, topic)?.rest(topic, |source| cut[source]);
        let planned = report.topic(&topic.name);
        (planned.offsets, planned.unverified) = (verdict.offsets, unverified);
        report.refusals.extend(verdict.problems);
        report.waits_for.extend(topic.open_transactions().take(1));
        let behind = topic.behind(&cut).next().filter(|_| topic.failures().next().is_none());
        report.waits_for.extend(behind.map(|(source, offset)| topic.explain_behind(source, offset)));
    }
    if options.fence && !survey.topics.is_empty() {
        report.fence = acls::plan_fence(link, &survey.source_names()).await?;
    }
    // While executing, the groups are judged where they stand once the topics are sealed.
    if !options.execute {
        let source = groups::source_commits(link, &[], false).await?;
        report.refusals.extend(retention::refusals(link, state, survey, &source, &options.accept).await?);
        report.groups = groups::sync_surveyed(link, state, survey, source, false).await?.groups;
    }
    Ok(())
}

/// What follows the point of no return: the held settings, the write ACLs, and the note that both are done.
async fn complete(link: &Link, state: &StateLog, topics: &[String]) -> Result<Vec<acls::Acl>> {
    if topics.is_empty() {
        return Ok(Vec::new());
    }
    step("settings", "restoring the held settings");
    every(provision::release(link, state, topics).await?)?;
    step("acls", "letting the applications write");
    let granted = acls::grant_writes(link, state, topics).await?;
    let mut entries = Vec::new();
    for topic in topics {
        entries.extend(
            state.get(topic)?.map(|promotion| Entry::put(topic, &Promotion { done: true, ..promotion })),
        );
    }
    state.append(&entries).await?;
    step("done", "promoted");
    Ok(granted)
}

fn step(name: &str, what: &str) {
    tracing::info!(step = %name, "{what}");
}

/// Says that records reached the source after promotion, and what to do about them.
pub(crate) fn explain_late(late: &[OffsetRange]) -> String {
    format!(
        "source cluster: records arrived after promotion, and the target does not have them: {}. Stop their \
         producer, copy them with `cutover replay` if you need them, then pass --accept late-records",
        listed(late)
    )
}
