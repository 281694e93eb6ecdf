//! How far away a cluster is, and how much to fetch from it at a time.

use std::time::Duration;

use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::ApiVersionsRequest;
use tokio::time::Instant;

use crate::Result;

/// A fetch this small is still in the core's cache when it is worked on.
const NEAR_FETCH_BYTES: usize = 2 << 20;
/// For all readers together. Each holds up to three times its share, which keeps a process under 128 MiB.
const MAX_FETCH_BYTES: usize = 24 << 20;
/// The rate, in bytes a second, that fetches from a distant cluster are sized for.
const FAR_RATE: f64 = 5e8;

/// The shortest of a few round trips.
pub(crate) async fn round_trip(cluster: &Cluster) -> Result<Duration> {
    let mut shortest = Duration::MAX;
    for _ in 0..3 {
        let asked_at = Instant::now();
        cluster.send(Route::Any, &ApiVersionsRequest::default()).await?;
        shortest = shortest.min(asked_at.elapsed());
    }
    Ok(shortest)
}

/// How much each of `readers` asks for at a time.
pub(crate) fn fetch_bytes(round_trip: Duration, readers: usize) -> usize {
    let on_the_way = (round_trip.as_secs_f64() * FAR_RATE) as usize;
    (on_the_way.min(MAX_FETCH_BYTES) / readers).max(NEAR_FETCH_BYTES)
}
