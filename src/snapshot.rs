//! `cutover snapshot`.

use cutover_harness::snapshot::{Scale, Snapshot};

use crate::cli::{Exit, LinkArgs, Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// Keep this share of volumes, start offsets and rates, such as 1% or 1/1000 [default: what rehearses in
    /// seconds]
    #[arg(long, value_name = "SHARE")]
    scale: Option<Scale>,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let snapshot = Snapshot::take(&args.link.config()?, args.scale).await?;
    for note in &snapshot.notes {
        tracing::info!("{note}");
    }
    let file = snapshot.to_yaml()?;
    out.report(&snapshot.scenario, |_| file);
    Ok(Exit::Done)
}
