//! What a worker learns about the clusters before it starts, to size its fetches and its caution by.

use std::time::Duration;

use cutover_wire::Cluster;

use crate::distance::Distance;
use crate::{Link, Result};

#[derive(Clone, Copy)]
pub struct Surroundings {
    pub source: Distance,
    pub target: Distance,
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
        let source = tokio::time::timeout(Duration::from_secs(2), Distance::to(&source));
        let (source, target, producer_expiry) = tokio::join!(source, Distance::to(&link.target), expiry);
        let source = source.ok().and_then(Result::ok).unwrap_or(Distance(Duration::MAX));
        Ok(Self { source, target: target?, producer_expiry })
    }
}
