//! Faults that a test injects into requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

/// Something that goes wrong with the requests that it matches.
///
/// A fault matches every request until it is narrowed, and lasts until it is removed or has fired
/// [`times`](Self::times) times.
///
/// ```
/// use fakebroker::{ApiKey, Cluster, Fault, ResponseError};
///
/// let cluster = Cluster::start()?;
/// let fault = cluster.inject(
///     Fault::error(ResponseError::NotEnoughReplicas).api(ApiKey::Produce).topic("orders").times(2),
/// );
/// assert_eq!(fault.fired(), 0);
/// # Ok::<(), fakebroker::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use = "a fault does nothing until it is passed to Cluster::inject"]
pub struct Fault {
    pub(crate) effect: Effect,
    api: Option<ApiKey>,
    broker: Option<i32>,
    client_id: Option<String>,
    topic: Option<String>,
    partition: Option<i32>,
    group: Option<String>,
    after: u64,
    times: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Error(ResponseError),
    Delay(Duration),
    Throttle(Duration),
    Disconnect,
    LoseReply,
}

/// Something that a request names.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Subject<'a> {
    pub group: Option<&'a str>,
    pub topic: Option<&'a str>,
    pub partition: Option<i32>,
}

impl Fault {
    fn new(effect: Effect) -> Self {
        let (topic, partition, group) = (None, None, None);
        Self {
            effect,
            api: None,
            broker: None,
            client_id: None,
            topic,
            partition,
            group,
            after: 0,
            times: u64::MAX,
        }
    }

    /// Answers with `error`, for the matching topics, partitions or groups only, and changes nothing there.
    pub fn error(error: ResponseError) -> Self {
        Self::new(Effect::Error(error))
    }

    /// Holds the request back for `delay`, then serves it.
    pub fn delay(delay: Duration) -> Self {
        Self::new(Effect::Delay(delay))
    }

    /// Serves the request, reports a throttle, and reads nothing from the connection for that long.
    pub fn throttle(throttle: Duration) -> Self {
        Self::new(Effect::Throttle(throttle))
    }

    /// Closes the connection without serving the request.
    pub fn disconnect() -> Self {
        Self::new(Effect::Disconnect)
    }

    /// Serves the request, then closes the connection instead of answering: a write lands unacknowledged.
    pub fn lose_reply() -> Self {
        Self::new(Effect::LoseReply)
    }

    /// Only requests of this API.
    pub fn api(self, api: ApiKey) -> Self {
        Self { api: Some(api), ..self }
    }

    /// Only requests to this broker.
    pub fn broker(self, broker: i32) -> Self {
        Self { broker: Some(broker), ..self }
    }

    /// Only requests from clients with this `client.id`.
    pub fn client_id(self, client_id: impl Into<String>) -> Self {
        Self { client_id: Some(client_id.into()), ..self }
    }

    /// Only requests that name this topic.
    pub fn topic(self, topic: impl Into<String>) -> Self {
        Self { topic: Some(topic.into()), ..self }
    }

    /// Only requests that name this partition.
    pub fn partition(self, topic: impl Into<String>, partition: i32) -> Self {
        Self { partition: Some(partition), ..self.topic(topic) }
    }

    /// Only requests that name this group.
    pub fn group(self, group: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Lets the first `requests` matching requests pass.
    pub fn after(self, requests: u64) -> Self {
        Self { after: requests, ..self }
    }

    /// Ends after this many requests.
    pub fn times(self, times: u64) -> Self {
        Self { times, ..self }
    }

    fn concerns(&self, subject: Subject<'_>) -> bool {
        self.group.as_deref().is_none_or(|group| subject.group == Some(group)) && self.concerns_topic(subject)
    }

    fn concerns_topic(&self, subject: Subject<'_>) -> bool {
        self.topic.as_deref().is_none_or(|topic| subject.topic == Some(topic))
            && self.partition.is_none_or(|partition| subject.partition == Some(partition))
    }

    /// The error that this fault, having matched a request, gives to one part of it.
    pub(crate) fn error_for(&self, subject: Subject<'_>) -> Option<ResponseError> {
        let Effect::Error(error) = self.effect else { return None };
        let concerned =
            if self.topic.is_some() { self.concerns_topic(subject) } else { self.concerns(subject) };
        concerned.then_some(error)
    }
}

/// A fault that has been injected. Dropping the handle leaves the fault in place.
#[derive(Debug, Clone)]
pub struct FaultHandle(Arc<Injected>);

#[derive(Debug)]
struct Injected {
    fault: Fault,
    matched: AtomicU64,
    removed: AtomicBool,
}

impl FaultHandle {
    /// How many requests it has hit. A test should check this: a fault that never fired proves nothing.
    pub fn fired(&self) -> u64 {
        self.0.matched.load(Relaxed).saturating_sub(self.0.fault.after)
    }

    /// Ends the fault.
    pub fn remove(&self) {
        self.0.removed.store(true, Relaxed);
    }

    fn is_live(&self) -> bool {
        !self.0.removed.load(Relaxed) && self.fired() < self.0.fault.times
    }
}

#[derive(Default)]
pub(crate) struct Faults(Vec<FaultHandle>);

impl Faults {
    pub fn add(&mut self, fault: Fault) -> FaultHandle {
        self.0.retain(FaultHandle::is_live);
        let handle = FaultHandle(Arc::new(Injected { fault, matched: 0.into(), removed: false.into() }));
        self.0.push(handle.clone());
        handle
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn any_live(&self) -> bool {
        self.0.iter().any(FaultHandle::is_live)
    }

    /// Counts a request against the faults that match it, and returns those that fire.
    pub fn fire(&self, api: ApiKey, broker: i32, client_id: &str, subjects: &[Subject<'_>]) -> Vec<Fault> {
        let matches = |fault: &Fault| {
            fault.api.is_none_or(|wanted| wanted == api)
                && fault.broker.is_none_or(|wanted| wanted == broker)
                && fault.client_id.as_deref().is_none_or(|wanted| wanted == client_id)
                && (fault.concerns(Subject::default())
                    || subjects.iter().any(|subject| fault.concerns(*subject)))
        };
        let live = self.0.iter().filter(|handle| handle.is_live()).map(|handle| &handle.0);
        live.filter(|injected| matches(&injected.fault))
            .filter(|injected| injected.matched.fetch_add(1, Relaxed) >= injected.fault.after)
            .map(|injected| injected.fault.clone())
            .collect()
    }
}
