//! The configuration of a local cluster, and its first start.

use std::fmt::Write;
use std::process::Child;
use std::sync::Mutex;
use std::{fs, io};

use indexmap::IndexMap;

use super::janitor::Janitor;
use super::probe::free_port;
use super::{Broker, Distribution, LocalKafka, logging_to};

/// The listener that every cluster has. Its clients are `User:ANONYMOUS`, who may do everything.
pub const PLAINTEXT_LISTENER: &str = "PLAINTEXT";
/// The listener that [`LocalKafkaBuilder::plain_user`] adds.
pub const SASL_LISTENER: &str = "SASL";
const CONTROLLER_LISTENER: &str = "CONTROLLER";

/// What a broker does every few minutes by default happens within a second, and idle brokers cost little.
pub(crate) const QUICK: &[(&str, &str)] = &[
    ("auto.create.topics.enable", "false"),
    ("background.threads", "3"),
    ("broker.heartbeat.interval.ms", "500"),
    ("broker.session.timeout.ms", "6000"),
    ("group.initial.rebalance.delay.ms", "0"),
    ("group.min.session.timeout.ms", "100"),
    ("log.cleaner.backoff.ms", "300"),
    ("log.cleaner.dedupe.buffer.size", "8388608"),
    ("log.index.size.max.bytes", "1048576"),
    ("log.initial.task.delay.ms", "500"),
    ("log.retention.check.interval.ms", "500"),
    ("log.segment.delete.delay.ms", "1000"),
    ("num.io.threads", "3"),
    ("num.network.threads", "2"),
    ("offsets.topic.num.partitions", "3"),
    ("producer.id.expiration.check.interval.ms", "500"),
    ("share.coordinator.state.topic.num.partitions", "1"),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", "1000"),
    ("transaction.state.log.num.partitions", "3"),
    ("zookeeper.connection.timeout.ms", "120000"),
    ("zookeeper.session.timeout.ms", "6000"),
];

/// A cluster that has not started yet. See [`LocalKafka::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LocalKafkaBuilder {
    distribution: Distribution,
    brokers: usize,
    /// The security protocol of each listener, by name.
    listeners: IndexMap<String, String>,
    advertised_ports: IndexMap<String, u16>,
    plain_users: IndexMap<String, String>,
    properties: IndexMap<String, String>,
    format_arguments: Vec<String>,
}

impl LocalKafkaBuilder {
    pub(super) fn new(distribution: Distribution) -> Self {
        let builder = Self {
            distribution,
            brokers: 1,
            listeners: IndexMap::new(),
            advertised_ports: IndexMap::new(),
            plain_users: IndexMap::new(),
            properties: IndexMap::new(),
            format_arguments: Vec::new(),
        };
        builder.listener(PLAINTEXT_LISTENER, "PLAINTEXT")
    }

    /// Sets the number of brokers. From three on, topics have three replicas by default, two of which must
    /// be in sync, and the cluster survives the loss of any one broker.
    pub fn brokers(mut self, brokers: usize) -> Self {
        self.brokers = brokers.max(1);
        self
    }

    /// Sets a line of every broker's `server.properties`. The value is taken literally.
    pub fn property(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.properties.insert(name.into(), value.into());
        self
    }

    /// Adds a listener on a free port, such as `("TLS", "SSL")`. Its key store or mechanisms are properties.
    pub fn listener(mut self, name: &str, security_protocol: &str) -> Self {
        self.listeners.insert(name.into(), security_protocol.into());
        self
    }

    /// Makes a single broker advertise another port for a listener, where a relay stands in front of it.
    pub fn advertise(mut self, listener: &str, port: u16) -> Self {
        self.advertised_ports.insert(listener.into(), port);
        self
    }

    /// Lets a user log in with SASL PLAIN on the listener named [`SASL_LISTENER`].
    pub fn plain_user(mut self, name: &str, password: &str) -> Self {
        self.plain_users.insert(name.into(), password.into());
        let users = self.plain_users.iter().map(|(name, password)| format!(" user_{name}={password:?}"));
        let jaas = format!(
            "org.apache.kafka.common.security.plain.PlainLoginModule required{};",
            users.collect::<String>()
        );
        self.listener(SASL_LISTENER, "SASL_PLAINTEXT")
            .property("listener.name.sasl.sasl.enabled.mechanisms", "PLAIN")
            .property("listener.name.sasl.plain.sasl.jaas.config", jaas)
    }

