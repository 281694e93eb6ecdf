//! The handle on a running cluster.

mod brokers;
mod groups;
mod records;
mod time;
mod topics;

use std::fmt;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

pub use records::Record;
pub use topics::Topic;

use crate::server::{Locked, Server};
use crate::state::Address;
use crate::{Acl, Builder, Endpoint, Error, Fault, FaultHandle, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// A running cluster. Dropping it closes every connection and port, and ends its thread.
///
/// Its methods need no runtime, and all but [`wait_until`](Self::wait_until) return at once. ACLs and faults do
/// not apply to them.
pub struct Cluster {
    server: Server,
    endpoints: Vec<Endpoint>,
}

impl Cluster {
    /// Starts one broker with Kafka's defaults.
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    /// Describes any other cluster.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn new(server: Server, endpoints: Vec<Endpoint>) -> Self {
        Self { server, endpoints }
    }

    fn state(&self) -> Locked<'_> {
        self.server.shared.lock()
    }

    /// The cluster id.
    pub fn id(&self) -> String {
        self.state().cluster_id.clone()
    }

    /// A value for `bootstrap.servers`: what every broker advertises on the first listener.
    pub fn bootstrap(&self) -> String {
        self.advertised(0)
    }

    /// The same for the listener of this name.
    pub fn bootstrap_of(&self, listener: &str) -> Result<String> {
        let index = self.endpoints.iter().position(|endpoint| endpoint.listener == listener);
        Ok(self.advertised(index.ok_or_else(|| Error::UnknownListener(listener.to_owned()))?))
    }

    fn advertised(&self, listener: usize) -> String {
        self.state()
            .brokers
            .values()
            .map(|broker| broker.advertised[listener].to_string())
            .collect::<Vec<_>>()
            .join(",")
    }

    /// Every port, by broker and then by listener.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        self.endpoints.clone()
    }

    /// Tells clients to reach the endpoint at `address` through `host` and `port`, where a proxy may stand.
    pub fn advertise(&self, address: SocketAddr, host: impl Into<String>, port: u16) -> Result<()> {
        let position = self.endpoints.iter().position(|endpoint| endpoint.address == address);
        let position = position.ok_or_else(|| Error::UnknownListener(address.to_string()))?;
        let mut state = self.state();
        let mut addresses = state.brokers.values_mut().flat_map(|broker| &mut broker.advertised);
        *addresses.nth(position).expect("each endpoint has an address") = Address { host: host.into(), port };
        Ok(())
    }

    /// Adds a fault.
    pub fn inject(&self, fault: Fault) -> FaultHandle {
        self.state().faults.add(fault)
    }

    /// Removes every fault.
    pub fn clear_faults(&self) {
        self.state().faults.clear();
    }

    /// Adds an ACL. It has an effect only under [`Builder::enforce_acls`].
    pub fn add_acl(&self, acl: Acl) {
        self.state().authorizer.acls.insert(acl);
    }

    /// Removes an ACL, and says whether it was there.
    pub fn remove_acl(&self, acl: &Acl) -> bool {
        self.state().authorizer.acls.remove(acl)
    }

    /// Every ACL.
    pub fn acls(&self) -> Vec<Acl> {
        self.state().authorizer.acls.iter().cloned().collect()
    }

    /// The APIs and versions that clients asked for and the cluster does not serve, such as `AddRaftVoter v0`.
    pub fn unsupported_requests(&self) -> Vec<String> {
        self.state().unsupported.iter().cloned().collect()
    }

    /// Blocks until `condition` holds.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let cluster = fakebroker::Cluster::start()?;
    /// # cluster.append("orders", 0, [fakebroker::Record::new("a")])?;
    /// cluster.wait_until(Duration::from_secs(5), |cluster| {
    ///     cluster.offsets("orders", 0).is_ok_and(|offsets| offsets.end == 1)
    /// })?;
    /// # Ok::<(), fakebroker::Error>(())
    /// ```
    pub fn wait_until(&self, timeout: Duration, mut condition: impl FnMut(&Self) -> bool) -> Result<()> {
        let started = Instant::now();
        while !condition(self) {
            if started.elapsed() > timeout {
                return Err(Error::TimedOut(timeout));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    /// Like [`wait_until`](Self::wait_until), but lets the other tasks of a tokio runtime go on.
    pub async fn until(&self, timeout: Duration, mut condition: impl FnMut(&Self) -> bool) -> Result<()> {
        let waiting = async {
            while !condition(self) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        tokio::time::timeout(timeout, waiting).await.or(Err(Error::TimedOut(timeout)))
    }

    /// The state, once `topic` is known to have `partition`.
    fn state_with(&self, topic: &str, partition: i32) -> Result<Locked<'_>> {
        let state = self.state();
        if !state.topics.contains_key(topic) {
            return Err(Error::UnknownTopic(topic.to_owned()));
        }
        state
            .partition(topic, partition)
            .map_err(|_| Error::UnknownPartition { topic: topic.to_owned(), partition })?;
        Ok(state)
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("endpoints", &self.endpoints).finish_non_exhaustive()
    }
}
