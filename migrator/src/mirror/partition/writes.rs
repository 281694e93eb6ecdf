//! Decides when a queued write may leave, and what its answer means.

use std::time::Duration;

use cutover_wire::{Batch, Producer, sequence_after};
use kafka_protocol::ResponseError;

use super::packer::Packed;
use super::{Now, Partition, filler};
use crate::TargetOffset;
use crate::checkpoint::{Failure, FailureKind};

/// Markers are appended one by one, and gain little beyond this many to a request.
const MARKERS_A_REQUEST: i64 = 1000;
/// With identical offsets, an end that was confirmed longer ago than this is confirmed again before records follow.
const CONFIRMED_FOR: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Queued {
    pub payload: Payload,
    /// The checkpoint's revision that describes it.
    pub revision: u64,
    pub ends_round: bool,
}

#[derive(Debug)]
pub(super) enum Payload {
    Records(Packed),
    Markers(i64),
    Filler(i64),
}

/// What to send.
#[derive(Debug)]
pub enum Write {
    /// A sealed batch.
    Batch(Batch),
    /// That many markers, perhaps none, and then a question for the log's end.
    Markers(Producer, i64),
}

/// What to remember of a write until it is answered.
#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub at: TargetOffset,
    pub len: i64,
    /// The size of a batch of source records; 0 for padding.
    pub bytes: usize,
    /// A batch's largest timestamp.
    timestamp: Option<i64>,
}

/// What came of a write.
#[derive(Debug)]
pub enum Outcome {
    /// The log ended here right after it.
    EndedAt(TargetOffset),
    /// The broker answered with an error, so nothing more will come of the request.
    Refused(cutover_wire::Error),
    /// It may have been appended, or may still be.
    Unanswered,
}

impl Partition {
    /// Whether [`Partition::next_write`] is worth calling.
    pub fn has_write(&self) -> bool {
        self.queue.front().is_some_and(|next| next.revision <= self.stored)
    }

    /// Whether several of its batches can be in flight at once.
    pub fn pipelines(&self, now: Now) -> bool {
        self.remembered.is_some_and(|time| self.is_remembered(time, now))
    }

    /// The next write, if it may leave now.
    pub fn next_write(&mut self, now: Now) -> Option<(Write, Sent)> {
        let next = self.queue.front().filter(|next| next.revision <= self.stored)?;
        let fresh =
            matches!(&next.payload, Payload::Records(packed) if self.is_remembered(packed.oldest, now));
        let is_markers = matches!(next.payload, Payload::Markers(_));
        // Only the broker's sequence check keeps a batch from landing in the place of one that failed before it.
        if self.in_flight > 0 && !(fresh && self.pipelines(now)) {
            return None;
        }
        // A broker that forgets the producer between two copies of a batch keeps both.
        if !fresh && !is_markers && now.instant < self.settles_at {
            self.await_settling();
            return None;
        }
        let unconfirmed = self.in_flight == 0 && now.instant > self.confirmed_at + CONFIRMED_FOR;
        let (at, sequence) = self.sent_to;
        let producer = self.checkpoint.producer();
        let mut sent = Sent { at, len: 0, bytes: 0, timestamp: None };
        self.in_flight += 1;
        if !fresh {
            self.remembered = None;
        }
        if self.rules.identical && unconfirmed && !is_markers {
            self.remembered = None;
            return Some((Write::Markers(producer, 0), sent));
        }

        let mut next = self.queue.pop_front()?;
        let (batch, left) = match next.payload {
            Payload::Markers(count) => {
                sent.len = count.min(MARKERS_A_REQUEST);
                (None, (count > sent.len).then_some(Payload::Markers(count - sent.len)))
            }
            Payload::Filler(count) => {
                let batch = filler::batch(count);
                let left = count - i64::from(batch.header.count);
                (Some(batch), (left > 0).then_some(Payload::Filler(left)))
            }
            Payload::Records(packed) => {
                sent.bytes = packed.batch.size();
                (Some(packed.batch), None)
            }
        };
        match left {
            Some(left) => {
                next.payload = left;
                self.queue.push_front(next);
            }
            None => self.rounds -= usize::from(next.ends_round),
        }
        let Some(mut batch) = batch else {
            self.sent_to = (at + sent.len, sequence);
            return Some((Write::Markers(producer, sent.len), sent));
        };
        let header = &mut batch.header;
        (sent.len, sent.timestamp) = (header.count.into(), Some(header.max_timestamp));
        (header.base_offset, header.leader_epoch) = (0, -1);
        (header.producer, header.base_sequence) = (producer, sequence);
        batch.seal();
        self.sent_to = (at + sent.len, sequence_after(sequence, sent.len));
        Some((Write::Batch(batch), sent))
    }

    /// Takes a write's answer. Gives a record's size if only a higher `max.message.bytes` would let it in.
    pub fn on_answer(&mut self, sent: Sent, outcome: Outcome, now: Now) -> Option<usize> {
        self.in_flight -= 1;
        match outcome {
            Outcome::EndedAt(end) if end == sent.at + sent.len => {
                // After a setback only a look decides how far the log is ours. A handover has no look to come.
                if self.is_flowing() || sent.at == self.checkpoint.end {
                    self.checkpoint.advance(end);
                    self.checkpoint.plan.shrink_to(2 * self.checkpoint.plan.len());
                }
                if self.is_flowing() {
                    (self.confirmed_at, self.remembered, self.setbacks) = (now.instant, sent.timestamp, 0);
                }
                return None;
            }
            Outcome::EndedAt(_) => {}
            Outcome::Unanswered => {
                self.checkpoint.epoch_shared = true;
                self.settles_at = self.settles_at.max(now.instant + self.rules.request_timeout);
            }
            // Only the first error counts: the batches behind it fail for its sake.
            Outcome::Refused(error) if self.is_flowing() => return self.on_refusal(sent, &error, now),
            Outcome::Refused(_) => {}
        }
        self.lose_track(now.instant);
        None
    }

    fn on_refusal(&mut self, sent: Sent, error: &cutover_wire::Error, now: Now) -> Option<usize> {
        use ResponseError::*;
        self.lose_track(now.instant);
        match error.code() {
            Some(MessageTooLarge | RecordListTooLarge) if sent.len > 1 && sent.bytes > 0 => {
                self.max_batch_bytes = self.max_batch_bytes.min(sent.bytes) / 2;
            }
            Some(MessageTooLarge) if sent.bytes > 0 => return Some(sent.bytes),
            // Someone else wrote under this epoch, or the broker has forgotten it and takes only a new one.
            Some(OutOfOrderSequenceNumber | UnknownProducerId) => self.checkpoint.epoch_shared = true,
            Some(DuplicateSequenceNumber | InvalidProducerEpoch | ProducerFenced | UnknownServerError) => {}
            _ if error.is_retriable() || error.is_denied() => {}
            _ => {
                let cause = format!("the write at offset {} was refused: {}", sent.at, error.cause());
                self.fail(Failure::new(FailureKind::Refused, &self.name, cause));
            }
        }
        None
    }

    pub(super) fn is_remembered(&self, timestamp: i64, now: Now) -> bool {
        !self.rules.remembered_for.is_zero()
            && timestamp > now.millis - self.rules.remembered_for.as_millis() as i64
    }
}
