//! `cutover reverse`

use std::path::PathBuf;

use cutover_migrator::mirror::{self, MirrorOptions, MirrorReport};
use cutover_migrator::reverse::{ReverseOptions, ReverseReport, reverse};
use cutover_migrator::{Error, Link};
use serde::Serialize;

use crate::cli::{self, AcceptArgs, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Topics, by their name on either cluster [default: all that are promoted]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    /// Write the reverse link's file here, instead of printing it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    accept: AcceptArgs,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(Serialize)]
struct Reversed {
    #[serde(flatten)]
    plan: ReverseReport,
    mirrored: Option<MirrorReport>,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let mut config = args.link.config()?;
    // The new file may be saved in any folder.
    for file in [&mut config.source.config, &mut config.target.config].into_iter().flatten() {
        *file = std::path::absolute(&file).unwrap_or(file.clone());
    }
    if let Some(path) = args.output.as_ref().filter(|path| path.exists())
        && cutover_migrator::LinkConfig::load(path).ok().and_then(|old| old.reverses).as_ref()
            != Some(&config.name)
    {
        return Err(Error::Input(format!(
            "{} exists, and is not this link's reverse. Choose another file",
            path.display()
        )));
    }
    let link = Link::connect(config).await?;
    let options =
        ReverseOptions { topics: args.names, accept: args.accept.accept, execute: args.execute.execute };
    let plan = reverse(&link, &options).await?;
    let (file, mut mirrored) = (plan.link.to_yaml()?, None);
    if plan.executed {
        if let Some(path) = &args.output {
            let cannot = |cause| {
                Error::Input(format!(
                    "cannot write {}: {cause}. Run this again with another --output",
                    path.display()
                ))
            };
            std::fs::write(path, &file).map_err(cannot)?;
        }
        let back = Link::new(plan.link.clone(), link.target, link.source)?;
        let options = MirrorOptions { until_caught_up: true, ..MirrorOptions::default() };
        let monitor = options.monitor.clone();
        mirrored = Some(tokio::select! {
            report = mirror::run(&back, options, cli::interrupted()) => report?,
            never = crate::mirror::show_progress(&monitor) => match never {},
        });
    }
    let succeeded = plan.refusals.is_empty() && mirrored.as_ref().is_none_or(|report| report.caught_up);
    out.report(&Reversed { plan, mirrored }, |report| render(report, args.output.as_ref(), &file));
    Ok(Exit::done_if(succeeded))
}

fn render(Reversed { plan, mirrored }: &Reversed, path: Option<&PathBuf>, file: &str) -> String {
    let rows = plan.topics.iter().flat_map(|topic| {
        topic.origins.iter().enumerate().map(|(partition, origin)| {
            [
                topic.from.clone(),
                partition.to_string(),
                origin.source.to_string(),
                topic.to.clone(),
                origin.target.to_string(),
            ]
        })
    });
    let name = path.map_or("FILE".to_owned(), |path| path.display().to_string());
    let done = format!(
        "Keep `cutover mirror --link {name}` running. To move back, run `promote` and `groups move` with that link."
    );
    Page::default()
        .part(cli::table(&["topic", "partition", "from-offset", "back-to", "at-offset"], rows))
        .lines("group that can be moved back", &plan.groups)
        .lines("late on the source", plan.topics.iter().flat_map(|topic| &topic.late))
        .part(if path.is_some() {
            String::new()
        } else {
            format!("The reverse link, to save as FILE:\n\n{}", file.trim_end())
        })
        .part(mirrored.as_ref().map(crate::mirror::render).unwrap_or_default())
        .conclude(&plan.refusals, plan.executed, &done)
}
