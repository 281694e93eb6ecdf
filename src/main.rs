//! The `cutover` command: arguments in, tables or JSON out. Each subcommand has a file of its own.

mod check;
mod cli;
mod completions;
mod metrics;
mod mirror;
#[cfg(feature = "rehearse")]
mod rehearse;
mod schema;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use cli::{LogArgs, Outcome, Output};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Move a live Kafka cluster without losing a record, and rehearse the move first
#[derive(Parser)]
#[command(version, max_term_width = 110, after_help = cli::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    log: LogArgs,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process parses one command")]
enum Command {
    /// Plan a move and find what would stop it, changing nothing
    Check(check::Args),
    /// Rehearse a migration from scenario files, faults included
    #[cfg(feature = "rehearse")]
    Rehearse(rehearse::Args),
    /// Copy the link's topics to the target, and keep them in step
    Mirror(mirror::Args),
    /// Print the JSON Schema of a link file, for editors
    Schema(schema::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    async fn run(self, out: Output) -> Outcome {
        match self {
            Self::Check(args) => check::run(args, out).await,
            #[cfg(feature = "rehearse")]
            Self::Rehearse(args) => rehearse::run(args, out).await,
            Self::Mirror(args) => mirror::run(args, out).await,
            Self::Schema(args) => schema::run(args, out),
            Self::Completions(args) => completions::run(args, out),
        }
    }
}

fn main() -> ExitCode {
    #[cfg(feature = "rehearse")]
    cutover_harness::hook();
    run()
}

#[tokio::main]
async fn run() -> ExitCode {
    let cli = Cli::parse();
    cli.log.install();
    let out = Output::new(cli.json);
    cli::conclude(cli.command.run(out).await, out)
}
