//! What the operator's commands share: flags, the progress bar, and the wording of plans.

use std::fmt::Display;
use std::time::Duration;

use cutover_migrator::link::Endpoint;
use cutover_migrator::{Accept, Link, Meter, Result};

use super::{LinkArgs, Progress};

#[derive(clap::Args)]
pub struct AcceptArgs {
    /// Go on despite translated-offsets, lost-records or late-records
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub accept: Vec<Accept>,
}

#[derive(clap::Args)]
pub struct ExecuteArgs {
    /// Carry the plan out. Without it nothing changes
    #[arg(long)]
    pub execute: bool,
    /// Only print the plan, which is the default
    #[arg(long, conflicts_with = "execute")]
    dry_run: bool,
}

/// One cluster, named as Kafka's own tools do, for a command that also works without a link.
#[derive(clap::Args)]
#[command(next_help_heading = "One cluster, without a link")]
pub struct ClusterArgs {
    /// The cluster
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["link", "source", "target"])]
    bootstrap_server: Option<String>,
    /// A Kafka client properties file for it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["link", "source", "target"])]
    command_config: Option<std::path::PathBuf>,
}

impl ClusterArgs {
    /// The cluster, if the flags name one. Otherwise they must name a link.
    pub fn endpoint(&self, link: &LinkArgs) -> Result<Option<Endpoint>> {
        let endpoint =
            Endpoint { address: self.bootstrap_server.clone(), config: self.command_config.clone() };
        match (endpoint == Endpoint::default(), link.is_given()) {
            (true, false) => Err(cutover_migrator::Error::Input(
                "no cluster is named: pass --bootstrap-server HOST:PORT, or a link with --link FILE"
                    .to_owned(),
            )),
            (is_unnamed, _) => Ok((!is_unnamed).then_some(endpoint)),
        }
    }
}

/// Connects to the link, or with `without_source` to its target alone.
pub async fn connect(link: &LinkArgs, without_source: bool) -> Result<Link> {
    if without_source { Link::target_only(link.config()?).await } else { link.connect().await }
}

/// Shows `meter` on standard error while `work` runs.
pub async fn with_progress<T>(label: &'static str, meter: &Meter, work: impl Future<Output = T>) -> T {
    let show = async {
        let progress = Progress::new(label);
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            if let (done, total @ 1..) = meter.read() {
                progress.set(done, total);
            }
        }
    };
    tokio::select! { done = work => done, never = show => never }
}

/// A result for people: tables and sentences, with a blank line between its parts.
#[derive(Default)]
pub struct Page(Vec<String>);

impl Page {
    pub fn part(&mut self, text: impl Into<String>) -> &mut Self {
        self.0.push(text.into());
        self
    }

    /// One line for each item, after `label`. Nothing if there is none.
    pub fn lines<T: Display>(&mut self, label: &str, items: impl IntoIterator<Item = T>) -> &mut Self {
        let line = |item: T| format!("{label}: {}", item.to_string().replace(char::is_control, "\u{fffd}"));
        self.part(Vec::from_iter(items.into_iter().map(line)).join("\n"))
    }

    /// The last part of a command that needs `--execute`.
    pub fn conclude(&mut self, refusals: &[String], executed: bool, done: &str) -> String {
        self.lines("refused", refusals);
        match (refusals.is_empty(), executed) {
            (true, true) => self.part(done),
            (true, false) => {
                self.part("This is the plan, and nothing has changed. Add --execute to carry it out.")
            }
            (false, _) => self,
        }
        .text()
    }

    pub fn text(&self) -> String {
        Vec::from_iter(self.0.iter().filter(|part| !part.is_empty()).map(String::as_str)).join("\n\n")
    }
}

/// A cell that may be unknown.
pub fn cell(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// `1 topic`, `2 topics`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", super::count(number), if number == 1 { "" } else { "s" })
}
