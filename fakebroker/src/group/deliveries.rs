//! A share group's progress through one partition: which records are locked, and which are done with.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use kafka_protocol::ResponseError::{self, InvalidRecordState, InvalidRequest};

use crate::log::{Entry, Log};

/// A member's word on a record, numbered as in the protocol.
pub(crate) mod ack {
    pub const GAP: i8 = 0;
    pub const RELEASE: i8 = 2;
    pub const RENEW: i8 = 4;
}

/// The group's settings.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rules {
    pub lock_ms: i64,
    pub max_deliveries: i16,
    pub max_locks: usize,
    pub committed_only: bool,
}

/// How much one fetch may still take.
pub(crate) struct Appetite {
    pub records: usize,
    pub bytes: usize,
    /// Only a fetch's first batch may exceed `bytes`.
    pub has_batch: bool,
    /// Whether to stop inside a batch once there are enough records.
    pub is_exact: bool,
}

#[derive(Default)]
pub(crate) struct Acquired {
    pub records: Vec<u8>,
    /// Runs of offsets, each with its delivery count.
    pub ranges: Vec<(RangeInclusive<i64>, i16)>,
}

#[derive(Default)]
struct Delivery {
    count: i16,
    /// Who holds the record, and until when.
    lock: Option<(Arc<str>, i64)>,
}

pub(crate) struct Deliveries {
    /// The first offset that was never delivered.
    next: i64,
    /// The offsets below `next` that are not done with.
    unfinished: BTreeMap<i64, Delivery>,
}

impl Deliveries {
    pub fn starting_at(next: i64) -> Self {
        Self { next, unfinished: BTreeMap::new() }
    }

    pub fn start(&self) -> i64 {
        self.unfinished.keys().next().copied().unwrap_or(self.next)
    }

    pub fn lag(&self, log_end: i64) -> i64 {
        log_end.saturating_sub(self.next).max(0) + self.unfinished.len() as i64
    }

    /// Locks available records for `member`, oldest first.
    pub fn acquire(
        &mut self,
        log: &Log,
        member: &Arc<str>,
        appetite: &mut Appetite,
        rules: Rules,
        now: i64,
    ) -> Acquired {
        self.unlock(rules, |_, until| until <= now);
        self.unfinished.retain(|offset, delivery| *offset >= log.start() || delivery.lock.is_some());
        self.next = self.next.max(log.start());

        let available = self.unfinished.iter().find(|(_, delivery)| delivery.lock.is_none());
        let (from, end) =
            (available.map_or(self.next, |(offset, _)| *offset), log.visible_end(rules.committed_only));
        let mut acquired = Acquired::default();
        for entry in log.entries_from(from).take_while(|entry| entry.base_offset() < end) {
            let is_new = entry.next_offset() > self.next;
            if appetite.records == 0
                || appetite.bytes == 0
                || (appetite.has_batch && entry.size() > appetite.bytes)
                || (is_new && self.unfinished.len() >= rules.max_locks)
            {
                break;
            }
            let header = &entry.batch.header;
            if header.is_control()
                || header.count == 0
                || (rules.committed_only && log.producers.is_aborted(entry))
            {
                self.next = self.next.max(entry.next_offset());
            } else if self.lock(entry, (member.clone(), now + rules.lock_ms), appetite, &mut acquired) {
                entry.write(&mut acquired.records, usize::MAX);
                appetite.has_batch = true;
                appetite.bytes = appetite.bytes.saturating_sub(entry.size());
            }
        }
        acquired
    }

    /// Says whether it locked any of the entry's records.
    fn lock(
        &mut self,
        entry: &Entry,
        lock: (Arc<str>, i64),
        appetite: &mut Appetite,
        acquired: &mut Acquired,
    ) -> bool {
        let mut has_locked = false;
        for offset in entry.base_offset()..entry.next_offset() {
            if appetite.is_exact && appetite.records == 0 {
                break;
            }
            if offset >= self.next {
                self.unfinished.insert(offset, Delivery::default());
                self.next = offset + 1;
            }
            let Some(delivery) = self.unfinished.get_mut(&offset).filter(|delivery| delivery.lock.is_none())
            else {
                continue;
            };
            *delivery = Delivery { count: delivery.count + 1, lock: Some(lock.clone()) };
            match acquired.ranges.last_mut() {
                Some((run, count)) if *run.end() + 1 == offset && *count == delivery.count => {
                    *run = *run.start()..=offset
                }
                _ => acquired.ranges.push((offset..=offset, delivery.count)),
            }
            appetite.records = appetite.records.saturating_sub(1);
            has_locked = true;
        }
        has_locked
    }

