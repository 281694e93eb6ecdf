//! Moving the clocks, and running now what a broker runs now and then.

use std::time::Duration;

use super::Cluster;
use crate::Result;
use crate::clock::{Now, millis};
use crate::state::Sweep;

impl Cluster {
    /// Ages the data: records, tombstones, producers and committed offsets. Then runs every sweep.
    ///
    /// Sessions and transactions do not notice, so consumers stay in their groups.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let cluster = fakebroker::Cluster::start()?;
    /// cluster.append("orders", 0, [fakebroker::Record::new("old")])?;
    /// cluster.advance_log_clock(Duration::from_secs(8 * 24 * 3600));
    /// assert_eq!(cluster.offsets("orders", 0)?, 1..1);
    /// # Ok::<(), fakebroker::Error>(())
    /// ```
    pub fn advance_log_clock(&self, by: Duration) {
        let mut state = self.state();
        state.advance(Now { log: millis(by), timer: 0 });
        Sweep::ALL.into_iter().for_each(|sweep| state.sweep(sweep));
    }

    /// Lets `by` pass for sessions, rebalances, transactions and record locks. Data does not age.
    pub fn advance_timeouts(&self, by: Duration) {
        self.state().advance(Now { log: 0, timer: millis(by) });
    }

    /// The time on the log clock, in milliseconds since 1970.
    pub fn log_time(&self) -> i64 {
        self.state().now.log
    }

    /// Deletes the segments that are past their topic's retention.
    pub fn run_retention(&self) {
        self.state().sweep(Sweep::Retention);
    }

    /// Closes the active segment of every compacted topic, and makes one pass of the cleaner, however dirty it is.
    pub fn run_cleaner(&self) {
        let mut state = self.state();
        let now = state.now.log;
        state.each_log(|log, settings| {
            if settings.compacts {
                log.roll();
                log.clean(settings, now);
            }
        });
    }

    /// Forgets the producers whose last record is older than `producer.id.expiration.ms`.
    pub fn expire_producers(&self) {
        self.state().sweep(Sweep::Producers);
    }

    /// Starts a new segment in each of a topic's partitions. Retention and the cleaner work on whole segments.
    pub fn roll_segments(&self, topic: &str) -> Result<()> {
        let mut state = self.state_with(topic, 0)?;
        let partitions = state.topics.get_mut(topic).into_iter().flat_map(|topic| &mut topic.partitions);
        partitions.for_each(|partition| partition.log.roll());
        Ok(())
    }
}
