//! Brokers, topics and leaders.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::metadata_response::MetadataResponseTopic;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};
use uuid::Uuid;

use super::{Cluster, topic_name};
use crate::Result;

/// One partition of one topic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TopicPartition {
    /// The topic's name.
    pub topic: Arc<str>,
    /// The partition's index.
    pub partition: i32,
}

impl TopicPartition {
    /// Partition `partition` of `topic`.
    pub fn new(topic: impl Into<Arc<str>>, partition: i32) -> Self {
        Self { topic: topic.into(), partition }
    }
}

impl fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {} partition {}", self.topic, self.partition)
    }
}

/// A cluster as one of its brokers described it.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// The cluster's id.
    pub cluster_id: String,
    /// The broker that takes requests for the controller.
    pub controller: i32,
    /// The live brokers, by id.
    pub brokers: BTreeMap<i32, Broker>,
    /// The topics that exist and that we may describe.
    pub topics: BTreeMap<Arc<str>, Arc<Topic>>,
    /// The topics that were asked for by name and not given, with the reason.
    pub missing: BTreeMap<Arc<str>, ResponseError>,
}

/// A live broker.
#[derive(Clone, Debug)]
pub struct Broker {
    /// The `HOST:PORT` that it advertises.
    pub address: String,
}

/// A topic and its partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    /// Its name.
    pub name: Arc<str>,
    /// Its id, which a recreated topic does not keep. Nil before Kafka 2.8.
    pub id: Uuid,
    /// Whether the brokers keep it for themselves.
    pub internal: bool,
    /// Its partitions, by index.
    pub partitions: Vec<Partition>,
}

/// Where a partition lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// The leader's id, or -1.
    pub leader: i32,
    /// The leader's epoch, or -1.
    pub leader_epoch: i32,
    /// The brokers that hold a replica.
    pub replicas: Vec<i32>,
}

impl Topic {
    /// The names of its partitions.
    pub fn topic_partitions(&self) -> impl Iterator<Item = TopicPartition> + '_ {
        (0..self.partitions.len() as i32).map(|index| TopicPartition::new(self.name.clone(), index))
    }

    fn read(name: Arc<str>, mut topic: MetadataResponseTopic) -> Self {
        topic.partitions.sort_unstable_by_key(|partition| partition.partition_index);
        let partitions = topic.partitions.into_iter().map(|partition| Partition {
            leader: partition.leader_id.0,
            leader_epoch: partition.leader_epoch,
            replicas: partition.replica_nodes.into_iter().map(|id| id.0).collect(),
        });
        Self { name, id: topic.topic_id, internal: topic.is_internal, partitions: partitions.collect() }
    }
}

impl Metadata {
    /// A partition and its topic, if both are known.
    pub fn partition(&self, name: &TopicPartition) -> Option<(&Topic, &Partition)> {
        let topic = self.topics.get(&name.topic)?;
        Some((topic, topic.partitions.get(usize::try_from(name.partition).ok()?)?))
    }

    fn read(response: MetadataResponse) -> Self {
        let mut metadata = Self {
            cluster_id: response.cluster_id.map(|id| id.to_string()).unwrap_or_default(),
            controller: response.controller_id.0,
            ..Self::default()
        };
        for broker in response.brokers {
            let (host, port) = (broker.host.as_str(), broker.port);
            let address =
                if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
            metadata.brokers.insert(broker.node_id.0, Broker { address });
        }
        for topic in response.topics {
            let name: Arc<str> = topic.name.as_ref().map_or("", |name| name.as_str()).into();
            match ResponseError::try_from_code(topic.error_code) {
                Some(error) => _ = metadata.missing.insert(name, error),
                None => _ = metadata.topics.insert(name.clone(), Topic::read(name, topic).into()),
            }
        }
        metadata
    }
}

impl Cluster {
    /// Asks for every topic.
    pub async fn metadata(&self) -> Result<Arc<Metadata>> {
        self.refresh(None).await
    }

    /// Asks for the named topics only. It never creates one.
    pub async fn describe_topics<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S>,
    ) -> Result<Arc<Metadata>> {
        let names: Vec<Arc<str>> = names.into_iter().map(|name| name.as_ref().into()).collect();
        self.refresh(Some(&names)).await
    }

    /// What earlier answers said, put together.
    pub fn cached(&self) -> Arc<Metadata> {
        self.known.metadata.lock().unwrap().clone()
    }

    pub(super) async fn refresh(&self, names: Option<&[Arc<str>]>) -> Result<Arc<Metadata>> {
        let mut retry = self.retry();
        loop {
            match self.refresh_once(names).await {
                Ok(metadata) => return Ok(metadata),
                Err(failure) => retry.after(failure).await?,
            }
        }
    }

    /// Makes one attempt to learn the named topics, or all of them.
    pub async fn refresh_once(&self, names: Option<&[Arc<str>]>) -> Result<Arc<Metadata>> {
        let fresh = Arc::new(self.metadata_from(None, names).await?);
        let mut cached = self.known.metadata.lock().unwrap();
        match names {
            None => *cached = fresh.clone(),
            Some(names) => {
                let cached = Arc::make_mut(&mut cached);
                for name in names {
                    cached.topics.remove(name);
                    cached.missing.remove(name);
                }
                cached.topics.extend(fresh.topics.clone());
                cached.missing.extend(fresh.missing.clone());
                (cached.controller, cached.brokers) = (fresh.controller, fresh.brokers.clone());
                cached.cluster_id.clone_from(&fresh.cluster_id);
            }
        }
        Ok(fresh)
    }

    pub(super) async fn metadata_from(
        &self,
        broker: Option<i32>,
        names: Option<&[Arc<str>]>,
    ) -> Result<Metadata> {
        let named = |name: &Arc<str>| MetadataRequestTopic::default().with_name(Some(topic_name(name)));
        let request = MetadataRequest::default()
            .with_topics(names.map(|names| names.iter().map(named).collect()))
            .with_allow_auto_topic_creation(false);
        let connection = self.connection_to(broker).await?;
        let response = connection.send(&request).await?;
        connection.throttle(response.throttle_time_ms);
        let metadata = Metadata::read(response);
        let first_id = self.cached().cluster_id.clone();
        if !first_id.is_empty() && !metadata.cluster_id.is_empty() && metadata.cluster_id != first_id {
            // An address that now leads elsewhere, as after a DNS switch, must not be mistaken for this cluster.
            self.connections.lock().unwrap().remove(&broker);
            let cause = format!("it belongs to cluster {}, not to {first_id}", metadata.cluster_id);
            let (cluster, address) = (self.config().label.clone(), connection.address().to_owned());
            return Err(crate::Error::Unreachable { cluster, address, cause });
        }
        if metadata.brokers.is_empty() {
            return Err(self.refusal("Metadata", ResponseError::BrokerNotAvailable, None));
        }
        Ok(metadata)
    }
}
