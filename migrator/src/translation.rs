//! From a source offset to the target offset of the same place, and back.

use cutover_wire::TopicPartition;
use serde::Serialize;
use tokio::sync::OnceCell;

use crate::checkpoint::Lane;
use crate::progress::Proof;
use crate::state::StateLog;
use crate::survey::{Choice, Survey, Surveyed, open_state};
use crate::{Error, Link, Result, SourceOffset, TargetOffset};

/// One source offset on the target.
#[derive(Clone, Debug, Serialize)]
pub struct Translation {
    /// The topic on the source.
    pub source_topic: String,
    /// The topic on the target.
    pub target_topic: String,
    /// The partition, on both clusters.
    pub partition: i32,
    /// The offset that was asked about.
    pub source_offset: SourceOffset,
    /// The first copied record at or after it, or the copy's end.
    pub target_offset: TargetOffset,
}

/// Translates one offset of a source topic. It needs only the target, and refuses an offset that is not copied yet.
pub async fn translate(
    link: &Link,
    topic: &str,
    partition: i32,
    offset: SourceOffset,
) -> Result<Translation> {
    let state = open_state(link).await?;
    let survey =
        Survey::of_target(link, &state, Choice::CopiedFrom([topic].into()), Proof::LastBatch).await?;
    let source = TopicPartition::new(topic, partition);
    let copied = survey.topics.values().find(|copy| copy.sources.iter().any(|name| name == topic));
    let copied = copied.ok_or_else(|| {
        let link = &link.config.name;
        Error::Refused(format!("the link {link} has not mirrored a source topic {topic}. Check both names"))
    })?;
    if let Some(failure) = &copied.failure {
        return Err(Error::Refused(failure.to_string()));
    }
    if !copied.has_reached(&source, offset) {
        return Err(Error::Refused(match (copied.copy_of(&source), &copied.promotion) {
            (None, _) => format!("target cluster: topic {} has no partition {partition}", copied.name),
            (_, None) => copied.explain_behind(&source, offset),
            (_, Some(_)) => format!(
                "source cluster: {source}: it was promoted at offset {}, and nothing past that was copied",
                copied.position(&source)
            ),
        }));
    }
    Ok(Translation {
        source_topic: topic.to_owned(),
        target_topic: copied.name.clone(),
        partition,
        source_offset: offset,
        target_offset: Translator::new(link, &state).translate(copied, &source, offset).await?,
    })
}

/// Translates for one link. Below the origin of a reverse link, it goes back through the link that was reversed.
pub(crate) struct Translator<'a> {
    link: &'a Link,
    state: &'a StateLog,
    reversed: OnceCell<StateLog>,
}

impl<'a> Translator<'a> {
    pub fn new(link: &'a Link, state: &'a StateLog) -> Self {
        Self { link, state, reversed: OnceCell::new() }
    }

    /// Where `offset` stands on the target. One that the mirror has not reached gives the copy's end.
    pub async fn translate(
        &self,
        topic: &Surveyed,
        source: &TopicPartition,
        offset: SourceOffset,
    ) -> Result<TargetOffset> {
        let origin = topic.control.origin(source.partition);
        let Some(copy) = topic.copy_of(source) else { return Ok(origin.target) };
        if offset >= origin.source {
            return Ok(copy
                .translate(self.state, &source.topic, offset)
                .await?
                .unwrap_or(copy.checkpoint.end));
        }
        if origin.source.0 == origin.target.0 {
            return Ok(TargetOffset(offset.0).max(copy.start));
        }
        let name = self.link.config.reverses.as_deref().unwrap_or_default();
        let reversed = self.reversed.get_or_try_init(|| StateLog::open(&self.link.source, name)).await?;
        let checkpoint = reversed.checkpoint(source, reversed.control(&source.topic)?.copy)?;
        let lane = checkpoint.as_ref().and_then(|checkpoint| checkpoint.lane_of(&topic.name)).ok_or_else(|| {
            Error::Refused(format!(
                "source cluster: {source}: offset {offset} lies before the cutover, and the link {name} that could \
                 translate it is finished. Let the group read up to offset {} first",
                origin.source
            ))
        })?;
        Ok(TargetOffset(source_of(reversed, lane, TargetOffset(offset.0)).await?.0).max(copy.start))
    }
}

/// The source offset of a lane's first record at or after `target`, or the lane's position if it has none.
pub(crate) async fn source_of(state: &StateLog, lane: &Lane, target: TargetOffset) -> Result<SourceOffset> {
    // The map is indexed by source offset, so this bisects. Every run below `low` ends at or before `target`.
    let (mut low, mut high, mut probe) = (SourceOffset(0), lane.position, SourceOffset(0));
    loop {
        let runs = state.maps().runs_after(&lane.map, probe).await?;
        let behind = runs.partition_point(|run| run.target_end() <= target);
        match (runs.get(behind), runs.last()) {
            (Some(run), _) if behind > 0 || probe == low => {
                return Ok(run.source + (target - run.target).max(0));
            }
            (None, Some(last)) => low = last.source_end(),
            (None, None) if probe == low => return Ok(lane.position),
            _ => high = probe,
        }
        probe = low + (high - low).max(0) / 2;
    }
}
