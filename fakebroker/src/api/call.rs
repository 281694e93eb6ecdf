//! One request's circumstances, and the gates that its parts go through: faults, ACLs and leadership.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::protocol::StrBytes;

use super::text;
use crate::acl::{Identity, Operation, Resource};
use crate::fault::{Fault, Subject};
use crate::group::Client;
use crate::state::{Coordinated, Partition, State};

pub(super) type Gate<T = ()> = Result<T, ResponseError>;

pub(super) struct Call {
    pub version: i16,
    pub broker: i32,
    pub listener: usize,
    pub connection: u64,
    pub identity: Identity,
    pub client_id: StrBytes,
    /// The faults that matched this request.
    pub faults: Vec<Fault>,
    pub throttle_ms: AtomicI64,
    /// Set to close the connection in place of an answer.
    pub hangs_up: AtomicBool,
    /// Set when the client expects no answer.
    pub is_silent: AtomicBool,
}

impl Call {
    pub fn hang_up(&self) {
        self.hangs_up.store(true, Relaxed);
    }

    /// Counts `bytes` against the client's quota called `key`.
    pub fn charge(&self, state: &mut State, key: &'static str, bytes: usize) {
        let user = self.identity.principal.trim_start_matches("User:");
        let throttle = state.quotas.charge(self.broker, key, [user, &self.client_id], bytes, state.now.timer);
        self.throttle_ms.fetch_max(throttle, Relaxed);
    }

    pub fn client(&self) -> Client {
        Client { id: self.client_id.to_string(), host: format!("/{}", self.identity.host) }
    }

    /// The host and port at which this client reaches `broker`.
    pub fn address(&self, state: &State, broker: i32) -> (StrBytes, i32) {
        let address = &state.brokers[&broker].advertised[self.listener];
        (text(&address.host), address.port.into())
    }

    pub fn injected_for(&self, subject: Subject<'_>) -> Gate {
        self.faults.iter().find_map(|fault| fault.error_for(subject)).map_or(Ok(()), Err)
    }

    /// An error injected into the request as a whole.
    pub fn injected(&self) -> Gate {
        self.injected_for(Subject::default())
    }

    pub fn may(&self, state: &State, operation: Operation, resource: Resource<'_>) -> bool {
        state.authorizer.allows(&self.identity, operation, resource)
    }

    pub fn require(&self, state: &State, operation: Operation, resource: Resource<'_>) -> Gate {
        let none = Subject::default();
        let (subject, denial) = match resource {
            Resource::Topic(name) => (Subject { topic: Some(name), ..none }, TopicAuthorizationFailed),
            Resource::Group(id) => (Subject { group: Some(id), ..none }, GroupAuthorizationFailed),
            Resource::Cluster => (none, ClusterAuthorizationFailed),
            Resource::TransactionalId(_) => (none, TransactionalIdAuthorizationFailed),
        };
        self.injected_for(subject)?;
        if self.may(state, operation, resource) { Ok(()) } else { Err(denial) }
    }

    /// Like [`Call::require`], where the same operation on the cluster would do as well.
    pub fn require_on_topic_or_cluster(&self, state: &State, operation: Operation, topic: &str) -> Gate {
        if self.may(state, operation, Resource::Cluster) {
            self.injected_for(Subject { topic: Some(topic), ..Subject::default() })
        } else {
            self.require(state, operation, Resource::Topic(topic))
        }
    }

    /// The partition, if the client may do `operation` to its topic.
    pub fn partition<'a>(
        &self,
        state: &'a State,
        operation: Operation,
        topic: &str,
        index: i32,
    ) -> Gate<&'a Partition> {
        self.injected_for(Subject { group: None, topic: Some(topic), partition: Some(index) })?;
        self.require(state, operation, Resource::Topic(topic))?;
        state.partition(topic, index)
    }

    /// The same, if this broker leads it, in the leader epoch that the client names.
    pub fn led<'a>(
        &self,
        state: &'a State,
        operation: Operation,
        topic: &str,
        index: i32,
        epoch: i32,
    ) -> Gate<&'a Partition> {
        let partition = self.partition(state, operation, topic, index)?;
        partition.check_leader(self.broker, epoch).map(|()| partition)
    }

    /// Passes if the client may do `operation` to the group, and this broker coordinates it.
    pub fn group(&self, state: &mut State, operation: Operation, id: &str) -> Gate {
        self.require(state, operation, Resource::Group(id))?;
        self.coordinates(state, Coordinated::Group(id))
    }

    /// The same for a member's request, which must name a group.
    pub fn membership(&self, state: &mut State, id: &str) -> Gate {
        self.require(state, Operation::Read, Resource::Group(id))?;
        if id.is_empty() { Err(InvalidGroupId) } else { self.coordinates(state, Coordinated::Group(id)) }
    }

    pub fn transaction(&self, state: &mut State, operation: Operation, id: &str) -> Gate {
        self.require(state, operation, Resource::TransactionalId(id))?;
        if id.is_empty() {
            Err(InvalidRequest)
        } else {
            self.coordinates(state, Coordinated::Transaction(id))
        }
    }

    fn coordinates(&self, state: &mut State, key: Coordinated<'_>) -> Gate {
        if state.coordinator(key) == Ok(self.broker) { Ok(()) } else { Err(NotCoordinator) }
    }

    /// The `authorized_operations` bit field, if the client asked for it.
    pub fn operations(&self, state: &State, resource: Resource<'_>, wanted: bool) -> i32 {
        if !wanted {
            return i32::MIN;
        }
        let allowed = resource.operations().iter().filter(|operation| self.may(state, **operation, resource));
        allowed.map(|operation| 1 << *operation as i32).sum()
    }

    /// PRODUCER_FENCED is newer than most of the APIs that give it.
    pub fn fenced_since(&self, version: i16) -> impl Fn(ResponseError) -> ResponseError + use<> {
        let is_known = self.version >= version;
        move |error| if error == ProducerFenced && !is_known { InvalidProducerEpoch } else { error }
    }
}

/// A `$Broker` with the host, port and rack of broker `$id`. Each API has a type of its own for those three.
macro_rules! located {
    ($Broker:ty, $call:expr, $state:expr, $id:expr) => {{
        let (host, port) = $call.address($state, $id);
        <$Broker>::default().with_host(host).with_port(port).with_rack(super::optional($state.rack($id)))
    }};
}
pub(super) use located;
