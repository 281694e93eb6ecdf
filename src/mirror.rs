//! `cutover mirror`

use std::net::SocketAddr;
use std::time::Duration;

use cutover_migrator::Link;
use cutover_migrator::link::ByteRate;
use cutover_migrator::mirror::{self, MirrorOptions, MirrorReport, Monitor};

use crate::cli::{self, Exit, LinkArgs, Outcome, Output, Progress};
use crate::metrics;

#[derive(clap::Args)]
pub struct Args {
    /// Stop once all that the source holds now is copied
    #[arg(long)]
    until_caught_up: bool,
    /// The most to read from the source, such as 50MB/s
    #[arg(long, value_name = "RATE")]
    rate_limit: Option<ByteRate>,
    /// Serve Prometheus metrics at /metrics and a health check at /health, such as on 127.0.0.1:9464
    #[arg(long, value_name = "IP:PORT")]
    metrics: Option<SocketAddr>,
    #[command(flatten)]
    link: LinkArgs,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let mut config = args.link.config()?;
    config.rate_limit = args.rate_limit.or(config.rate_limit);
    let monitor = Monitor::default();
    if let Some(address) = args.metrics {
        metrics::serve(address, &config.name, monitor.clone())?;
    }
    let link = Link::connect(config).await?;
    let options = MirrorOptions { until_caught_up: args.until_caught_up, monitor: monitor.clone() };
    let report = tokio::select! {
        report = mirror::run(&link, options, cli::interrupted()) => report?,
        never = show_progress(&monitor) => match never {},
    };
    out.report(&report, render);
    Ok(Exit::done_if(if args.until_caught_up { report.caught_up } else { report.failures.is_empty() }))
}

pub async fn show_progress(monitor: &Monitor) -> std::convert::Infallible {
    let progress = Progress::new("mirroring");
    loop {
        tokio::time::sleep(Duration::from_millis(250)).await;
        let reading = monitor.read();
        progress.set(reading.records, reading.records + reading.lag as u64);
    }
}

pub fn render(report: &MirrorReport) -> String {
    let mut lines = vec![format!(
        "{} {} ({}) of {} in {}.",
        if report.caught_up { "Caught up: copied" } else { "Copied" },
        cli::counted(report.records, "record"),
        cli::bytes(report.bytes),
        cli::counted(report.topics as u64, "topic"),
        cli::duration(Duration::from_secs_f64(report.seconds)),
    )];
    lines.extend(report.lost.iter().map(|lost| {
        let (topic, partition, last) = (&lost.topic, lost.partition, lost.to + -1);
        format!("lost: retention deleted offsets {} to {last} of topic {topic} partition {partition} before they were copied", lost.from)
    }));
    lines.extend(
        report.paused.iter().map(|topic| format!("paused: topic {topic}. `cutover resume` lets it go on")),
    );
    lines.extend(report.failures.iter().map(|failure| format!("failed: {failure}")));
    lines.join("\n")
}
