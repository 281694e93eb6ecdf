//! How far away a cluster is, and how to read it so that the way there is never empty.

use std::time::Duration;

use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::ApiVersionsRequest;
use tokio::time::Instant;

use crate::Result;

/// With many brokers, a fetch from each is still worth its request.
const MIN_FETCH_BYTES: usize = 1 << 20;
/// A fetch this small is still in the core's cache when it is worked on.
const NEAR_FETCH_BYTES: usize = 2 << 20;
/// For a reader that is alone, as it is with one partition.
const MAX_FETCH_BYTES: usize = 12 << 20;
/// A broker answers one fetch of a connection at a time, so a full window is spread over this many.
const FAR_READERS: usize = 12;
/// The rate, in bytes a second, that reading a distant cluster is sized for.
const FAR_RATE: f64 = 1e9;

/// The round trip to a cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Distance(pub Duration);

impl Distance {
    /// The shortest of a few round trips.
    pub async fn to(cluster: &Cluster) -> Result<Self> {
        let mut shortest = Duration::MAX;
        for _ in 0..3 {
            let asked_at = Instant::now();
            cluster.send(Route::Any, &ApiVersionsRequest::default()).await?;
            shortest = shortest.min(asked_at.elapsed());
        }
        Ok(Self(shortest))
    }

    /// What should be on the way at any time, if the caller has `room` for all of it arriving at once.
    pub fn window(self, room: usize) -> Window {
        let bytes = ((self.0.as_secs_f64() * FAR_RATE) as usize).min(room);
        Window { bytes, readers: (bytes * FAR_READERS).div_ceil(room).max(1) }
    }
}

/// How much of a cluster is being fetched at any time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    bytes: usize,
    /// How many connections should share it.
    pub readers: usize,
}

impl Window {
    /// The part that falls to each of `workers`.
    pub fn part(self, workers: usize) -> usize {
        let near = (4 * NEAR_FETCH_BYTES / workers).min(NEAR_FETCH_BYTES);
        (self.bytes / workers).max(near)
    }
}

/// The size of one of so many fetches, which share `bytes`.
pub(crate) fn fetch_bytes(bytes: usize, fetches: usize) -> usize {
    (bytes / fetches.max(1)).clamp(MIN_FETCH_BYTES, MAX_FETCH_BYTES)
}
