//! What the subcommands share: the link flags, output, progress, logs and exit codes.

mod exit;
mod link;
mod logs;
mod operator;
mod output;
mod progress;

pub use exit::{EXIT_CODES, Exit, Outcome, conclude, interrupted};
pub use link::LinkArgs;
pub use logs::LogArgs;
pub use operator::{AcceptArgs, ClusterArgs, ExecuteArgs, Page, cell, connect, counted, with_progress};
pub use output::{Output, bytes, count, duration, table};
pub use progress::Progress;
