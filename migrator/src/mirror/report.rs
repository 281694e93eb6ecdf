//! What a mirror did, and the state that it left the link's topics in.

use std::time::Duration;

use cutover_wire::TopicPartition;
use serde::Serialize;

use super::Reading;
use crate::checkpoint::Failure;
use crate::state::{Mode, Promotion, StateLog, TopicFailure, TopicRecord};
use crate::{Link, Result, SourceOffset};

/// The result of [`super::run`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct MirrorReport {
    /// It ran until caught up, and no topic is failed or paused.
    pub caught_up: bool,
    /// How many of the link's target topics it mirrors.
    pub topics: usize,
    /// The records that this worker wrote.
    pub records: u64,
    /// Their size as stored.
    pub bytes: u64,
    /// How long it ran.
    pub seconds: f64,
    /// What stopped topics or partitions, in this run or before.
    pub failures: Vec<Failure>,
    /// The topics that an operator has paused.
    pub paused: Vec<String>,
    /// What retention deleted before it was copied, in this run or before.
    pub lost: Vec<Loss>,
}

/// A range of source offsets that was never copied.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    /// The source topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The first offset lost.
    pub from: SourceOffset,
    /// The offset after the last.
    pub to: SourceOffset,
}

impl MirrorReport {
    pub(super) fn gather(
        link: &Link,
        state: &StateLog,
        arrived: bool,
        done: Reading,
        time: Duration,
    ) -> Result<Self> {
        let mut report =
            Self { records: done.records, bytes: done.bytes, seconds: time.as_secs_f64(), ..Self::default() };
        report.failures.extend(state.all::<TopicFailure>("")?.into_values().map(|failure| failure.0));
        for (name, record) in linked_topics(link, state)? {
            let control = state.control(&name)?;
            report.topics += 1;
            for partition in 0..record.partition_count() {
                let checkpoint = state.checkpoint(&TopicPartition::new(&*name, partition), control.copy)?;
                let checkpoint = checkpoint.unwrap_or_default();
                report.failures.extend(checkpoint.failure);
                for lane in checkpoint.lanes {
                    let loss = |lost: &std::ops::Range<_>| Loss {
                        topic: lane.topic.to_string(),
                        partition,
                        from: lost.start,
                        to: lost.end,
                    };
                    report.lost.extend(lane.lost.iter().map(loss));
                }
            }
            report.paused.extend((control.mode == Mode::Paused).then_some(name));
        }
        report.caught_up = arrived && report.failures.is_empty() && report.paused.is_empty();
        Ok(report)
    }
}

/// The started topics that the link still selects, and that are not promoted.
pub(super) fn linked_topics(link: &Link, state: &StateLog) -> Result<Vec<(String, TopicRecord)>> {
    let promoted = state.all::<Promotion>("")?;
    let selected =
        |record: &TopicRecord| record.sources.keys().any(|source| link.config.topics.matches(source));
    Ok(state
        .topics()?
        .into_iter()
        .filter(|(name, record)| selected(record) && !promoted.contains_key(name))
        .collect())
}
