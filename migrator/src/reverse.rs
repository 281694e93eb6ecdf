//! Sets up the link that carries new records back to the old cluster, from the final ends on.

use std::collections::BTreeSet;

use cutover_wire::TopicPartition;
use jiff::Timestamp;
use serde::Serialize;

use crate::groups::{Synced, readers_on_target, source_commits};
use crate::progress::Proof;
use crate::promotion::explain_late;
use crate::replay::OffsetRange;
pub use crate::state::Origin;
use crate::state::{Control, Entry, Promotion, StateLog};
use crate::survey::{Choice, Survey, Surveyed, open_state};
use crate::{Accept, Error, Link, LinkConfig, Result, TargetOffset, TopicState, acls};

/// What to reverse.
#[derive(Clone, Debug, Default)]
pub struct ReverseOptions {
    /// Topics, by their name on either cluster. With none, every promoted topic.
    pub topics: Vec<String>,
    /// What is no reason to refuse.
    pub accept: Vec<Accept>,
    /// Whether to set the link up, rather than only plan.
    pub execute: bool,
}

/// What a reversal set up, or would.
#[derive(Clone, Debug, Serialize)]
pub struct ReverseReport {
    /// Whether the reverse link is set up.
    pub executed: bool,
    /// Why it is refused, each with its fix.
    pub refusals: Vec<String>,
    /// The reverse link. It also has the topics that were reversed before.
    pub link: LinkConfig,
    /// By name on the new cluster.
    pub topics: Vec<ReversedTopic>,
    /// The groups that run on the new cluster, whose old commits the reverse link may replace.
    pub groups: Vec<String>,
}

/// One topic on its way back.
#[derive(Clone, Debug, Serialize)]
pub struct ReversedTopic {
    /// Its name on the new cluster.
    pub from: String,
    /// Its name on the old cluster.
    pub to: String,
    /// Where each partition starts: `source` on the new cluster, `target` on the old.
    pub origins: Vec<Origin>,
    /// What the old cluster took after promotion. It stays there, before the records that come back.
    pub late: Vec<OffsetRange>,
}

/// Plans the reverse link of promoted topics, and with `execute` stores its origins on the old cluster and lifts
/// the fence there. It is then mirrored, verified and promoted like any link.
pub async fn reverse(link: &Link, options: &ReverseOptions) -> Result<ReverseReport> {
    let state = open_state(link).await?;
    let mut survey = Survey::take(link, &state, Choice::Named(&options.topics), Proof::LastBatch).await?;
    if options.topics.is_empty() {
        survey.retain(|topic| topic.promotion.is_some());
    }
    if survey.topics.is_empty() {
        return Err(Error::Refused(format!(
            "the link {} has no promoted topic to reverse",
            link.config.name
        )));
    }
    let mut pairs = BTreeSet::new();
    for (name, promotion) in state.all::<Promotion>("")? {
        if promotion.reversed || survey.topics.contains_key(&name) {
            pairs.extend(promotion.source_ends.into_keys().take(1).map(|old| (name.clone(), old)));
        }
    }
    let config = link.config.reversed(pairs.iter().map(|(new, old)| (new.as_str(), old.as_str())));
    let back = StateLog::open(&link.source, &config.name).await?;
    back.check_source(&link.target.cached().cluster_id)?;

    let (mut refusals, mut topics, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    for topic in survey.topics.values() {
        let (old, mut late) = (&topic.sources[0], Vec::new());
        let mut origins = back.control(old)?.origins;
        if origins.is_empty() {
            refusals.extend(obstacle(topic, &options.accept));
            (origins, late) = (self::origins(topic), topic.late());
            entries.push(Entry::put(old, &Control { origins: origins.clone(), ..Control::default() }));
        }
        topics.push(ReversedTopic { from: topic.name.clone(), to: old.clone(), origins, late });
    }
    let mut groups = readers_on_target(link, &state, &survey.names()).await?;
    groups.retain(|group| link.config.includes_group(group));
    let executed = options.execute && refusals.is_empty();
    if executed {
        back.establish(&link.target.cached().cluster_id, link.config.create_topics).await?;
        entries.extend(adopt_commits(link, &back, &groups).await?);
        back.append(&entries).await?;
        let promotions =
            survey.topics.values().filter_map(|topic| Some((&topic.name, topic.promotion.clone()?)));
        let marks =
            promotions.map(|(name, promotion)| Entry::put(name, &Promotion { reversed: true, ..promotion }));
        state.append(&Vec::from_iter(marks)).await?;
        acls::lift_fence(link, &state, &survey.source_names()).await?;
    }
    Ok(ReverseReport { executed, refusals, link: config, topics, groups })
}

fn obstacle(topic: &Surveyed, accept: &[Accept]) -> Option<String> {
    let (name, late) = (&topic.name, topic.late());
    if topic.state() != TopicState::Promoted {
        Some(format!("target cluster: topic {name} is not promoted, so the source is still its home"))
    } else if topic.sources.len() > 1 {
        Some(format!(
            "target cluster: topic {name} is a merge, and its new records belong to no one source. Leave it out"
        ))
    } else if topic.failure.is_some() {
        Some(format!(
            "topic {name} was deleted on one of the clusters since its promotion. Mirror it with a new link"
        ))
    } else if !late.is_empty() && !accept.contains(&Accept::LateRecords) {
        Some(explain_late(&late))
    } else {
        topic.open_transactions().next()
    }
}

/// Each partition goes on from its final end on the new cluster, and from its present end on the old.
fn origins(topic: &Surveyed) -> Vec<Origin> {
    let ends = topic.promotion.as_ref().map_or(&[][..], |promotion| &promotion.target_ends);
    let origin = |index: usize| {
        let old = topic.logs.get(&TopicPartition::new(topic.sources[0].as_str(), index as i32));
        let new = ends.get(index).copied().unwrap_or_default();
        Origin { source: crate::SourceOffset(new.0), target: TargetOffset(old.map_or(0, |log| log.end.0)) }
    };
    (0..topic.logs.len().max(ends.len())).map(origin).collect()
}

/// Makes the commits that moved groups left on the old cluster count as the reverse link's own. Those of a group
/// that never moved stay its own, so the reverse link leaves it alone.
async fn adopt_commits(link: &Link, back: &StateLog, groups: &[String]) -> Result<Vec<Entry>> {
    if groups.is_empty() {
        return Ok(Vec::new());
    }
    let mut entries = Vec::new();
    for (group, commits) in source_commits(link, groups, false).await? {
        if back.get::<Synced>(&group)?.is_none() {
            let mut synced = Synced { at: Timestamp::now(), ..Synced::default() };
            synced.offsets.extend(commits.iter().map(|(name, commit)| (name, commit.offset)));
            entries.push(Entry::put(&group, &synced));
        }
    }
    Ok(entries)
}
