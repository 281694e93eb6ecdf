//! `cutover replay`

use std::io::IsTerminal;
use std::time::Duration;

use cutover_migrator::replay::{self, OffsetRange, Receipt, ReplayOptions, ReplayPlan, Stamping};
use cutover_migrator::{Error, Meter, Result};
use serde::Serialize;

use crate::cli::{self, ClusterArgs, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

/// How long the question waits for its answer.
const ANSWER_WITHIN: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Args {
    /// What to copy, as TOPIC:PARTITION:FROM..TO. TO is the first offset that is not copied
    #[arg(value_name = "RANGE", required = true)]
    ranges: Vec<OffsetRange>,
    /// The topic to write to. With a link it is on the target, and the ranges are on the source
    #[arg(long, value_name = "TOPIC")]
    to_topic: String,
    /// Write everything to this partition [default: each record's own]
    #[arg(long, value_name = "PARTITION")]
    to_partition: Option<i32>,
    /// Which timestamp the copies get
    #[arg(long, value_enum, default_value = "original")]
    timestamps: Timestamps,
    /// The most offsets that the ranges may span [default: 10000]
    #[arg(long, value_name = "OFFSETS")]
    limit: Option<u64>,
    /// The destination's name, instead of typing it when asked
    #[arg(long, value_name = "TOPIC")]
    confirm: Option<String>,
    /// Any text that makes this a new replay, to copy the same ranges a second time on purpose
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    alone: ClusterArgs,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Timestamps {
    Original,
    Now,
}

#[derive(Serialize)]
struct Replayed {
    plan: ReplayPlan,
    receipt: Option<Receipt>,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let (source, destination) = match args.alone.endpoint(&args.link)? {
        Some(endpoint) => endpoint.connect("Kafka").await.map(|cluster| (cluster.fork(), cluster))?,
        None => {
            let config = args.link.config()?;
            tokio::try_join!(config.source.connect("source"), config.target.connect("target"))?
        }
    };
    let Args { ranges, to_topic, to_partition, limit, .. } = args;
    let (restamp, label) = (args.timestamps == Timestamps::Now, args.label.unwrap_or_default());
    let options = ReplayOptions { ranges, to_topic, to_partition, restamp, limit, label };
    let plan = replay::plan(&source, &destination, &options).await?;
    if !args.execute.execute {
        out.report(&Replayed { plan, receipt: None }, |report| {
            describe(&report.plan).conclude(&[], false, "")
        });
        return Ok(Exit::Done);
    }
    eprintln!("{}\n", describe(&plan).text());
    confirm(&plan.to_topic, args.confirm).await?;
    let (meter, stop) = (Meter::default(), cli::interrupted());
    let receipt =
        cli::with_progress("replaying", &meter, replay::execute(&source, &destination, &plan, &meter, &stop))
            .await?;
    let exit = Exit::done_if(receipt.succeeded());
    let text = render(&receipt);
    out.report(&Replayed { plan, receipt: Some(receipt) }, |_| text);
    Ok(exit)
}

async fn confirm(topic: &str, given: Option<String>) -> Result<()> {
    let answer = match given {
        Some(given) => given,
        None => {
            if std::io::stdin().is_terminal() {
                eprint!("Type the destination's name to go on: ");
            }
            // A thread of its own, since the runtime would wait for a blocking task when the process ends.
            let (answer, answered) = tokio::sync::oneshot::channel();
            std::thread::spawn(|| answer.send(std::io::stdin().lines().next()));
            let line =
                tokio::time::timeout(ANSWER_WITHIN, answered).await.ok().and_then(|line| line.ok()??.ok());
            line.unwrap_or_default()
        }
    };
    if answer.trim() == topic {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "the replay is not confirmed, and nothing was written. Type {topic} when asked, or pass --confirm {topic}"
    )))
}

fn describe(plan: &ReplayPlan) -> Page {
    let rows = plan.ranges.iter().map(|planned| {
        let (offsets, deleted) = (cli::count(planned.range.offsets()), cli::count(planned.deleted));
        [planned.range.to_string(), offsets, deleted, plan.to_topic.clone(), planned.to_partition.to_string()]
    });
    let stamps = match (plan.timestamps, plan.retention_ms) {
        (Stamping::Original, Some(retention)) => format!(
            "its original's timestamp. The destination deletes what is stamped more than {} ago",
            cli::duration(Duration::from_millis(retention))
        ),
        (Stamping::Original, None) => "its original's timestamp".to_owned(),
        (Stamping::Now, _) => "the time of the replay".to_owned(),
        (Stamping::LogAppendTime, _) => {
            "the broker's time, because the destination is a LogAppendTime topic".to_owned()
        }
    };
    let mut page = Page::default();
    page.part(cli::table(&["range", "offsets", "already-deleted", "to-topic", "to-partition"], rows)).part(
        format!(
            "Each copy gets its original's key, value and headers, and {stamps}.\n\
         There is no undo, and consumers cannot tell a copy from an original."
        ),
    );
    page
}

fn render(receipt: &Receipt) -> String {
    let Receipt { asked, read, written, failed, written_before, uncommitted, compacted, .. } = *receipt;
    let figures = [asked, read, written, failed, written_before, uncommitted, compacted].map(cli::count);
    Page::default()
        .part(cli::table(
            &["asked", "read", "written", "failed", "written-before", "markers-or-aborted", "compacted"],
            [figures],
        ))
        .lines("taken by retention", &receipt.taken_by_retention)
        .lines("taken by compaction", &receipt.taken_by_compaction)
        .lines("failed", &receipt.failures)
        .part(match receipt {
            _ if receipt.succeeded() => "Replayed.",
            Receipt { interrupted: true, .. } => {
                "Interrupted. The same command goes on from here, and adds no duplicates."
            }
            _ if !receipt.failures.is_empty() => {
                "Incomplete. The same command goes on from here, and adds no duplicates."
            }
            Receipt { written_before: 1.., .. } => {
                "Nothing was written: an earlier run did it all. To copy it again, add a --label."
            }
            _ => "Nothing was written: the ranges hold no committed record.",
        })
        .text()
}
