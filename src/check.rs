//! `cutover check`.

use std::fmt::Write;

use cutover_migrator::check::{
    self, CheckOptions, ClusterSummary, Finding, Kind, Report, Severity, TopicPlan, TopicToCreate,
};
use serde::Serialize;

use crate::cli::{Exit, LinkArgs, Outcome, Output, bytes, count, counted, table, with_progress};

/// How many names share a line, and how many lines share a fix, unless `--all` is given.
const SHOWN: usize = 10;
const TOPICS_SHOWN: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// Read every record that is left to copy, not a sample from both ends of the logs
    #[arg(long)]
    full_scan: bool,
    /// Also ask for the permissions that undoing the move would take. Run it once the mirror has started
    #[arg(long)]
    reverse: bool,
    /// List every topic and finding, however many are alike
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let options =
        CheckOptions { full_scan: args.full_scan, reverse: args.reverse, ..CheckOptions::default() };
    let checking = check::connect_and_check(args.link.config()?, &options);
    let report = with_progress("reading", &options.meter, checking).await?;
    out.report(&report, |report| render(report, args.all));
    let unreachable =
        report.findings.iter().any(|finding| [Kind::Unreachable, Kind::LoginRefused].contains(&finding.kind));
    Ok(if unreachable { Exit::Unreachable } else { Exit::done_if(report.passed) })
}

fn render(report: &Report, all: bool) -> String {
    let clusters = [("Source", &report.source), ("Target", &report.target)];
    let clusters: Vec<_> =
        clusters.into_iter().filter_map(|(name, summary)| Some(cluster(name, summary.as_ref()?))).collect();
    let mut parts = vec![clusters.join("\n")];
    if !report.topics.is_empty() {
        parts.extend([topics(&report.topics, if all { usize::MAX } else { TOPICS_SHOWN }), totals(report)]);
    }
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    findings.sort_by_key(|finding| {
        (finding.severity, finding.kind, finding.cluster, &finding.fix, &finding.message)
    });
    let alike = findings
        .chunk_by(|a, b| (a.severity, a.kind, a.cluster, &a.fix) == (b.severity, b.kind, b.cluster, &b.fix));
    parts.extend(alike.map(|alike| paragraph(alike, if all { usize::MAX } else { SHOWN })));
    if !report.to_create.is_empty() {
        parts.push(
            report.to_create.iter().fold("Topics to create on the target:".to_owned(), |text, topic| {
                text + "\n" + &command(topic)
            }),
        );
    }
    let tally = |severity, noun| {
        counted(report.findings.iter().filter(|finding| finding.severity == severity).count() as u64, noun)
    };
    let verdict = if report.passed { "Ready to mirror" } else { "Not ready" };
    parts.push(format!(
        "{verdict}: {}, {}. Nothing was changed.",
        tally(Severity::Error, "error"),
        tally(Severity::Warning, "warning")
    ));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn cluster(name: &str, summary: &ClusterSummary) -> String {
    let who = summary.principal.as_ref().map(|principal| format!(" as {principal}")).unwrap_or_default();
    format!(
        "{name}: cluster {}, {}, {}{who}",
        summary.id,
        counted(summary.brokers as u64, "broker"),
        summary.protocol
    )
}

fn topics(plans: &[TopicPlan], limit: usize) -> String {
    let rows = plans.iter().take(limit).map(|plan| {
        let holes = match (plan.read_fully, plan.holes) {
            (true, holes) => count(holes as u64),
            (false, 0) => "none seen".to_owned(),
            (false, holes) => format!("~{}", count(holes as u64)),
        };
        [
            plan.name.clone(),
            some_of(&plan.sources, 3),
            word(&plan.action),
            plan.partitions.to_string(),
            plan.replication_factor.to_string(),
            plan.offsets.to_string(),
            count(plan.offsets_to_copy as u64),
            holes,
            plan.bytes.map_or_else(|| "-".to_owned(), bytes),
        ]
    });
    let text = table(
        &["topic", "from", "action", "partitions", "replicas", "offsets", "to copy", "holes", "size"],
        rows,
    );
    text + &more(plans.len(), limit, "\n")
}

fn totals(report: &Report) -> String {
    let partitions = report.topics.iter().map(|plan| plan.partitions as u64).sum();
    let mut text = [
        counted(report.topics.len() as u64, "topic"),
        counted(partitions, "partition"),
        counted(report.groups.len() as u64, "group"),
    ]
    .join(", ");
    let disk = &report.disk;
    let remote = Some(disk.remote_bytes).filter(|&remote| remote > 0);
    let sizes = [
        (disk.source_bytes, "on the source"),
        (remote, "of that in tiered storage"),
        (disk.needed_bytes, "still needed on the target"),
        (disk.free_bytes, "free there"),
    ];
    for (size, what) in sizes.into_iter().filter_map(|(size, what)| Some((bytes(size?), what))) {
        let _ = write!(text, "; {size} {what}");
    }
    text + "."
}

/// Findings that share a fix: a line for each message, naming all that it holds for.
fn paragraph(alike: &[&Finding], limit: usize) -> String {
    let first = alike[0];
    let mut text =
        format!("{} [{}] {} cluster", word(&first.severity), word(&first.kind), word(&first.cluster));
    let lines: Vec<_> =
        alike.chunk_by(|a, b| (&a.message, a.group.is_some()) == (&b.message, b.group.is_some())).collect();
    for same in lines.iter().take(limit) {
        let names: Vec<String> =
            same.iter().filter_map(|finding| finding.topic.clone().or(finding.group.clone())).collect();
        let noun = if same[0].group.is_some() { "group" } else { "topic" };
        let subject = match names.len() {
            0 => String::new(),
            1 => format!("{noun} {}: ", names[0]),
            _ => format!("each of the {noun}s {}: ", some_of(&names, limit)),
        };
        // A group's or a client's name is anyone's text, and must not steer the terminal.
        let _ = write!(text, "\n  {}", (subject + &same[0].message).replace(char::is_control, " "));
    }
    format!("{text}{}\n  -> {}.", more(lines.len(), limit, "\n  "), first.fix)
}

fn command(topic: &TopicToCreate) -> String {
    let quote = |text: String| match text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-=,".contains(&byte))
    {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    };
    let configs =
        topic.configs.iter().map(|(key, value)| format!(" --config {}", quote(format!("{key}={value}"))));
    format!(
        "  kafka-topics.sh --bootstrap-server \"$TARGET\" --create --topic {} --partitions {} --replication-factor {}{}",
        topic.name,
        topic.partitions,
        topic.replication_factor,
        configs.collect::<String>()
    )
}

fn some_of(names: &[String], limit: usize) -> String {
    let shown = names[..names.len().min(limit)].join(", ");
    if names.len() > limit { format!("{shown} and {} more", names.len() - limit) } else { shown }
}

fn more(total: usize, limit: usize, lead: &str) -> String {
    if total > limit { format!("{lead}and {} more, which --all lists", total - limit) } else { String::new() }
}

/// An enum's name, as `--json` spells it.
fn word(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}
