//! `cutover finish`

use cutover_migrator::finish::{FinishOptions, FinishReport, finish};
use cutover_migrator::listed;

use crate::cli::{self, AcceptArgs, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
pub struct Args {
    /// Give the move up. The copies stay, with no setting held, and the source is left unfenced
    #[arg(long)]
    abandon: bool,
    /// Do not contact the source, because it is gone
    #[arg(long)]
    without_source: bool,
    #[command(flatten)]
    accept: AcceptArgs,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let Args { abandon, without_source, .. } = args;
    let link = cli::connect(&args.link, without_source).await?;
    let options =
        FinishOptions { abandon, without_source, accept: args.accept.accept, execute: args.execute.execute };
    let report = finish(&link, &options).await?;
    out.report(&report, |report| render(report, &options));
    Ok(Exit::done_if(report.refusals.is_empty()))
}

fn render(report: &FinishReport, options: &FinishOptions) -> String {
    let readers = report.readers.iter().map(|reader| {
        let members = reader.members.iter().map(|member| format!("{} at {}", member.client_id, member.host));
        format!("group {} reads {} ({})", reader.group, listed(&reader.topics), listed(members))
    });
    let writers = report.writers.iter().map(|writer| {
        format!("producer {} wrote to {} at {:.0}", writer.producer_id, writer.topic, writer.last_record)
    });
    let settings = report.final_settings.iter().flat_map(|(topic, settings)| {
        settings.iter().map(move |(key, value)| format!("{key}={value} on topic {topic}"))
    });
    let is_unused = report.readers.is_empty() && report.writers.is_empty() && report.late.is_empty();
    Page::default()
        .part(match is_unused && !options.without_source {
            true => "No group reads the link's topics on the source, and no writer was seen there.",
            false => "",
        })
        .lines("still on the source", readers.chain(writers))
        .lines("late on the source", &report.late)
        .lines("final setting", settings)
        .lines("release the held settings of", report.unpromoted.iter().filter(|_| options.abandon))
        .lines("lift the fence on", &report.unfenced)
        .lines("warning: the source keeps its fence on", &report.still_fenced)
        .part(format!(
            "The link's state ({}) is deleted with it. After that, no offset can be translated and the move cannot be reversed.",
            listed(&report.state_topics)
        ))
        .conclude(&report.refusals, report.executed, "Finished.")
}
