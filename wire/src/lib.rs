//! Kafka frames, record batches, codecs and connections for Cutover.
//!
//! Requests and responses are the types of `kafka-protocol`. Batches and records are ours, so that a batch can
//! travel from a fetch to a produce request without being opened.

pub mod frame;
mod records;

pub use records::{
    Attributes, Batch, BatchBuilder, BatchHeader, Batches, Codec, Corrupt, Header, Headers, Producer, Record,
    Records, sequence_after,
};

#[cfg(feature = "client")]
pub mod acl;
#[cfg(feature = "client")]
pub mod cluster;
#[cfg(feature = "client")]
mod config;
#[cfg(feature = "client")]
mod connection;
#[cfg(feature = "client")]
mod error;
#[cfg(feature = "client")]
mod properties;
#[cfg(feature = "client")]
mod security;

#[cfg(feature = "client")]
pub use {
    cluster::{Cluster, Route, TopicPartition},
    config::{ClientConfig, parse_bootstrap},
    connection::{Call, Connection},
    error::{Error, Result},
    properties::{Properties, read_text, write_properties},
    security::{
        Security,
        diagnosis::{missing_login, tls_mismatch},
        librdkafka_security,
    },
};
