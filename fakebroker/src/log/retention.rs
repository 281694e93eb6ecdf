//! Moving a log's start: on request, by age and by size.

use std::mem;

use super::{Log, Settings};

impl Log {
    /// Makes `offset` the earliest. An offset past the end moves the end there too.
    pub fn advance_start(&mut self, offset: i64) {
        if offset <= self.start {
            return;
        }
        (self.start, self.end) = (offset, self.end.max(offset));
        // The active segment stays, and with it the timestamps of what was deleted from it.
        self.segments.retain(|segment| segment.end > offset || !segment.rolled);
        if let Some(first) = self.segments.first_mut() {
            let mut entries = mem::take(&mut first.entries);
            entries.drain(..entries.partition_point(|entry| entry.next_offset() <= offset));
            first.set_entries(entries);
        }
        self.producers.forget_aborted_below(offset);
        let superseded = self.epochs.partition_point(|(_, start)| *start <= offset).saturating_sub(1);
        self.epochs.drain(..superseded);
        if let Some((_, start)) = self.epochs.first_mut() {
            *start = offset.max(*start);
        }
    }

    /// Deletes whole segments from the front, the active one included, and stops at the first that must stay.
    pub fn apply_retention(&mut self, settings: &Settings, now: i64) {
        if !settings.deletes {
            return;
        }
        let mut excess =
            if settings.retention_bytes < 0 { -1 } else { self.size() as i64 - settings.retention_bytes };
        let mut doomed = 0;
        for segment in &self.segments {
            excess -= segment.size as i64;
            let is_old = settings.retention_ms >= 0 && now - segment.age_mark() > settings.retention_ms;
            if excess < 0 && !is_old {
                break;
            }
            doomed += 1;
        }
        let last = self.segments.drain(..doomed).next_back();
        if let Some(end) = last.map(|segment| segment.end) {
            self.advance_start(end);
        }
    }
}
