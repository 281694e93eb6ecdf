//! Counts the record bytes that are in memory, for as long as any slice of them is.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<AtomicUsize>);

/// Bytes counted against a [`Budget`] until the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Charge(#[expect(dead_code, reason = "it is held for its drop")] Arc<Counted>);

#[derive(Debug)]
struct Counted(Budget, usize);

struct Charged(Bytes, #[expect(dead_code, reason = "it is held for its drop")] Charge);

impl Budget {
    pub fn used(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn charge(&self, bytes: usize) -> Charge {
        self.0.fetch_add(bytes, Ordering::Relaxed);
        Charge(Counted(self.clone(), bytes).into())
    }
}

impl Charge {
    /// The same bytes. The charge stands while they, or any slice of them, live.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        Bytes::from_owner(Charged(bytes, self))
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
