//! The brokers, and what happens to leadership as they stop and start.

use std::fmt;

use super::{Partition, State, is_internal};
use crate::fetch_session::FetchSessions;

#[derive(Debug, Clone)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

pub(crate) struct Broker {
    pub running: bool,
    /// What clients are told, for each listener.
    pub advertised: Vec<Address>,
    pub fetch_sessions: FetchSessions,
}

impl State {
    pub fn running_brokers(&self) -> Vec<i32> {
        self.brokers.iter().filter(|(_, broker)| broker.running).map(|(id, _)| *id).collect()
    }

    pub fn offline_replicas(&self, partition: &Partition) -> Vec<i32> {
        partition.replicas.iter().copied().filter(|id| !self.brokers[id].running).collect()
    }

    pub fn rack(&self, broker: i32) -> Option<&str> {
        self.configs.broker_value(broker, "broker.rack")
    }

    /// Any selector is taken for Kafka's `RackAwareReplicaSelector`.
    pub fn selects_replicas(&self) -> bool {
        self.configs.static_value("replica.selector.class").is_some_and(|class| !class.is_empty())
    }

    /// The follower that a consumer in `rack` should read from, if the leader is in another rack.
    pub fn nearer_replica(&self, partition: &Partition, rack: &str) -> Option<i32> {
        let is_near = |id: &i32| !rack.is_empty() && self.rack(*id) == Some(rack);
        partition.in_sync.iter().copied().find(is_near).filter(|_| !partition.leader.iter().any(is_near))
    }

    pub fn controller(&self) -> i32 {
        self.running_brokers().first().copied().unwrap_or(-1)
    }

    pub fn set_running(&mut self, id: i32, running: bool) {
        if let Some(broker) = self.brokers.get_mut(&id).filter(|broker| broker.running != running) {
            broker.running = running;
            broker.fetch_sessions = FetchSessions::default();
            self.elect_missing_leaders();
        }
    }

    pub(super) fn elect_missing_leaders(&mut self) {
        let running = self.running_brokers();
        let mut moved = Vec::new();
        for (name, topic) in &mut self.topics {
            for (index, partition) in (0..).zip(&mut topic.partitions) {
                let before = partition.leader;
                partition.follow(&running, topic.settings.unclean_election);
                if partition.leader != before && is_internal(name) {
                    moved.push((name.clone(), index));
                }
            }
        }
        moved.iter().for_each(|(name, index)| self.change_coordinator(name, *index));
        self.stirred = true;
    }

    /// Changes a partition's replicas or leader, and lets everything that depends on them know.
    pub fn reshape(&mut self, topic: &str, index: i32, change: impl FnOnce(&mut Partition)) {
        let running = self.running_brokers();
        let Ok((partition, _)) = self.partition_mut(topic, index) else { return };
        let before = partition.leader;
        change(partition);
        partition.follow(&running, false);
        if partition.leader != before {
            self.change_coordinator(topic, index);
        }
        self.stirred = true;
    }

    /// Makes `broker` the leader. If it is no replica, it takes the place of the first.
    pub fn move_leader(&mut self, topic: &str, index: i32, broker: i32) {
        self.reshape(topic, index, |partition| {
            if !partition.replicas.contains(&broker) {
                partition.replicas[0] = broker;
            }
            partition.elect(Some(broker));
        });
    }
}
