//! Fetches one cluster's records for a set of walks.

use std::collections::BTreeMap;

use cutover_wire::cluster::{FetchLimits, Fetched, Isolation, OffsetAt, PerPartition, Retry};
use cutover_wire::{Cluster, TopicPartition};
use kafka_protocol::ResponseError;

use super::content::Active;
use super::side::Side;
use crate::distance::{Window, fetch_bytes};
use crate::scan::{no_records, offsets};
use crate::{Meter, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Source,
    Target,
}

pub(super) struct Reader {
    end: End,
    cluster: Cluster,
    window: Window,
    /// Runs while fetches bring nothing.
    stall: Option<Retry>,
    meter: Meter,
}

/// One fetch's answers.
pub(super) struct Round {
    from: BTreeMap<TopicPartition, i64>,
    fetched: PerPartition<Fetched>,
    /// The new starts of the logs that retention has cut ahead of us.
    starts: BTreeMap<TopicPartition, i64>,
}

impl Reader {
    pub fn new(end: End, cluster: &Cluster, window: Window, meter: &Meter) -> Self {
        Self { end, cluster: cluster.clone(), window, stall: None, meter: meter.clone() }
    }

    /// Where to fetch from, for the walks whose own side and other side `asks` accepts.
    pub fn wanted(
        &self,
        active: &[Active<'_>],
        asks: fn(&Side, &Side) -> bool,
    ) -> BTreeMap<TopicPartition, i64> {
        let mut from = BTreeMap::new();
        for Active { job, walk, .. } in active {
            let (name, own, other) = match self.end {
                End::Source => (&job.source, &walk.source, &walk.target),
                End::Target => (&job.target, &walk.target, &walk.source),
            };
            if !own.is_fetched() && asks(own, other) {
                // The sources of a merge share a target partition, and take turns at it.
                from.entry(name.clone()).or_insert(own.next);
            }
        }
        from
    }

    /// Takes one of so many `parts` of its window.
    pub async fn fetch(&self, from: BTreeMap<TopicPartition, i64>, parts: usize) -> Result<Round> {
        let max_bytes =
            fetch_bytes(self.window.part(parts), self.cluster.cached().brokers.len().min(from.len()));
        let limits =
            FetchLimits { isolation: Isolation::Committed, max_bytes, partition_max_bytes: max_bytes };
        let mut fetched = self.cluster.fetch(from.clone(), limits).await;
        let outside = fetched.extract_if(.., |_, answer| {
            answer.as_ref().is_err_and(|error| error.code() == Some(ResponseError::OffsetOutOfRange))
        });
        let outside = outside.map(|(name, _)| name).collect();
        let starts = offsets(&self.cluster, outside, OffsetAt::Earliest, Isolation::Uncommitted).await?;
        Ok(Round { from, fetched, starts })
    }

    /// Hands the answers to the walks, and says how many moved. If none did, it pauses, and in the end gives up.
    pub async fn feed(&mut self, round: Round, active: &mut [Active<'_>]) -> Result<usize> {
        let (mut moved, mut stalled) = (0, None);
        for Active { job, walk, .. } in active {
            let (name, side) = match self.end {
                End::Source => (&job.source, &mut walk.source),
                End::Target => (&job.target, &mut walk.target),
            };
            let before = side.next;
            if side.is_fetched() || round.from.get(name) != Some(&before) {
                continue;
            }
            if let Some(&start) = round.starts.get(name) {
                side.deleted_below(start);
            } else if let Some(fetched) = round.fetched.get(name) {
                let fetched = fetched.as_ref().map_err(Clone::clone)?;
                side.take(fetched).map_err(|cause| self.cluster.corrupt(name, cause))?;
            }
            if self.end == End::Source {
                self.meter.advance((side.next.min(side.range.end) - before) as u64);
            }
            match side.next > before {
                true => moved += 1,
                false => _ = stalled.get_or_insert((name, before)),
            }
        }
        match stalled.filter(|_| moved == 0) {
            Some((name, offset)) if !self.stall.get_or_insert_with(|| self.cluster.retry()).pause().await => {
                return Err(no_records(&self.cluster, name, offset));
            }
            Some(_) => {}
            None => self.stall = None,
        }
        Ok(moved)
    }
}
