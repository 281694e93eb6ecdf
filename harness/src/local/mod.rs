//! Real Kafka clusters on loopback ports, run from the `libs/` of any distribution.
//!
//! ```no_run
//! use cutover_harness::local::{Distribution, LocalKafka};
//!
//! let kafka = LocalKafka::builder(&Distribution::from_env()?).brokers(3).start()?;
//! let topics = kafka
//!     .tool("org.apache.kafka.tools.TopicCommand")
//!     .args(["--bootstrap-server", &kafka.bootstrap(), "--list"])
//!     .output()?;
//! kafka.kill(1)?;
//! kafka.restart(1)?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Every call blocks. The brokers and their data go when the cluster is dropped, or when this process ends
//! in any way, Ctrl-C and SIGKILL included.

mod builder;
mod distribution;
mod janitor;
mod probe;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use builder::{LocalKafkaBuilder, PLAINTEXT_LISTENER, SASL_LISTENER};
pub(crate) use builder::{QUICK, new_cluster_id};
pub use distribution::Distribution;
use indexmap::IndexMap;
use janitor::Janitor;

/// Generous, because a loaded machine starts several JVMs at once.
const START_TIMEOUT: Duration = Duration::from_secs(240);

/// A running cluster. Its brokers have the ids 0, 1, 2 and so on.
#[derive(Debug)]
pub struct LocalKafka {
    distribution: Distribution,
    brokers: Vec<Broker>,
    zookeeper: Option<Child>,
    janitor: Janitor,
}

#[derive(Debug)]
struct Broker {
    /// The port of each listener, by name.
    ports: IndexMap<String, u16>,
    folder: PathBuf,
    process: Mutex<Option<Child>>,
}

impl Broker {
    fn process(&self) -> MutexGuard<'_, Option<Child>> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn properties_file(&self) -> PathBuf {
        self.folder.join("server.properties")
    }

    fn log_file(&self) -> PathBuf {
        self.folder.join("server.log")
    }
}

impl LocalKafka {
    /// Describes a cluster of one broker, to be changed and then started.
    pub fn builder(distribution: &Distribution) -> LocalKafkaBuilder {
        LocalKafkaBuilder::new(distribution.clone())
    }

    /// The plaintext addresses of all brokers, separated by commas.
    pub fn bootstrap(&self) -> String {
        self.bootstrap_of(PLAINTEXT_LISTENER)
    }

    /// The addresses of the listener with this name, separated by commas.
    ///
    /// # Panics
    /// If the cluster was built without that listener.
    pub fn bootstrap_of(&self, listener: &str) -> String {
        let addresses = self.brokers.iter().map(|broker| format!("127.0.0.1:{}", broker.ports[listener]));
        addresses.collect::<Vec<_>>().join(",")
    }

    /// The process id of a broker, unless it is down.
    pub fn pid(&self, broker: usize) -> Option<u32> {
        self.brokers[broker].process().as_ref().map(Child::id)
    }

    /// A folder that is removed with the cluster.
    pub fn folder(&self) -> &Path {
        self.janitor.folder()
    }

    /// What a broker has logged: warnings and errors.
    pub fn log(&self, broker: usize) -> String {
        fs::read_to_string(self.brokers[broker].log_file()).unwrap_or_default()
    }

    /// A command that runs one of Kafka's main classes, and that ends with the cluster at the latest.
    pub fn tool(&self, class: &str) -> Command {
        let mut command = self.distribution.java(class);
        self.janitor.adopt(&mut command);
        command
    }

    /// Sends SIGKILL to a broker and waits until it is gone. Its data stays.
    pub fn kill(&self, broker: usize) -> io::Result<()> {
        if let Some(mut process) = self.brokers[broker].process().take() {
            process.kill()?;
            process.wait()?;
        }
        Ok(())
    }

    /// Starts a broker again on its old ports, killing it first if it runs, and waits until it serves.
    pub fn restart(&self, broker: usize) -> io::Result<()> {
        self.kill(broker)?;
        self.spawn(broker)?;
        self.wait_until_serving(broker)
    }

    fn spawn(&self, id: usize) -> io::Result<()> {
        let broker = &self.brokers[id];
        let process = logging_to(self.tool("kafka.Kafka").arg(broker.properties_file()), &broker.log_file())?;
        *broker.process() = Some(process);
        Ok(())
    }

    /// Waits until the broker's metadata names every broker that runs.
    fn wait_until_serving(&self, id: usize) -> io::Result<()> {
        let broker = &self.brokers[id];
        let running: Vec<i32> =
            (0..self.brokers.len()).filter(|&id| self.pid(id).is_some()).map(|id| id as i32).collect();
        let deadline = Instant::now() + START_TIMEOUT;
        let cause = loop {
            let known = probe::broker_ids(broker.ports[PLAINTEXT_LISTENER]).unwrap_or_default();
            if running.iter().all(|id| known.contains(id)) {
                return Ok(());
            }
            if let Some(status) = broker.process().as_mut().map(Child::try_wait).transpose()?.flatten() {
                break format!("ended while starting ({status})");
            }
            if Instant::now() > deadline {
                break format!("did not start within {} s", START_TIMEOUT.as_secs());
            }
            std::thread::sleep(Duration::from_millis(100));
        };
        Err(io::Error::other(format!("Kafka broker {id} {cause}. Its log:\n{}", self.log(id))))
    }
}

impl Drop for LocalKafka {
    fn drop(&mut self) {
        for broker in 0..self.brokers.len() {
            let _ = self.kill(broker);
        }
        if let Some(zookeeper) = &mut self.zookeeper {
            let _ = zookeeper.kill();
            let _ = zookeeper.wait();
        }
    }
}

/// Starts a JVM whose output is appended to `log`.
fn logging_to(command: &mut Command, log: &Path) -> io::Result<Child> {
    let log = File::options().create(true).append(true).open(log)?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn().map_err(|error| {
        io::Error::new(error.kind(), format!("cannot run java ({error}). Install Java 17 or set JAVA_HOME"))
    })
}
