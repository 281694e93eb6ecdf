//! Creating, finding, growing and deleting topics.

use kafka_protocol::ResponseError::{self, *};
use uuid::Uuid;

use super::coordinators::{OFFSETS_TOPIC, TRANSACTIONS_TOPIC};
use super::{Partition, State};
use crate::config::{Change, Owner, Values};
use crate::log::Settings;
use crate::refusal::{Verdict, refuse};

/// The name of the controllers' own log.
pub(crate) const METADATA_TOPIC: &str = "__cluster_metadata";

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

/// The two characters are the same in Kafka's metric names, so topics may not differ by them alone.
fn metric_name(topic: &str) -> String {
    topic.replace('.', "_")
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
        if let Some(other) = self.metric_names.get(&metric_name(name)) {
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
            self.check_room(new.assignment.len())?;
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
        self.metric_names.insert(metric_name(&name), name.clone());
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
            self.partition_count += assignment.len();
            topic
                .partitions
                .extend(assignment.into_iter().map(|replicas| Partition::new(replicas, &running)));
        }
    }

    pub fn delete_topic(&mut self, name: &str) {
        let Some(topic) = self.topics.remove(name) else { return };
        self.topic_names.remove(&topic.id);
        self.metric_names.remove(&metric_name(name));
        self.partition_count -= topic.partitions.len();
        self.configs.replace(Owner::Topic(name.to_owned()), Values::new());
        self.groups.values_mut().for_each(|group| group.offsets.forget(|(topic, _)| topic == name));
        self.stirred = true;
    }
}
