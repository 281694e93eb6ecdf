//! Setting a cluster up before it starts.

use std::net::SocketAddr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::config::{Configs, Owner, UNLIMITED};
use crate::server::{Port, Server};
use crate::state::{Address, Broker, State};
use crate::{Cluster, Error, Listener, Release, Result, sasl};

const MAX_BROKERS: u16 = 256;
const SUPER_USERS: &str = "super.users";
const ALLOW_IF_NO_ACL: &str = "allow.everyone.if.no.acl.found";

/// Describes a cluster. [`Cluster::builder`] makes one.
///
/// ```
/// let cluster = fakebroker::Cluster::builder().brokers(3).config("num.partitions", "6").start()?;
/// assert_eq!(cluster.bootstrap().split(',').count(), 3);
/// # Ok::<(), fakebroker::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Builder {
    brokers: u16,
    racks: Vec<String>,
    release: Release,
    cluster_id: Option<String>,
    configs: Vec<(String, String)>,
    listeners: Vec<Listener>,
    users: Vec<(String, String)>,
    super_users: Vec<String>,
    memory_limit: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            brokers: 1,
            racks: Vec::new(),
            release: Release::default(),
            cluster_id: None,
            configs: Vec::new(),
            listeners: Vec::new(),
            users: Vec::new(),
            super_users: Vec::new(),
            memory_limit: 2 << 30,
        }
    }
}

impl Builder {
    /// How many brokers, 1 by default. Their ids count from 1, or from the setting `node.id`.
    pub fn brokers(self, brokers: u16) -> Self {
        Self { brokers, ..self }
    }

    /// Puts the brokers in these racks, in turn. With the setting `replica.selector.class`, a consumer is sent to
    /// the replica in its `client.rack`.
    pub fn racks(self, racks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { racks: racks.into_iter().map(Into::into).collect(), ..self }
    }

    /// Poses as an older Kafka.
    pub fn release(self, release: Release) -> Self {
        Self { release, ..self }
    }

    /// A cluster id in place of a random one.
    pub fn cluster_id(self, id: impl Into<String>) -> Self {
        Self { cluster_id: Some(id.into()), ..self }
    }

    /// A line of `server.properties`, such as `log.retention.ms`.
    pub fn config(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.configs.push((name.into(), value.into()));
        self
    }

    /// Adds a listener. Without any there is one, which requires SASL if there are users.
    pub fn listener(mut self, listener: Listener) -> Self {
        self.listeners.push(listener);
        self
    }

    /// A user who can log in with PLAIN or SCRAM, and is then `User:name`.
    pub fn user(mut self, name: impl Into<String>, password: impl Into<String>) -> Self {
        self.users.push((name.into(), password.into()));
        self
    }

    /// A user whom no ACL restricts. `ANONYMOUS` is everyone who does not log in.
    pub fn super_user(mut self, name: impl Into<String>) -> Self {
        self.super_users.push(name.into());
        self
    }

    /// Refuses whatever no ACL allows, as Kafka does with its standard authorizer.
    pub fn enforce_acls(self) -> Self {
        self.config("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
    }

    /// How many bytes of records the cluster holds, 2 GiB by default. Past it, writes fail with POLICY_VIOLATION.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes, ..self }
    }

    /// Starts the cluster. It accepts connections as soon as this returns.
    pub fn start(self) -> Result<Cluster> {
        let (state, ports) = self.open()?;
        let endpoints = ports.iter().map(Port::endpoint).collect();
        Ok(Cluster::new(Server::start(state, ports)?, endpoints))
    }

    /// Binds the ports, and builds the state that advertises them.
    pub(crate) fn open(mut self) -> Result<(State, Vec<Port>)> {
        if !(1..=MAX_BROKERS).contains(&self.brokers) {
            return Err(Error::Invalid(format!(
                "a cluster has 1 to {MAX_BROKERS} brokers, not {}",
                self.brokers
            )));
        }
        if self.listeners.is_empty() {
            let listener = Listener::named("DEFAULT");
            self.listeners.push(if self.users.is_empty() { listener } else { listener.sasl() });
        }
        let mut state = self.state()?;
        let mut ports = Vec::new();
        for rank in 0..self.brokers {
            let (id, mut advertised) = (state.configs.first_broker + i32::from(rank), Vec::new());
            for (index, listener) in self.listeners.iter().enumerate() {
                let address = SocketAddr::new(listener.ip, nth_port(listener.first_port, rank)?);
                let port = Port::open(id, index, listener.clone(), address)?;
                let own_host = || {
                    if listener.ip.is_unspecified() {
                        "localhost".to_owned()
                    } else {
                        listener.ip.to_string()
                    }
                };
                advertised.push(Address {
                    host: listener.advertised_host.clone().unwrap_or_else(own_host),
                    port: listener
                        .first_advertised_port
                        .map_or(Ok(port.address.port()), |first| nth_port(first, rank))?,
                });
                ports.push(port);
            }
            self.identify(&mut state.configs, id, &ports[ports.len() - advertised.len()..], &advertised);
            state
                .brokers
                .insert(id, Broker { running: true, advertised, fetch_sessions: Default::default() });
        }
        Ok((state, ports))
    }

