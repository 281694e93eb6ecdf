//! A client for a whole cluster: it finds the right broker, follows it when it moves, and retries.

mod acls;
mod commits;
mod configs;
mod coordinators;
mod deferred;
mod fetch;
mod groups;
mod leaders;
mod markers;
mod metadata;
mod offsets;
mod probes;
mod produce;
mod session;
mod topics;

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::future::select_ok;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{FindCoordinatorRequest, TopicName};
use kafka_protocol::protocol::{Request, StrBytes};
use tokio::time::Instant;

use crate::connection::api_name;
use crate::{ClientConfig, Connection, Error, Result};
pub use acls::Rights;
pub use commits::{Commit, Commits};
pub use configs::{ConfigChanges, ConfigEntry, ConfigSource, Configs};
pub use coordinators::PerGroup;
pub use fetch::{Content, FetchLimits, Fetched, Isolation};
pub use groups::{Group, GroupMember};
pub use leaders::{Led, PerPartition};
pub use markers::Markers;
pub use metadata::{Broker, Metadata, Partition, Topic, TopicPartition};
pub use offsets::{FoundOffset, OffsetAt};
pub use produce::{Appended, Outgoing};
pub use session::{FetchFrom, FetchSession};
pub use topics::{NewTopic, PerTopic};

/// Which broker a request goes to.
#[derive(Clone, Copy, Debug)]
pub enum Route<'a> {
    /// Whichever answers.
    Any,
    /// The broker with this id.
    Broker(i32),
    /// The controller, or the broker that forwards to it.
    Controller,
    /// The coordinator of this group.
    Coordinator(&'a str),
}

/// One cluster. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Cluster {
    known: Arc<Known>,
    /// By broker id; `None` is the connection for [`Route::Any`].
    connections: Arc<Mutex<HashMap<Option<i32>, Slot>>>,
    retry_timeout: Duration,
}

type Slot = Arc<tokio::sync::Mutex<Option<Connection>>>;

#[derive(Debug)]
struct Known {
    config: ClientConfig,
    metadata: Mutex<Arc<Metadata>>,
    coordinators: Mutex<HashMap<String, i32>>,
}

impl Cluster {
    /// Reaches one of the bootstrap addresses, logs in and learns the brokers. It fails within 10 seconds.
    pub async fn connect(config: ClientConfig) -> Result<Self> {
        let retry_timeout = config.retry_timeout;
        let known = Known { config, metadata: Mutex::default(), coordinators: Mutex::default() };
        let cluster = Self { known: known.into(), connections: Arc::default(), retry_timeout };
        cluster.connection(Route::Any).await?;
        cluster.describe_topics::<&str>([]).await?;
        Ok(cluster)
    }

    /// The same cluster over connections of its own. A broker serves a connection one request at a time, so a
    /// long poll or a bulk read should not share one.
    pub fn fork(&self) -> Self {
        Self { connections: Arc::default(), ..self.clone() }
    }

    /// The same, giving up on an operation after `retry_timeout`.
    pub fn with_retry_timeout(self, retry_timeout: Duration) -> Self {
        Self { retry_timeout, ..self }
    }

    /// The settings that it was made with.
    pub fn config(&self) -> &ClientConfig {
        &self.known.config
    }

    /// Sends the request that `build` makes for the agreed version, until it succeeds or the retry time is spent.
    ///
    /// `error` picks the response's error code. A retriable one is retried; any other but 0 is returned as an error.
    pub async fn call<R: Request>(
        &self,
        route: Route<'_>,
        build: impl Fn(i16) -> R,
        error: impl Fn(&R::Response) -> i16,
    ) -> Result<R::Response> {
        let mut retry = self.retry();
        loop {
            let attempt = async {
                let connection = self.connection(route).await?;
                let reply = connection.send(&build(connection.version::<R>()?));
                let response = reply.await?;
                match route {
                    Route::Coordinator(group) => {
                        self.check(format_args!("group {group}"), error(&response), None)
                    }
                    _ => self.check(api_name::<R>(), error(&response), None),
                }?;
                Ok(response)
            };
            let failure = match attempt.await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            self.forget(route).await;
            retry.after(failure).await?;
        }
    }

    /// Like [`Cluster::call`], for a request that is the same in every version and whose errors the caller reads.
    pub async fn send<R: Request + Clone>(&self, route: Route<'_>, request: &R) -> Result<R::Response> {
        self.call(route, |_| request.clone(), |_| 0).await
    }

    /// The open connection for `route`, or a new one. It makes one attempt.
    pub async fn connection(&self, route: Route<'_>) -> Result<Connection> {
        let broker = match route {
            Route::Any => None,
            Route::Broker(id) => Some(id),
            Route::Controller => Some(self.cached().controller),
            Route::Coordinator(group) => Some(self.coordinator(group).await?),
        };
        self.connection_to(broker).await
    }

