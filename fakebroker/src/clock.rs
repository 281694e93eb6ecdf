//! The two clocks of a cluster, each of which a test can move forward.

use std::time::{Duration, Instant, SystemTime};

/// One moment, in milliseconds, on both clocks.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Now {
    /// Since the Unix epoch. It stamps and ages data: records, producers and committed offsets.
    pub log: i64,
    /// Since the cluster started. It times out sessions, transactions and record locks.
    pub timer: i64,
}

pub(crate) struct Clock {
    started: Instant,
    pub ahead: Now,
}

pub(crate) fn millis(duration: Duration) -> i64 {
    // Small enough that adding a time-out to it cannot overflow.
    const LIMIT: u128 = 1 << 52;
    duration.as_millis().min(LIMIT) as i64
}

/// A span that a client gave in milliseconds; a negative one is none at all.
pub(crate) fn duration(millis: impl Into<i64>) -> Duration {
    Duration::from_millis(millis.into().max(0) as u64)
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), ahead: Now::default() }
    }

    pub fn now(&self) -> Now {
        Now {
            log: millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()) + self.ahead.log,
            timer: millis(self.started.elapsed()) + self.ahead.timer,
        }
    }
}
