//! What can go wrong between us and a cluster.

use kafka_protocol::ResponseError;

use crate::Corrupt;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to talk to a cluster. `cluster` is the label from its [`crate::ClientConfig`].
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each field appears in its variant's message")]
pub enum Error {
    /// The client's settings are wrong. Nothing was sent.
    #[error("{0}")]
    Config(String),
    /// A broker could not be reached, hung up, or did not answer in time.
    #[error("{cluster} cluster: broker {address}: {cause}")]
    Unreachable { cluster: String, address: String, cause: String },
    /// The TLS handshake or the login failed. Trying again would not help.
    #[error("{cluster} cluster: cannot log in to broker {address}: {cause}")]
    Login { cluster: String, address: String, cause: String },
    /// The broker is too old for a request, or does not offer it.
    #[error("{cluster} cluster: its brokers do not serve {api} in a version that we speak")]
    Unsupported { cluster: String, api: String },
    /// A request could not be encoded, or its answer decoded.
    #[error("{cluster} cluster: broker {address}: {api} does not follow Kafka's protocol: {cause}")]
    Protocol { cluster: String, address: String, api: String, cause: String },
    /// The broker answered with an error about `subject`.
    #[error("{cluster} cluster: {subject}: {}", explain(*code, message.as_deref()))]
    Broker { cluster: String, subject: String, code: ResponseError, message: Option<String> },
    /// A stored batch is damaged.
    #[error("{cluster} cluster: {subject}: a batch is damaged: {cause}")]
    Corrupt { cluster: String, subject: String, cause: Corrupt },
}

impl Error {
    /// The broker's error code, if it answered with one.
    pub fn code(&self) -> Option<ResponseError> {
        match self {
            Self::Broker { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The cause alone, for a message that names the cluster and the subject itself.
    pub fn cause(&self) -> String {
        match self {
            Self::Broker { code, message, .. } => explain(*code, message.as_deref()),
            other => other.to_string(),
        }
    }

    /// Whether the same request may succeed later, with nothing changed on our side.
    pub fn is_retriable(&self) -> bool {
        matches!(self, Self::Unreachable { .. }) || self.code().is_some_and(is_retriable)
    }

    /// Whether the principal lacks a permission.
    pub fn is_denied(&self) -> bool {
        self.code().is_some_and(is_denied)
    }
}

pub(crate) fn is_retriable(code: ResponseError) -> bool {
    code.is_retriable() || code == ResponseError::BrokerNotAvailable
}

fn is_denied(code: ResponseError) -> bool {
    use ResponseError::*;
    matches!(
        code,
        TopicAuthorizationFailed
            | GroupAuthorizationFailed
            | ClusterAuthorizationFailed
            | TransactionalIdAuthorizationFailed
    )
}

fn explain(code: ResponseError, message: Option<&str>) -> String {
    match message.filter(|message| !message.is_empty()) {
        _ if is_denied(code) => format!("permission denied ({code}). `cutover check` lists the missing ACLs"),
        Some(message) => format!("{} ({code})", message.trim_end_matches('.')),
        None => format!("the broker answered {code}"),
    }
}
