//! Why a step, or the setup of a rehearsal, failed.

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in words for the report.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

macro_rules! from_message {
    ($($cause:ty),*) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self(cause.to_string())
            }
        }
    )*};
}

from_message!(
    &str,
    String,
    std::io::Error,
    cutover_wire::Error,
    cutover_migrator::Error,
    fakebroker::Error,
    rdkafka::error::KafkaError,
    serde_json::Error
);

/// Fails with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::Error(format!($($message)*)));
        }
    };
}
pub(crate) use ensure;
