//! How to reach one cluster.

use std::time::Duration;

/// The addresses, credentials and time limits of one cluster.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    /// What errors call this cluster, such as `source`.
    pub label: String,
    /// Addresses to start from, each `HOST:PORT`.
    pub bootstrap: Vec<String>,
    /// The client id that brokers log and apply quotas to.
    pub client_id: String,
    /// How long a broker may leave a request without progress.
    pub request_timeout: Duration,
    /// How long an operation is retried before its last error is returned.
    pub retry_timeout: Duration,
}

impl ClientConfig {
    /// Plain text without a login, to a comma-separated list of addresses.
    pub fn new(label: &str, bootstrap: &str) -> Self {
        Self {
            label: label.to_owned(),
            bootstrap: bootstrap.split(',').map(|address| address.trim().to_owned()).collect(),
            client_id: "cutover".to_owned(),
            request_timeout: Duration::from_secs(15),
            retry_timeout: Duration::from_secs(30),
        }
    }
}
