//! Which broker coordinates what: the leader of a partition of an internal topic, as in Kafka.

use kafka_protocol::ResponseError::{self, CoordinatorNotAvailable};

use super::{NewTopic, State};
use crate::group::Group;

pub(crate) const OFFSETS_TOPIC: &str = "__consumer_offsets";
pub(super) const TRANSACTIONS_TOPIC: &str = "__transaction_state";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Coordinated<'a> {
    Group(&'a str),
    Transaction(&'a str),
}

impl Coordinated<'_> {
    pub fn topic(self) -> &'static str {
        match self {
            Self::Group(_) => OFFSETS_TOPIC,
            Self::Transaction(_) => TRANSACTIONS_TOPIC,
        }
    }

    /// Java's `String.hashCode`, so that a key lands on the partition that tools expect.
    fn partition(self, count: usize) -> i32 {
        let (Self::Group(key) | Self::Transaction(key)) = self;
        let hash =
            key.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        hash.checked_abs().unwrap_or(0) % count as i32
    }
}

impl State {
    /// A topic as the broker creates it by itself.
    pub(super) fn default_topic<'a>(&self, name: &'a str) -> NewTopic<'a> {
        let (prefix, codec) = match name {
            OFFSETS_TOPIC => ("offsets.topic", "producer"),
            TRANSACTIONS_TOPIC => ("transaction.state.log", "uncompressed"),
            _ => return NewTopic::with_defaults(name),
        };
        let replication: i16 = self.configs.broker(&format!("{prefix}.replication.factor"));
        NewTopic {
            partitions: self.configs.broker(&format!("{prefix}.num.partitions")),
            replication: replication.min(self.brokers.len() as i16),
            configs: vec![
                ("cleanup.policy", "compact"),
                ("compression.type", codec),
                ("segment.bytes", "104857600"),
            ],
            ..NewTopic::with_defaults(name)
        }
    }

    /// The partition of the internal topic that `key` belongs to. The topic is created on first use.
    pub fn home(&mut self, key: Coordinated<'_>) -> Result<i32, ResponseError> {
        self.ensure_topic(key.topic()).or(Err(CoordinatorNotAvailable))?;
        Ok(key.partition(self.topics[key.topic()].partitions.len()))
    }

    pub fn coordinator(&mut self, key: Coordinated<'_>) -> Result<i32, ResponseError> {
        self.home(key)?;
        self.known_coordinator(key).ok_or(CoordinatorNotAvailable)
    }

    pub fn known_coordinator(&self, key: Coordinated<'_>) -> Option<i32> {
        let partitions = &self.topics.get(key.topic())?.partitions;
        partitions[key.partition(partitions.len()) as usize].leader
    }

    pub(super) fn change_coordinator(&mut self, topic: &str, index: i32) {
        let count = self.topics[topic].partitions.len();
        let moved = |key: Coordinated<'_>| key.topic() == topic && key.partition(count) == index;
        for (_, group) in self.groups.iter_mut().filter(|(id, _)| moved(Coordinated::Group(id))) {
            group.change_coordinator(self.now.timer);
        }
        let ids = self.transactions.keys().filter(|id| moved(Coordinated::Transaction(id)));
        ids.cloned().collect::<Vec<_>>().iter().for_each(|id| self.settle_transaction(id));
        self.wake_at(self.now.timer);
    }

    /// Changes a group, if it exists, and notes what follows from the change.
    pub fn update_group<T>(&mut self, id: &str, change: impl FnOnce(&mut Group) -> T) -> Option<T> {
        let group = self.groups.get_mut(id)?;
        let outcome = change(group);
        group.emptied_at = group.is_empty().then(|| group.emptied_at.unwrap_or(self.now.log));
        if let Some(deadline) = group.next_deadline() {
            self.wake_at(deadline);
        }
        Some(outcome)
    }
}
