//! The steps up to the point of no return, and undoing them.

use std::collections::BTreeMap;

use tokio::time::Instant;

use super::quiet::Stillness;
use super::{PromoteOptions, PromotionReport, retention, step};
use crate::progress::{self, Proof, await_released};
use crate::state::{Control, Entry, Mode, Promotion, StateLog};
use crate::survey::{Cut, Survey};
use crate::verify::{self, Depth, VerifyOptions};
use crate::{Error, Link, Result, acls, control, groups, log_start};

/// Why the steps ended early.
enum Stop {
    Refused(Vec<String>),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn refuse_if(refusals: impl IntoIterator<Item = String>) -> Result<(), Stop> {
    let refusals = Vec::from_iter(refusals);
    if refusals.is_empty() { Ok(()) } else { Err(Stop::Refused(refusals)) }
}

/// Stores the final ends of every topic in `survey`, or notes in `report` why not and leaves them as they were.
pub(super) async fn reach_point_of_no_return(
    link: &Link,
    state: &StateLog,
    survey: Survey,
    options: &PromoteOptions,
    report: &mut PromotionReport,
) -> Result<()> {
    let before: BTreeMap<_, _> = survey
        .topics
        .values()
        .map(|topic| (topic.name.clone(), (topic.control.mode, topic.sources.clone())))
        .collect();
    report.waits_for.clear();
    let outcome = match refuse_if(std::mem::take(&mut report.refusals)) {
        Ok(()) => run(link, state, survey, options, report).await,
        refused => refused,
    };
    let Err(stop) = outcome else { return Ok(()) };
    if let Err(error) = undo(link, state, &before).await {
        tracing::error!(
            "the topics could not be unsealed: {error}. Run `cutover promote` again, or `cutover resume`"
        );
    }
    report.fence.clear();
    match stop {
        Stop::Refused(refusals) => report.refusals = refusals,
        Stop::Failed(error) => return Err(error),
    }
    Ok(())
}

async fn run(
    link: &Link,
    state: &StateLog,
    survey: Survey,
    options: &PromoteOptions,
    report: &mut PromotionReport,
) -> Result<(), Stop> {
    let names = survey.names();
    let mut stillness = Stillness::new(&survey, Instant::now());
    // A promotion that was killed leaves its seal, behind which the mirror cannot catch up.
    let cut = survey.cut();
    let stuck = survey
        .topics
        .values()
        .filter(|topic| topic.control.mode == Mode::Sealing && topic.behind(&cut).next().is_some());
    let stuck: Vec<_> = stuck.map(|topic| topic.name.clone()).collect();
    control::set_mode(state, &stuck, Mode::Running).await?;

    // The bulk is verified before anything is stopped, and while the quiet period passes.
    step("catch-up", "verifying what is copied");
    let survey = if stuck.is_empty() { survey } else { survey.again(link, state, Proof::LastBatch).await? };
    let survey = survey.await_cut(link, state, &cut, options.timeout).await?;
    verify_to(link, state, &survey, &cut, options, report).await?;
    if options.fence {
        step("fence", "denying writes on the source");
        acls::fence(link, state, &survey.source_names()).await?;
        stillness = Stillness::new(&survey, Instant::now());
    }
    step("quiet", "waiting for the source to stand still");
    let survey = stillness.await_quiet(link, state, survey, options).await?.map_err(Stop::Refused)?;

    step("seal", "stopping the mirror's writers");
    let seals = seal(link, state, &names).await?;
    let source = groups::source_commits(link, &[], false).await?;
    let mut started =
        progress::read(&link.target, state, |name| seals.contains_key(name), Proof::EveryBatch).await?;
    log_start::follow(&link.source, &link.target, state, &mut started).await?;
    let survey = survey.again(link, state, Proof::EveryBatch).await?;
    refuse_if(stillness.movement(&survey))?;

    step("verify", "verifying the rest");
    verify_to(link, state, &survey, &survey.cut(), options, report).await?;
    refuse_if(retention::refusals(link, state, &survey, &source, &options.accept).await?)?;

    step("groups", "syncing groups");
    let synced = groups::sync_surveyed(link, state, &survey, source, true).await?;
    refuse_if(synced.failures().cloned())?;
    report.groups = synced.groups;

    step("commit", "recording the final ends");
    let last = survey.again(link, state, Proof::EveryBatch).await?;
    refuse_if(stillness.movement(&last))?;
    refuse_if(last.topics.values().flat_map(|topic| topic.failures()).map(ToString::to_string))?;
    Ok(record_ends(state, &survey, &seals).await?)
}

async fn verify_to(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    cut: &Cut,
    options: &PromoteOptions,
    report: &mut PromotionReport,
) -> Result<(), Stop> {
    let (accept, meter) = (options.accept.clone(), options.meter.clone());
    let options = VerifyOptions { depth: Depth::Unverified, accept, meter, ..VerifyOptions::default() };
    let verified = verify::judge(link, state, survey, cut, &options).await?;
    for verdict in &verified.topics {
        let topic = report.topic(&verdict.topic);
        (topic.offsets, topic.lost) = (verdict.offsets, verdict.lost.clone());
    }
    refuse_if(verified.problems().cloned())
}

/// Where each topic's seal stands in the state log.
pub(super) type Seals = BTreeMap<String, Option<i64>>;

/// Records the topics as sealing, and waits until nothing that the mirror sent can still arrive.
pub(super) async fn seal(link: &Link, state: &StateLog, topics: &[String]) -> Result<Seals> {
    control::set_mode(state, topics, Mode::Sealing).await?;
    let seals =
        topics.iter().map(|topic| Ok((topic.clone(), seal_of(state, topic)?))).collect::<Result<_>>()?;
    await_released(&link.target, state, topics, link.config.lease).await?;
    Ok(seals)
}

fn seal_of(state: &StateLog, topic: &str) -> Result<Option<i64>> {
    let control = state.get_with_offset::<Control>(topic)?;
    Ok(control.filter(|(_, control)| control.mode == Mode::Sealing).map(|(offset, _)| offset))
}

/// The point of no return, provided that no other command has lifted a seal since `survey` was taken.
pub(super) async fn record_ends(state: &StateLog, survey: &Survey, seals: &Seals) -> Result<()> {
    let check = || -> Result<()> {
        for (topic, seal) in seals {
            if seal.is_none() || seal_of(state, topic)? != *seal {
                return Err(Error::Refused(format!(
                    "target cluster: topic {topic}: another command unsealed it during the promotion. Try again"
                )));
            }
        }
        Ok(())
    };
    check()?;
    // Another promotion may have got there first, and its record must stay.
    let mut open = Vec::new();
    for topic in survey.topics.values() {
        open.extend(state.get::<Promotion>(&topic.name)?.is_none().then_some(topic));
    }
    state
        .append(&Vec::from_iter(open.iter().map(|topic| Entry::put(&topic.name, &topic.final_ends()))))
        .await?;
    let outcome = check();
    if outcome.is_err() {
        state
            .append(&Vec::from_iter(open.iter().map(|topic| Entry::remove::<Promotion>(&topic.name))))
            .await?;
    }
    outcome
}

/// `before` holds each topic's earlier mode, and its sources.
async fn undo(link: &Link, state: &StateLog, before: &BTreeMap<String, (Mode, Vec<String>)>) -> Result<()> {
    state.catch_up().await?;
    let (mut paused, mut running, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for (topic, (mode, names)) in before {
        if state.get::<Promotion>(topic)?.is_none() {
            sources.extend_from_slice(names);
            if state.control(topic)?.mode == Mode::Sealing {
                (if *mode == Mode::Paused { &mut paused } else { &mut running }).push(topic.clone());
            }
        }
    }
    control::set_mode(state, &paused, Mode::Paused).await?;
    control::set_mode(state, &running, Mode::Running).await?;
    acls::lift_fence(link, state, &sources).await.map(drop)
}
