//! What to commit for one group, and whether we may. It does no I/O.

use std::collections::BTreeMap;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Commit, Commits};
use serde::Serialize;

use super::ledger::Page;
use crate::{SourceOffset, TargetOffset};

/// What a sync does with one group.
#[derive(Clone, Debug, Serialize)]
pub struct GroupSync {
    /// The group.
    pub group: String,
    /// What became of it, or would.
    pub outcome: GroupOutcome,
    /// Why it is not exact, or failed.
    pub note: Option<String>,
    /// Its commits in the link's topics.
    pub offsets: Vec<SyncedOffset>,
    /// The most that it reads again, because several topics are merged into one.
    pub reads_again: u64,
}

/// What became of a group in a sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum GroupOutcome {
    /// Its offsets are written.
    Synced,
    /// The target already had them.
    Unchanged,
    /// It has members on the target, and is left alone.
    ActiveOnTarget,
    /// It has commits on the target that are not ours, and is left alone.
    MovedOn,
    /// `groups move` has handed it over, and it is left alone.
    Moved,
    /// The target refused, or another writer kept its turn.
    Failed,
}

/// One source commit, and the target's commit for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SyncedOffset {
    /// The topic on the source.
    pub source_topic: String,
    /// The topic on the target.
    pub target_topic: String,
    /// The partition, on both clusters.
    pub partition: i32,
    /// The commit on the source.
    pub source_offset: SourceOffset,
    /// The commit on the target, unless the partition is not ready for one.
    pub target_offset: Option<TargetOffset>,
    /// Whether the mirror has reached the commit. If not, the target's is capped at the copy's end.
    pub exact: bool,
    #[serde(skip)]
    pub(super) metadata: String,
}

impl SyncedOffset {
    fn target(&self) -> TopicPartition {
        TopicPartition::new(self.target_topic.as_str(), self.partition)
    }
}

/// The commits for the target, and how much a merge makes the group read again at most.
///
/// Where sources share a partition, the group goes to the earliest of its places, and so skips nothing.
pub(super) fn target_commits(offsets: &mut [SyncedOffset]) -> (Commits, u64) {
    let mut shared = BTreeMap::<_, Vec<&mut SyncedOffset>>::new();
    for offset in offsets {
        shared.entry(offset.target()).or_default().push(offset);
    }
    let (mut commits, mut again) = (Commits::new(), 0);
    for (name, mut sources) in shared {
        sources.sort_by_key(|source| source.target_offset);
        let (earliest, latest) = (sources[0].target_offset, sources[sources.len() - 1].target_offset);
        if let Some((earliest, latest)) = earliest.zip(latest) {
            commits.insert(name, Commit { offset: earliest.0, metadata: sources[0].metadata.clone() });
            again += (latest - earliest) as u64;
        }
        sources.into_iter().for_each(|source| source.target_offset = earliest);
    }
    (commits, again)
}

/// The first commit on the target that is neither ours nor what we would write.
pub(super) fn own_commit<'a>(
    page: &Page,
    found: &'a Commits,
    wanted: &Commits,
) -> Option<(&'a TopicPartition, i64)> {
    found.iter().map(|(name, commit)| (name, commit.offset)).find(|&(name, offset)| {
        !page.is_ours(name, offset) && wanted.get(name).is_none_or(|wanted| wanted.offset != offset)
    })
}

/// `found` holds the group's commits on the target in the link's topics.
pub(super) fn outcome(page: &Page, is_active: bool, found: &Commits, wanted: &Commits) -> GroupOutcome {
    if is_active {
        GroupOutcome::ActiveOnTarget
    } else if own_commit(page, found, wanted).is_some() {
        GroupOutcome::MovedOn
    } else if page.is_moved() {
        GroupOutcome::Moved
    } else if wanted.iter().all(|(name, commit)| found.get(name) == Some(commit)) {
        GroupOutcome::Unchanged
    } else {
        GroupOutcome::Synced
    }
}

#[cfg(test)]
mod tests {
    use super::super::Synced;
    use super::*;

    fn at(offset: i64) -> Commits {
        Commits::from([(TopicPartition::new("all", 0), Commit { offset, metadata: String::new() })])
    }

    fn place(source_topic: &str, target_offset: Option<i64>) -> SyncedOffset {
        SyncedOffset {
            source_topic: source_topic.to_owned(),
            target_topic: "all".to_owned(),
            partition: 0,
            source_offset: SourceOffset(1),
            target_offset: target_offset.map(TargetOffset),
            exact: true,
            metadata: String::new(),
        }
    }

    #[test]
    fn a_merge_sends_a_group_to_its_earliest_place() {
        assert_eq!(target_commits(&mut [place("a", Some(70)), place("b", Some(40))]), (at(40), 30));
        assert_eq!(target_commits(&mut [place("a", Some(70)), place("b", None)]), (Commits::new(), 0));
    }

    #[test]
    fn only_our_own_commit_is_overwritten() {
        let (mut synced, mut page) = (Synced::default(), Page::default());
        synced.offsets.extend([(&TopicPartition::new("all", 0), 5)]);
        page.synced = Some(synced);
        assert_eq!(outcome(&page, false, &Commits::new(), &at(0)), GroupOutcome::Synced);
        assert_eq!(outcome(&page, false, &at(5), &at(9)), GroupOutcome::Synced);
        assert_eq!(outcome(&page, false, &at(5), &at(2)), GroupOutcome::Synced);
        assert_eq!(outcome(&page, false, &at(9), &at(9)), GroupOutcome::Unchanged);
        assert_eq!(outcome(&page, false, &at(7), &at(9)), GroupOutcome::MovedOn);
        assert_eq!(outcome(&page, true, &at(5), &at(9)), GroupOutcome::ActiveOnTarget);
        page.synced.as_mut().unwrap().moved = true;
        assert_eq!(outcome(&page, false, &at(5), &at(9)), GroupOutcome::Moved);
    }
}
