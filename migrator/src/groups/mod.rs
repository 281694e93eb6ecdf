//! Consumer groups: where they stand, and carrying their offsets to the target.

mod decision;
mod describe;
mod handover;
mod ledger;
mod reset;
mod round;
mod sync;

use std::collections::BTreeMap;

use cutover_wire::Cluster;
use cutover_wire::cluster::{Commits, Group};
use kafka_protocol::ResponseError;

pub use decision::{GroupOutcome, GroupSync, SyncedOffset};
pub use describe::{GroupDescription, GroupPartition, Member, describe};
pub use handover::{GroupMove, MoveOptions, MoveReport, move_groups};
pub(crate) use ledger::{Synced, forget_topics};
pub use reset::{
    Moment, OffsetLine, ResetOffset, ResetOptions, ResetReport, ResetTo, TopicScope, read_offsets, reset,
    write_offsets,
};
pub(crate) use round::Round;
pub use sync::{SyncOptions, SyncReport, sync};
pub(crate) use sync::{read_on_target, sync_in_background};
pub(crate) use sync::{readers_on_target, source_commits, sync_surveyed};

use crate::{Link, Result};

/// The groups that keep their place in commits. That leaves out share groups, Connect's workers and Cutover's own.
pub async fn consumer_groups(cluster: &Cluster) -> Result<Vec<String>> {
    let mut groups = cluster.list_groups().await?;
    groups.retain(|name, protocol| {
        !crate::link::is_own(name) && !matches!(&**protocol, "share" | "connect" | "sr")
    });
    Ok(groups.into_keys().collect())
}

/// The consumer groups on `cluster` that the link moves.
pub(crate) async fn linked_groups(link: &Link, cluster: &Cluster) -> Result<Vec<String>> {
    let mut groups = consumer_groups(cluster).await?;
    groups.retain(|group| link.config.includes_group(group));
    Ok(groups)
}

/// The members and commits of those of `names` that we may look at. A cluster can list more groups than that.
pub(crate) async fn examine(
    cluster: &Cluster,
    names: &[String],
) -> Result<BTreeMap<String, (Group, Commits)>> {
    let (groups, commits) =
        tokio::join!(cluster.describe_groups(names.to_vec()), cluster.commits(names.to_vec(), false));
    let (mut examined, mut denied) = (BTreeMap::new(), Vec::new());
    for ((name, group), commits) in groups.into_iter().zip(commits.into_values()) {
        match group.and_then(|group| Ok((group, commits?))) {
            Err(error) if error.is_denied() => denied.push(name),
            both => _ = examined.insert(name, both?),
        }
    }
    if !denied.is_empty() {
        let (label, denied) = (&cluster.config().label, crate::listed(denied));
        tracing::warn!("{label} cluster: these groups are left out, for lack of Describe on them: {denied}");
    }
    Ok(examined)
}

/// `2 members (billing-1 at 10.0.0.7, ...)`.
pub(crate) fn describe_members(group: &Group) -> String {
    let members =
        group.members.iter().map(|member| format!("{} at {}", member.client_id.escape_debug(), member.host));
    let count = group.members.len();
    format!("{count} member{} ({})", if count == 1 { "" } else { "s" }, crate::listed(members))
}

fn commit_failure(error: &cutover_wire::Error) -> String {
    match error.code() {
        Some(ResponseError::UnknownMemberId) => {
            format!("{error}. A consumer has joined it; stop it and try again")
        }
        _ => error.to_string(),
    }
}
