//! What the library's own calls fail with.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use crate::refusal::Refusal;

/// The result of a call on a [`Cluster`](crate::Cluster) or its [`Builder`](crate::Builder).
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a cluster did not start, or did not do what a test asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A port could not be opened.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The address that was asked for.
        address: SocketAddr,
        /// What the operating system said.
        source: io::Error,
    },
    /// The cluster's thread could not be started.
    #[error("cannot start the cluster's thread: {0}")]
    Thread(#[source] io::Error),
    /// No broker has this id.
    #[error("the cluster has no broker {0}; ids count from 1, or from node.id")]
    UnknownBroker(i32),
    /// No listener has this name or address.
    #[error("the cluster has no listener {0}")]
    UnknownListener(String),
    /// No topic has this name.
    #[error("the cluster has no topic {0:?}")]
    UnknownTopic(String),
    /// The topic has fewer partitions.
    #[error("topic {topic:?} has no partition {partition}")]
    UnknownPartition {
        /// The topic's name.
        topic: String,
        /// The partition that was asked for.
        partition: i32,
    },
    /// A setting or an argument that Kafka would refuse too.
    #[error("{0}")]
    Invalid(String),
    /// A wait ended before its condition held.
    #[error("the condition did not hold within {0:?}")]
    TimedOut(Duration),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Invalid(refusal.message.unwrap_or_else(|| refusal.error.to_string()))
    }
}

impl From<kafka_protocol::ResponseError> for Error {
    fn from(error: kafka_protocol::ResponseError) -> Self {
        Refusal::from(error).into()
    }
}
