//! Why an operation did not finish.

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names what it is about, the cause and the fix.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A file, a flag or an option is wrong. Nothing was changed.
    #[error("{0}")]
    Input(String),
    /// The action is not safe, or not possible, as things stand.
    #[error("{0}")]
    Refused(String),
    /// A wait ended before its condition held.
    #[error("{0}")]
    TimedOut(String),
    /// The link's stored state cannot be used.
    #[error("target cluster: topic {topic}: {cause}")]
    State {
        /// The state topic.
        topic: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A cluster could not be reached, or answered with an error.
    #[error(transparent)]
    Cluster(#[from] cutover_wire::Error),
}

impl Error {
    /// The command line's exit code: 1 for a failure or refusal, 2 for bad input, 3 for an unreachable cluster or
    /// a refused login.
    pub fn exit_code(&self) -> u8 {
        use cutover_wire::Error::{Config, Login, Unreachable};
        match self {
            Self::Input(_) | Self::Cluster(Config(_)) => 2,
            Self::Cluster(Unreachable { .. } | Login { .. }) => 3,
            _ => 1,
        }
    }
}

/// The first few of `items`, and how many more there are, for a message that must stay readable.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let first = Vec::from_iter(items.by_ref().take(8).map(|item| item.to_string())).join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
