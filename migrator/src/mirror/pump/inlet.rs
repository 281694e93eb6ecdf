//! Fetches from the source: a session for each broker, or several if it is far, while memory and the rate limit allow.

use std::collections::HashMap;
use std::time::Duration;

use cutover_wire::cluster::{FetchFrom, FetchLimits, FetchSession, Isolation};
use cutover_wire::{Call, Cluster, Route, TopicPartition};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::FetchResponse;
use tokio::time::Instant;

use super::outlet::WINDOW;
use super::{Context, Id, Pump, now};
use crate::SourceOffset;
use crate::distance::fetch_bytes;

/// For the fetches of all pumps. If they arrive at once and are merged, the process still stays under 128 MiB.
const ROOM: usize = 36 << 20;

/// A broker, and one of the connections to it.
type Key = (i32, usize);

pub(super) struct Inlets {
    /// Each has one connection to each broker. The slots are dealt out among them.
    sources: Vec<Cluster>,
    open: HashMap<Key, Inlet>,
    /// How much they may ask for together.
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Inlet {
    pub session: FetchSession,
    /// The next fetch is answered at once, because a partition has just joined.
    pub hurried: bool,
    /// The size of the fetch that is out.
    asked: Option<usize>,
    /// Its last fetch came back less than half full.
    is_drained: bool,
    /// That of the partition which asked last.
    appetite: usize,
}

impl Inlets {
    pub fn new(context: &Context) -> Self {
        let (source, window) = (&context.link.source, context.around.source.window(ROOM));
        let count = window.readers.div_ceil(context.pumps * source.cached().brokers.len().max(1));
        let sources = (0..count).map(|_| source.fork()).collect();
        Self { sources, open: HashMap::new(), bytes: window.part(context.pumps) }
    }

    /// The inlet through which a slot reads from `broker`.
    pub fn of(&mut self, broker: i32, id: Id) -> &mut Inlet {
        self.open.entry(self.key(broker, id)).or_default()
    }

    /// How much an inlet asks for next. Those with a backlog share what the others do not need.
    fn share(&self, key: Key) -> usize {
        let inlet = &self.open[&key];
        let behind = || self.open.values().filter(|inlet| !inlet.is_drained);
        let sharing = if inlet.is_drained { self.open.len() } else { behind().count() };
        let left = self.bytes.saturating_sub(behind().filter_map(|inlet| inlet.asked).sum());
        let share = fetch_bytes(self.bytes, sharing).min(fetch_bytes(left, 1));
        // What is left over after whole appetites would become a small batch of one more partition.
        (share - share % inlet.appetite).max(inlet.appetite)
    }

    fn key(&self, broker: i32, id: Id) -> Key {
        (broker, id as usize % self.sources.len())
    }
}

impl Inlet {
    pub fn want(&mut self, name: &TopicPartition, from: Option<FetchFrom>) {
        self.appetite = from.map_or(self.appetite, |from| from.min_bytes);
        self.session.want(name, from);
    }
}

impl Pump {
    /// Starts every fetch that may start. Gives the time to try again, if the rate limit held one back.
    pub(super) fn fetch(&mut self, now: Instant) -> Option<Instant> {
        if self.budget.is_spent() {
            return None;
        }
        let due =
            self.inlets.open.iter().filter(|(_, inlet)| inlet.asked.is_none() && inlet.session.wanted() > 0);
        let due: Vec<_> = due.map(|(&key, _)| key).collect();
        let rate = self.context.link.config.rate_limit.map(|rate| rate.0 as usize);
        if rate.is_some() && !due.is_empty() {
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
        for key @ (broker, connection) in due {
            let max_bytes = self.inlets.share(key).min(rate.map_or(usize::MAX, |rate| rate / 20));
            let inlet = self.inlets.open.entry(key).or_default();
            let partition_max_bytes = max_bytes / inlet.session.wanted();
            let limits = FetchLimits { isolation: Isolation::Committed, max_bytes, partition_max_bytes };
            let wait = if std::mem::take(&mut inlet.hurried) { Duration::ZERO } else { wait };
            let request = inlet.session.request(limits, wait);
            let source = self.inlets.sources[connection].clone();
            inlet.asked = Some(max_bytes);
            let fetch = async move {
                let connection = source.connection(Route::Broker(broker)).await?;
                let response = connection.send_with(&request, Call { wait, ..Call::default() }).await?;
                connection.throttle(response.throttle_time_ms);
                Ok(response)
            };
            self.expect(fetch, move |pump, response| pump.on_fetched(key, response));
        }
        None
    }

    fn on_fetched(&mut self, key: Key, response: cutover_wire::Result<FetchResponse>) {
        let (inlet, now) = (self.inlets.open.entry(key).or_default(), now());
        let asked = inlet.asked.take().unwrap_or_default();
        let response = response.and_then(|response| {
            let session_lost =
                [ResponseError::FetchSessionIdNotFound, ResponseError::InvalidFetchSessionEpoch];
            if !session_lost.iter().any(|error| error.code() == response.error_code) {
                self.context.source.check("Fetch", response.error_code, None)?;
            }
            Ok(response)
        });
        let news = match response {
            Ok(response) => inlet.session.receive(Some(response)),
            Err(error) => {
                inlet.session.receive(None);
                return self.lose_inlet(key, error, now.instant);
            }
        };
        let bytes = news.iter().map(|(.., fetched)| fetched.records.len()).sum();
        inlet.is_drained = bytes < asked / 2;
        if let Some(rate) = self.context.link.config.rate_limit.map(|rate| rate.0) {
            let mut next = self.context.next_fetch.lock().unwrap();
            *next =
                (now.instant - super::TICK).max(*next) + Duration::from_secs_f64(bytes as f64 / rate as f64);
        }
        // The response is one allocation, which lives until its last batch has been sent.
        let charge = self.budget.charge(bytes);
        let sharing = news.iter().filter(|(.., fetched)| !fetched.records.is_empty()).count().max(1) as u32;
        let delay = self.context.around.target.0.saturating_sub(Duration::from_millis(1)) / sharing;

        for (name, from, code, mut fetched) in news {
            let Some(&(id, lane)) = self.lanes.get(&name) else { continue };
            if let Err(error) = self.context.source.check(&name, code, None) {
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
                slot.partition.on_fetched(lane, SourceOffset(from.offset), &fetched, &budget, delay, now);
            });
        }
    }

    fn lose_inlet(&mut self, key: Key, error: cutover_wire::Error, now: Instant) {
        self.context.complain(error);
        let readers = self.slots.iter().filter(|&(&id, slot)| {
            let mut lanes = slot.lanes.iter().filter(|lane| lane.wanted.is_some());
            lanes.any(|lane| self.inlets.key(lane.leader.broker, id) == key)
        });
        for id in Vec::from_iter(readers.map(|(&id, _)| id)) {
            self.change(id, |slot| slot.partition.lose_track(now));
        }
    }
}
