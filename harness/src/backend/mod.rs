//! Where the two clusters of a rehearsal come from.
//!
//! A backend only provides brokers. Topics, records, groups and ACLs are made over Kafka's protocol, in the
//! same way on all of them.

mod container;
mod existing;
mod fake;
mod local;

use std::io::Write;
use std::time::Duration;

pub use container::Container;
use cutover_wire::{ClientConfig, Cluster, TopicPartition};
pub use existing::Existing;
pub use fake::Fake;
use futures_util::future::BoxFuture;
pub use local::Local;

use crate::Result;
use crate::scenario::{Disturbance, Scenario, Side, Step};

/// A provider of clusters. One backend serves many rehearsals at once.
pub trait Backend: Send + Sync {
    /// Its name on the command line.
    fn name(&self) -> &'static str;

    /// How long things take on it.
    fn pace(&self) -> Pace;

    /// Why it cannot run a scenario, which is then skipped.
    fn cannot_run(&self, scenario: &Scenario) -> Option<String>;

    /// Whether rehearsals share its clusters, and so want a prefix on their names.
    fn shares_clusters(&self) -> bool {
        false
    }

    /// Takes from a prefixed scenario whatever would reach beyond its prefix.
    fn confine(&self, scenario: Scenario) -> Scenario {
        scenario
    }

    /// Provides one cluster of a scenario. `prefix` is the one that the scenario's names carry, if any.
    /// The source is always asked for first.
    fn provide<'a>(
        &'a self,
        scenario: &'a Scenario,
        side: Side,
        prefix: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Box<dyn Brokers>>>;
}

/// Time limits that suit a backend.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// The link's `lease`, unless the scenario sets one.
    pub lease: Duration,
    /// The link's `request_timeout`, unless the scenario sets one.
    pub request_timeout: Duration,
    /// How long a step may take, unless the scenario says.
    pub step_timeout: Duration,
    /// How many rehearsals run at once by default. They mostly wait.
    pub concurrency: usize,
}

impl Pace {
    /// For real brokers on this machine.
    const REAL: Self = Self {
        lease: Duration::from_secs(2),
        request_timeout: Duration::from_secs(4),
        step_timeout: Duration::from_secs(150),
        concurrency: 6,
    };

    /// The same with more time for a large scenario, in which one request is about thousands of partitions.
    pub(crate) fn for_size_of(self, scenario: &Scenario) -> Self {
        let times = 1 + scenario.source.partition_count() as u32 / 500;
        let [lease, request_timeout, step_timeout] =
            [self.lease, self.request_timeout, self.step_timeout].map(|limit| limit * times.min(10));
        Self { lease, request_timeout, step_timeout, ..self }
    }
}

/// The brokers of one cluster, for the length of one rehearsal.
pub trait Brokers: Send + Sync {
    /// How `user` reaches them, or else someone who may do everything. Without ACLs all are the same.
    fn access(&self, user: Option<&str>) -> Access;

    /// Stops or starts a broker, or moves its work. `admin` is connected to these brokers.
    fn disturb<'a>(&'a self, disturbance: Disturbance, _admin: &'a Cluster) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move { Err(format!("this backend cannot do {disturbance:?}").into()) })
    }

    /// Runs retention, the log cleaner and producer expiry now, if they do not run every second anyway.
    fn housekeep(&self) {}

    /// Starts an empty partition at `offset` without writing filler. False if these brokers cannot.
    fn start_at(&self, _partition: &TopicPartition, _offset: i64) -> Result<bool> {
        Ok(false)
    }

    /// Drops a partition's records from the batch that holds `offset` on, under a new leader epoch.
    fn truncate(&self, partition: &TopicPartition, _offset: i64) -> Result<()> {
        Err(format!("{partition} cannot be truncated on this backend").into())
    }

    /// Leaves shared brokers fit for the next rehearsal.
    fn release<'a>(&'a self, _admin: &'a Cluster) -> BoxFuture<'a, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// The errors that the brokers have logged about this rehearsal.
    fn log(&self) -> String {
        String::new()
    }
}

/// How a client reaches a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// `HOST:PORT`, with commas between several.
    pub bootstrap: String,
    /// Security settings, by librdkafka's names.
    pub properties: Vec<(String, String)>,
}

impl Access {
    /// No login.
    pub fn open(bootstrap: impl Into<String>) -> Self {
        Self { bootstrap: bootstrap.into(), properties: Vec::new() }
    }

    /// SASL PLAIN, with the password that [`password_of`] gives.
    pub fn as_user(bootstrap: impl Into<String>, user: &str) -> Self {
        let properties = [
            ("security.protocol", "SASL_PLAINTEXT"),
            ("sasl.mechanism", "PLAIN"),
            ("sasl.username", user),
            ("sasl.password", &password_of(user)),
        ];
        Self { bootstrap: bootstrap.into(), properties: properties.map(|(k, v)| (k.into(), v.into())).into() }
    }

    /// Whether it uses TLS, which the proxy cannot read.
    pub(crate) fn is_encrypted(&self) -> bool {
        self.properties.iter().any(|(name, value)| name == "security.protocol" && value.ends_with("SSL"))
    }

    /// The security settings as a client properties file, if there are any.
    pub(crate) fn properties_file(&self) -> Result<Option<tempfile::NamedTempFile>> {
        if self.properties.is_empty() {
            return Ok(None);
        }
        let mut file = tempfile::NamedTempFile::new()?;
        let entries = self.properties.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        file.write_all(cutover_wire::write_properties(entries).as_bytes())?;
        Ok(Some(file))
    }

    /// The same, for our own client.
    pub fn client_config(&self, side: Side) -> Result<ClientConfig> {
        let file = self.properties_file()?;
        Ok(ClientConfig::load(
            &side.to_string(),
            Some(&self.bootstrap),
            file.as_ref().map(|file| file.path()),
        )?)
    }
}

/// A user's password on a cluster that a rehearsal starts itself.
pub fn password_of(user: &str) -> String {
    format!("{user}-rehearsal")
}

/// What a scenario does that takes more of a broker than Kafka's protocol offers.
fn needs_special_brokers(scenario: &Scenario) -> Option<String> {
    let is_special = |step: &&Step| step.disturbance().is_some() || matches!(step, Step::Truncate(_));
    let step = scenario.all_steps().into_iter().find(is_special).map(|step| format!("do `{step}`"));
    step.or_else(|| scenario.uses_old_formats().then(|| "write message formats v0 and v1".to_owned()))
}

/// Whether a topic or group belongs to the rehearsal with this prefix. A migrator's own have it further in.
fn is_under(name: &str, prefix: &str) -> bool {
    name.contains(prefix)
}

/// Deletes one rehearsal's topics, and counts them.
async fn remove_prefixed(cluster: &Cluster, prefix: &str) -> Result<usize> {
    let metadata = cluster.metadata().await?;
    let ours = metadata.topics.keys().filter(|name| is_under(name, prefix));
    let deleted = cluster.delete_topics(&Vec::from_iter(ours.map(ToString::to_string))).await?;
    Ok(deleted.into_values().try_fold(0, |count, deleted| deleted.map(|()| count + 1))?)
}
