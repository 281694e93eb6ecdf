//! How far the mirror has come, going by the target's log. It works the same for any subject.

use std::collections::BTreeMap;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Content, Fetched};

use super::admin::{Admin, id_of};
use crate::Result;
use crate::history::{History, Standing, WriteId};
use crate::scenario::Side;
use crate::workload::Ledger;

/// Allows for the markers that follow the last record.
const SLACK: i64 = 1000;

#[derive(Default)]
pub(super) struct Progress {
    /// How far each target partition has been read.
    read_to: BTreeMap<TopicPartition, i64>,
    /// The latest write of each source partition that was seen on the target.
    latest: BTreeMap<TopicPartition, WriteId>,
}

impl Progress {
    /// Reads what has reached the target since the last call.
    pub(super) async fn update(&mut self, target: &Admin, ledger: &Ledger) -> Result<()> {
        let (topics, reach) = {
            let history = ledger.lock();
            (Vec::from_iter(history.destinations.values().cloned()), reach(&history))
        };
        let mut left = target.spans(&topics).await?;
        for (name, span) in &mut left {
            let read_to = self.read_to.get(name).copied().filter(|&read_to| read_to <= span.end);
            // Whatever lies further back than the source's records reach is filler.
            span.start = span.start.max(read_to.unwrap_or(0)).max(span.end - reach);
        }
        loop {
            left.retain(|_, span| !span.is_empty());
            if left.is_empty() {
                return Ok(());
            }
            for (name, fetched) in
                target.fetch(left.iter().map(|(name, it)| (name.clone(), it.start)).collect()).await
            {
                let (fetched, span) = (fetched?, left.entry(name.clone()).or_default());
                span.end = span.end.min(fetched.last_stable);
                span.start = self.take(&name, &fetched, &ledger.lock()).unwrap_or(span.start);
                self.read_to.insert(name, span.start);
            }
        }
    }

    /// Notes the last record of each source topic among some batches. Gives the offset after them.
    fn take(&mut self, name: &TopicPartition, fetched: &Fetched, history: &History) -> Option<i64> {
        let batches: Vec<_> = fetched.batches().map_while(Result::ok).collect();
        let sources = history.destinations.values().filter(|target| **target == name.topic).count();
        let (mut found, mut scratch) = (BTreeMap::new(), Vec::new());
        for (batch, _) in batches.iter().rev().filter(|(_, content)| *content == Content::Committed) {
            let records = batch.records(&mut scratch).into_iter().flatten().map_while(Result::ok);
            let ids: Vec<_> = records.filter_map(|record| id_of(&record)).collect();
            for id in ids.into_iter().rev() {
                if let Some(write) = history.writes.get(id).filter(|write| write.side == Side::Source) {
                    found.entry(&write.partition).or_insert(id);
                }
                if found.len() >= sources {
                    break;
                }
            }
            if found.len() >= sources {
                break;
            }
        }
        self.latest.extend(found.into_iter().map(|(partition, id)| (partition.clone(), id)));
        batches.last().map(|(batch, _)| batch.header.next_offset())
    }

    /// The source offset after the latest record of a partition that the target has.
    pub(super) fn passed(&self, history: &History, partition: &TopicPartition) -> Option<i64> {
        Some(history.writes[*self.latest.get(partition)?].offset()? + 1)
    }

    /// How many records the source has acknowledged, and how many of those the mirror has passed.
    pub(super) fn counts(&self, history: &History) -> (usize, usize) {
        moved(history).fold((0, 0), |(written, mirrored), (partition, ids)| {
            let passed = self.passed(history, partition).unwrap_or(0).max(history.source_start(partition));
            (
                written + ids.len(),
                mirrored + ids.partition_point(|&id| history.writes[id].offset() < Some(passed)),
            )
        })
    }
}

/// The acknowledged writes of each source partition that the link moves.
fn moved(history: &History) -> impl Iterator<Item = (&TopicPartition, &Vec<WriteId>)> {
    let of_source = history.acknowledged.iter().filter(|((side, _), _)| *side == Side::Source);
    of_source
        .map(|((_, name), ids)| (name, ids))
        .filter(|(name, _)| history.destinations.contains_key(&name.topic))
}

/// More offsets than the workload's records can take up in any one partition of the target.
fn reach(history: &History) -> i64 {
    2 * history.writes.len() as i64 + SLACK
}

/// For each source partition, the offset after the last record that a reader can see now.
pub(super) fn stable_ends(history: &History) -> BTreeMap<TopicPartition, i64> {
    let ends = moved(history).filter_map(|(name, _)| {
        let stable =
            history.log(Side::Source, name).take_while(|(_, write)| write.standing != Standing::Open);
        let (last, _) = stable.filter(|(_, write)| write.standing == Standing::Committed).last()?;
        (last >= history.source_start(name)).then(|| (name.clone(), last + 1))
    });
    ends.collect()
}
