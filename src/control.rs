//! `cutover pause`, `cutover resume` and `cutover resync`

use cutover_migrator::control::{self, Controlled, ResyncReport};

use crate::cli::{self, AcceptArgs, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct PauseArgs {
    /// Topics, by their name on either cluster [default: all that are not promoted]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    accept: AcceptArgs,
    #[command(flatten)]
    topics: PauseArgs,
}

#[derive(clap::Args)]
pub struct ResyncArgs {
    /// Topics, by their name on either cluster [default: all that have failed]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn pause(args: PauseArgs, out: Output) -> Outcome {
    let report = control::pause(&args.link.connect().await?, &args.names).await?;
    out.report(&report, |report| {
        render(report, "Paused. The source's retention goes on meanwhile, so do not leave it long.")
    });
    Ok(Exit::Done)
}

pub async fn resume(ResumeArgs { accept, topics }: ResumeArgs, out: Output) -> Outcome {
    let report = control::resume(&topics.link.connect().await?, &topics.names, &accept.accept).await?;
    out.report(&report, |report| {
        render(report, "Resumed. The mirror goes on, and tries failed partitions again.")
    });
    Ok(Exit::Done)
}

pub async fn resync(args: ResyncArgs, out: Output) -> Outcome {
    let report = control::resync(&args.link.connect().await?, &args.names, args.execute.execute).await?;
    out.report(&report, render_resync);
    Ok(Exit::Done)
}

fn render(report: &Controlled, done: &str) -> String {
    let rows = report.topics.iter().map(|topic| [topic.topic.clone(), topic.was.to_string()]);
    Page::default().part(cli::table(&["topic", "was"], rows)).part(done).text()
}

fn render_resync(report: &ResyncReport) -> String {
    let rows = report
        .topics
        .iter()
        .map(|topic| [topic.topic.clone(), cli::count(topic.offsets), cli::count(topic.foreign_records)]);
    let foreign = report.topics.iter().filter(|topic| topic.foreign_records > 0).map(|topic| {
        format!(
            "topic {} holds {} that the mirror did not write and cannot bring back",
            topic.topic,
            cli::counted(topic.foreign_records, "record")
        )
    });
    let only = report.topics.iter().filter(|topic| topic.holds_only_copy);
    let only = only.map(|topic| {
        format!("topic {} may hold the only copy of records that the source no longer has", topic.topic)
    });
    let readers = report
        .readers
        .iter()
        .map(|group| format!("group {group} reads these topics on the target, and loses its place"));
    Page::default()
        .part(cli::table(&["topic", "offsets-discarded", "foreign-records"], rows))
        .lines("warning", foreign.chain(only).chain(readers))
        .conclude(&[], report.executed, "Discarded. `cutover mirror` copies these topics again.")
}
