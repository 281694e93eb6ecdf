//! What we have committed on the target, and the turn-taking of those who commit.
//!
//! Kafka's commits are unconditional, so the state log orders them. A writer stores its intent, and commits only if
//! the view then shows no other intent for the group and no result newer than the one that it planned from. The
//! intent also lists the offsets, so that after a crash they are still known for ours.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::Commits;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::state::{Entry, StateLog, Stored};
use crate::{Link, Result};

/// Offsets by target topic and partition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Offsets(BTreeMap<String, BTreeMap<i32, i64>>);

/// What we last committed for a group. It is stored under the group's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Synced {
    pub offsets: Offsets,
    pub at: Timestamp,
    /// A hash of the source's commits, if the offsets are their exact translation.
    pub exact_for: Option<u64>,
    /// `groups move` has handed the group over, so no sync touches it.
    pub moved: bool,
}

/// A commit that may be on its way. It is stored under `group/writer`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Intent {
    offsets: Offsets,
    /// By then the commit has arrived or never will.
    until: Timestamp,
}

impl Stored for Synced {
    const KIND: &'static str = "group";
}

impl Stored for Intent {
    const KIND: &'static str = "group-intent";
}

impl Offsets {
    pub fn extend<'a>(&mut self, commits: impl IntoIterator<Item = (&'a TopicPartition, i64)>) {
        for (name, offset) in commits {
            self.0.entry(name.topic.to_string()).or_default().insert(name.partition, offset);
        }
    }

    fn has(&self, name: &TopicPartition, offset: i64) -> bool {
        self.0.get(&*name.topic).and_then(|topic| topic.get(&name.partition)) == Some(&offset)
    }
}

/// One group's records, as the view showed them at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Page {
    pub synced: Option<Synced>,
    intents: BTreeMap<String, Intent>,
}

impl Page {
    pub fn read(state: &StateLog, group: &str) -> Result<Self> {
        let mut intents = state.all::<Intent>(&format!("{group}/"))?;
        // A group's name may hold a slash.
        intents.retain(|name, _| !name[group.len() + 1..].contains('/'));
        Ok(Self { synced: state.get(group)?, intents })
    }

    pub fn is_moved(&self) -> bool {
        self.synced.as_ref().is_some_and(|synced| synced.moved)
    }

    /// Whether we committed this offset, or may have.
    pub fn is_ours(&self, name: &TopicPartition, offset: i64) -> bool {
        let intended = self.intents.values().map(|intent| &intent.offsets);
        self.synced.iter().map(|synced| &synced.offsets).chain(intended).any(|ours| ours.has(name, offset))
    }

    /// Whether someone's commit may be on its way.
    pub fn is_busy(&self, now: Timestamp) -> bool {
        self.intents.values().any(|intent| intent.until > now)
    }
}

/// One group's commit, decided from `page`.
pub(super) struct Write<'a> {
    pub page: &'a Page,
    pub commits: &'a Commits,
    /// What to store once it has arrived.
    pub result: Synced,
}

/// Commits for each group whose turn it is. A group that is absent from the answers lost its turn.
pub(super) async fn commit(
    link: &Link,
    state: &StateLog,
    writes: BTreeMap<&str, Write<'_>>,
) -> Result<BTreeMap<String, cutover_wire::Result<()>>> {
    let turn = link.config.lease.clamp(Duration::from_secs(4), Duration::from_secs(60));
    let (not_after, now, writer) =
        (Instant::now() + turn / 2, Timestamp::now(), uuid::Uuid::new_v4().simple());
    let (name, until) = (|group: &str| format!("{group}/{writer}"), now.checked_add(turn).unwrap_or(now));
    let intent = |write: &Write<'_>| Intent { offsets: write.result.offsets.clone(), until };
    let intents: Vec<_> =
        writes.iter().map(|(group, write)| Entry::put(&name(group), &intent(write))).collect();
    state.append(&intents).await?;

    let (mut commits, mut entries) = (BTreeMap::new(), Vec::new());
    for (&group, write) in &writes {
        let mut page = Page::read(state, group)?;
        page.intents.remove(&name(group));
        if page.synced == write.page.synced && !page.is_busy(now) {
            commits.insert(group.to_owned(), write.commits.clone());
        } else {
            entries.push(Entry::remove::<Intent>(&name(group)));
        }
    }
    let answers = link.target.commit(&commits, Some(not_after)).await;
    for (group, answer) in &answers {
        let write = &writes[group.as_str()];
        let mut settled = BTreeSet::from([name(group)]);
        match answer {
            Ok(()) => {
                entries.push(Entry::put(group, &write.result));
                settled.extend(write.page.intents.keys().cloned());
            }
            // The group has members, so nothing was stored.
            Err(error) if error.code() == Some(kafka_protocol::ResponseError::UnknownMemberId) => {}
            // Some partitions may have been stored, so the intent stays. Of a run of failures, only the first
            // and the latest are kept.
            Err(_) => {
                let mut earlier: Vec<_> = write.page.intents.iter().collect();
                earlier.sort_by_key(|(_, intent)| intent.until);
                settled = earlier.into_iter().skip(1).map(|(name, _)| name.clone()).collect();
            }
        }
        entries.extend(settled.iter().map(|name| Entry::remove::<Intent>(name)));
    }
    state.append(&entries).await?;
    Ok(answers)
}

/// Entries that forget the commits in topics whose copy is discarded, so that their groups are synced again.
pub(crate) fn forget_topics(state: &StateLog, topics: &[String]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (group, mut synced) in state.all::<Synced>("")? {
        if topics.iter().any(|topic| synced.offsets.0.contains_key(topic)) {
            // The offsets stay, since a broker deletes a topic's commits some time after the topic.
            (synced.exact_for, synced.moved) = (None, false);
            entries.push(Entry::put(&group, &synced));
        }
    }
    Ok(entries)
}
