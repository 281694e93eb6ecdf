//! Writes the ranges of one destination partition, one announced batch at a time.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use cutover_wire::cluster::{Content, Isolation, OffsetAt, Outgoing};
use cutover_wire::{Batch, BatchBuilder, Call, Cluster, Codec, Corrupt, Route, TopicPartition};
use jiff::Timestamp;
use kafka_protocol::ResponseError;
use tokio_util::sync::CancellationToken;

use super::journal::{Entry, Journal, Place};
use super::{OffsetRange, Receipt, ReplayPlan, Stamping};
use crate::scan::{offsets, scan};
use crate::{Meter, Result};

pub(super) struct Lane<'a> {
    pub source: &'a Cluster,
    pub destination: &'a Cluster,
    pub plan: &'a ReplayPlan,
    pub journal: &'a Journal<'a>,
    pub receipt: &'a Mutex<Receipt>,
    pub meter: &'a Meter,
    pub partition: i32,
    pub ranges: Vec<&'a OffsetRange>,
}

impl Lane<'_> {
    pub(super) async fn run(self, stop: &CancellationToken) -> Result<()> {
        let name = TopicPartition::new(self.plan.to_topic.as_str(), self.partition);
        let mut entry = self.journal.entry(&name).await?;
        self.receipt.lock().unwrap().written_before += entry.done.records as u64;
        let behind = self.ranges.iter().take(entry.done.range).map(|range| range.offsets());
        self.meter.advance(behind.sum::<u64>() + entry.done.offsets as u64);

        while let Some(range) = self.ranges.get(entry.done.range) {
            if stop.is_cancelled() {
                self.receipt.lock().unwrap().interrupted = true;
                break;
            }
            let from = range.from + entry.done.offsets;
            let load = self.read(range, from).await?;
            let (count, records) =
                (load.records.count() as u64, entry.done.records + i64::from(load.records.count()));
            let next = match load.rest.is_empty() {
                true => Place { range: entry.done.range + 1, offsets: 0, records },
                false => Place { offsets: load.rest.start - range.from, records, ..entry.done },
            };
            if count == 0 {
                (entry.done, entry.next) = (next, None);
            } else {
                entry.next = Some(next);
                let batch = load.records.finish_as(load.codec, entry.producer(), entry.sequence());
                let sent = self.send(&name, batch, &mut entry).await;
                let mut receipt = self.receipt.lock().unwrap();
                *(if sent.is_ok() { &mut receipt.written } else { &mut receipt.failed }) += count;
                sent?;
            }
            self.meter.advance(load.rest.start.abs_diff(from));
        }
        self.journal.write(&name, &entry).await
    }

    /// Reads one batch's worth of `range`, and accounts for the offsets that hold no record.
    async fn read(&self, range: &OffsetRange, from: i64) -> Result<Load> {
        let name = range.topic_partition();
        let stamp = (self.plan.timestamps != Stamping::Original).then(|| Timestamp::now().as_millisecond());
        let mut load = Load { rest: from..range.to, limit: self.plan.batch_bytes, stamp, ..Load::default() };
        let (ranges, mut scratch) = (BTreeMap::from([(name.clone(), from..range.to)]), Vec::new());
        scan(self.source, ranges, Isolation::Committed, |_, batch, content, from| {
            load.skip_to(from);
            load.take(batch, content, &mut scratch)
        })
        .await?;
        if !load.full {
            load.skip_to(range.to);
        }
        let mut start = 0;
        if !load.holes.is_empty() {
            start = offsets(self.source, vec![name.clone()], OffsetAt::Earliest, Isolation::Committed)
                .await?[&name];
        }
        let mut receipt = self.receipt.lock().unwrap();
        receipt.read += load.records.count() as u64;
        receipt.uncommitted += load.uncommitted;
        for hole in &load.holes {
            let split = start.clamp(hole.start, hole.end);
            if hole.start < split {
                receipt.taken_by_retention.push(OffsetRange::new(&name, hole.start..split));
            }
            if split < hole.end {
                receipt.note_compacted(OffsetRange::new(&name, split..hole.end));
            }
        }
        Ok(load)
    }

    /// A broker forgets the producer of old records at any moment, so the log is read before every resend.
    async fn send(&self, name: &TopicPartition, batch: Batch, entry: &mut Entry) -> Result<()> {
        self.journal.write(name, entry).await?;
        let mut retry = self.destination.retry();
        while entry.next.is_some() {
            match self.send_once(name, &batch).await {
                Ok(offset) => entry.landed(offset),
                Err(failure) => {
                    retry.after(failure).await?;
                    self.destination.describe_topics([&name.topic]).await?;
                    self.journal.look(name, entry).await?;
                }
            }
        }
        Ok(())
    }

    async fn send_once(&self, name: &TopicPartition, batch: &Batch) -> cutover_wire::Result<i64> {
        let metadata = self.destination.cached();
        let Some((topic, at)) = metadata.partition(name) else {
            return self
                .destination
                .check(name, ResponseError::UnknownTopicOrPartition.code(), None)
                .map(|()| -1);
        };
        let connection = self.destination.connection(Route::Broker(at.leader)).await?;
        let outgoing = Outgoing { partition: name.clone(), topic_id: topic.id, batch: batch.clone() };
        self.destination.produce_on(&connection, vec![outgoing], Call::default()).await?.remove(0)
    }
}

/// The records for one batch. Where it ends depends on the source's log alone, so that a later run builds the
/// same batch as one that is still in flight.
#[derive(Default)]
struct Load {
    rest: Range<i64>,
    limit: usize,
    stamp: Option<i64>,
    records: BatchBuilder,
    codec: Codec,
    full: bool,
    uncommitted: u64,
    holes: Vec<Range<i64>>,
}

impl Load {
    fn take(
        &mut self,
        batch: &Batch,
        content: Content,
        scratch: &mut Vec<u8>,
    ) -> Result<ControlFlow<()>, Corrupt> {
        if content != Content::Committed {
            self.skip_to(batch.header.base_offset);
            let end = batch.header.next_offset().min(self.rest.end);
            self.uncommitted += end.abs_diff(self.rest.start);
            self.rest.start = end;
            return Ok(ControlFlow::Continue(()));
        }
        for record in batch.records(scratch)? {
            let mut record = record?;
            if !self.rest.contains(&record.offset) {
                continue;
            }
            if self.records.count() == 0 {
                self.codec = batch.header.attributes.codec()?;
            } else if self.records.size() + record.body.len() + BatchBuilder::RECORD_OVERHEAD > self.limit {
                self.full = true;
                return Ok(ControlFlow::Break(()));
            }
            self.skip_to(record.offset);
            record.timestamp = self.stamp.unwrap_or(record.timestamp);
            self.records.push_record(&record);
            self.rest.start += 1;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn skip_to(&mut self, offset: i64) {
        if offset > self.rest.start {
            self.holes.push(self.rest.start..offset);
            self.rest.start = offset;
        }
    }
}
