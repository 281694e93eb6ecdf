//! `cutover promote`

use std::time::Duration;

use cutover_migrator::Meter;
use cutover_migrator::link::parse_duration;
use cutover_migrator::promotion::{PromoteOptions, PromotionReport, promote};

use crate::cli::{self, AcceptArgs, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    /// The wave: topics, by their name on either cluster [default: all of the link's]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    /// Deny writes to these topics on the source first. It needs an authorizer there
    #[arg(long)]
    fence: bool,
    /// How long the source's ends must stand still
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = parse_duration)]
    quiet_period: Duration,
    /// How long to wait for the source to stand still, and for the mirror to catch up
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    accept: AcceptArgs,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let link = args.link.connect().await?;
    let Args { names: topics, fence, quiet_period, timeout, .. } = args;
    let (accept, execute, meter) = (args.accept.accept, args.execute.execute, Meter::default());
    let options = PromoteOptions { topics, accept, fence, quiet_period, timeout, execute, meter };
    let report = cli::with_progress("verifying", &options.meter, promote(&link, &options)).await?;
    out.report(&report, render);
    Ok(Exit::done_if(report.refusals.is_empty()))
}

fn render(report: &PromotionReport) -> String {
    let topics = || report.topics.iter();
    let rows = topics().map(|topic| {
        [
            topic.topic.clone(),
            topic.state.to_string(),
            cli::cell(topic.offsets),
            cli::count(topic.lag),
            cli::count(topic.unverified),
        ]
    });
    let done = "Promoted. Producers may start on the target. Move each group with `cutover groups move` before it starts there.";
    Page::default()
        .part(cli::table(&["topic", "state", "offsets", "lag", "unverified"], rows))
        .part(if report.groups.is_empty() {
            String::new()
        } else {
            crate::groups::synced_table(&report.groups)
        })
        .lines("fence on the source", &report.fence)
        .lines("ACL on the target", &report.write_acls)
        .lines("lost to retention", topics().flat_map(|topic| &topic.lost))
        .lines("late on the source", topics().flat_map(|topic| &topic.late))
        .lines("warning", &report.warnings)
        .lines("waits for", &report.waits_for)
        .conclude(&report.refusals, report.promoted, done)
}
