//! How far a long operation is, for whoever shows it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counts offsets. Clones share their counts.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<[AtomicU64; 2]>);

impl Meter {
    /// How many are done, and how many there are.
    pub fn read(&self) -> (u64, u64) {
        (self.0[0].load(Relaxed), self.0[1].load(Relaxed))
    }

    pub(crate) fn set(&self, done: u64, total: u64) {
        self.0[0].store(done, Relaxed);
        self.0[1].store(total, Relaxed);
    }

    pub(crate) fn advance(&self, offsets: u64) {
        self.0[0].fetch_add(offsets, Relaxed);
    }

    pub(crate) fn expect(&self, offsets: u64) {
        self.0[1].fetch_add(offsets, Relaxed);
    }
}
