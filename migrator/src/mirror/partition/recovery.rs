//! Finds the place again, after a takeover or a surprise. The target's log has the last word.

use cutover_wire::{Producer, TopicPartition};
use tokio::time::Instant;

use super::writes::{Payload, Queued};
use super::{Cursor, Partition, Phase};
use crate::checkpoint::{Failure, FailureKind, Jump, Padding};
use crate::{SourceOffset, TargetOffset};

/// What a look at both clusters found.
#[derive(Debug)]
pub struct Look {
    /// The target's true end. Its log is as planned up to there.
    pub end: TargetOffset,
    /// The target's start.
    pub start: TargetOffset,
    /// One for each lane.
    pub sources: Vec<SourceLog>,
    /// Whether a group reads the topic on the target. It is asked only after a loss.
    pub read_on_target: bool,
    /// A new producer, if [`Partition::needs_producer`].
    pub producer: Option<Producer>,
}

#[derive(Clone, Copy, Debug)]
pub struct SourceLog {
    pub start: SourceOffset,
    /// Where the lane's leader epoch ends. A truncation shows as an end below what was copied.
    pub end: SourceOffset,
}

impl Partition {
    /// From when it wants to look.
    pub fn wants_look(&self) -> Option<Instant> {
        match self.phase {
            Phase::Lost(at) if self.in_flight == 0 => Some(at),
            _ => None,
        }
    }

    pub fn begin_look(&mut self, now: Instant) {
        self.phase = Phase::Looking(now);
    }

    pub fn needs_producer(&self) -> bool {
        self.checkpoint.producer_id < 0 || self.checkpoint.epoch == i16::MAX
    }

    pub fn on_look(&mut self, look: Look) {
        let Phase::Looking(since) = self.phase else { return };
        self.checkpoint.advance(look.end);
        self.confirmed_at = since;
        let checkpoint = &self.checkpoint;
        for (lane, source) in checkpoint.lanes.iter().zip(&look.sources) {
            if source.end < lane.position {
                return self.fail(Failure::cut_back(&self.source(&lane.topic), source.end, lane.position));
            }
        }
        let overtaken =
            checkpoint.lanes.iter().zip(&look.sources).any(|(lane, source)| source.start > lane.position);
        if checkpoint.epoch_shared && since < self.settles_at {
            // Only plain records can be raced for: the broker keeps one copy of each sequence number.
            if overtaken || checkpoint.lanes.len() > 1 || checkpoint.plan.iter().any(|jump| jump.len > 0) {
                return self.await_settling();
            }
        } else {
            self.own_epoch(look.producer);
        }

        let checkpoint = &self.checkpoint;
        self.sent_to = (checkpoint.end, checkpoint.sequence);
        self.cursor = Cursor {
            target: checkpoint.end,
            lane: checkpoint.lane,
            read: checkpoint.lanes.iter().map(|lane| lane.position).collect(),
            inherited: checkpoint.plan.len(),
        };
        self.phase = Phase::Flowing;
        for (lane, source) in look.sources.iter().enumerate() {
            if self.is_flowing() && source.start > self.cursor.read[lane] {
                self.catch_up_with_start(lane, source.start, &look);
            }
        }
        self.rules.accepts_loss = false;
    }

    /// No request is outstanding, so the plan may change. A new epoch shuts out a writer that wakes later.
    fn own_epoch(&mut self, new_producer: Option<Producer>) {
        let checkpoint = &mut self.checkpoint;
        let before = checkpoint.producer();
        if let Some(producer) = new_producer {
            (checkpoint.producer_id, checkpoint.epoch) = (producer.id, producer.epoch);
        } else if checkpoint.epoch_shared {
            checkpoint.epoch += 1;
        }
        if checkpoint.producer() != before {
            checkpoint.sequence = 0;
        }
        if checkpoint.producer() != before || !checkpoint.plan.is_empty() {
            self.revision += 1;
        }
        checkpoint.epoch_shared = false;
        checkpoint.plan.clear();
    }

    /// The source's log starts beyond the lane: it always did, or retention overtook the mirror.
    fn catch_up_with_start(&mut self, lane: usize, start: SourceOffset, look: &Look) {
        let (rules, from) = (self.rules, self.cursor.read[lane]);
        let state = &mut self.checkpoint.lanes[lane];
        let mut keeps_copy = false;
        if state.begun {
            // Markers already stand in for part of a loss only if the operator has accepted it.
            let accepted = rules.accepts_loss
                || state.lost.last().is_some_and(|lost| lost.start < from && lost.end >= start);
            match state.lost.last_mut().filter(|lost| lost.end >= from) {
                Some(lost) => lost.end = start,
                None => state.lost.push(from..start),
            }
            let follows = rules.follows_log_start && !self.checkpoint.keeps_start;
            let holds_records = look.start.max(self.checkpoint.filled_to) < look.end;
            keeps_copy = holds_records && (!follows || look.read_on_target);
            if keeps_copy && !accepted {
                let cause = format!(
                    "retention deleted offsets {from} to {} before they were copied, and following its new start \
                     would erase the only copy of the earlier records",
                    start + -1
                );
                let topic = state.topic.clone();
                return self.fail(Failure::new(FailureKind::Overtaken, self.source(&topic), cause));
            }
        }
        state.leader_epoch = None;
        self.checkpoint.keeps_start |= keeps_copy;
        if keeps_copy || !rules.fills {
            return self.jump(lane, start);
        }
        let at = self.cursor.target;
        let len = (start.0 - at.0).max(0);
        self.plan(Jump { at, padding: Padding::Filler, len, lane: 0, to: start });
        if len > 0 {
            self.queue.push_back(Queued {
                payload: Payload::Filler(len),
                revision: self.revision,
                ends_round: false,
            });
        }
    }

    pub(super) fn source(&self, topic: &str) -> TopicPartition {
        TopicPartition::new(topic, self.name.partition)
    }
}