    /// Drops what is remembered about where `route` leads, after a request on it failed.
    pub async fn forget(&self, route: Route<'_>) {
        if let Route::Coordinator(group) = route {
            self.known.coordinators.lock().unwrap().remove(group);
        }
        if !matches!(route, Route::Any) {
            // The failure that matters is the caller's, which its next attempt will meet again.
            let _ = self.refresh_once(Some(&[])).await;
        }
    }

    /// Turns a response's error code into an error about `subject`.
    pub fn check(&self, subject: impl Display, code: i16, message: Option<&StrBytes>) -> Result<()> {
        ResponseError::try_from_code(code).map_or(Ok(()), |code| Err(self.refusal(subject, code, message)))
    }

    /// An error about a damaged batch in `subject`.
    pub fn corrupt(&self, subject: impl Display, cause: crate::Corrupt) -> Error {
        Error::Corrupt { cluster: self.config().label.clone(), subject: subject.to_string(), cause }
    }

    /// The pauses between the attempts of one operation.
    pub fn retry(&self) -> Retry {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(10))
            .with_max_delay(Duration::from_millis(500))
            .with_jitter()
            .without_max_times();
        Retry { pauses: pauses.build(), deadline: Instant::now() + self.retry_timeout }
    }

    fn refusal(&self, subject: impl Display, code: ResponseError, message: Option<&StrBytes>) -> Error {
        let (cluster, subject) = (self.config().label.clone(), subject.to_string());
        Error::Broker { cluster, subject, code, message: message.map(ToString::to_string) }
    }

    fn timeout_ms(&self) -> i32 {
        // Shorter than our own time-out, so that the broker's answer arrives first.
        (self.config().request_timeout.as_millis() * 4 / 5) as i32
    }

    async fn connection_to(&self, broker: Option<i32>) -> Result<Connection> {
        let slot = self.connections.lock().unwrap().entry(broker).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some(open) = slot.as_ref().filter(|open| open.is_usable()) {
            return Ok(open.clone());
        }
        let metadata = self.cached();
        let addresses: Vec<_> = match broker {
            Some(id) => metadata.brokers.get(&id).map(|broker| &broker.address).into_iter().collect(),
            None if metadata.brokers.is_empty() => self.config().bootstrap.iter().collect(),
            None => {
                let brokers = metadata.brokers.values().map(|broker| &broker.address);
                brokers.take(3).chain(&self.config().bootstrap).collect()
            }
        };
        if addresses.is_empty() {
            let subject = format!("broker {}", broker.unwrap_or(-1));
            return Err(self.refusal(subject, ResponseError::BrokerNotAvailable, None));
        }
        let attempts =
            addresses.into_iter().map(|address| Box::pin(Connection::open(address, self.config())));
        Ok(slot.insert(select_ok(attempts).await?.0).clone())
    }

    async fn coordinator(&self, group: &str) -> Result<i32> {
        if let Some(&known) = self.known.coordinators.lock().unwrap().get(group) {
            return Ok(known);
        }
        let connection = self.connection_to(None).await?;
        let key = StrBytes::from_string(group.to_owned());
        let request = match connection.version::<FindCoordinatorRequest>()? {
            ..4 => FindCoordinatorRequest::default().with_key(key),
            _ => FindCoordinatorRequest::default().with_coordinator_keys(vec![key]),
        };
        let found = connection.send(&request).await?;
        let (code, broker) = found
            .coordinators
            .first()
            .map_or((found.error_code, found.node_id), |one| (one.error_code, one.node_id));
        self.check(format_args!("group {group}"), code, None)?;
        self.known.coordinators.lock().unwrap().insert(group.to_owned(), broker.0);
        Ok(broker.0)
    }
}

/// Backoff with a deadline, from [`Cluster::retry`].
#[derive(Debug)]
pub struct Retry {
    pauses: ExponentialBackoff,
    deadline: Instant,
}

impl Retry {
    /// Waits before the next attempt. Gives `failure` back if it is final, or if the time is spent.
    pub async fn after(&mut self, failure: Error) -> Result<()> {
        tracing::debug!(%failure, "an attempt failed");
        if failure.is_retriable() && self.pause().await { Ok(()) } else { Err(failure) }
    }

    /// Waits before the next attempt. False if the time is spent.
    pub async fn pause(&mut self) -> bool {
        let Some(pause) = self.pauses.next().filter(|_| Instant::now() < self.deadline) else { return false };
        tokio::time::sleep(pause).await;
        true
    }
}

/// A topic's name, as requests take it.
pub fn topic_name(name: &str) -> TopicName {
    TopicName(StrBytes::from_string(name.to_owned()))
}
