//! `cutover groups reset`

use std::path::{Path, PathBuf};
use std::time::Duration;

use cutover_migrator::groups::{
    Moment, OffsetLine, ResetOffset, ResetOptions, ResetReport, ResetTo, TopicScope, read_offsets, reset,
    write_offsets,
};
use cutover_migrator::link::parse_duration;
use cutover_migrator::{Error, Result, yaml};
use jiff::Timestamp;

use super::{Names, Side};
use crate::cli::{self, ClusterArgs, ExecuteArgs, Exit, LinkArgs, Outcome, Output, Page};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("scope").args(["topic", "all_topics", "from_file"]).required(true).multiple(true)))]
#[command(group(clap::ArgGroup::new("who").args(["names", "group", "all_groups", "from_file"]).required(true).multiple(true)))]
pub struct Args {
    #[command(flatten)]
    groups: Names,
    /// A topic, or some of its partitions as in orders:0,1. It may be repeated
    #[arg(long, value_name = "TOPIC[:PARTITIONS]")]
    topic: Vec<TopicScope>,
    /// Every partition where the group has a commit
    #[arg(long, conflicts_with = "topic")]
    all_topics: bool,
    #[command(flatten)]
    to: To,
    /// The zone of a --to-datetime that names none, such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE", requires = "to_datetime")]
    time_zone: Option<String>,
    /// Go back this much further, in the records' own time
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    margin: Option<Duration>,
    /// Print the new offsets as CSV, for --from-file
    #[arg(long, conflicts_with = "json")]
    export: bool,
    /// Which cluster of the link
    #[arg(long, value_enum, default_value = "target", conflicts_with = "bootstrap_server")]
    cluster: Side,
    /// Accepted, so that a command line for Kafka's tool can be pasted
    #[arg(long, hide = true)]
    reset_offsets: bool,
    #[command(flatten)]
    execute: ExecuteArgs,
    #[command(flatten)]
    alone: ClusterArgs,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct To {
    /// To the log's start
    #[arg(long)]
    to_earliest: bool,
    /// To the log's end
    #[arg(long)]
    to_latest: bool,
    /// To where it is. With --export, this saves a group's offsets
    #[arg(long)]
    to_current: bool,
    /// To this offset, or the nearest in the log
    #[arg(long, value_name = "OFFSET", allow_negative_numbers = true)]
    to_offset: Option<i64>,
    /// To the first record at or after this time, such as 2025-03-31T14:30:00
    #[arg(long, value_name = "DATETIME")]
    to_datetime: Option<String>,
    /// To the first record that is at most this old, such as PT1H or 1h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    by_duration: Option<Duration>,
    /// By this many offsets; a negative number goes back
    #[arg(long, value_name = "OFFSETS", allow_negative_numbers = true)]
    shift_by: Option<i64>,
    /// To the offsets in a CSV file: [group,]topic,partition,offset
    #[arg(long, value_name = "FILE")]
    from_file: Option<PathBuf>,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let (groups, to) = (args.groups.list(), args.to.read(args.time_zone.as_deref())?);
    let cluster = match args.alone.endpoint(&args.link)? {
        Some(endpoint) => endpoint.connect("Kafka").await?,
        None => {
            let config = args.link.config()?;
            let (endpoint, label) = args.cluster.of(&config);
            endpoint.connect(label).await?
        }
    };
    let (names_groups, margin) = (groups.len() != 1, args.margin.unwrap_or_default());
    let options = ResetOptions { groups, topics: args.topic, to, margin, execute: args.execute.execute };
    let report = reset(&cluster, &options).await?;
    if args.export {
        out.text(csv(&report, names_groups, |at| Some(at.new)));
        eprintln!("{}", notes(&mut Page::default(), &report, names_groups));
    } else {
        out.report(&report, |report| notes(Page::default().part(table(report)), report, names_groups));
    }
    Ok(Exit::done_if(report.failures.is_empty()))
}

impl To {
    fn read(&self, zone: Option<&str>) -> Result<ResetTo> {
        let ago = |age| Moment::utc(Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH));
        Ok(match self {
            Self { to_earliest: true, .. } => ResetTo::Earliest,
            Self { to_latest: true, .. } => ResetTo::Latest,
            Self { to_offset: Some(offset), .. } => ResetTo::Offset(*offset),
            Self { shift_by: Some(by), .. } => ResetTo::Shift(*by),
            Self { by_duration: Some(age), .. } => ResetTo::Time(ago(*age)),
            Self { to_datetime: Some(text), .. } => {
                ResetTo::Time(Moment::parse(text, zone).map_err(Error::Input)?)
            }
            Self { from_file: Some(path), .. } => ResetTo::File(read_file(path)?),
            _ => ResetTo::Current,
        })
    }
}

fn read_file(path: &Path) -> Result<Vec<OffsetLine>> {
    read_offsets(&yaml::read(path)?).map_err(|cause| Error::Input(format!("{}: {cause}", path.display())))
}

fn csv(report: &ResetReport, names_groups: bool, offset: impl Fn(&ResetOffset) -> Option<i64>) -> String {
    write_offsets(report.offsets.iter().filter_map(|at| {
        let group = names_groups.then(|| at.group.clone());
        Some(OffsetLine { group, topic: at.topic.clone(), partition: at.partition, offset: offset(at)? })
    }))
}

fn table(report: &ResetReport) -> String {
    let rows = report.offsets.iter().map(|at| {
        let lag = (at.end - at.new).to_string();
        [
            at.group.clone(),
            at.topic.clone(),
            at.partition.to_string(),
            cli::cell(at.old),
            at.new.to_string(),
            lag,
        ]
    });
    cli::table(&["group", "topic", "partition", "old-offset", "new-offset", "new-lag"], rows)
}

fn notes(page: &mut Page, report: &ResetReport, names_groups: bool) -> String {
    let outside = report.offsets.iter().filter_map(|at| {
        Some(format!(
            "offset {} is outside topic {} partition {}, so {} is used",
            at.asked?, at.topic, at.partition, at.new
        ))
    });
    let (undo, had_none) =
        (csv(report, names_groups, |at| at.old), report.offsets.iter().any(|at| at.old.is_none()));
    page.lines(
        "time",
        report.time.iter().map(|moment| format!("{} (read in the time zone {})", moment.time, moment.zone)),
    )
    .lines("new group", &report.created)
    .lines("warning", outside);
    if report.executed && !undo.is_empty() {
        page.part(format!("To undo, save these lines and reset with --from-file:\n{}", undo.trim_end()));
    }
    if report.executed && had_none {
        page.part("To undo where there was no commit, use kafka-consumer-groups.sh --delete-offsets, or --delete for a new group.");
    }
    page.conclude(&report.failures, report.executed, "")
}
