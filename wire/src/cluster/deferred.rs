//! A cluster that may never be reached.

use std::sync::{Arc, Mutex};

use super::{Cluster, Known};
use crate::ClientConfig;

impl Cluster {
    /// A client that connects only when it is first asked something, for a cluster that may be gone.
    pub fn deferred(config: ClientConfig) -> Self {
        let known = Known { config, metadata: Mutex::default(), coordinators: Mutex::default() };
        Self { retry_timeout: known.config.retry_timeout, known: known.into(), connections: Arc::default() }
    }
}
