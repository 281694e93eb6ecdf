//! One partition's log. Replicas share it, so the high watermark is always the log end.

mod cleaner;
mod entry;
mod legacy;
mod producers;
mod reading;
mod retention;
mod settings;
#[cfg(test)]
mod tests;
mod validation;

use cutover_wire::Batch;
pub(crate) use entry::{Entry, Marker};
use kafka_protocol::ResponseError::{MessageTooLarge, RecordListTooLarge};
use producers::Producers;
pub(crate) use reading::{Found, Slice};
pub(crate) use settings::Settings;
pub(crate) use validation::{Rejection, parse_produced};

use crate::refusal::{Verdict, refuse};
use entry::Segment;

#[derive(Debug, Default)]
pub(crate) struct Log {
    segments: Vec<Segment>,
    start: i64,
    end: i64,
    /// Each leader epoch and the offset at which it began.
    epochs: Vec<(i32, i64)>,
    /// Where the cleaner's last pass ended.
    cleaned_to: i64,
    pub producers: Producers,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Appended {
    pub base_offset: i64,
    /// The broker's time on a LogAppendTime topic, or -1.
    pub append_time: i64,
}

impl Log {
    pub fn start(&self) -> i64 {
        self.start
    }

    pub fn end(&self) -> i64 {
        self.end
    }

    /// The last stable offset: where the oldest open transaction began.
    pub fn stable_end(&self) -> i64 {
        self.producers.first_open().map_or(self.end, |offset| offset.max(self.start))
    }

    /// How far a reader sees at its isolation level.
    pub fn visible_end(&self, committed_only: bool) -> i64 {
        if committed_only { self.stable_end() } else { self.end }
    }

    pub fn size(&self) -> usize {
        self.segments.iter().map(|segment| segment.size).sum()
    }

    pub fn leader_epoch(&self) -> i32 {
        self.epochs.last().map_or(-1, |(epoch, _)| *epoch)
    }

    /// An epoch in which nothing was written is forgotten, as in Kafka's epoch cache.
    pub fn begin_epoch(&mut self, epoch: i32) {
        self.epochs.retain(|(_, start)| *start < self.end);
        self.epochs.push((epoch, self.end));
    }

    /// Appends what a producer sent, by Kafka's rules.
    pub fn produce(&mut self, batch: Batch, settings: &Settings, now: i64) -> Result<Appended, Rejection> {
        let batch = validation::validate(batch, settings, now)?;
        let append_time = if settings.stamps_append_time { batch.header.max_timestamp } else { -1 };
        if batch.size() > settings.segment_bytes {
            return Ok(refuse(RecordListTooLarge, "The batch is larger than segment.bytes.")?);
        }
        if let Some(first) = self.producers.check_data(&batch.header)? {
            return Ok(Appended { base_offset: first.base_offset, append_time: first.timestamp });
        }
        let base_offset = self.end;
        match settings.magic {
            2 => self.append(batch, settings, now),
            magic => {
                for entry in legacy::down_convert(&batch, base_offset, magic)? {
                    self.store(entry, settings, now);
                }
            }
        }
        Ok(Appended { base_offset, append_time })
    }

    /// With `new_epoch`, the marker must carry a higher epoch than the transaction that it ends.
    pub fn write_marker(
        &mut self,
        marker: Marker,
        new_epoch: bool,
        settings: &Settings,
        now: i64,
    ) -> Verdict {
        let batch = marker.to_batch(now);
        if batch.size() > settings.max_batch_bytes {
            return Err(MessageTooLarge.into());
        }
        self.producers.check_marker(marker, new_epoch)?;
        self.append(batch, settings, now);
        Ok(())
    }

    /// Appends without any check, at the log end.
    pub fn append(&mut self, mut batch: Batch, settings: &Settings, now: i64) {
        batch.header.base_offset = self.end;
        self.store(batch.into(), settings, now);
    }

    /// Stores an entry at the offsets that it has, which must not be below the log end.
    pub fn store(&mut self, mut entry: Entry, settings: &Settings, now: i64) {
        entry.batch.header.leader_epoch = self.leader_epoch();
        self.producers.apply(&entry);
        self.end = entry.next_offset();
        let has_room = |segment: &&mut Segment| {
            !segment.rolled
                && segment.size + entry.size() <= settings.segment_bytes
                && segment.open_for(entry.batch.header.max_timestamp, now) <= settings.roll_ms()
        };
        if let Some(active) = self.segments.last_mut().filter(has_room) {
            return active.push(entry, now);
        }
        self.roll();
        let mut segment = Segment::starting_with(&entry, now);
        segment.push(entry, now);
        self.segments.push(segment);
    }

    pub fn roll(&mut self) {
        if let Some(active) = self.segments.last_mut() {
            active.rolled = true;
        }
    }

    /// Drops every batch that reaches `offset`, as a follower that never had them would.
    pub fn truncate(&mut self, offset: i64) {
        let cut = self.entries_from(offset).next().map_or(offset, |entry| entry.base_offset().min(offset));
        self.end = cut.min(self.end);
        self.start = self.start.min(self.end);
        self.cleaned_to = self.cleaned_to.min(self.end);
        self.producers = Producers::default();
        for segment in &mut self.segments {
            let kept = segment.entries.len() - segment.tail(self.end).len();
            segment.set_entries(segment.entries[..kept].to_vec());
            segment.end = segment.end.min(self.end);
            let timestamps = segment.entries.iter().map(|entry| entry.batch.header.max_timestamp);
            segment.max_timestamp = timestamps.max().unwrap_or(-1);
            segment.entries.iter().for_each(|entry| self.producers.apply(entry));
        }
        self.segments.retain(|segment| !segment.entries.is_empty());
        self.begin_epoch(self.leader_epoch());
    }
}
