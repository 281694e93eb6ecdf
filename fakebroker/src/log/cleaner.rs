//! Compaction, leaving what Kafka's cleaner leaves: thinned batches, empty batches and delete horizons.

use std::collections::{HashMap, HashSet};
use std::mem;

use cutover_wire::{Attributes, Batch, BatchBuilder, BatchHeader, Codec, Record};

use super::{Entry, Log, Producers, Settings, legacy};

impl Log {
    /// Whether the background cleaner would pick this log.
    pub fn wants_cleaning(&self, settings: &Settings, now: i64) -> bool {
        let cleaned_to = self.cleaned_to;
        let oldest_dirty = self.segments.iter().find(|segment| segment.end > cleaned_to);
        let overdue =
            oldest_dirty.is_some_and(|segment| segment.open_for(now, now) > settings.max_compaction_lag_ms);
        let cleanable = &self.segments[..self.cleanable(settings, now)];
        let total: usize = cleanable.iter().map(|segment| segment.size).sum();
        let dirty: usize = cleanable.iter().filter(|segment| segment.end > cleaned_to).map(|s| s.size).sum();
        dirty > 0 && (overdue || dirty as f64 / total as f64 > settings.min_dirty_ratio)
    }

    /// One pass. A tombstone or a spent marker gets a delete horizon, and goes in the first pass after it.
    pub fn clean(&mut self, settings: &Settings, now: i64) {
        let count = self.cleanable(settings, now);
        let Some(end) = self.segments[..count].last().map(|segment| segment.end) else { return };
        let mut pass = Pass {
            latest: self.latest_offsets(end),
            producers: &self.producers,
            unspent: HashSet::new(),
            end,
            now,
            horizon: now.saturating_add(settings.tombstone_ms),
        };
        for segment in &mut self.segments[..count] {
            let entries = mem::take(&mut segment.entries);
            segment.set_entries(entries.into_iter().filter_map(|entry| pass.clean(entry)).collect());
            let timestamps = segment.entries.iter().map(|entry| entry.batch.header.max_timestamp);
            segment.max_timestamp = timestamps.max().unwrap_or(-1);
        }
        self.segments.retain(|segment| !segment.entries.is_empty());
        self.cleaned_to = end;
    }

    /// How many segments, from the front, are closed, stable and old enough.
    fn cleanable(&self, settings: &Settings, now: i64) -> usize {
        let (lag, stable_end) = (settings.min_compaction_lag_ms, self.stable_end());
        let segments = self.segments.iter();
        segments
            .take_while(|segment| segment.rolled && segment.end <= stable_end)
            .take_while(|segment| {
                lag == 0 || segment.end <= self.cleaned_to || now - segment.age_mark() >= lag
            })
            .count()
    }

    /// The offset of each key's last committed record below `end`.
    fn latest_offsets(&self, end: i64) -> HashMap<Vec<u8>, i64> {
        let (mut latest, mut scratch) = (HashMap::new(), Vec::new());
        for entry in self.entries_from(self.start).take_while(|entry| entry.base_offset() < end) {
            if entry.batch.header.is_control() || self.producers.is_aborted(entry) {
                continue;
            }
            let records = entry.batch.records(&mut scratch).into_iter().flatten().flatten();
            latest.extend(records.filter_map(|record| Some((record.key?.to_vec(), record.offset))));
        }
        latest
    }
}

struct Pass<'a> {
    latest: HashMap<Vec<u8>, i64>,
    producers: &'a Producers,
    /// Producers with a batch in the log since their last marker. Their next marker must stay.
    unspent: HashSet<i64>,
    end: i64,
    now: i64,
    horizon: i64,
}

impl Pass<'_> {
    fn clean(&mut self, entry: Entry) -> Option<Entry> {
        let header = entry.batch.header;
        let horizon = header.attributes.has(Attributes::DELETE_HORIZON).then_some(header.base_timestamp);
        let expired = horizon.is_some_and(|horizon| self.now >= horizon);
        let is_spent_marker = header.is_control() && !self.unspent.remove(&header.producer.id);
        let is_aborted = !header.is_control() && self.producers.is_aborted(&entry);
        if entry.is_transactional() && !header.is_control() {
            self.unspent.insert(header.producer.id);
        }

        let is_mortal = |record: &Record<'_>| is_spent_marker || record.value.is_none();
        let is_latest = |record: &Record<'_>| {
            record.key.is_some_and(|key| self.latest.get(key).is_none_or(|latest| record.offset >= *latest))
        };
        let mut scratch = Vec::new();
        let Ok(records) = entry.batch.records(&mut scratch) else { return Some(entry) };
        let kept: Vec<_> = records
            .flatten()
            .filter(|record| header.is_control() || (!is_aborted && is_latest(record)))
            .filter(|record| !(expired && is_mortal(record)))
            .collect();

        if kept.is_empty() {
            return (entry.legacy.is_none() && self.keeps_empty(&header)).then(|| emptied(header).into());
        }
        let needs_horizon = horizon.is_none() && entry.legacy.is_none() && kept.iter().any(is_mortal);
        if kept.len() == header.count as usize && !needs_horizon {
            return Some(entry.clone());
        }
        let batch = thinned(&header, &kept, horizon.or(needs_horizon.then_some(self.horizon)));
        match &entry.legacy {
            Some(stored) => {
                legacy::down_convert(&batch, header.base_offset, legacy::magic(stored)).ok()?.pop()
            }
            None => Some(batch.into()),
        }
    }

    /// An empty batch preserves a live producer's last sequence or epoch, or the pass's last offset.
    fn keeps_empty(&self, header: &BatchHeader) -> bool {
        let state = self.producers.states.get(&header.producer.id);
        header.next_offset() == self.end
            || state.is_some_and(|state| match state.recent.back() {
                Some(last) => last.base_offset == header.base_offset,
                None => header.is_control() && header.producer.epoch == state.epoch,
            })
    }
}

/// Keeps the batch's offset range, and so its sequence range.
fn thinned(header: &BatchHeader, kept: &[Record<'_>], horizon: Option<i64>) -> Batch {
    let mut builder = BatchBuilder::new().with_base_timestamp(horizon.unwrap_or(kept[0].timestamp));
    for record in kept {
        builder.skip_to((record.offset - header.base_offset) as i32);
        builder.push_record(record);
    }
    let Batch { header: built, payload } =
        builder.finish_unsealed(header.attributes.codec().unwrap_or_default());
    let attributes =
        horizon.map_or(header.attributes, |_| header.attributes.with(Attributes::DELETE_HORIZON));
    let BatchHeader { count, base_timestamp, max_timestamp, .. } = built;
    sealed(Batch {
        header: BatchHeader { attributes, count, base_timestamp, max_timestamp, ..*header },
        payload,
    })
}

fn emptied(header: BatchHeader) -> Batch {
    let flags = [Attributes::LOG_APPEND_TIME, Attributes::TRANSACTIONAL, Attributes::CONTROL];
    let kept = flags.into_iter().filter(|flag| header.attributes.has(*flag));
    let attributes = kept.fold(Codec::None.into(), Attributes::with);
    sealed(Batch {
        header: BatchHeader { attributes, count: 0, base_timestamp: -1, ..header },
        payload: bytes::Bytes::new(),
    })
}

fn sealed(mut batch: Batch) -> Batch {
    batch.seal();
    batch
}
