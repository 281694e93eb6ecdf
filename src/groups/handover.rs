//! `cutover groups move`

use std::time::Duration;

use cutover_migrator::groups::{MoveOptions, MoveReport, move_groups};
use cutover_migrator::link::parse_duration;
use cutover_migrator::listed;

use super::Names;
use crate::cli::{self, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("who").args(["names", "group", "all_groups"]).required(true).multiple(true)))]
pub struct Args {
    #[command(flatten)]
    groups: Names,
    /// How long to wait for the groups to stop, and for the mirror to pass their offsets
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let options =
        MoveOptions { groups: args.groups.list(), timeout: args.timeout, execute: args.execute.execute };
    let report = move_groups(&args.link.connect().await?, &options).await?;
    out.report(&report, render);
    Ok(Exit::done_if(report.succeeded()))
}

fn render(report: &MoveReport) -> String {
    let groups = || report.groups.iter();
    let rows = groups().flat_map(|group| {
        group.offsets.iter().map(|at| {
            let target = cli::cell(at.target_offset.filter(|_| at.exact));
            [
                group.group.clone(),
                at.source_topic.clone(),
                at.partition.to_string(),
                at.source_offset.to_string(),
                at.target_topic.clone(),
                target,
            ]
        })
    });
    let again = groups().filter(|group| group.reads_again > 0).map(|group| {
        format!(
            "group {} reads up to {} again, because its topics are merged",
            group.group,
            cli::counted(group.reads_again, "record")
        )
    });
    let others = groups().filter(|group| !group.other_topics.is_empty());
    let others = others.map(|group| {
        format!(
            "group {} also has commits outside the link, which stay behind: {}",
            group.group,
            listed(&group.other_topics)
        )
    });
    let waits = groups().filter_map(|group| group.waits_for.clone());
    let mut refusals: Vec<_> = groups().filter_map(|group| group.refusal.clone()).collect();
    let mut page = Page::default();
    let mut rows = rows.peekable();
    if rows.peek().is_some() {
        let header = ["group", "topic", "partition", "source-offset", "target-topic", "target-offset"];
        page.part(cli::table(&header, rows));
    }
    page.lines("warning", again.chain(others));
    if report.executed {
        refusals.extend(waits.map(|cause| format!("the wait ended. {cause}")));
    } else {
        page.lines("waits for", waits);
    }
    let moved = groups()
        .filter(|group| group.moved)
        .map(|group| format!("group {} may start on the target", group.group));
    page.lines("moved", moved).conclude(&refusals, report.executed, "")
}
