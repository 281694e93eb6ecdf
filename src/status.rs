//! `cutover status`

use std::time::Duration;

use cutover_migrator::link::parse_duration;
use cutover_migrator::status::{Goal, StatusOptions, StatusReport, status};
use cutover_migrator::{Meter, TopicState, listed};

use crate::cli::{self, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Topics, by their name on either cluster [default: all of the link's]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    /// Wait for this first. Exit with 1 if it does not come, or a topic fails
    #[arg(long, value_enum)]
    wait: Option<WaitFor>,
    /// How long to wait
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration)]
    timeout: Duration,
    /// Do not contact the source. Its ends are those that the mirror last stored
    #[arg(long)]
    without_source: bool,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WaitFor {
    CaughtUp,
    Promoted,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let Args { names: topics, timeout, without_source, .. } = args;
    let link = cli::connect(&args.link, without_source).await?;
    let wait = args.wait.map(|wait| match wait {
        WaitFor::CaughtUp => Goal::CaughtUp,
        WaitFor::Promoted => Goal::Promoted,
    });
    let options = StatusOptions { topics, wait, timeout, without_source, meter: Meter::default() };
    let report = cli::with_progress("catching up", &options.meter, status(&link, &options)).await?;
    out.report(&report, |report| render(report, timeout));
    Ok(Exit::done_if(report.reached != Some(false)))
}

fn render(report: &StatusReport, timeout: Duration) -> String {
    let rows = report.topics.iter().map(|topic| {
        [
            topic.topic.clone(),
            if topic.sources == [topic.topic.clone()] { "-".to_owned() } else { listed(&topic.sources) },
            topic.state.to_string(),
            topic.partitions.to_string(),
            cli::count(topic.lag),
            cli::count(topic.unverified),
            (if topic.translated { "translated" } else { "same" }).to_owned(),
        ]
    });
    let both_sides = report.groups_on_both_sides.iter().map(|group| {
        format!("group {group} has members on both clusters, so records are processed twice. Stop one side")
    });
    let topics = || report.topics.iter();
    let gave_up = match report.reached {
        Some(false) if topics().any(|topic| topic.state == TopicState::Failed) => {
            "The wait ended: a topic has failed.".to_owned()
        }
        Some(false) => {
            format!("The wait ended after {}. A longer one takes --timeout.", cli::duration(timeout))
        }
        _ => String::new(),
    };
    Page::default()
        .part(format!(
            "Link {}: {}, {} running.",
            report.link,
            cli::counted(topics().len() as u64, "topic"),
            cli::counted(report.workers as u64, "mirror")
        ))
        .part(cli::table(&["topic", "from", "state", "partitions", "lag", "unverified", "offsets"], rows))
        .lines("failed", topics().flat_map(|topic| &topic.causes))
        .lines("lost to retention", topics().flat_map(|topic| &topic.lost))
        .lines("late on the source", topics().flat_map(|topic| &topic.late))
        .lines("warning", both_sides.chain(report.warnings.iter().cloned()))
        .part(gave_up)
        .text()
}
