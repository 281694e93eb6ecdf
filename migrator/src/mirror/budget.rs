//! Counts the record bytes that are in memory, for as long as any slice of them is.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use tokio::sync::Notify;

/// A pump fetches no more while it holds this much.
const LIMIT: usize = 6 << 20;

#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Account>);

#[derive(Debug, Default)]
struct Account {
    used: AtomicUsize,
    freed: Notify,
}

/// Bytes counted against a [`Budget`] until the last clone is dropped.
#[derive(Clone, Debug)]
pub struct Charge(#[expect(dead_code, reason = "it is held for its drop")] Arc<Counted>);

#[derive(Debug)]
struct Counted(Budget, usize);

struct Charged(Bytes, #[expect(dead_code, reason = "it is held for its drop")] Charge);

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.0.used.load(Ordering::Relaxed) >= LIMIT
    }

    /// Waits until it has ceased to be spent. A batch is freed as it enters the socket, long before its answer.
    pub async fn freed(&self) {
        self.0.freed.notified().await;
    }

    pub fn charge(&self, bytes: usize) -> Charge {
        self.0.used.fetch_add(bytes, Ordering::Relaxed);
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
        let Self(Budget(account), bytes) = self;
        let before = account.used.fetch_sub(*bytes, Ordering::Relaxed);
        if before >= LIMIT && before - *bytes < LIMIT {
            account.freed.notify_one();
        }
    }
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
