//! Reads a little from both ends of the logs, and keeps only counts and sizes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cutover_migrator::check::has_schema_id;
use cutover_wire::cluster::{Content, FetchLimits, Isolation};
use cutover_wire::{Attributes, Batch, Cluster, Codec, TopicPartition};

/// What all topics' samples take together, but for a first batch that is larger than its share.
const BUDGET: usize = 64 << 20;
/// Beyond the first of each topic.
const MOST_PARTITIONS: usize = 500;
const ROUNDS: usize = 6;
/// How many offsets before a log's end its recent records start.
const TAIL: i64 = 500;
/// Batches are opened until this many of a topic's records have been seen. Headers tell the rest.
const ENOUGH_RECORDS: u64 = 500;

/// What was read of one topic.
#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    pub batches: u64,
    /// In those batches, aborted ones too.
    pub records: u64,
    pub largest_batch: usize,
    /// The records in each codec.
    pub codecs: BTreeMap<Codec, u64>,
    /// The timestamp of the oldest batch.
    pub oldest: Option<i64>,
    /// Offsets that the cleaner has emptied.
    pub cleaned: u64,
    pub transactional: u64,
    pub aborted: u64,
    pub markers: u64,
    /// The records that were looked at, which the counts below are about.
    pub opened: u64,
    pub value_bytes: u64,
    pub keyed: u64,
    pub tombstones: u64,
    pub with_headers: u64,
    pub with_schema_id: u64,
}

impl Sample {
    /// Counts a batch of a read that has come to offset `from`.
    fn add(&mut self, batch: &Batch, content: Content, from: i64, scratch: &mut Vec<u8>) {
        let (header, count) = (&batch.header, batch.header.count.max(0) as u64);
        self.cleaned += (header.base_offset - from).max(0) as u64;
        if content == Content::Marker {
            self.markers += 1;
            return;
        }
        self.cleaned += (header.last_offset_delta as u64 + 1).saturating_sub(count);
        if count == 0 {
            return;
        }
        self.batches += 1;
        self.records += count;
        self.transactional += if header.attributes.has(Attributes::TRANSACTIONAL) { count } else { 0 };
        self.aborted += if content == Content::Aborted { count } else { 0 };
        self.largest_batch = self.largest_batch.max(batch.size());
        *self.codecs.entry(header.attributes.codec().unwrap_or_default()).or_default() += count;
        self.oldest =
            self.oldest.into_iter().chain(Some(header.max_timestamp).filter(|&time| time > 0)).min();
        if self.opened >= ENOUGH_RECORDS {
            return;
        }
        for mut record in
            batch.records(scratch).into_iter().flatten().map_while(Result::ok).take(ENOUGH_RECORDS as usize)
        {
            self.opened += 1;
            self.keyed += u64::from(record.key.is_some());
            self.with_headers += u64::from(record.headers.next().is_some());
            self.tombstones += u64::from(record.value.is_none());
            self.value_bytes += record.value.map_or(0, <[u8]>::len) as u64;
            self.with_schema_id += u64::from(record.value.is_some_and(has_schema_id));
        }
    }

    /// The mean size of a value, if any was seen.
    pub(super) fn value_size(&self) -> Option<u64> {
        self.value_bytes.checked_div(self.opened - self.tombstones)
    }
}

/// A topic that cannot be read has no sample.
pub(super) async fn take(
    cluster: &Cluster,
    spans: &BTreeMap<TopicPartition, Range<i64>>,
) -> BTreeMap<Arc<str>, Sample> {
    let mut ranks = BTreeMap::<&str, usize>::new();
    let mut chosen = Vec::from_iter(spans.iter().filter(|(_, span)| !span.is_empty()).map(|(name, span)| {
        (*ranks.entry(&name.topic).and_modify(|rank| *rank += 1).or_default(), name, span)
    }));
    chosen.sort_by_key(|&(rank, ..)| rank);
    chosen.truncate(ranks.len() + MOST_PARTITIONS);

    let mut samples = BTreeMap::new();
    let tail = |span: &Range<i64>| span.start.max(span.end - TAIL);
    let tails = chosen.iter().map(|&(_, name, span)| (name.clone(), tail(span)..span.end));
    read(cluster, tails.collect(), &mut samples).await;
    let heads = chosen.iter().map(|&(_, name, span)| (name.clone(), span.start..tail(span)));
    read(cluster, heads.collect(), &mut samples).await;
    samples
}

async fn read(
    cluster: &Cluster,
    mut unread: BTreeMap<TopicPartition, Range<i64>>,
    samples: &mut BTreeMap<Arc<str>, Sample>,
) {
    let share = (BUDGET / 2 / unread.len().max(1)).clamp(16 << 10, 1 << 20);
    let (mut spent, mut scratch) = (BTreeMap::<TopicPartition, usize>::new(), Vec::new());
    for round in 0..ROUNDS {
        unread
            .retain(|name, span| !span.is_empty() && spent.get(name).is_none_or(|&spent| spent < share / 2));
        // A broker leaves out a batch that is above the limit, so those who got nothing ask for more.
        let limits = FetchLimits {
            isolation: Isolation::Committed,
            max_bytes: BUDGET / 2,
            partition_max_bytes: (share << (2 * round)).min(BUDGET / 2),
        };
        let from = Vec::from_iter(unread.iter().map(|(name, span)| (name.clone(), span.start)));
        for (name, fetched) in cluster.fetch(from, limits).await {
            let (Ok(fetched), Some(span)) = (fetched, unread.get_mut(&name)) else { continue };
            span.end = span.end.min(fetched.last_stable);
            let sample: &mut Sample = samples.entry(name.topic.clone()).or_default();
            for (batch, content) in fetched.batches().map_while(Result::ok) {
                if span.is_empty() {
                    break;
                }
                sample.add(&batch, content, span.start, &mut scratch);
                span.start = batch.header.next_offset();
                *spent.entry(name.clone()).or_default() += batch.size();
            }
        }
    }
}
