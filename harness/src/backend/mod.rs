//! Where the two clusters of a rehearsal come from.
//!
//! A backend only provides brokers. Topics, records, groups and ACLs are made over Kafka's protocol, in the
//! same way on all of them.

mod fake;
mod local;

use std::io::Write;
use std::time::Duration;

use cutover_wire::{ClientConfig, Cluster, TopicPartition};
pub use fake::Fake;
use futures_util::future::BoxFuture;
pub use local::Local;

use crate::Result;
use crate::scenario::{Disturbance, Scenario, Side};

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

/// The brokers of one cluster, for the length of one rehearsal.
pub trait Brokers: Send + Sync {
    /// How `user` reaches them, or else someone who may do everything. Without ACLs all are the same.
    fn access(&self, user: Option<&str>) -> Access;

    /// Stops or starts a broker, or moves its work. `admin` is connected to these brokers.
    fn disturb<'a>(&'a self, disturbance: Disturbance, admin: &'a Cluster) -> BoxFuture<'a, Result<()>>;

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

    /// What the brokers have logged.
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
