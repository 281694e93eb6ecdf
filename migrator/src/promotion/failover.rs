//! Promotes with what the target has, when the source is gone.

use jiff::Timestamp;
use serde::Serialize;

use super::steps::{record_ends, seal};
use super::{complete, step};
use crate::acls::{self, Acl};
use crate::groups::Synced;
use crate::progress::Proof;
use crate::replay::OffsetRange;
use crate::state::StateLog;
use crate::survey::{Choice, Survey, TopicState, no_topics};
use crate::verify::Verified;
use crate::{Link, Result, SourceOffset};

/// What to fail over.
#[derive(Clone, Debug, Default)]
pub struct FailoverOptions {
    /// Topics, by their name on either cluster. With none, all that the link has started.
    pub topics: Vec<String>,
    /// Whether to promote, rather than only plan.
    pub execute: bool,
}

/// What a failover did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FailoverReport {
    /// Whether the topics were promoted.
    pub executed: bool,
    /// The topics, by name on the target. Those that were promoted before are left out.
    pub topics: Vec<String>,
    /// What may be missing from each source partition.
    pub partitions: Vec<MissingRecords>,
    /// What retention took before it was copied.
    pub lost: Vec<OffsetRange>,
    /// The groups that were synced and not moved.
    pub groups: Vec<TrailingGroup>,
    /// The topics that cannot be promoted, because their copy is gone. The others are.
    pub refusals: Vec<String>,
    /// The partitions that had failed.
    pub warnings: Vec<String>,
    /// The ACLs that let the applications write on the target.
    pub write_acls: Vec<Acl>,
}

/// A group that reads again whatever it read on the source after its last sync.
#[derive(Clone, Debug, Serialize)]
pub struct TrailingGroup {
    /// The group.
    pub group: String,
    /// When its offsets were last written.
    pub synced_at: Timestamp,
}

/// Where the copy of one source partition ends. Whatever the source took from `copied_to` on is missing.
#[derive(Clone, Debug, Serialize)]
pub struct MissingRecords {
    /// The topic on the source.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The first source offset that is not copied.
    pub copied_to: SourceOffset,
    /// The source's end when the mirror last stored it. The source may have gone further.
    pub last_seen_end: SourceOffset,
    /// How far the copy has been verified.
    pub verified_to: SourceOffset,
}

/// Seals topics and promotes them as they stand. It never contacts the source, so it verifies and syncs nothing.
pub async fn failover(link: &Link, options: &FailoverOptions) -> Result<FailoverReport> {
    let state = StateLog::open(&link.target, &link.config.name).await?;
    let mut report = FailoverReport { executed: options.execute, ..FailoverReport::default() };
    let mut survey =
        Survey::of_target(link, &state, Choice::Named(&options.topics), Proof::EveryBatch).await?;
    if survey.topics.is_empty() {
        return Err(no_topics(link));
    }
    survey.retain(|topic| topic.state() != TopicState::Promoted);
    for topic in survey.topics.values() {
        let notes = if topic.partitions().is_empty() { &mut report.refusals } else { &mut report.warnings };
        notes.extend(topic.failures().map(ToString::to_string));
    }
    survey.retain(|topic| !topic.partitions().is_empty());
    report.topics = survey.names();
    report.write_acls = acls::plan_writes(link, &state, &report.topics).await?;

    if options.execute && !report.topics.is_empty() {
        step("seal", "stopping the mirror's writers");
        let seals = seal(link, &state, &report.topics).await?;
        survey = Survey::of_target(link, &state, Choice::Named(&report.topics), Proof::EveryBatch).await?;
        delete_filler(link, &survey).await?;
        step("commit", "recording the final ends");
        record_ends(&state, &survey, &seals).await?;
        report.write_acls = complete(link, &state, &report.topics).await?;
    }
    for topic in survey.topics.values() {
        let verified = Verified::of(&state, topic)?;
        report.lost.extend(topic.lost());
        report.partitions.extend(topic.logs.iter().map(|(source, log)| MissingRecords {
            topic: source.topic.to_string(),
            partition: source.partition,
            copied_to: topic.position(source),
            last_seen_end: log.end,
            verified_to: verified.mark(topic, source),
        }));
    }
    let groups = state.all::<Synced>("")?.into_iter().filter(|(_, synced)| !synced.moved);
    report.groups = groups.map(|(group, synced)| TrailingGroup { group, synced_at: synced.at }).collect();
    Ok(report)
}

/// Applications must never read filler, not even that of a partition that was cut off while it was filling.
pub(crate) async fn delete_filler(link: &Link, survey: &Survey) -> Result<()> {
    let filling =
        survey.topics.values().filter(|topic| topic.promotion.is_none()).flat_map(|topic| topic.partitions());
    let starts = filling
        .filter(|at| at.start < at.checkpoint.filled_to)
        .map(|at| (at.partition.clone(), at.checkpoint.filled_to.0));
    crate::scan::every(link.target.delete_records(Vec::from_iter(starts)).await).map(drop)
}
