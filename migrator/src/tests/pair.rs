//! Two fake clusters and a link between them.

use std::time::Duration;

use fakebroker::{Builder, Cluster};
use tokio_util::sync::CancellationToken;

use crate::mirror::{self, MirrorOptions, MirrorReport};
use crate::{Link, LinkConfig};

pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Pair {
    pub source: Cluster,
    pub target: Cluster,
    pub link: Link,
}

impl Pair {
    pub async fn start() -> Self {
        Self::of(Cluster::builder(), Cluster::builder()).await
    }

    pub async fn of(source: Builder, target: Builder) -> Self {
        let (source, target) = (source.start().unwrap(), target.start().unwrap());
        let link = Link::connect(LinkConfig::between(source.bootstrap(), target.bootstrap())).await.unwrap();
        Self { source, target, link }
    }

    pub async fn try_mirror(&self) -> crate::Result<MirrorReport> {
        let options = MirrorOptions { until_caught_up: true, ..MirrorOptions::default() };
        mirror::run(&self.link, options, CancellationToken::new()).await
    }

    pub async fn mirror(&self) {
        let report = self.try_mirror().await.unwrap();
        assert!(report.caught_up, "{report:?}");
    }

    #[track_caller]
    pub fn assert_parity(&self, topic: &str, partition: i32) {
        assert_eq!(
            self.target.offsets(topic, partition).unwrap(),
            self.source.offsets(topic, partition).unwrap()
        );
        assert!(
            self.target.records(topic, partition).unwrap() == self.source.records(topic, partition).unwrap()
        );
    }
}
