//! `cutover failover`

use cutover_migrator::promotion::{FailoverOptions, FailoverReport, failover};

use crate::cli::{self, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Topics, by their name on either cluster [default: all that the link has started]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let link = cli::connect(&args.link, true).await?;
    let report =
        failover(&link, &FailoverOptions { topics: args.names, execute: args.execute.execute }).await?;
    out.report(&report, render);
    Ok(Exit::done_if(report.refusals.is_empty()))
}

fn render(report: &FailoverReport) -> String {
    let rows = report.partitions.iter().map(|at| {
        let figures =
            [at.partition.into(), at.copied_to.0, at.last_seen_end - at.copied_to, at.verified_to.0];
        [at.topic.clone()].into_iter().chain(figures.map(|figure| figure.to_string()))
    });
    let groups = report.groups.iter().map(|group| {
        format!(
            "{} was last synced at {:.0}, and reads again what it has read since",
            group.group, group.synced_at
        )
    });
    Page::default()
        .part(cli::table(&["source-topic", "partition", "copied-to", "known-missing", "verified-to"], rows))
        .part(
            "Whatever the source took from COPIED-TO on is missing from the target. KNOWN-MISSING counts only what \
             the mirror had seen, so there may be more.",
        )
        .lines("lost to retention", &report.lost)
        .lines("group", groups)
        .lines("ACL on the target", &report.write_acls)
        .lines("warning", &report.warnings)
        .conclude(
            &report.refusals,
            report.executed,
            "Promoted. Applications may start on the target. If the source comes back, `cutover status` lists the \
             missing ranges for `cutover replay`.",
        )
}
