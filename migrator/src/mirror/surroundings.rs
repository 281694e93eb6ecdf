//! What a worker learns about the clusters before it starts, to size its fetches and its caution by.

use std::time::Duration;

use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::ApiVersionsRequest;
use tokio::time::Instant;

use crate::{Link, Result};

/// A fetch this small is still in the core's cache when it is checked, merged and sent.
const NEAR_FETCH_BYTES: usize = 2 << 20;
/// For all pumps together. Each holds up to twice its share, and this keeps the process under 128 MiB.
const MAX_FETCH_BYTES: usize = 28 << 20;
/// The rate, in bytes a second, that fetches from a distant source are sized for.
const FAR_RATE: f64 = 1e9;

#[derive(Clone, Copy)]
pub struct Surroundings {
    source_round_trip: Duration,
    pub target_round_trip: Duration,
    pub producer_expiry: Duration,
}

impl Surroundings {
    pub async fn measure(link: &Link) -> Result<Self> {
        let quick = |cluster: &Cluster| cluster.clone().with_retry_timeout(Duration::ZERO);
        let (source, target) = (quick(&link.source), quick(&link.target));
        let expiry = async {
            // Reading it needs a permission that the mirror can do without. Kafka's default is a day.
            let configs = target.broker_configs(target.cached().controller).await.unwrap_or_default();
            let expiry =
                configs.get("producer.id.expiration.ms").and_then(|entry| entry.value.as_ref()?.parse().ok());
            Duration::from_millis(expiry.unwrap_or(86_400_000))
        };
        // A worker must start without the source too: it may have partitions to hand over to a failover.
        let source = tokio::time::timeout(Duration::from_secs(2), round_trip(&source));
        let (source, target, producer_expiry) = tokio::join!(source, round_trip(&link.target), expiry);
        let source_round_trip = source.ok().and_then(Result::ok).unwrap_or(Duration::MAX);
        Ok(Self { source_round_trip, target_round_trip: target?, producer_expiry })
    }

    /// How much each of `pumps` asks for at a time.
    pub fn fetch_bytes(&self, pumps: usize) -> usize {
        let on_the_way = (self.source_round_trip.as_secs_f64() * FAR_RATE) as usize;
        (on_the_way.min(MAX_FETCH_BYTES) / pumps).max(NEAR_FETCH_BYTES)
    }
}

async fn round_trip(cluster: &Cluster) -> Result<Duration> {
    let mut shortest = Duration::MAX;
    for _ in 0..3 {
        let asked_at = Instant::now();
        cluster.send(Route::Any, &ApiVersionsRequest::default()).await?;
        shortest = shortest.min(asked_at.elapsed());
    }
    Ok(shortest)
}
