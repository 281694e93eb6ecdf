//! Creating and inspecting topics.

use super::Cluster;
use crate::config::{Change, Owner};
use crate::state::{NewTopic, is_internal};
use crate::{Error, Result};

/// A topic to create. What it does not say, the broker's defaults decide.
///
/// ```
/// use fakebroker::{Cluster, Topic};
///
/// let cluster = Cluster::start()?;
/// cluster.create_topic(Topic::new("prices").partitions(4).config("cleanup.policy", "compact"))?;
/// assert_eq!(cluster.partition_count("prices")?, 4);
/// # Ok::<(), fakebroker::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Topic {
    name: String,
    partitions: i32,
    replication: i16,
    configs: Vec<(String, String)>,
}

impl Topic {
    /// A topic of this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), partitions: -1, replication: -1, configs: Vec::new() }
    }

    /// How many partitions.
    pub fn partitions(self, partitions: i32) -> Self {
        Self { partitions, ..self }
    }

    /// How many brokers hold each partition.
    pub fn replication_factor(self, replication: i16) -> Self {
        Self { replication, ..self }
    }

    /// A topic setting, such as `retention.ms`.
    pub fn config(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.configs.push((name.into(), value.into()));
        self
    }
}

impl From<&str> for Topic {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl Cluster {
    /// Creates a topic, with the checks that CreateTopics makes.
    pub fn create_topic(&self, topic: impl Into<Topic>) -> Result<()> {
        let Topic { name, partitions, replication, configs } = topic.into();
        let configs = configs.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let mut state = self.state();
        let planned = state.plan_topic(NewTopic {
            partitions,
            replication,
            configs,
            ..NewTopic::with_defaults(&name)
        })?;
        state.create_topic(planned);
        Ok(())
    }

    /// Deletes a topic, with its records and the offsets committed on it.
    pub fn delete_topic(&self, topic: &str) -> Result<()> {
        self.state_with(topic, 0)?.delete_topic(topic);
        Ok(())
    }

    /// The names of the topics that are not internal, in order.
    pub fn topics(&self) -> Vec<String> {
        self.state().topics.keys().filter(|name| !is_internal(name)).cloned().collect()
    }

    /// How many partitions a topic has.
    pub fn partition_count(&self, topic: &str) -> Result<i32> {
        Ok(self.state_with(topic, 0)?.topics[topic].partitions.len() as i32)
    }

    /// The value in force of a topic setting.
    pub fn topic_config(&self, topic: &str, name: &str) -> Result<String> {
        let owner = Owner::Topic(topic.to_owned());
        owner.key(name).ok_or_else(|| Error::Invalid(format!("no topic setting is called {name:?}")))?;
        Ok(self.state_with(topic, 0)?.configs.get(&owner, name))
    }

    /// Changes one topic setting.
    pub fn set_topic_config(&self, topic: &str, name: &str, value: &str) -> Result<()> {
        let (mut state, owner) = (self.state_with(topic, 0)?, Owner::Topic(topic.to_owned()));
        let values = state.configs.plan(
            &owner,
            state.configs.overrides(&owner).clone(),
            [(name, Change::Set(value))],
        )?;
        state.set_configs(owner, values);
        Ok(())
    }
}
