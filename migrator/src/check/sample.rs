//! Reads both ends of the source's logs, or all of them, for what only the records can tell.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cutover_wire::cluster::{Content, FetchLimits, Isolation, PerPartition};
use cutover_wire::{Attributes, Batch, Cluster, TopicPartition};

use super::CheckOptions;
use super::survey::Log;

/// What a sample reads in all.
const BUDGET: usize = 32 << 20;
const MOST_PARTITIONS: usize = 500;
/// Enough for a few partitions whose batches are too large to share a fetch.
const MOST_ROUNDS: usize = 8;
/// The offsets at the end of a log that tell how fast it makes holes now.
const TAIL: i64 = 1000;
/// Fewer markers than this say nothing about a rate.
const ENOUGH_MARKERS: i64 = 20;

/// What was read of one topic.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub offsets: i64,
    /// The offsets among them that have no committed record.
    pub holes: i64,
    /// The runs that those form.
    pub gaps: i64,
    /// How many gaps a second the busiest partition has been making lately.
    pub gaps_a_second: f64,
    pub largest_batch: usize,
    /// How many records' values were looked at, and how many start with a schema registry id.
    pub values: (u32, u32),
    /// The earliest time at which the cleaner may drop a tombstone that was read, in milliseconds since 1970.
    pub first_horizon: Option<i64>,
    /// The oldest timestamp that was read.
    pub oldest: Option<i64>,
}

impl Sample {
    pub fn and(self, other: &Self) -> Self {
        Self {
            offsets: self.offsets + other.offsets,
            holes: self.holes + other.holes,
            gaps: self.gaps + other.gaps,
            gaps_a_second: self.gaps_a_second.max(other.gaps_a_second),
            largest_batch: self.largest_batch.max(other.largest_batch),
            values: (self.values.0 + other.values.0, self.values.1 + other.values.1),
            first_horizon: self.first_horizon.into_iter().chain(other.first_horizon).min(),
            oldest: self.oldest.into_iter().chain(other.oldest).min(),
        }
    }

    /// `count` scaled up from what was read to `offsets`.
    pub fn scaled(&self, count: i64, offsets: i64) -> i64 {
        (count as f64 * offsets as f64 / self.offsets.max(1) as f64).round() as i64
    }
}

/// Reads one range of one partition.
struct Cursor {
    unread: Range<i64>,
    bytes: usize,
    in_gap: bool,
    /// The times of the first and the last marker, which are the broker's own, and how many there were.
    markers: Option<(i64, i64, i64)>,
    sample: Sample,
}

impl Cursor {
    fn new(unread: Range<i64>) -> Self {
        Self { unread, bytes: 0, in_gap: false, markers: None, sample: Sample::default() }
    }

    fn read(&mut self, batch: &Batch, content: Content, scratch: &mut Vec<u8>) {
        let header = &batch.header;
        if self.unread.is_empty() || header.next_offset() <= self.unread.start {
            return;
        }
        self.pass(header.base_offset, false);
        if content == Content::Marker {
            let (first, _, count) = self.markers.unwrap_or((header.max_timestamp, 0, 0));
            self.markers = Some((first, header.max_timestamp, count + 1));
        } else if content == Content::Committed && !self.unread.is_empty() {
            self.sample.largest_batch = self.sample.largest_batch.max(batch.size());
            self.sample.oldest = self.sample.oldest.or(Some(header.max_timestamp).filter(|&time| time >= 0));
            if header.attributes.has(Attributes::DELETE_HORIZON) {
                self.sample.first_horizon =
                    self.sample.first_horizon.into_iter().chain([header.base_timestamp]).min();
            }
            if header.is_dense() && self.sample.values.0 > 0 {
                self.pass(header.next_offset(), true);
            }
            if self.unread.start < header.next_offset() {
                self.open(batch, scratch);
            }
        }
        self.pass(header.next_offset(), false);
    }

    fn open(&mut self, batch: &Batch, scratch: &mut Vec<u8>) {
        for record in batch.records(scratch).into_iter().flatten().flatten() {
            self.pass(record.offset, false);
            self.pass(record.offset + 1, true);
            if let Some(value) = record.value.filter(|_| self.sample.values.0 < 20) {
                self.sample.values.0 += 1;
                self.sample.values.1 += u32::from(has_schema_id(value));
            }
        }
    }

    /// Moves up to `offset`, over offsets that all have a record or all lack one.
    fn pass(&mut self, offset: i64, records: bool) {
        let count = offset.min(self.unread.end) - self.unread.start;
        if count > 0 {
            self.unread.start += count;
            self.sample.offsets += count;
            self.sample.holes += if records { 0 } else { count };
            self.sample.gaps += i64::from(!records && !self.in_gap);
            self.in_gap = !records;
        }
    }

    /// Counts the quiet since the last marker too, so that an old burst is not taken for today's rate.
    fn gaps_a_second(&self, now: i64) -> f64 {
        let Some((first, last, ENOUGH_MARKERS..)) = self.markers else { return 0.0 };
        let cut_short_lately = !self.unread.is_empty() && now - last < 10_000;
        let until = if cut_short_lately { last } else { last.max(now) };
        self.sample.gaps as f64 * 1000.0 / (until - first).max(1) as f64
    }
}

