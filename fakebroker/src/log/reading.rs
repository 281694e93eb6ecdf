//! Finding things in a log: by offset, by time and by leader epoch.

use std::cmp::Reverse;
use std::slice;

use bytes::Bytes;

use super::{Entry, Log};

/// What one fetch returns from one partition. Like a slice of a file, it may end inside a batch.
#[derive(Default)]
pub(crate) struct Slice<'a> {
    entries: &'a [Entry],
    pub size: usize,
}

impl Slice<'_> {
    pub fn entries(&self) -> &[Entry] {
        self.entries
    }

    pub fn to_bytes(&self) -> Bytes {
        let mut bytes = Vec::with_capacity(self.size);
        self.entries.iter().for_each(|entry| entry.write(&mut bytes, self.size));
        bytes.into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Found {
    pub offset: i64,
    pub timestamp: i64,
    pub leader_epoch: i32,
}

impl Log {
    /// The entries that reach `offset` or beyond.
    pub fn entries_from(&self, offset: i64) -> impl Iterator<Item = &Entry> {
        let first = self.segments.partition_point(|segment| segment.end <= offset);
        self.segments[first..].iter().flat_map(move |segment| segment.tail(offset))
    }

    /// Reads from one segment, as Kafka does. With `at_least_one`, the first batch may exceed `limit`.
    pub fn read(&self, offset: i64, until: i64, limit: usize, at_least_one: bool) -> Slice<'_> {
        let first = self.segments.partition_point(|segment| segment.end <= offset);
        let mut tails = self.segments[first..].iter().map(|segment| segment.tail(offset));
        let Some(tail) = tails.find(|tail| !tail.is_empty()).filter(|_| offset < until) else {
            return Slice::default();
        };
        if tail[0].size() > limit && !at_least_one {
            return Slice::default();
        }
        let limit = limit.max(tail[0].size());
        let (mut count, mut size) = (0, 0);
        while size < limit && tail.get(count).is_some_and(|entry| entry.base_offset() < until) {
            size += tail[count].size();
            count += 1;
        }
        Slice { entries: &tail[..count], size: size.min(limit) }
    }

    /// Whether a read from `offset` is cut short by the end of a segment that is no longer written to.
    pub fn is_in_old_segment(&self, offset: i64) -> bool {
        self.segments.iter().rev().nth(1).is_some_and(|segment| offset < segment.end)
    }

    /// The first record at or after `timestamp`. Like Kafka, it searches one segment and counts markers.
    pub fn find_time(&self, timestamp: i64) -> Option<Found> {
        let segment = self.segments.iter().find(|segment| segment.max_timestamp >= timestamp)?;
        first_since(segment.tail(self.start), timestamp, self.start)
    }

    /// Looks at the batches that are left. Kafka also counts deleted ones, until their segment goes.
    pub fn find_max_time(&self) -> Option<Found> {
        let time = |entry: &Entry| entry.batch.header.max_timestamp;
        let newest = self.entries_from(self.start).min_by_key(|entry| Reverse(time(entry)))?;
        first_since(slice::from_ref(newest), time(newest), 0).filter(|found| found.timestamp >= 0)
    }

    pub fn epoch_at(&self, offset: i64) -> i32 {
        self.epochs.iter().rfind(|(_, start)| *start <= offset).map_or(-1, |(epoch, _)| *epoch)
    }

    /// The largest known epoch up to `wanted`, and the offset at which it ended.
    pub fn end_of_epoch(&self, wanted: i32) -> Option<(i32, i64)> {
        if wanted == self.leader_epoch() {
            return Some((wanted, self.end));
        }
        let next = self.epochs.iter().position(|(epoch, _)| *epoch > wanted).filter(|_| wanted != -1)?;
        Some((next.checked_sub(1).map_or(wanted, |floor| self.epochs[floor].0), self.epochs[next].1))
    }
}

fn first_since(entries: &[Entry], timestamp: i64, offset: i64) -> Option<Found> {
    entries.iter().filter(|entry| entry.batch.header.max_timestamp >= timestamp).find_map(|entry| {
        let mut scratch = Vec::new();
        let mut records = entry.batch.records(&mut scratch).ok()?.flatten();
        let record = records.find(|record| record.timestamp >= timestamp && record.offset >= offset)?;
        let leader_epoch = entry.batch.header.leader_epoch;
        Some(Found { offset: record.offset, timestamp: record.timestamp, leader_epoch })
    })
}
