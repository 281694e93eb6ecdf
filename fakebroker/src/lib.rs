//! A Kafka cluster inside a process, for tests.
//!
//! One call starts it on loopback ports, from a plain `#[test]` or inside any runtime. Any Kafka client can
//! connect. The handle seeds and reads data, moves the clocks, stops brokers and injects faults, and dropping it
//! frees every port and thread.
//!
//! ```
//! use fakebroker::{Cluster, Record, Topic};
//!
//! let cluster = Cluster::start()?;
//! cluster.create_topic(Topic::new("orders").partitions(3))?;
//! cluster.append("orders", 0, [Record::new("two pizzas").key("alice")])?;
//!
//! let bootstrap_servers = cluster.bootstrap(); // for the client under test
//!
//! assert_eq!(cluster.records("orders", 0)?[0].value.as_deref(), Some(&b"two pizzas"[..]));
//! # Ok::<(), fakebroker::Error>(())
//! ```

mod acl;
mod api;
mod builder;
mod clock;
mod cluster;
mod config;
mod credentials;
mod error;
mod fault;
mod fetch_session;
mod group;
mod listener;
mod log;
mod pattern;
mod quota;
mod refusal;
mod release;
mod sasl;
mod server;
mod state;
#[cfg(feature = "tls")]
mod tls;
mod transaction;

pub use acl::{Acl, Operation, Resource};
pub use builder::Builder;
pub use cluster::{Cluster, Record, Topic};
pub use error::{Error, Result};
pub use fault::{Fault, FaultHandle};
pub use kafka_protocol::ResponseError;
pub use kafka_protocol::messages::ApiKey;
pub use listener::{Endpoint, Listener};
pub use release::Release;
#[cfg(feature = "tls")]
pub use tls::Tls;
