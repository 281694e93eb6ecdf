//! Judges a topic by its earliest and latest offsets, and finds what is left to compare.

use cutover_wire::TopicPartition;

use super::content::Job;
use super::walk::Rules;
use super::{OffsetRelation, PartitionVerdict, TopicVerdict};
use crate::link::OffsetsMode;
use crate::progress::PartitionProgress;
use crate::state::StateLog;
use crate::survey::{Cut, Surveyed};
use crate::{Accept, Result, SourceOffset, TargetOffset, listed};

/// Everything about a topic that can be told without reading a record.
pub(crate) async fn judge(
    state: &StateLog,
    topic: &Surveyed,
    cut: &Cut,
    accept: &[Accept],
) -> Result<TopicVerdict> {
    let name = &topic.name;
    let mut problems: Vec<_> = topic.failures().map(ToString::to_string).collect();
    if let Some((source, offset)) = topic.behind(cut).next().filter(|_| problems.is_empty()) {
        problems.push(topic.explain_behind(source, offset));
    }
    let complete = problems.is_empty();

    let mut partitions = Vec::new();
    for (source, log) in &topic.logs {
        let (Some(copy), Some(&end)) = (topic.copy_of(source), cut.get(source)) else { continue };
        if topic.failure.is_some() || copy.checkpoint.failure.is_some() || !topic.has_reached(source, end) {
            continue;
        }
        let first = log.start.max(topic.control.origin(source.partition).source).min(end);
        let (first_at, target_end) =
            (place(state, copy, source, first).await?, place(state, copy, source, end).await?);
        // A map is pruned below its log's start, so it tells nothing about what was there.
        let same_first = first.0 == first_at.0 || (first_at == copy.start && first.0 < first_at.0);
        let offsets = match (same_first && end.0 == target_end.0, log.start.0 == copy.start.0) {
            (true, true) => OffsetRelation::Parity,
            (true, false) => OffsetRelation::DifferentStart,
            (false, _) => OffsetRelation::Translated,
        };
        partitions.push(PartitionVerdict {
            source_topic: source.topic.to_string(),
            partition: source.partition,
            source_start: log.start,
            source_end: end,
            target_start: copy.start,
            target_end,
            offsets,
            difference: None,
        });
    }

    let weakest = partitions.iter().rev().max_by_key(|partition| partition.offsets);
    let promised = topic.mode != OffsetsMode::Translated && topic.promotion.is_none();
    if let Some(at) = weakest.filter(|at| promised && at.offsets == OffsetRelation::Translated)
        && !accept.contains(&Accept::TranslatedOffsets)
    {
        problems.push(format!(
            "target cluster: topic {name} partition {}: source offset {} is offset {} here, because holes in the \
             source's log were closed. Groups are translated exactly, so pass --accept translated-offsets; if \
             consumers keep their offsets elsewhere, `cutover resync` it and mirror with --offsets identical",
            at.partition, at.source_end, at.target_end
        ));
    }
    let (lost, late) = (topic.lost(), topic.late());
    if !lost.is_empty() && topic.promotion.is_none() && !accept.contains(&Accept::LostRecords) {
        problems.push(format!(
            "source cluster: retention deleted {} before the mirror copied them. To go on without them, pass \
             --accept lost-records",
            listed(&lost)
        ));
    }
    if !late.is_empty() && !accept.contains(&Accept::LateRecords) {
        problems.push(crate::promotion::explain_late(&late));
    }
    let offsets = weakest.map(|at| at.offsets).filter(|_| complete);
    Ok(TopicVerdict { topic: name.clone(), offsets, records: 0, lost, late, problems, partitions })
}

/// The comparison of a judged partition from `from` on, unless nothing is left.
pub(super) async fn job(
    state: &StateLog,
    topic: &Surveyed,
    verdict: &PartitionVerdict,
    from: SourceOffset,
    compacted: bool,
) -> Result<Option<Job>> {
    let source = TopicPartition::new(verdict.source_topic.as_str(), verdict.partition);
    let (Some(copy), Some(lane)) = (topic.copy_of(&source), topic.lane(&source)) else { return Ok(None) };
    let mut from = from.max(verdict.source_start).max(topic.control.origin(source.partition).source);
    if !keeps_all(topic) && copy.start > copy.checkpoint.filled_to {
        from = from.max(crate::translation::source_of(state, lane, copy.start).await?);
    }
    if from >= verdict.source_end {
        return Ok(None);
    }
    Ok(Some(Job {
        target: copy.partition.clone(),
        source_range: from..verdict.source_end,
        target_range: place(state, copy, &source, from).await?.max(copy.start)..verdict.target_end,
        map: lane.map.clone(),
        rules: Rules { compacted, merged: copy.checkpoint.lanes.len() > 1 },
        source,
    }))
}

/// Whether the target must have every record that the source still has. Otherwise it has a retention of its own.
pub(super) fn keeps_all(topic: &Surveyed) -> bool {
    topic.promotion.is_none() && !topic.has_own_retention
}

/// Where a source offset that the mirror has reached stands on the target, even if that is deleted.
async fn place(
    state: &StateLog,
    copy: &PartitionProgress,
    source: &TopicPartition,
    offset: SourceOffset,
) -> Result<TargetOffset> {
    Ok(copy.checkpoint.translate(state, &source.topic, offset).await?.unwrap_or(copy.checkpoint.end))
}
