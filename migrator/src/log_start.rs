//! Moves the target's log starts: past filler, and after the source's.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::cluster::{Isolation, OffsetAt};
use cutover_wire::{Cluster, TopicPartition};

use crate::checkpoint::Checkpoint;
use crate::progress::TopicProgress;
use crate::state::{Promotion, StateLog, TopicRecord};
use crate::{Result, SourceOffset, TargetOffset};

/// Deletes from each topic its filler, and the copies of what the source has deleted. Promoted topics and failed
/// partitions are left alone. The partitions' `start`s are updated.
pub async fn follow(
    source: &Cluster,
    target: &Cluster,
    state: &StateLog,
    topics: &mut BTreeMap<String, TopicProgress>,
) -> Result<()> {
    let mut logs = Vec::new();
    for (name, topic) in topics.iter() {
        if state.get::<Promotion>(name)?.is_none() {
            logs.extend(
                topic.partitions.iter().map(|at| (&at.partition, &topic.record, &at.checkpoint, at.start)),
            );
        }
    }
    let followed = logs.iter().filter(|(_, record, ..)| record.follows_log_start);
    let sources = followed.flat_map(|(name, record, ..)| Some((source_of(record, name)?, *record)));
    let source_starts = source_starts(source, sources.collect()).await?;

    let mut wanted = Vec::new();
    for (name, record, checkpoint, start) in logs {
        let source_start = source_of(record, name).and_then(|source| source_starts.get(&source).copied());
        let due = due_start(state, checkpoint, source_start).await?;
        wanted.extend((due > start).then(|| (name.clone(), due.0)));
    }
    for (name, start) in target.delete_records(wanted).await {
        let topic = topics.get_mut(&*name.topic).expect("it was asked for");
        topic.partitions[name.partition as usize].start = TargetOffset(start?);
    }
    Ok(())
}

/// Where a target partition's log should start. `source_start` is given if it follows the source's.
pub(crate) async fn due_start(
    state: &StateLog,
    checkpoint: &Checkpoint,
    source_start: Option<SourceOffset>,
) -> Result<TargetOffset> {
    if checkpoint.failure.is_some() || checkpoint.is_filling() {
        return Ok(TargetOffset(0));
    }
    // A start that has passed the mirror translates to nothing: the copy may be the only one left.
    let translated = match (source_start, checkpoint.lanes.first()) {
        (Some(start), Some(lane)) if !checkpoint.keeps_start => {
            checkpoint.translate(state, &lane.topic, start).await?
        }
        _ => None,
    };
    Ok(translated.unwrap_or(checkpoint.filled_to))
}

/// The partition whose log start `name` follows.
fn source_of(record: &TopicRecord, name: &TopicPartition) -> Option<TopicPartition> {
    let (source, _) = record.sources.first_key_value().filter(|_| record.follows_log_start)?;
    Some(TopicPartition::new(&**source, name.partition))
}

/// The starts of the partitions that exist, and whose topic is still the one that was copied.
async fn source_starts(
    source: &Cluster,
    partitions: BTreeMap<TopicPartition, &TopicRecord>,
) -> Result<BTreeMap<TopicPartition, SourceOffset>> {
    if partitions.is_empty() {
        return Ok(BTreeMap::new());
    }
    let names: Vec<_> = partitions.keys().cloned().collect();
    let starts = source.offsets(names, OffsetAt::Earliest, Isolation::Uncommitted).await;
    let topics: BTreeSet<_> = partitions.keys().map(|name| name.topic.clone()).collect();
    let metadata = source.describe_topics(topics).await?;
    let mut same = BTreeMap::new();
    for (name, start) in starts {
        let copied = partitions[&name].sources.get(&*name.topic);
        if metadata.partition(&name).is_some_and(|(topic, _)| Some(&topic.id) == copied) {
            same.insert(name, SourceOffset(start?));
        }
    }
    Ok(same)
}
