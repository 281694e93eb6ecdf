//! A link: two clusters, and what moves from one to the other.

mod config;
pub(crate) mod endpoint;
mod filter;
pub(crate) mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cutover_wire::{ClientConfig, Cluster};

pub use crate::routing::{Destination, Route};
use crate::state::StateLog;
use crate::{Error, Result};
pub use config::{Application, LinkConfig, Retention, SyncOptions, TopicOptions};
pub use endpoint::Endpoint;
pub use filter::{Filter, Pattern};
pub use values::{ByteRate, OffsetsMode, Period, Principal, is_topic_name, parse_duration};

/// A link whose clusters have been reached. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Link {
    /// What moves, and how.
    pub config: Arc<LinkConfig>,
    /// The cluster that is copied.
    pub source: Cluster,
    /// The cluster that receives the copy, and holds the link's state.
    pub target: Cluster,
}

impl Link {
    /// Logs in to both clusters. Refuses a link whose two ends are one cluster.
    pub async fn connect(config: LinkConfig) -> Result<Self> {
        let (source, target) = config.client_configs()?;
        let (source, target) = tokio::try_join!(endpoint::connect(source), endpoint::connect(target))?;
        Self::new(config, source, target)
    }

    /// Logs in to the target alone, for when the source may be gone. The source is tried only if it is asked
    /// something.
    pub async fn target_only(config: LinkConfig) -> Result<Self> {
        config.validate()?;
        let target = endpoint::connect(config.client_config(&config.target, "target")?).await?;
        // Its certificates and secrets may have gone with it.
        let source = config.client_config(&config.source, "source");
        let source = Cluster::deferred(source.unwrap_or_else(|_| ClientConfig::new("source", "")));
        Ok(Self { config: config.into(), source, target })
    }

    /// A link between clusters that are already connected. The addresses in `config` are not used.
    pub fn new(config: LinkConfig, source: Cluster, target: Cluster) -> Result<Self> {
        config.validate()?;
        let (ours, theirs) = (source.cached(), target.cached());
        if ours.cluster_id != theirs.cluster_id {
            return Ok(Self { config: config.into(), source, target });
        }
        // Different listeners of one cluster share no address, so the id is all there is to go by.
        Err(Error::Refused(format!(
            "the source ({}) and the target ({}) are the same cluster: both have the id {}. Check the two \
             addresses. Clusters that were formatted with one id cannot be linked",
            source.config().bootstrap.join(","),
            target.config().bootstrap.join(","),
            ours.cluster_id
        )))
    }

    /// The target's topics that the link has begun to copy.
    pub async fn begun_topics(&self) -> Result<BTreeSet<String>> {
        Ok(StateLog::open(&self.target, &self.config.name).await?.topics()?.into_keys().collect())
    }

    /// The settings that a new topic on the target gets, as far as we may know them.
    pub async fn target_defaults(&self) -> Result<BTreeMap<String, String>> {
        let defaults = crate::provision::defaults(self).await?.0.into_iter();
        Ok(defaults.filter_map(|(name, value)| Some((name, value?))).collect())
    }

    /// The same link over connections of its own, for work that must not queue behind other work.
    pub fn fork(&self) -> Self {
        Self { config: self.config.clone(), source: self.source.fork(), target: self.target.fork() }
    }
}

/// Whether a topic or group holds the state or the lease of some link.
pub(crate) fn is_own(name: &str) -> bool {
    name.starts_with(&crate::state::lease_group(""))
}
