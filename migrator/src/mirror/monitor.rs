//! What a running mirror has done so far, for progress bars, metrics and health checks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::checkpoint::Failure;

/// A live view of one [`super::run`]. Clones show the same mirror.
#[derive(Clone, Debug, Default)]
pub struct Monitor(Arc<Mutex<Readings>>);

#[derive(Debug, Default)]
struct Readings {
    totals: Reading,
    /// By pump.
    gauges: BTreeMap<usize, Gauges>,
}

/// One worker at one moment.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Reading {
    /// Records written since it started.
    pub records: u64,
    /// Their size as stored.
    pub bytes: u64,
    /// Offsets of filler and markers written since it started.
    pub padding: u64,
    /// The partitions that it writes.
    pub partitions: usize,
    /// Source offsets in those that it knows of and has not copied.
    pub lag: i64,
    /// Whether it holds its lease.
    pub leased: bool,
    /// What stopped its partitions.
    pub failures: Vec<Failure>,
}

#[derive(Debug, Default)]
pub(super) struct Gauges {
    pub partitions: usize,
    pub lag: i64,
    pub failures: Vec<Failure>,
}

impl Monitor {
    /// The current figures. Lag and failures are up to a second old.
    pub fn read(&self) -> Reading {
        let readings = self.0.lock().unwrap();
        let mut reading = readings.totals.clone();
        for gauges in readings.gauges.values() {
            reading.partitions += gauges.partitions;
            reading.lag += gauges.lag;
            reading.failures.extend_from_slice(&gauges.failures);
        }
        reading
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Reading)) {
        change(&mut self.0.lock().unwrap().totals);
    }

    pub(super) fn publish(&self, pump: usize, gauges: Gauges) {
        self.0.lock().unwrap().gauges.insert(pump, gauges);
    }
}
