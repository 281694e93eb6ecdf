//! `cutover groups describe`

use cutover_migrator::groups::{GroupDescription, consumer_groups, describe};
use cutover_migrator::{Error, listed};
use serde::Serialize;

use super::{Names, Side};
use crate::cli::{self, ClusterArgs, Exit, LinkArgs, Outcome, Output, Page, cell};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    groups: Names,
    /// Only this cluster of the link
    #[arg(long, value_enum, conflicts_with = "bootstrap_server")]
    cluster: Option<Side>,
    #[command(flatten)]
    alone: ClusterArgs,
    #[command(flatten)]
    link: LinkArgs,
}

#[derive(Serialize)]
struct Described {
    groups: Vec<GroupDescription>,
}

pub async fn run(args: Args, out: Output) -> Outcome {
    let (alone, config, named) = (args.alone.endpoint(&args.link)?, args.link.config()?, args.groups.list());
    let sides =
        [Side::Source, Side::Target].into_iter().filter(|side| args.cluster.is_none_or(|only| only == *side));
    let endpoints = match &alone {
        Some(endpoint) => vec![(endpoint, "Kafka")],
        None => sides.map(|side| side.of(&config)).collect(),
    };
    let mut groups = Vec::new();
    for (endpoint, label) in endpoints {
        let (cluster, mut names) = (endpoint.connect(label).await?, named.clone());
        if names.is_empty() {
            names = consumer_groups(&cluster).await?;
            names.retain(|name| config.includes_group(name));
        }
        groups.extend(describe(&cluster, &names).await?);
    }
    let missing: Vec<_> =
        named.iter().filter(|name| groups.iter().all(|group| group.group != **name)).collect();
    if !missing.is_empty() {
        return Err(Error::Refused(format!(
            "there is no group {} that we may describe. Without a name, every group is listed",
            listed(missing)
        )));
    }
    groups.sort_by(|a, b| a.group.cmp(&b.group));
    out.report(&Described { groups }, |described| render(&described.groups, alone.is_none()));
    Ok(Exit::Done)
}

fn render(groups: &[GroupDescription], names_cluster: bool) -> String {
    let mut page = Page::default();
    for group in groups {
        let place = if names_cluster { format!(" on the {}", group.cluster) } else { String::new() };
        let members = cli::counted(group.members.len() as u64, "member");
        let rows = group.partitions.iter().map(|at| {
            let member = at.member.as_ref().map(|member| [&member.id, &member.host, &member.client_id]);
            [at.topic.clone(), at.partition.to_string()]
                .into_iter()
                .chain([at.oldest, at.newest, at.committed, at.lead, at.lag].map(cell))
                .chain([0, 1, 2].map(|column| cell(member.map(|member| member[column]))))
        });
        let header = [
            "topic",
            "partition",
            "oldest",
            "newest",
            "committed",
            "lead",
            "lag",
            "member",
            "host",
            "client-id",
        ];
        page.part(format!(
            "Group {}{place}: {}, {members}\n{}",
            group.group.escape_debug(),
            group.state,
            cli::table(&header, rows)
        ));
    }
    page.part(if groups.is_empty() { "There are no consumer groups." } else { "" }).text()
}
