//! The offset map, for consumers that keep their offsets outside Kafka.

use serde::Serialize;

use crate::progress::{self, Proof};
use crate::state::StateLog;
use crate::{Error, Link, Result, SourceOffset};

/// Offsets that follow each other on both clusters. An offset between two runs maps to the start of the later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MapRun<'a> {
    /// The topic on the source.
    pub source_topic: &'a str,
    /// The partition, on both.
    pub partition: i32,
    /// The run's first offset on the source.
    pub source_offset: i64,
    /// The topic on the target.
    pub target_topic: &'a str,
    /// Its first offset on the target.
    pub target_offset: i64,
    /// How many offsets it spans. Each partition ends with a run of none, at the ends of what is copied.
    pub length: i64,
}

/// Gives `take` the runs of `topics`, or of all, in order and a few thousand at a time.
pub async fn offset_map(link: &Link, topics: &[String], mut take: impl FnMut(&[MapRun<'_>])) -> Result<()> {
    let state = StateLog::open(&link.target, &link.config.name).await?;
    let chosen = super::chosen(&state, topics)?;
    let found =
        progress::read(&link.target, &state, |topic| chosen.contains_key(topic), Proof::LastBatch).await?;
    if let Some(failure) = found.values().find_map(|topic| topic.failures().next()) {
        return Err(Error::Refused(failure.to_string()));
    }
    for copy in
        found.values().flat_map(|topic| &topic.partitions).filter(|copy| !copy.checkpoint.is_filling())
    {
        for lane in &copy.checkpoint.lanes {
            let run = |source_offset, target_offset, length| MapRun {
                source_topic: &lane.topic,
                partition: copy.partition.partition,
                source_offset,
                target_topic: &copy.partition.topic,
                target_offset,
                length,
            };
            let mut from = SourceOffset(-1);
            loop {
                let runs = state.maps().runs_after(&lane.map, from).await?;
                let Some(next) = runs.last().map(|last| last.source_end()).filter(|&next| next > from) else {
                    break;
                };
                let filled = runs.iter().filter(|found| found.len > 0);
                take(&Vec::from_iter(filled.map(|found| run(found.source.0, found.target.0, found.len))));
                from = next;
            }
            take(&[run(lane.position.0, copy.checkpoint.end.0, 0)]);
        }
    }
    Ok(())
}
