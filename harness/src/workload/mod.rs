//! The applications of a rehearsal. They use librdkafka, so that the migrator's codec never grades itself.

mod consumer;
mod producer;
mod reader;
mod record;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use consumer::Consumption;
pub(crate) use producer::{Production, Writer};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
pub(crate) use reader::read_logs;
pub(crate) use record::{ID_HEADER, identify};
use tokio::sync::oneshot;

use crate::backend::Access;
use crate::history::History;
use crate::{Error, Result};

/// The history, while threads still add to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger(Arc<Mutex<History>>);

impl Ledger {
    pub(crate) fn lock(&self) -> MutexGuard<'_, History> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Blocking work on a thread of its own. Dropping this asks it to stop.
pub(crate) struct Task<T> {
    stop: Stop,
    result: oneshot::Receiver<Result<T>>,
}

/// Tells a [`Task`] that it should end.
#[derive(Clone, Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl<T: Send + 'static> Task<T> {
    pub(crate) fn spawn(work: impl FnOnce(&Stop) -> Result<T> + Send + 'static) -> Self {
        let (sender, result) = oneshot::channel();
        let stop = Stop::default();
        let flag = stop.clone();
        std::thread::spawn(move || sender.send(work(&flag)).ok());
        Self { stop, result }
    }

    pub(crate) async fn join(mut self) -> Result<T> {
        (&mut self.result).await.unwrap_or_else(|_| Err(Error::from("a thread of the harness panicked")))
    }
}

impl<T> Task<T> {
    pub(crate) fn stop(&self) {
        self.stop.0.store(true, Ordering::Relaxed);
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A client that recovers from a fault in milliseconds, not seconds.
fn client_config(access: &Access) -> ClientConfig {
    let mut config = ClientConfig::new();
    config
        .set_log_level(RDKafkaLogLevel::Critical)
        .set("bootstrap.servers", &access.bootstrap)
        .set("client.id", "cutover-workload")
        // A producer that is still stopping must not bring back a topic that the rehearsal has removed.
        .set("allow.auto.create.topics", "false")
        .set("enable.metrics.push", "false")
        .set("socket.nagle.disable", "true")
        .set("reconnect.backoff.ms", "20")
        .set("reconnect.backoff.max.ms", "300")
        .set("retry.backoff.ms", "10")
        .set("retry.backoff.max.ms", "200");
    config.extend(access.properties.clone());
    config
}
