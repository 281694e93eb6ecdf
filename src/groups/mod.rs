//! `cutover groups`

mod describe;
mod handover;
mod reset;
mod sync;

pub use sync::table as synced_table;

use crate::cli::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show each group's offsets, lag and members, on one cluster or on both of a link's
    Describe(describe::Args),
    /// Copy committed offsets to the target, for groups that do not run there
    Sync(sync::Args),
    /// Hand stopped groups over to the target, exactly
    Move(handover::Args),
    /// Set a group's offsets, with the flags of kafka-consumer-groups.sh
    Reset(reset::Args),
}

/// Groups can be named as Kafka's tool does, or without a flag.
#[derive(clap::Args)]
struct Names {
    /// The groups
    #[arg(value_name = "GROUP")]
    names: Vec<String>,
    /// A group. It may be repeated
    #[arg(long)]
    group: Vec<String>,
    /// Every consumer group, or with a link every group that it moves
    #[arg(long, conflicts_with_all = ["names", "group"])]
    all_groups: bool,
}

/// One of a link's clusters.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Side {
    Source,
    Target,
}

pub async fn run(command: Command, out: Output) -> Outcome {
    match command {
        Command::Describe(args) => describe::run(args, out).await,
        Command::Sync(args) => sync::run(args, out).await,
        Command::Move(args) => handover::run(args, out).await,
        Command::Reset(args) => reset::run(args, out).await,
    }
}

impl Names {
    fn list(&self) -> Vec<String> {
        Vec::from_iter(std::collections::BTreeSet::from_iter(self.names.iter().chain(&self.group).cloned()))
    }
}

impl Side {
    fn of(self, config: &cutover_migrator::LinkConfig) -> (&cutover_migrator::link::Endpoint, &'static str) {
        match self {
            Self::Source => (&config.source, "source"),
            Self::Target => (&config.target, "target"),
        }
    }
}
