//! Stopping brokers, and moving what they lead.

use super::Cluster;
use crate::state::{Coordinated, State, is_internal};
use crate::{Error, Result};

impl Cluster {
    /// Closes a broker's ports and connections. In-sync replicas take over what it led and coordinated.
    ///
    /// ```
    /// # let cluster = fakebroker::Cluster::builder().brokers(3).start()?;
    /// # cluster.create_topic("orders")?;
    /// let leader = cluster.leader("orders", 0)?.unwrap();
    /// cluster.stop_broker(leader)?;
    /// assert_ne!(cluster.leader("orders", 0)?, Some(leader));
    /// cluster.start_broker(leader)?;
    /// # Ok::<(), fakebroker::Error>(())
    /// ```
    pub fn stop_broker(&self, broker: i32) -> Result<()> {
        is_running(&self.state(), broker)?;
        self.server.switch(broker, false)?;
        self.state().set_running(broker, false);
        Ok(())
    }

    /// Brings a broker back on the same ports, with its data. It leads only what has no leader.
    pub fn start_broker(&self, broker: i32) -> Result<()> {
        is_running(&self.state(), broker)?;
        self.state().set_running(broker, true);
        self.server.switch(broker, true).inspect_err(|_| self.state().set_running(broker, false))
    }

    /// A partition's leader, or `None` while all its in-sync replicas are stopped.
    pub fn leader(&self, topic: &str, partition: i32) -> Result<Option<i32>> {
        Ok(self.state_with(topic, partition)?.partition(topic, partition)?.leader)
    }

    /// Makes `broker` lead a partition, in a new leader epoch. It becomes a replica if it is not one.
    pub fn move_leader(&self, topic: &str, partition: i32, broker: i32) -> Result<()> {
        lead(&mut *self.state_with(topic, partition)?, topic, partition, broker)
    }

    /// The broker that coordinates a group, or `None` while it has none.
    pub fn group_coordinator(&self, group: &str) -> Option<i32> {
        self.state().coordinator(Coordinated::Group(group)).ok()
    }

    /// Makes `broker` coordinate a group, and the others that share its partition of `__consumer_offsets`.
    pub fn move_group_coordinator(&self, group: &str, broker: i32) -> Result<()> {
        self.move_coordinator(Coordinated::Group(group), broker)
    }

    /// Makes `broker` coordinate a transactional id.
    pub fn move_transaction_coordinator(&self, transactional_id: &str, broker: i32) -> Result<()> {
        self.move_coordinator(Coordinated::Transaction(transactional_id), broker)
    }

    /// Hands every group and transactional id to the next running broker.
    pub fn move_coordinators(&self) {
        let mut state = self.state();
        let running = state.running_brokers();
        let mut moves = Vec::new();
        for (name, topic) in state.topics.iter().filter(|(name, _)| is_internal(name)) {
            for (index, partition) in (0..).zip(&topic.partitions) {
                let next = running.iter().find(|id| Some(**id) > partition.leader).or(running.first());
                moves.extend(next.map(|broker| (name.clone(), index, *broker)));
            }
        }
        moves.into_iter().for_each(|(topic, index, broker)| state.move_leader(&topic, index, broker));
    }

    fn move_coordinator(&self, key: Coordinated<'_>, broker: i32) -> Result<()> {
        let mut state = self.state();
        let home = state.home(key)?;
        lead(&mut state, key.topic(), home, broker)
    }

    /// Loses the batches from `offset` on and starts a new leader epoch, as an unclean election does.
    pub fn truncate(&self, topic: &str, partition: i32, offset: i64) -> Result<()> {
        self.state_with(topic, partition)?.reshape(topic, partition, |partition| {
            partition.elect(partition.leader);
            partition.log.truncate(offset.max(0));
        });
        Ok(())
    }
}

fn is_running(state: &State, broker: i32) -> Result<bool> {
    state.brokers.get(&broker).map(|broker| broker.running).ok_or(Error::UnknownBroker(broker))
}

fn lead(state: &mut State, topic: &str, partition: i32, broker: i32) -> Result<()> {
    if !is_running(state, broker)? {
        return Err(Error::Invalid(format!("broker {broker} is stopped, so it cannot lead; start it first")));
    }
    state.move_leader(topic, partition, broker);
    Ok(())
}
