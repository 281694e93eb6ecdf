//! A Kafka-aware proxy between the migrator and a cluster. Every network fault comes from here, so faults work
//! on real brokers as they do on the fake.
//!
//! Each client gets ports of its own, one for each broker, so that a fault can single it out.

mod addresses;
mod relay;
mod request;
mod rules;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::scenario::{Fault, Network};
use rules::Rules;

/// The proxy of one cluster. Dropping it closes its ports and connections.
pub(crate) struct Proxy(Arc<Shared>);

/// Is told when a fault fires, and on whose request.
type OnFault = dyn Fn(&Fault, &str) + Send + Sync;

struct Shared {
    rules: Mutex<Rules>,
    /// Our port for each client and broker address.
    ports: Mutex<HashMap<(String, String), u16>>,
    /// The topics that hold the workload's records.
    topics: BTreeSet<String>,
    /// Learnt from metadata in passing, because newer requests name topics only by id.
    topic_names: Mutex<HashMap<Uuid, String>>,
    healed: watch::Sender<()>,
    /// Names the client whose held frames may go on.
    released: watch::Sender<String>,
    on_fault: Box<OnFault>,
    closed: CancellationToken,
}

impl Proxy {
    pub(crate) fn new(
        topics: BTreeSet<String>,
        on_fault: impl Fn(&Fault, &str) + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Shared {
            rules: Mutex::default(),
            ports: Mutex::default(),
            topics,
            topic_names: Mutex::default(),
            healed: watch::Sender::new(()),
            released: watch::Sender::default(),
            on_fault: Box::new(on_fault),
            closed: CancellationToken::new(),
        }))
    }

    /// The addresses at which `client` reaches the brokers of `bootstrap`.
    pub(crate) fn bootstrap_for(&self, client: &str, bootstrap: &str) -> io::Result<String> {
        let ports = bootstrap.split(',').map(|broker| Ok(format!("{HOST}:{}", self.0.port(client, broker)?)));
        Ok(ports.collect::<io::Result<Vec<_>>>()?.join(","))
    }

    pub(crate) fn arm(&self, fault: Fault) {
        self.0.rules.lock().unwrap().arm(fault);
    }

    pub(crate) fn degrade(&self, network: Network) {
        self.0.rules.lock().unwrap().degrade(network);
    }

    pub(crate) fn heal(&self) {
        self.0.rules.lock().unwrap().heal();
        self.0.healed.send_replace(());
    }

    pub(crate) fn release(&self, client: &str) {
        self.0.released.send_replace(client.to_owned());
    }

    /// Whether any fault has fired since the last healing.
    pub(crate) fn has_fired(&self) -> bool {
        self.0.rules.lock().unwrap().has_fired()
    }

    pub(crate) fn retire_optional(&self) {
        self.0.rules.lock().unwrap().retire_optional();
    }

    /// The faults that must still fire.
    pub(crate) fn unfired(&self) -> Vec<Fault> {
        self.0.rules.lock().unwrap().unfired()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.0.closed.cancel();
    }
}

const HOST: Ipv4Addr = Ipv4Addr::LOCALHOST;

impl Shared {
    /// The port that leads `client` to `broker`. It opens at its first mention.
    fn port(self: &Arc<Self>, client: &str, broker: &str) -> io::Result<u16> {
        let mut ports = self.ports.lock().unwrap();
        let route = (client.to_owned(), broker.to_owned());
        if let Some(&port) = ports.get(&route) {
            return Ok(port);
        }
        let listener = std::net::TcpListener::bind((HOST, 0))?;
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        let port = listener.local_addr()?.port();
        ports.insert(route.clone(), port);

        let shared = self.clone();
        self.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                shared.spawn(relay::run(shared.clone(), route.0.clone(), socket, route.1.clone()));
            }
        });
        Ok(port)
    }

    fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) {
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(task));
    }
}