    /// Enforces ACLs. Clients of the plaintext listener are super users.
    pub fn authorizer(self) -> Self {
        let class = match self.needs_zookeeper() {
            true => "kafka.security.authorizer.AclAuthorizer",
            false => "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        };
        self.property("authorizer.class.name", class).property("super.users", "User:ANONYMOUS")
    }

    /// Adds arguments to `kafka-storage format`, such as `--add-scram` and its value.
    pub fn format_arguments<S: Into<String>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.format_arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Starts the cluster and waits until every broker serves.
    pub fn start(mut self) -> io::Result<LocalKafka> {
        if !self.needs_zookeeper() {
            self = self.listener(CONTROLLER_LISTENER, "PLAINTEXT");
        }
        let janitor = Janitor::new()?;
        let mut brokers = Vec::new();
        for id in 0..self.brokers {
            let ports = self.listeners.keys().map(|name| Ok((name.clone(), free_port()?)));
            let folder = janitor.folder().join(format!("broker-{id}"));
            fs::create_dir(&folder)?;
            brokers.push(Broker {
                ports: ports.collect::<io::Result<_>>()?,
                folder,
                process: Mutex::new(None),
            });
        }
        let mut kafka =
            LocalKafka { distribution: self.distribution.clone(), brokers, zookeeper: None, janitor };

        if self.needs_zookeeper() {
            let port = free_port()?;
            kafka.zookeeper = Some(start_zookeeper(&kafka, port)?);
            self = self.property("zookeeper.connect", format!("127.0.0.1:{port}"));
        }
        for (id, broker) in kafka.brokers.iter().enumerate() {
            fs::write(broker.properties_file(), self.server_properties(id, &kafka.brokers))?;
        }
        if !self.needs_zookeeper() {
            self.format_storage(&kafka)?;
        }
        (0..self.brokers).try_for_each(|id| kafka.spawn(id))?;
        (0..self.brokers).try_for_each(|id| kafka.wait_until_serving(id))?;
        Ok(kafka)
    }

    fn needs_zookeeper(&self) -> bool {
        self.distribution.major() < 3
    }

    fn server_properties(&self, id: usize, brokers: &[Broker]) -> String {
        let broker = &brokers[id];
        let replicas = if brokers.len() >= 3 { 3 } else { 1 };
        let is_controller = id < replicas;
        let listeners = |with_controller: bool, advertised: bool| {
            let ports =
                broker.ports.iter().filter(|(name, _)| with_controller || *name != CONTROLLER_LISTENER);
            comma_separated(ports.map(|(name, port)| {
                let port = self.advertised_ports.get(name).filter(|_| advertised).unwrap_or(port);
                format!("{name}://127.0.0.1:{port}")
            }))
        };
        let protocols = self.listeners.iter().map(|(name, protocol)| format!("{name}:{protocol}"));

        let mut lines: IndexMap<&str, String> =
            QUICK.iter().map(|&(name, value)| (name, value.into())).collect();
        lines.extend([
            ("broker.id", id.to_string()),
            ("log.dirs", broker.folder.join("data").display().to_string()),
            ("listeners", listeners(is_controller, false)),
            ("advertised.listeners", listeners(false, true)),
            ("listener.security.protocol.map", comma_separated(protocols)),
            ("inter.broker.listener.name", PLAINTEXT_LISTENER.into()),
        ]);
        for name in [
            "default.replication.factor",
            "offsets.topic.replication.factor",
            "share.coordinator.state.topic.replication.factor",
            "transaction.state.log.replication.factor",
        ] {
            lines.insert(name, replicas.to_string());
        }
        for name in
            ["min.insync.replicas", "share.coordinator.state.topic.min.isr", "transaction.state.log.min.isr"]
        {
            lines.insert(name, replicas.min(2).to_string());
        }
        if !self.needs_zookeeper() {
            let voters = brokers[..replicas].iter().enumerate();
            let voters =
                voters.map(|(id, voter)| format!("{id}@127.0.0.1:{}", voter.ports[CONTROLLER_LISTENER]));
            lines.extend([
                ("node.id", id.to_string()),
                ("process.roles", if is_controller { "broker,controller" } else { "broker" }.into()),
                ("controller.listener.names", CONTROLLER_LISTENER.into()),
                ("controller.quorum.voters", comma_separated(voters)),
            ]);
        }
        lines.extend(self.properties.iter().map(|(name, value)| (name.as_str(), value.clone())));
        lines.iter().fold(String::new(), |mut file, (name, value)| {
            let _ = writeln!(file, "{name}={}", value.replace('\\', r"\\").replace('\n', r"\n"));
            file
        })
    }

    fn format_storage(&self, kafka: &LocalKafka) -> io::Result<()> {
        let cluster_id = new_cluster_id();
        let mut formatters = Vec::new();
        for broker in &kafka.brokers {
            let mut format = kafka.tool("kafka.tools.StorageTool");
            format.args(["format", "--cluster-id", &cluster_id, "--config"]).arg(broker.properties_file());
            formatters.push(logging_to(format.args(&self.format_arguments), &broker.log_file())?);
        }
        for (id, mut formatter) in formatters.into_iter().enumerate() {
            if !formatter.wait()?.success() {
                return Err(io::Error::other(format!(
                    "Kafka broker {id} refused its setup:\n{}",
                    kafka.log(id)
                )));
            }
        }
        Ok(())
    }
}

/// Sixteen bytes in unpadded base64: the last digit holds two bits.
pub(crate) fn new_cluster_id() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(21).chain(['A']).collect()
}

fn start_zookeeper(kafka: &LocalKafka, port: u16) -> io::Result<Child> {
    let folder = kafka.folder();
    let config = folder.join("zookeeper.properties");
    let lines = format!(
        "dataDir={}\nclientPort={port}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\nforceSync=no\n",
        folder.join("zookeeper").display()
    );
    fs::write(&config, lines)?;
    let mut server = kafka.tool("org.apache.zookeeper.server.quorum.QuorumPeerMain");
    logging_to(server.arg(config), &folder.join("zookeeper.log"))
}

fn comma_separated(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}
