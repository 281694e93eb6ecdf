//! Seeding and inspecting groups.

use super::Cluster;
use crate::Result;
use crate::group::{Commit, Group};
use crate::state::Coordinated;

impl Cluster {
    /// Commits an offset for a group, which is created if it is missing.
    ///
    /// ```
    /// # let cluster = fakebroker::Cluster::start()?;
    /// # cluster.create_topic("orders")?;
    /// cluster.commit_offset("billing", "orders", 0, 42)?;
    /// assert_eq!(cluster.committed_offset("billing", "orders", 0), Some(42));
    /// # Ok::<(), fakebroker::Error>(())
    /// ```
    pub fn commit_offset(&self, group: &str, topic: &str, partition: i32, offset: i64) -> Result<()> {
        let mut state = self.state_with(topic, partition)?;
        state.home(Coordinated::Group(group))?;
        let commit = Commit::new(offset, -1, "", state.now.log);
        state.groups.entry(group.to_owned()).or_default().offsets.commit(
            (topic.to_owned(), partition),
            commit,
            None,
        );
        Ok(())
    }

    /// The offset that a group has committed on a partition.
    pub fn committed_offset(&self, group: &str, topic: &str, partition: i32) -> Option<i64> {
        Some(self.state().groups.get(group)?.offsets.committed.get(&(topic.to_owned(), partition))?.offset)
    }

    /// The ids of all groups, in order.
    pub fn groups(&self) -> Vec<String> {
        self.state().groups.keys().cloned().collect()
    }

    /// A group's state as Kafka names it, such as `Stable` or `Empty`.
    pub fn group_state(&self, group: &str) -> Option<&'static str> {
        self.state().groups.get(group).map(Group::state_name)
    }

    /// The ids of a group's members.
    pub fn group_members(&self, group: &str) -> Vec<String> {
        self.state().groups.get(group).map(Group::member_ids).unwrap_or_default()
    }
}
