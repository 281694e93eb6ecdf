//! `cutover offsets`

use cutover_migrator::SourceOffset;
use cutover_migrator::translation::translate;

use crate::cli::{self, Exit, LinkArgs, Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the target offset of the first copied record at or after a source offset
    Translate {
        /// The topic, by its name on the source
        #[arg(long)]
        topic: String,
        /// The partition
        #[arg(long, value_parser = clap::value_parser!(i32).range(0..))]
        partition: i32,
        /// The offset on the source
        #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
        offset: i64,
        #[command(flatten)]
        link: LinkArgs,
    },
}

pub async fn run(Command::Translate { topic, partition, offset, link }: Command, out: Output) -> Outcome {
    let translation =
        translate(&cli::connect(&link, true).await?, &topic, partition, SourceOffset(offset)).await?;
    // The number alone, so that a script can use it as it is.
    out.report(&translation, |translation| translation.target_offset.to_string());
    Ok(Exit::Done)
}
