//! A source partition with transactions, whose cleaner removes records at any time.

use cutover_wire::cluster::Fetched;
use cutover_wire::{Attributes, BatchBuilder, Codec, Producer};
use proptest::prelude::*;

use super::MILLIS;

#[derive(Clone, Copy, Debug)]
pub enum Stored {
    Records { count: i64, old: bool, aborted: bool },
    Marker,
}

pub fn logs() -> impl Strategy<Value = Vec<Stored>> {
    (prop::sample::select(&[0.0, 0.3, 1.0][..]), prop::sample::select(&[0.0, 0.2][..])).prop_flat_map(
        |(old, holes)| {
            let entry = (
                1..5i64,
                prop::bool::weighted(old),
                prop::bool::weighted(holes),
                prop::bool::weighted(holes),
            );
            let entry = entry.prop_map(|(count, old, aborted, marker)| match marker {
                true => Stored::Marker,
                false => Stored::Records { count, old, aborted },
            });
            prop::collection::vec(entry, 0..16)
        },
    )
}

pub struct Source {
    lane: u8,
    pub start: i64,
    pub end: i64,
    /// Every offset that ever held a committed record.
    pub committed: Vec<i64>,
    /// Each batch's range and kind, and the offsets still in it.
    batches: Vec<(std::ops::Range<i64>, Stored, Vec<i64>)>,
}

impl Source {
    pub fn new(lane: u8, start: i64, log: &[Stored]) -> Self {
        let mut source = Self { lane, start, end: start, committed: Vec::new(), batches: Vec::new() };
        for &stored in log {
            let count = if let Stored::Records { count, .. } = stored { count } else { 1 };
            let range = source.end..source.end + count;
            source.end = range.end;
            source.batches.push((range.clone(), stored, range.collect()));
        }
        source.committed = source.surviving().collect();
        source
    }

    pub fn surviving(&self) -> impl Iterator<Item = i64> {
        let committed = self
            .batches
            .iter()
            .filter(|(_, stored, _)| matches!(stored, Stored::Records { aborted: false, .. }));
        committed.flat_map(|(.., offsets)| offsets.iter().copied())
    }

    /// Like Kafka's cleaner, it keeps the last batch even when that is empty.
    pub fn compact(&mut self, seed: u64) {
        let (mut random, end) = (fastrand::Rng::with_seed(seed), self.end);
        self.batches.retain_mut(|(range, _, offsets)| {
            offsets.retain(|_| random.u8(..4) > 0);
            !offsets.is_empty() || range.end == end
        });
    }

    pub fn fetch(&self, from: i64, batches: usize) -> Fetched {
        let (mut log, mut aborted) = (Vec::new(), Vec::new());
        for (range, stored, offsets) in
            self.batches.iter().filter(|(range, ..)| range.end > from).take(batches)
        {
            let mut builder = BatchBuilder::new();
            let timestamp = if matches!(stored, Stored::Records { old: true, .. }) { 1 } else { MILLIS };
            for offset in offsets {
                builder.skip_to((offset - range.start) as i32);
                builder.push(timestamp, Some(&[self.lane]), Some(&offset.to_be_bytes()), &[]);
            }
            let mut batch = builder.finish_as(Codec::None, Producer { id: range.start, epoch: 0 }, 0);
            let header = &mut batch.header;
            (header.base_offset, header.leader_epoch) = (range.start, 0);
            header.last_offset_delta = (range.end - range.start - 1) as i32;
            header.attributes = match stored {
                Stored::Marker => Attributes::CONTROL,
                Stored::Records { aborted, .. } => {
                    Attributes(if *aborted { Attributes::TRANSACTIONAL.0 } else { 0 })
                }
            };
            if matches!(stored, Stored::Records { aborted: true, .. }) {
                aborted.push((range.start, range.start));
            }
            batch.seal();
            log.extend_from_slice(&batch.to_bytes());
        }
        Fetched {
            records: log.into(),
            log_start: self.start,
            last_stable: self.end,
            high_watermark: self.end,
            aborted,
        }
    }
}
