//! Ends a link: applies its final settings, and removes its fences, held settings and state.

mod users;

use std::collections::BTreeMap;

use serde::Serialize;

pub use users::{Reader, Writer};

use crate::progress::{Proof, await_released};
use crate::promotion::{delete_filler, explain_late};
use crate::replay::OffsetRange;
use crate::scan::every;
use crate::settings::{Planned, Values};
use crate::state::{self, Mode, Promotion, StateLog};
use crate::survey::{Choice, Survey, open_state};
use crate::{Accept, Error, Link, Result, acls, control, groups, listed, provision};

/// How to end a link.
#[derive(Clone, Debug, Default)]
pub struct FinishOptions {
    /// Give the move up: topics need not be promoted, and no final setting is applied.
    pub abandon: bool,
    /// Leave the source alone, because it is gone.
    pub without_source: bool,
    /// What is no reason to refuse.
    pub accept: Vec<Accept>,
    /// Whether to end it, rather than only plan.
    pub execute: bool,
}

/// What finishing did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FinishReport {
    /// Whether the link is ended.
    pub executed: bool,
    /// Why it is refused, each with its fix.
    pub refusals: Vec<String>,
    /// The groups that still read the source.
    pub readers: Vec<Reader>,
    /// The producers that still write to it.
    pub writers: Vec<Writer>,
    /// What reached the source after promotion.
    pub late: Vec<OffsetRange>,
    /// The final settings of each target topic that has any.
    pub final_settings: BTreeMap<String, Values>,
    /// The target topics that are not promoted. If the move is abandoned they are kept, with their own settings.
    pub unpromoted: Vec<String>,
    /// The source topics whose fence is lifted.
    pub unfenced: Vec<String>,
    /// The source topics whose fence stays, because the source is left alone.
    pub still_fenced: Vec<String>,
    /// The topics on the target that hold the link's state, and are deleted.
    pub state_topics: Vec<String>,
}

/// Lists who still uses the source, and with `execute` ends the link. Nothing can be translated or reversed after.
pub async fn finish(link: &Link, options: &FinishOptions) -> Result<FinishReport> {
    let (state, name) = (open_state(link).await?, &link.config.name);
    if !state.exists() {
        return Err(Error::Refused(format!(
            "target cluster: the link {name} has no state: it is finished already, or has never mirrored"
        )));
    }
    let survey = match options.without_source {
        true => Survey::of_target(link, &state, Choice::ALL, Proof::LastBatch).await?,
        false => Survey::take(link, &state, Choice::ALL, Proof::LastBatch).await?,
    };
    // The state goes as a whole, so topics that today's patterns leave out count too.
    let mut all: Vec<_> = state.all::<Planned>("")?.into_keys().chain(survey.names()).collect();
    all.sort();
    all.dedup();
    let (mut report, mut promoted) = (FinishReport::default(), Vec::new());
    let existing = link.target.describe_topics(&all).await?;
    for topic in all {
        let is_promoted = state.get::<Promotion>(&topic)?.is_some_and(|promotion| promotion.done);
        let exists = existing.topics.contains_key(&*topic);
        if is_promoted && exists {
            promoted.push(topic);
        } else if !is_promoted && (exists || !options.abandon && survey.topics.contains_key(&topic)) {
            report.unpromoted.push(topic);
        }
    }
    report.state_topics = state::topics(name, 1).map(|topic| topic.name).into();
    if options.without_source {
        report.still_fenced = acls::fenced(&state)?;
    } else {
        report.unfenced = acls::fenced(&state)?;
        report.late = survey.topics.values().flat_map(|topic| topic.late()).collect();
        (report.readers, report.writers) =
            (users::readers(link, &survey).await?, users::writers(&link.source, &survey).await);
    }
    if !options.abandon {
        report.refusals = refusals(link, &report, &options.accept);
        for (topic, settings) in provision::apply_final(link, &state, &promoted, true).await? {
            match settings {
                Ok(settings) => _ = report.final_settings.insert(topic, settings),
                Err(error) => report.refusals.push(error.to_string()),
            }
        }
    }
    if !options.execute || !report.refusals.is_empty() {
        return Ok(report);
    }

    if options.abandon {
        control::set_mode(&state, &report.unpromoted, Mode::Paused).await?;
        await_released(&link.target, &state, &report.unpromoted, link.config.lease).await?;
        delete_filler(link, &Survey::of_target(link, &state, Choice::ALL, Proof::LastBatch).await?).await?;
        every(provision::release(link, &state, &report.unpromoted).await?)?;
    } else {
        if !options.without_source {
            sync_one_last_time(link, &state, &survey).await?;
        }
        every(provision::apply_final(link, &state, &promoted, false).await?)?;
    }
    if !report.unfenced.is_empty() {
        acls::lift_fence(link, &state, &report.unfenced).await?;
    }
    // The state topic goes last, so that an interrupted finish can be run again.
    for topic in report.state_topics.iter().rev() {
        if link.target.describe_topics([topic]).await?.topics.contains_key(topic.as_str()) {
            every(link.target.delete_topics(std::slice::from_ref(topic)).await?)?;
        }
    }
    // An empty group without commits also goes by itself, so a failure here leaves nothing behind.
    link.target.delete_groups([state::lease_group(name)]).await;
    Ok(FinishReport { executed: true, ..report })
}

fn refusals(link: &Link, report: &FinishReport, accept: &[Accept]) -> Vec<String> {
    let mut refusals = Vec::new();
    if !report.unpromoted.is_empty() {
        refusals.push(format!(
            "target cluster: these topics are not promoted: {}. Promote them, or give the move up with --abandon",
            listed(&report.unpromoted)
        ));
    }
    let unmoved =
        report.readers.iter().map(|reader| &reader.group).filter(|group| link.config.includes_group(group));
    if unmoved.clone().next().is_some() {
        refusals.push(format!(
            "source cluster: these groups still read there, and cannot be moved once the link is gone: {}. Stop them \
             and run `cutover groups move`, or exclude them from the link's groups",
            listed(unmoved)
        ));
    }
    if !report.late.is_empty() && !accept.contains(&Accept::LateRecords) {
        refusals.push(explain_late(&report.late));
    }
    refusals
}

/// A group that was stopped and never moved must still find its place once the map is gone.
async fn sync_one_last_time(link: &Link, state: &StateLog, survey: &Survey) -> Result<()> {
    let mut survey = survey.again(link, state, Proof::LastBatch).await?;
    survey.retain(|topic| {
        topic.failure.is_none() && topic.promotion.as_ref().is_some_and(|promotion| !promotion.reversed)
    });
    let source = groups::source_commits(link, &[], true).await?;
    let synced = groups::sync_surveyed(link, state, &survey, source, true).await?;
    synced.failures().next().map_or(Ok(()), |failure| Err(Error::Refused(failure.clone())))
}