    /// Applies all of the acknowledgements or none. A range has one type, or one for each offset.
    pub fn acknowledge(
        &mut self,
        member: &str,
        acks: &[(RangeInclusive<i64>, &[i8])],
        rules: Rules,
        now: i64,
    ) -> Result<(), ResponseError> {
        self.unlock(rules, |_, until| until <= now);
        let (start, mut verdicts) = (self.start(), Vec::new());
        for (range, types) in acks {
            if *range.end() >= self.next {
                return Err(InvalidRequest);
            }
            for offset in start.max(*range.start())..=*range.end() {
                let kind = if let [only] = types { *only } else { types[(offset - range.start()) as usize] };
                match self.unfinished.get(&offset).and_then(|delivery| delivery.lock.as_ref()) {
                    Some((holder, _)) if **holder == *member => verdicts.push((offset, kind)),
                    _ => return Err(InvalidRecordState),
                }
            }
        }
        for (offset, kind) in verdicts {
            match (kind, self.unfinished.get_mut(&offset)) {
                (ack::RENEW, Some(Delivery { lock: Some((_, until)), .. })) => *until = now + rules.lock_ms,
                (ack::RELEASE, Some(delivery)) if delivery.count < rules.max_deliveries => {
                    delivery.lock = None
                }
                _ => drop(self.unfinished.remove(&offset)),
            }
        }
        Ok(())
    }

    /// Frees the locks that `is_over` picks by holder and deadline. A record out of deliveries is given up.
    pub fn unlock(&mut self, rules: Rules, is_over: impl Fn(&str, i64) -> bool) {
        self.unfinished.retain(|_, delivery| {
            delivery.lock.take_if(|(holder, until)| is_over(holder, *until));
            delivery.lock.is_some() || delivery.count < rules.max_deliveries
        });
    }
}

#[cfg(test)]
mod tests {
    use cutover_wire::{BatchBuilder, Codec};

    use super::*;
    use crate::config::Configs;
    use crate::log::Settings;

    const ACCEPT: i8 = 1;
    const RULES: Rules = Rules { lock_ms: 100, max_deliveries: 2, max_locks: 100, committed_only: false };

    fn take(deliveries: &mut Deliveries, member: &str, now: i64) -> Vec<(RangeInclusive<i64>, i16)> {
        let (mut log, mut batch) = (Log::default(), BatchBuilder::new());
        (0..4).for_each(|_| batch.push(0, None, None, &[]));
        log.append(batch.finish(Codec::None), &Settings::of("t", &Configs::default()), 0);
        let mut appetite = Appetite { records: 1, bytes: 1, has_batch: false, is_exact: false };
        deliveries.acquire(&log, &member.into(), &mut appetite, RULES, now).ranges
    }

    #[test]
    fn released_and_timed_out_records_come_again_until_the_limit() {
        let mut deliveries = Deliveries::starting_at(0);
        assert_eq!(take(&mut deliveries, "a", 0), [(0..=3, 1)]);
        assert_eq!(deliveries.acknowledge("b", &[(0..=0, &[ACCEPT])], RULES, 0), Err(InvalidRecordState));
        deliveries.acknowledge("a", &[(0..=1, &[ACCEPT, ack::RELEASE])], RULES, 0).unwrap();
        assert_eq!(take(&mut deliveries, "b", 50), [(1..=1, 2)]);
        assert_eq!(take(&mut deliveries, "b", 100), [(2..=3, 2)]);
        assert_eq!((take(&mut deliveries, "b", 200), deliveries.start()), (vec![], 4));
    }
}
