//! Creating, finding, growing and deleting topics.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::{self, *};
use uuid::Uuid;

use super::coordinators::{OFFSETS_TOPIC, TRANSACTIONS_TOPIC};
use super::{Partition, State};
use crate::config::{Change, Owner, Values};
use crate::log::Settings;
use crate::refusal::{Verdict, refuse};

/// The name of the controllers' own log.
pub(crate) const METADATA_TOPIC: &str = "__cluster_metadata";

/// Kafka's controller refuses to create more in one request.
const MAX_PARTITIONS: usize = 10_000;

pub(crate) struct Topic {
    pub id: Uuid,
    pub partitions: Vec<Partition>,
    pub settings: Settings,
}

/// A topic as someone asks for it. -1 leaves a number to the broker.
pub(crate) struct NewTopic<'a> {
    pub name: &'a str,
    pub partitions: i32,
    pub replication: i16,
    /// Each partition's replicas, or nothing to let the broker place them.
    pub assignment: Vec<Vec<i32>>,
    pub configs: Vec<(&'a str, &'a str)>,
}

/// A topic that has passed every check.
pub(crate) struct PlannedTopic {
    name: String,
    pub assignment: Vec<Vec<i32>>,
    pub configs: Values,
}

impl<'a> NewTopic<'a> {
    pub fn with_defaults(name: &'a str) -> Self {
        Self { name, partitions: -1, replication: -1, assignment: Vec::new(), configs: Vec::new() }
    }
}

pub(crate) fn is_internal(name: &str) -> bool {
    [OFFSETS_TOPIC, TRANSACTIONS_TOPIC, "__share_group_state"].contains(&name)
}

pub(crate) fn check_topic_name(name: &str) -> Verdict {
    let problem = match name {
        "" => "it is empty",
        "." | ".." => "'.' and '..' are not allowed",
        _ if name.len() > 249 => "it is longer than 249 characters",
        _ if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) => {
            "it may hold only ASCII letters, digits, '.', '_' and '-'"
        }
        _ => return Ok(()),
    };
    refuse(InvalidTopicException, format!("Topic name is invalid: {name:?}: {problem}"))
}

impl State {
    pub fn topic_name(&self, id: Uuid) -> Result<&str, ResponseError> {
        self.topic_names.get(&id).map(String::as_str).ok_or(UnknownTopicId)
    }

    pub fn topic_id(&self, name: &str) -> Uuid {
        self.topics.get(name).map_or(Uuid::nil(), |topic| topic.id)
    }

    /// Every partition, with its topic's name and its index.
    pub fn partitions(&self) -> impl Iterator<Item = ((&str, i32), &Partition)> {
        self.topics
            .iter()
            .flat_map(|(name, topic)| (0..).map(|index| (name.as_str(), index)).zip(&topic.partitions))
    }

    pub fn partition(&self, topic: &str, index: i32) -> Result<&Partition, ResponseError> {
        self.topics
            .get(topic)
            .and_then(|topic| topic.partitions.get(index as usize))
            .ok_or(UnknownTopicOrPartition)
    }

    pub fn partition_mut(
        &mut self,
        topic: &str,
        index: i32,
    ) -> Result<(&mut Partition, &Settings), ResponseError> {
        let topic = self.topics.get_mut(topic).ok_or(UnknownTopicOrPartition)?;
        Ok((topic.partitions.get_mut(index as usize).ok_or(UnknownTopicOrPartition)?, &topic.settings))
    }

    pub fn plan_topic(&self, new: NewTopic<'_>) -> Verdict<PlannedTopic> {
        let name = new.name;
        check_topic_name(name)?;
        if name == METADATA_TOPIC {
            return refuse(InvalidRequest, format!("The name {name} is reserved for the controllers' log."));
        }
        if self.topics.contains_key(name) {
            return refuse(TopicAlreadyExists, format!("Topic '{name}' already exists."));
        }
        // The two characters are the same in Kafka's metric names.
        let alike = |a: u8, b: u8| a == b || (b"._".contains(&a) && b"._".contains(&b));
        let collides = |other: &&String| {
            other.len() == name.len() && other.bytes().zip(name.bytes()).all(|(a, b)| alike(a, b))
        };
        if let Some(other) = self.topics.keys().find(collides) {
            return refuse(
                InvalidTopicException,
                format!("Topic '{name}' collides with existing topic: {other}"),
            );
        }
        let changes = new.configs.iter().map(|&(key, value)| (key, Change::Set(value)));
        let configs = self.configs.plan(&Owner::Topic(name.to_owned()), Values::new(), changes)?;
        let assignment = if new.assignment.is_empty() {
            let or_default =
                |asked: i32, setting| if asked == -1 { self.configs.broker(setting) } else { asked };
            let replication = or_default(new.replication.into(), "default.replication.factor");
            self.place(self.topics.len(), or_default(new.partitions, "num.partitions"), replication)?
        } else if new.partitions != -1 || new.replication != -1 {
            return refuse(
                InvalidRequest,
                "With a manual assignment, partitions and replication factor must be -1.",
            );
        } else {
            self.check_assignment(&new.assignment, new.assignment[0].len())?;
            new.assignment
        };
        Ok(PlannedTopic { name: name.to_owned(), assignment, configs })
    }