/// Whether a value starts with a schema registry id: a zero byte and an id of a likely size.
/// An eight-byte number may look the same, and is left out.
pub fn has_schema_id(value: &[u8]) -> bool {
    matches!(value, [0, 0, a, b, c, _, ..] if [*a, *b, *c] != [0; 3] && value.len() != 8)
}

pub async fn take(
    source: &Cluster,
    logs: &PerPartition<Log>,
    options: &CheckOptions,
) -> BTreeMap<Arc<str>, Sample> {
    let now = jiff::Timestamp::now().as_millisecond();
    let readable = logs
        .iter()
        .filter_map(|(name, log)| Some((name, log.as_ref().ok().filter(|log| log.from < log.stable)?)));
    let mut chosen: Vec<_> = readable.collect();
    // Every topic's first partition comes before any topic's second.
    chosen.sort_by_key(|(name, _)| name.partition);
    chosen.truncate(if options.full_scan { usize::MAX } else { MOST_PARTITIONS });
    let (mut heads, mut tails) = (BTreeMap::new(), BTreeMap::new());
    for (name, log) in chosen {
        if options.full_scan {
            options.meter.expect((log.stable - log.from) as u64);
        }
        let tail = log.from.max(log.stable - TAIL);
        heads.insert(name.clone(), Cursor::new(log.from..tail));
        tails.insert(name.clone(), Cursor::new(tail..log.stable));
    }
    let second = source.fork();
    tokio::join!(scan(source, &mut heads, options), scan(&second, &mut tails, options));
    tails.values_mut().for_each(|tail| tail.sample.gaps_a_second = tail.gaps_a_second(now));
    let mut samples = BTreeMap::<Arc<str>, Sample>::new();
    for (name, cursor) in heads.into_iter().chain(tails) {
        let sample = samples.entry(name.topic).or_default();
        *sample = cursor.sample.and(sample);
    }
    samples
}

async fn scan(source: &Cluster, cursors: &mut BTreeMap<TopicPartition, Cursor>, options: &CheckOptions) {
    let fully = options.full_scan;
    let allowance = if fully { usize::MAX } else { BUDGET / 2 / cursors.len().max(1) };
    let mut limits = FetchLimits {
        isolation: Isolation::Committed,
        max_bytes: BUDGET / 2,
        partition_max_bytes: allowance.min(2 << 20),
    };
    let (mut scratch, mut spent, mut idle_rounds) = (Vec::new(), 0, 0);
    for round in 0.. {
        let open = cursors.iter().filter(|(_, cursor)| !cursor.unread.is_empty() && cursor.bytes < allowance);
        let from: Vec<_> = open.map(|(name, cursor)| (name.clone(), cursor.unread.start)).collect();
        if from.is_empty()
            || idle_rounds == MOST_ROUNDS
            || !fully && (round == MOST_ROUNDS || spent >= BUDGET / 2)
        {
            return;
        }
        idle_rounds += 1;
        for (name, fetched) in source.fetch(from, limits).await {
            let Some(cursor) = cursors.get_mut(&name) else { continue };
            // A log that cannot be read stays unsampled, which the report says.
            let Ok(fetched) = fetched else {
                cursor.bytes = usize::MAX;
                continue;
            };
            let before = cursor.unread.start;
            fetched
                .batches()
                .flatten()
                .for_each(|(batch, content)| cursor.read(&batch, content, &mut scratch));
            options.meter.advance((cursor.unread.start - before) as u64);
            spent += fetched.records.len();
            if cursor.unread.start > before {
                (cursor.bytes, idle_rounds) = (cursor.bytes + fetched.records.len(), 0);
            }
        }
        limits.partition_max_bytes = (limits.partition_max_bytes * 4).min(2 << 20);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_counted_in_runs_and_only_inside_the_range() {
        let mut cursor = Cursor::new(10..20);
        for (offset, records) in [(12, true), (13, false), (15, false), (18, true), (99, false)] {
            cursor.pass(offset, records);
        }
        assert_eq!((cursor.sample.offsets, cursor.sample.holes, cursor.sample.gaps), (10, 5, 2));
    }

    #[test]
    fn an_old_burst_of_transactions_is_not_todays_rate() {
        let mut cursor = Cursor::new(0..0);
        (cursor.markers, cursor.sample.gaps) = (Some((0, 100, 500)), 500);
        assert_eq!(cursor.gaps_a_second(100), 5000.0);
        assert_eq!(cursor.gaps_a_second(500_000), 1.0);
    }

    #[test]
    fn a_plain_number_is_not_a_schema_id() {
        assert!(has_schema_id(b"\0\0\0\0\x07avro"));
        assert!(
            !has_schema_id(&(1u64 << 30).to_be_bytes())
                && !has_schema_id(&[0; 20])
                && !has_schema_id(b"{\"a\": 1}")
        );
    }
}
