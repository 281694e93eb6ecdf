//! Logs go to standard error, as text or as JSON lines.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

use super::progress::AboveBars;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct LogArgs {
    /// The form of the log on standard error
    #[arg(long, global = true, value_enum, default_value = "text", env = "CUTOVER_LOG_FORMAT")]
    log_format: Format,
    /// How much to log: error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info", env = "CUTOVER_LOG")]
    log_level: tracing::Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LogArgs {
    pub fn install(&self) {
        // Only our own crates log: a library's debug output may hold a token.
        let filter = EnvFilter::new(format!("off,cutover={}", self.log_level));
        let logs =
            tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(|| AboveBars);
        match self.log_format {
            Format::Text => logs.with_ansi(stderr().is_terminal()).init(),
            Format::Json => logs.json().flatten_event(true).init(),
        }
    }
}
