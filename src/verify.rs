//! `cutover verify`

use std::time::Duration;

use cutover_migrator::Meter;
use cutover_migrator::link::parse_duration;
use cutover_migrator::verify::{Depth, VerifyOptions, VerifyReport, verify};

use crate::cli::{self, AcceptArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Topics, by their name on either cluster [default: all of the link's]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    /// Compare the earliest and latest offsets, and no records
    #[arg(long)]
    offsets_only: bool,
    /// Compare only the records that no earlier run has passed
    #[arg(long, conflicts_with = "offsets_only")]
    incremental: bool,
    /// List the offsets of every partition
    #[arg(long)]
    partitions: bool,
    /// How long to wait for a running mirror to reach the source's present end
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    accept: AcceptArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let link = args.link.connect().await?;
    let depth = match (args.offsets_only, args.incremental) {
        (true, _) => Depth::Offsets,
        (_, true) => Depth::Unverified,
        _ => Depth::Everything,
    };
    let (accept, meter) = (args.accept.accept, Meter::default());
    let options = VerifyOptions { topics: args.names, depth, accept, timeout: args.timeout, meter };
    let report = cli::with_progress("verifying", &options.meter, verify(&link, &options)).await?;
    out.report(&report, |report| render(report, args.partitions));
    Ok(Exit::done_if(report.passed))
}

fn render(report: &VerifyReport, each_partition: bool) -> String {
    let topics = || report.topics.iter();
    let rows = topics().map(|topic| {
        let records = cli::cell(report.content_compared.then(|| cli::count(topic.records)));
        let result = if topic.problems.is_empty() { "ok" } else { "FAILED" };
        [
            topic.topic.clone(),
            topic.partitions.len().to_string(),
            cli::cell(topic.offsets),
            records,
            result.to_owned(),
        ]
    });
    let mut page = Page::default();
    page.part(cli::table(&["topic", "partitions", "offsets", "records", "result"], rows));
    if each_partition {
        let rows = topics().flat_map(|topic| &topic.partitions).map(|at| {
            let offsets = [at.source_start.0, at.source_end.0, at.target_start.0, at.target_end.0];
            [at.source_topic.clone(), at.partition.to_string()]
                .into_iter()
                .chain(offsets.map(|offset| offset.to_string()))
        });
        page.part(cli::table(
            &["topic", "partition", "source-earliest", "source-latest", "target-earliest", "target-latest"],
            rows,
        ));
    }
    page.lines("lost to retention", topics().flat_map(|topic| &topic.lost))
        .lines("late on the source", topics().flat_map(|topic| &topic.late))
        .lines("failed", report.problems())
        .part(match (report.passed, report.content_compared) {
            (true, true) => "Verified: keys, values, headers, timestamps and order are equal.",
            (true, false) => "The offsets are in order. No records were compared.",
            (false, _) => "",
        })
        .text()
}