    pub fn create_topic(&mut self, PlannedTopic { name, assignment, configs }: PlannedTopic) -> Uuid {
        let id = Uuid::new_v4();
        self.configs.replace(Owner::Topic(name.clone()), configs);
        let settings = Settings::of(&name, &self.configs);
        self.topic_names.insert(id, name.clone());
        self.topics.insert(name.clone(), Topic { id, partitions: Vec::new(), settings });
        self.add_partitions(&name, assignment);
        id
    }

    /// Creates a topic with the broker's defaults, unless it exists.
    pub fn ensure_topic(&mut self, name: &str) -> Verdict {
        if !self.topics.contains_key(name) {
            self.create_topic(self.plan_topic(self.default_topic(name))?);
        }
        Ok(())
    }

    pub fn add_partitions(&mut self, name: &str, assignment: Vec<Vec<i32>>) {
        let running = self.running_brokers();
        if let Some(topic) = self.topics.get_mut(name) {
            topic
                .partitions
                .extend(assignment.into_iter().map(|replicas| Partition::new(replicas, &running)));
        }
    }

    pub fn delete_topic(&mut self, name: &str) {
        let Some(topic) = self.topics.remove(name) else { return };
        self.topic_names.remove(&topic.id);
        self.configs.replace(Owner::Topic(name.to_owned()), Values::new());
        self.groups.values_mut().for_each(|group| group.offsets.forget(|(topic, _)| topic == name));
        self.stirred = true;
    }

    /// Spreads `count` partitions over the brokers, with the running ones leading, starting `skip` brokers on.
    pub fn place(&self, skip: usize, count: i32, replication: i32) -> Verdict<Vec<Vec<i32>>> {
        let (running, total) = (self.running_brokers(), self.brokers.len());
        if replication < 1 {
            return refuse(
                InvalidReplicationFactor,
                "Replication factor must be larger than 0, or -1 for the default.",
            );
        }
        if count < 1 {
            return refuse(
                InvalidPartitions,
                "Number of partitions must be larger than 0, or -1 for the default.",
            );
        }
        if count as usize > MAX_PARTITIONS {
            return refuse(
                PolicyViolation,
                format!("At most {MAX_PARTITIONS} partitions can be created at once."),
            );
        }
        if replication as usize > total || running.is_empty() {
            let cause =
                format!("Cannot replicate {replication} time(s): only {total} broker(s) are registered.");
            return refuse(InvalidReplicationFactor, cause);
        }
        let stopped = || self.brokers.keys().filter(|id| !running.contains(id));
        let replicas = |index: usize| {
            let rotated = running.iter().cycle().skip((skip + index) % running.len()).take(running.len());
            rotated.chain(stopped()).take(replication as usize).copied().collect()
        };
        Ok((0..count as usize).map(replicas).collect())
    }

    pub fn check_assignment(&self, assignment: &[Vec<i32>], replication: usize) -> Verdict {
        for replicas in assignment {
            let problem = if replicas.is_empty() {
                "is empty"
            } else if replicas.iter().any(|id| !self.brokers.contains_key(id)) {
                "names a broker that is not registered"
            } else if replicas.iter().collect::<BTreeSet<_>>().len() < replicas.len() {
                "names a broker twice"
            } else if replicas.len() != replication {
                "differs in length from those of the other partitions"
            } else if !replicas.iter().any(|id| self.brokers[id].running) {
                "names no running broker"
            } else {
                continue;
            };
            return refuse(InvalidReplicaAssignment, format!("The replica list {replicas:?} {problem}."));
        }
        Ok(())
    }
}
