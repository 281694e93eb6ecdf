//! `cutover groups sync`

use cutover_migrator::groups::{GroupOutcome, GroupSync, SyncOptions, SyncReport, sync};

use super::Names;
use crate::cli::{self, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    groups: Names,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let options = SyncOptions { groups: args.groups.list(), execute: args.execute.execute };
    let report = sync(&args.link.connect().await?, &options).await?;
    out.report(&report, render);
    Ok(Exit::done_if(report.failures().next().is_none()))
}

/// One line for each group.
pub fn table(groups: &[GroupSync]) -> String {
    let rows = groups.iter().map(|group| {
        let outcome = match group.outcome {
            GroupOutcome::Synced => "sync",
            GroupOutcome::Unchanged => "in step",
            GroupOutcome::ActiveOnTarget => "leave: active on the target",
            GroupOutcome::MovedOn => "leave: has moved on there",
            GroupOutcome::Moved => "leave: moved",
            GroupOutcome::Failed => "FAILED",
        };
        let capped = group.offsets.iter().filter(|offset| !offset.exact).count();
        let figures = [group.offsets.len() as u64, capped as u64, group.reads_again].map(cli::count);
        [group.group.clone()].into_iter().chain(figures).chain([outcome.to_owned()])
    });
    cli::table(&["group", "partitions", "ahead-of-mirror", "reads-again", "action"], rows)
}

fn render(report: &SyncReport) -> String {
    if report.groups.is_empty() {
        return "No group of the link has a commit in its topics.".to_owned();
    }
    let done = "Synced. A sync trails a running group; `cutover groups move` is the exact step.";
    Page::default().part(table(&report.groups)).conclude(
        &Vec::from_iter(report.failures().cloned()),
        report.executed,
        done,
    )
}
