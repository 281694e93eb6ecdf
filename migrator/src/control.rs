//! The operator's say over the mirror: pause, resume, and copying a topic again.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use cutover_wire::cluster::{Content, Isolation};
use serde::Serialize;

use crate::checkpoint::FailureKind;
use crate::progress::{Proof, await_released};
use crate::scan::{every, scan};
use crate::state::{Control, Entry, Mode, StateLog, TopicFailure};
use crate::survey::{Choice, Survey, Surveyed, TopicState, no_topics, open_state};
use crate::{Accept, Error, Link, Result, acls, groups, listed};

/// What a `pause` or a `resume` acted on.
#[derive(Clone, Debug, Serialize)]
pub struct Controlled {
    /// By name on the target.
    pub topics: Vec<ControlledTopic>,
}

/// One topic that was paused or resumed.
#[derive(Clone, Debug, Serialize)]
pub struct ControlledTopic {
    /// Its name on the target.
    pub topic: String,
    /// Its state before.
    pub was: TopicState,
}

/// What a resync did, or would do.
#[derive(Clone, Debug, Serialize)]
pub struct ResyncReport {
    /// Whether the copies were discarded.
    pub executed: bool,
    /// By name on the target.
    pub topics: Vec<Discarded>,
    /// The groups that read these topics on the target, and lose their place.
    pub readers: Vec<String>,
}

/// One copy to discard.
#[derive(Clone, Debug, Serialize)]
pub struct Discarded {
    /// Its name on the target.
    pub topic: String,
    /// The offsets that it holds.
    pub offsets: u64,
    /// The records in it that the mirror did not write. They exist nowhere else.
    pub foreign_records: u64,
    /// Whether it holds copied records that the source no longer has.
    pub holds_only_copy: bool,
}

/// Stops the copying of `topics`, or of all the link's, and returns once nothing more is written.
pub async fn pause(link: &Link, topics: &[String]) -> Result<Controlled> {
    let (state, survey) = unpromoted(link, topics).await?;
    if let Some(topic) = survey.topics.values().find(|topic| topic.control.mode == Mode::Sealing) {
        return Err(Error::Refused(format!(
            "target cluster: topic {} is being promoted. If that was interrupted, run `cutover resume` first",
            topic.name
        )));
    }
    set_mode(&state, &survey.names(), Mode::Paused).await?;
    await_released(&link.target, &state, &survey.names(), link.config.lease).await?;
    Ok(controlled(&survey))
}

/// Lets the mirror go on with paused topics, and try failed partitions again. It also undoes a promotion that was
/// interrupted before its point of no return.
pub async fn resume(link: &Link, topics: &[String], accept: &[Accept]) -> Result<Controlled> {
    let (state, survey) = unpromoted(link, topics).await?;
    let accept_lost = accept.contains(&Accept::LostRecords);
    let entries = survey.topics.values().map(|topic| {
        let retries = topic.control.retries + 1;
        Entry::put(
            &topic.name,
            &Control { mode: Mode::Running, retries, accept_lost, ..topic.control.clone() },
        )
    });
    state.append(&Vec::from_iter(entries)).await?;
    acls::lift_fence(link, &state, &survey.source_names()).await?;
    Ok(controlled(&survey))
}

/// Plans to discard the copies of `topics`, or else those that failed, and with `execute` does, so that the mirror copies them again.
pub async fn resync(link: &Link, topics: &[String], execute: bool) -> Result<ResyncReport> {
    let (state, mut survey) = unpromoted(link, topics).await?;
    survey
        .retain(|topic| !topics.is_empty() || topic.progress.is_some() && topic.failures().next().is_some());
    if survey.topics.is_empty() {
        return Err(Error::Refused("no copy has failed. Name the topics to copy again".to_owned()));
    }
    let (names, mut discarded) = (survey.names(), Vec::new());
    let metadata = link.target.describe_topics(&names).await?;
    for topic in survey.topics.values() {
        // A topic that was made again by someone else is theirs, unless it is empty.
        if topic.partitions().is_empty()
            && (topic.progress.is_none() || metadata.topics.contains_key(&*topic.name))
        {
            refuse_unless_replaced_and_empty(link, topic).await?;
        }
        if !topic.control.origins.is_empty() {
            return Err(refusal(
                topic,
                "it holds the records from before the cutover, which a reverse link did not write",
            ));
        }
        if topic.sources.iter().all(|source| !link.source.cached().topics.contains_key(source.as_str())) {
            return Err(refusal(
                topic,
                "its source is deleted, so it is the only copy. `cutover failover` promotes it",
            ));
        }
        if !link.config.create_topics && !topic.partitions().is_empty() {
            let cause = "the link may not create topics. Delete it and create it again with your own tool, then run this again";
            return Err(refusal(topic, cause));
        }
        discarded.push(discard(link, topic).await?);
    }
    let readers = groups::readers_on_target(link, &state, &names).await?;
    if execute {
        set_mode(&state, &names, Mode::Paused).await?;
        await_released(&link.target, &state, &names, link.config.lease).await?;
        let ours = survey.topics.values().filter(|topic| !topic.partitions().is_empty());
        every(link.target.delete_topics(&Vec::from_iter(ours.map(|topic| topic.name.clone()))).await?)?;
        let mut entries = groups::forget_topics(&state, &names)?;
        for name in &names {
            let Control { copy, retries, .. } = state.control(name)?;
            entries.push(Entry::remove::<TopicFailure>(name));
            entries.push(Entry::put(name, &Control { copy: copy + 1, retries, ..Control::default() }));
        }
        state.append(&entries).await?;
    }
    Ok(ResyncReport { executed: execute, topics: discarded, readers })
}