    /// Records the settings that tell one broker from the others.
    fn identify(&self, configs: &mut Configs, id: i32, ports: &[Port], advertised: &[Address]) {
        let list = |address: &dyn Fn(usize) -> String| {
            let each = self.listeners.iter().enumerate();
            let each = each.map(|(index, listener)| format!("{}://{}", listener.name, address(index)));
            each.collect::<Vec<_>>().join(",")
        };
        configs.set_own(id, "node.id", id.to_string());
        configs.set_own(id, "broker.id", id.to_string());
        configs.set_own(id, "listeners", list(&|index| ports[index].address.to_string()));
        configs.set_own(id, "advertised.listeners", list(&|index| advertised[index].to_string()));
        if let Some(rack) = self.racks.iter().cycle().nth((id - configs.first_broker) as usize) {
            configs.set_own(id, "broker.rack", rack.clone());
        }
    }

    fn state(&self) -> Result<State> {
        let mut state = State::default();
        state.configs = self.configs()?;
        state.release = self.release;
        state.memory_limit = self.memory_limit;
        state.cluster_id =
            self.cluster_id.clone().unwrap_or_else(|| BASE64_URL_SAFE_NO_PAD.encode(uuid::Uuid::new_v4()));
        state.credentials.passwords = self.users.iter().cloned().collect();

        let setting = |name| state.configs.static_value(name).unwrap_or_default();
        let listed = setting(SUPER_USERS).split(';').map(|principal| principal.trim().to_owned());
        let named = self.super_users.iter().map(|name| format!("User:{}", name.trim_start_matches("User:")));
        state.authorizer.super_users = listed.chain(named).collect();
        state.authorizer.enforced = !setting("authorizer.class.name").is_empty();
        state.authorizer.allow_if_no_acl = setting(ALLOW_IF_NO_ACL).trim().eq_ignore_ascii_case("true");
        Ok(state)
    }

    fn configs(&self) -> Result<Configs> {
        let mut configs = Configs::default();
        configs.has_old_formats = self.release < Release::V3_9;
        configs.set_static("group.initial.rebalance.delay.ms", "0")?;
        // A member learns of a rebalance at its next heartbeat, which Kafka puts five seconds off.
        configs.set_static("group.consumer.heartbeat.interval.ms", "500")?;
        configs.set_static("group.share.heartbeat.interval.ms", "500")?;
        configs.set_static("sasl.enabled.mechanisms", sasl::MECHANISMS)?;
        if self.brokers > 1 {
            configs.set_static("default.replication.factor", &self.brokers.min(3).to_string())?;
        }
        if self.release < Release::V4_4 {
            configs.set_static("log.message.timestamp.after.max.ms", UNLIMITED)?;
        }
        for (name, value) in &self.configs {
            let name = name.trim();
            if Owner::AllBrokers.key(name).is_none() && ![SUPER_USERS, ALLOW_IF_NO_ACL].contains(&name) {
                tracing::warn!("the setting {name} is misspelt, or has no effect on fakebroker");
            }
            configs.set_static(name, value)?;
        }
        let first = configs.static_value("node.id").and_then(|id| id.parse().ok());
        configs.first_broker = first.filter(|id| *id >= 0).unwrap_or(1);
        if self.release >= Release::V4_4 {
            // With eligible leader replicas, the controller records this setting for the whole cluster.
            let in_sync = ("min.insync.replicas".to_owned(), configs.broker("min.insync.replicas"));
            configs.replace(Owner::AllBrokers, [in_sync].into());
        }
        Ok(configs)
    }
}

/// Port 0 stays 0, which asks for any free port.
fn nth_port(first: u16, rank: u16) -> Result<u16> {
    let port = if first == 0 { Some(0) } else { first.checked_add(rank) };
    port.ok_or_else(|| Error::Invalid(format!("the brokers' ports count up from {first}, and pass 65535")))
}
