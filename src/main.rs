//! The `cutover` command: arguments in, tables or JSON out. Each subcommand has a file of its own.

mod check;
mod cli;
mod completions;
mod control;
mod export;
mod failover;
mod finish;
mod groups;
mod import;
mod metrics;
mod mirror;
mod offsets;
mod promote;
#[cfg(feature = "rehearse")]
mod rehearse;
mod replay;
mod reverse;
mod schema;
#[cfg(feature = "rehearse")]
mod snapshot;
mod status;
mod verify;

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
    /// Print the shape of real clusters as a scenario file, changing nothing
    #[cfg(feature = "rehearse")]
    Snapshot(snapshot::Args),
    /// Rehearse a migration from scenario files, faults included
    #[cfg(feature = "rehearse")]
    Rehearse(rehearse::Args),
    /// Copy the link's topics to the target, and keep them in step
    Mirror(mirror::Args),
    /// Show each topic's state and lag
    Status(status::Args),
    /// Prove that the target holds what the source does
    Verify(verify::Args),
    /// Describe, sync, move or reset consumer groups
    #[command(subcommand)]
    Groups(groups::Command),
    /// Translate source offsets to the target's
    #[command(subcommand)]
    Offsets(offsets::Command),
    /// Hand topics over to the applications on the target
    Promote(promote::Args),
    /// Promote topics as they stand, when the source is gone
    Failover(failover::Args),
    /// Mirror promoted topics back to the old cluster, so that the move can be undone
    Reverse(reverse::Args),
    /// Stop copying topics
    Pause(control::PauseArgs),
    /// Go on with paused topics, and try failed partitions again
    Resume(control::ResumeArgs),
    /// Discard a topic's copy, so that it is mirrored again
    Resync(control::ResyncArgs),
    /// List who still uses the source, then remove the link's fences, held settings and state
    Finish(finish::Args),
    /// Copy ranges of offsets into another topic
    Replay(replay::Args),
    /// Write the target's topics as Kubernetes resources, or the offset map
    Export(export::Args),
    /// Turn a MirrorMaker 2, Lenses K2K or ClusterLink configuration into a link file
    Import(import::Args),
    /// Print the JSON Schema of a link or scenario file, for editors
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
            #[cfg(feature = "rehearse")]
            Self::Snapshot(args) => snapshot::run(args, out).await,
            Self::Mirror(args) => mirror::run(args, out).await,
            Self::Status(args) => status::run(args, out).await,
            Self::Verify(args) => verify::run(args, out).await,
            Self::Groups(args) => groups::run(args, out).await,
            Self::Offsets(args) => offsets::run(args, out).await,
            Self::Promote(args) => promote::run(args, out).await,
            Self::Failover(args) => failover::run(args, out).await,
            Self::Reverse(args) => reverse::run(args, out).await,
            Self::Pause(args) => control::pause(args, out).await,
            Self::Resume(args) => control::resume(args, out).await,
            Self::Resync(args) => control::resync(args, out).await,
            Self::Finish(args) => finish::run(args, out).await,
            Self::Replay(args) => replay::run(args, out).await,
            Self::Export(args) => export::run(args, out).await,
            Self::Import(args) => import::run(args, out),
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
