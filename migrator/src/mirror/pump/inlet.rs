//! Fetches from the source: one session for each broker, while memory and the rate limit allow.

use std::time::Duration;

use cutover_wire::cluster::{FetchLimits, FetchSession, Isolation};
use cutover_wire::{Call, Route};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchResponse;
use tokio::time::Instant;

use super::outlet::WINDOW;
use super::{Pump, now};
use crate::SourceOffset;

/// With many brokers, a fetch from each is still worth its request.
const MIN_FETCH_BYTES: usize = 1 << 20;
/// A pump fetches no more while it holds this much, or as much as it fetches at a time.
const HELD_BYTES: usize = 6 << 20;

#[derive(Default)]
pub(super) struct Inlet {
    pub session: FetchSession,
    /// The next fetch is answered at once, because a partition has just joined.
    pub hurried: bool,
    busy: bool,
}

impl Pump {
    /// Starts every fetch that may start. Gives the time to try again, if the rate limit held one back.
    pub(super) fn fetch(&mut self, now: Instant) -> Option<Instant> {
        if self.budget.used() >= self.context.fetch_bytes.max(HELD_BYTES) {
            return None;
        }
        let due = self.inlets.iter().filter(|(_, inlet)| !inlet.busy && inlet.session.wanted() > 0);
        let due: Vec<_> = due.map(|(&broker, _)| broker).collect();
        let mut max_bytes = (self.context.fetch_bytes / self.inlets.len().max(1)).max(MIN_FETCH_BYTES);
        if let Some(rate) = self.context.link.config.rate_limit.map(|rate| rate.0).filter(|_| !due.is_empty())
        {
            max_bytes = max_bytes.min(rate as usize / 20);
            let allowed_at = *self.context.next_fetch.lock().unwrap();
            if now < allowed_at {
                return Some(allowed_at);
            }
        }
        // A long poll keeps out the partitions that are about to have room again, or to find their place.
        let wait = Duration::from_millis(match () {
            () if !self.tending.full.is_empty() => 5,
            () if self.looks > 0 || !self.to_look.is_empty() => 100,
            () => 500,
        });
        for broker in due {
            let inlet = self.inlets.entry(broker).or_default();
            let partition_max_bytes = max_bytes / inlet.session.wanted();
            let limits = FetchLimits { isolation: Isolation::Committed, max_bytes, partition_max_bytes };
            let wait = if std::mem::take(&mut inlet.hurried) { Duration::ZERO } else { wait };
            let (request, source) = (inlet.session.request(limits, wait), self.source.clone());
            inlet.busy = true;
            let fetch = async move {
                let connection = source.connection(Route::Broker(broker)).await?;
                let response = connection.send_with(&request, Call { wait, ..Call::default() }).await?;
                connection.throttle(response.throttle_time_ms);
                Ok(response)
            };
            self.expect(fetch, move |pump, response| pump.on_fetched(broker, response));
        }
        None
    }

    fn on_fetched(&mut self, broker: i32, response: cutover_wire::Result<FetchResponse>) {
        let (inlet, now) = (self.inlets.entry(broker).or_default(), now());
        inlet.busy = false;
        let response = response.and_then(|response| {
            let session_lost =
                [ResponseError::FetchSessionIdNotFound, ResponseError::InvalidFetchSessionEpoch];
            if !session_lost.iter().any(|error| error.code() == response.error_code) {
                self.source.check("Fetch", response.error_code, None)?;
            }
            Ok(response)
        });
        let news = match response {
            Ok(response) => inlet.session.receive(Some(response)),
            Err(error) => {
                inlet.session.receive(None);
                return self.lose_inlet(broker, error, now.instant);
            }
        };
        let bytes = news.iter().map(|(.., fetched)| fetched.records.len()).sum();
        if let Some(rate) = self.context.link.config.rate_limit.map(|rate| rate.0) {
            let mut next = self.context.next_fetch.lock().unwrap();
            *next =
                (now.instant - super::TICK).max(*next) + Duration::from_secs_f64(bytes as f64 / rate as f64);
        }
        // The response is one allocation, which lives until its last batch has been sent.
        let charge = self.budget.charge(bytes);
        let sharing = news.iter().filter(|(.., fetched)| !fetched.records.is_empty()).count().max(1) as u32;
        let delay = self.context.round_trip.saturating_sub(Duration::from_millis(1)) / sharing;

        for (name, from, code, mut fetched) in news {
            let Some(&(id, lane)) = self.lanes.get(&name) else { continue };
            if let Err(error) = self.source.check(&name, code, None) {
                if !error.is_retriable() && error.code() != Some(ResponseError::OffsetOutOfRange) {
                    self.context.complain(error);
                }
                self.change(id, |slot| {
                    slot.partition.is_flowing().then(|| slot.partition.lose_track(now.instant))
                });
                continue;
            }
            let start = SourceOffset(fetched.log_start);
            let follows = |slot: &super::Slot| {
                slot.partition.rules().follows_log_start && slot.lanes[lane].start < start
            };
            if self.slots.get(&id).is_some_and(follows) {
                self.tending.to_trim.insert(id);
            }
            fetched.records = charge.clone().attach(fetched.records);
            let budget = self.budget.clone();
            self.change(id, |slot| {
                slot.lanes[lane].start = slot.lanes[lane].start.max(start);
                let delay = if slot.partition.pipelines(now) { delay / WINDOW as u32 } else { delay };
                slot.partition.on_fetched(lane, SourceOffset(from.offset), &fetched, &budget, delay);
            });
        }
    }

    fn lose_inlet(&mut self, broker: i32, error: cutover_wire::Error, now: Instant) {
        self.context.complain(error);
        let reads_it = |slot: &super::Slot| {
            slot.lanes.iter().any(|lane| lane.wanted.is_some() && lane.leader.broker == broker)
        };
        for id in Vec::from_iter(self.slots.iter().filter(|(_, slot)| reads_it(slot)).map(|(&id, _)| id)) {
            self.change(id, |slot| slot.partition.lose_track(now));
        }
    }
}
