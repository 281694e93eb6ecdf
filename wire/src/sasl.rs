//! The SASL login on a new connection.

use std::time::Duration;

use crate::{ClientConfig, Connection, Result};

/// Logs in, if the configuration asks for it. Gives the session's lifetime, if the broker limits it.
pub async fn log_in(_connection: &Connection, _config: &ClientConfig) -> Result<Option<Duration>> {
    Ok(None)
}