/// Records `mode` for those of `topics` that have another.
pub(crate) async fn set_mode(state: &StateLog, topics: &[String], mode: Mode) -> Result<()> {
    if topics.is_empty() {
        return Ok(());
    }
    state.catch_up().await?;
    let mut entries = Vec::new();
    for topic in topics {
        let control = state.control(topic)?;
        entries.extend((control.mode != mode).then(|| Entry::put(topic, &Control { mode, ..control })));
    }
    state.append(&entries).await.map(drop)
}

/// The chosen topics that are not promoted. Naming a promoted one is refused.
async fn unpromoted(link: &Link, topics: &[String]) -> Result<(StateLog, Survey)> {
    let state = open_state(link).await?;
    if !state.exists() {
        let link = &link.config.name;
        return Err(Error::Refused(format!(
            "target cluster: the link {link} has never mirrored. Check its name"
        )));
    }
    let mut survey = Survey::take(link, &state, Choice::Named(topics), Proof::EveryBatch).await?;
    let promoted = survey.topics.values().filter(|topic| topic.promotion.is_some());
    let promoted: Vec<_> = promoted.map(|topic| topic.name.clone()).collect();
    survey.retain(|topic| topic.promotion.is_none());
    if !promoted.is_empty() && (!topics.is_empty() || survey.topics.is_empty()) {
        return Err(Error::Refused(format!(
            "target cluster: the mirror never writes to a promoted topic again, and these are promoted: {}",
            listed(promoted)
        )));
    }
    if survey.topics.is_empty() { Err(no_topics(link)) } else { Ok((state, survey)) }
}

fn controlled(survey: &Survey) -> Controlled {
    let topic = |topic: &Surveyed| ControlledTopic { topic: topic.name.clone(), was: topic.state() };
    Controlled { topics: survey.topics.values().map(topic).collect() }
}

fn refusal(topic: &Surveyed, cause: &str) -> Error {
    Error::Refused(format!("target cluster: topic {} is not discarded: {cause}", topic.name))
}

async fn refuse_unless_replaced_and_empty(link: &Link, topic: &Surveyed) -> Result<()> {
    let metadata = link.target.cached();
    let partitions = metadata.topics.get(&*topic.name).map(|found| found.topic_partitions().collect());
    let logs = every(
        crate::scan::extents(&link.target, partitions.unwrap_or_default(), Isolation::Uncommitted).await,
    )?;
    if topic.progress.is_some() && logs.values().all(|log| log.end == 0) {
        return Ok(());
    }
    Err(refusal(topic, "the link never wrote it. If it is in the way, delete it yourself"))
}

async fn discard(link: &Link, topic: &Surveyed) -> Result<Discarded> {
    // Every batch below a checkpoint's end is the mirror's own.
    let unproven = topic.partitions().iter().map(|at| (at.partition.clone(), at.checkpoint.end.0..at.end.0));
    let mut foreign_records = 0;
    let scanned = scan(
        &link.target,
        BTreeMap::from_iter(unproven),
        Isolation::Uncommitted,
        |name, batch, content, _| {
            let ours = topic.copy_of(name).map(|at| at.checkpoint.producer_id).filter(|id| *id >= 0);
            if content != Content::Marker && Some(batch.header.producer.id) != ours {
                foreign_records += batch.header.count as u64;
            }
            Ok(ControlFlow::Continue(()))
        },
    );
    scanned.await?;
    let source_lost_it = |kind| {
        matches!(kind, FailureKind::SourceReplaced | FailureKind::SourceTruncated | FailureKind::Overtaken)
    };
    Ok(Discarded {
        topic: topic.name.clone(),
        offsets: topic.partitions().iter().map(|at| (at.end - at.start) as u64).sum(),
        foreign_records,
        holds_only_copy: topic.has_own_retention
            || topic.failures().any(|failure| source_lost_it(failure.kind))
            || topic.partitions().iter().any(|at| at.checkpoint.keeps_start),
    })
}
