//! One round of carrying commits over: read both clusters, decide, write.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Commit, Commits, Group};
use jiff::Timestamp;
use twox_hash::XxHash3_128;

use super::decision::{self, GroupOutcome, GroupSync, SyncedOffset};
use super::ledger::{self, Page, Synced, Write};
use super::{commit_failure, describe_members};
use crate::state::StateLog;
use crate::survey::{Survey, Surveyed};
use crate::translation::Translator;
use crate::{Link, Result, SourceOffset};

/// What was decided for some groups. Those without a commit in the link's topics are left out.
pub(crate) struct Round {
    pub plans: BTreeMap<String, Plan>,
}

pub(crate) struct Plan {
    pub report: GroupSync,
    /// Its commits on the target in the link's topics.
    pub found: Commits,
    /// What we would commit there.
    pub wanted: Commits,
    /// Waiting will not make it exact.
    pub(super) stuck: bool,
    pub(super) page: Page,
    /// Of its commits on the source, in the topics of this round.
    pub(super) digest: u64,
}

impl Round {
    /// Decides from the source's commits, which were read before `survey` so that the mirror is ahead of them.
    pub async fn plan(
        link: &Link,
        state: &StateLog,
        survey: &Survey,
        source: &BTreeMap<String, Commits>,
    ) -> Result<Self> {
        let topics: BTreeMap<&str, &Surveyed> = survey
            .topics
            .values()
            .flat_map(|topic| topic.sources.iter().map(move |name| (&**name, topic)))
            .collect();
        let (translator, mut plans) = (Translator::new(link, state), BTreeMap::new());
        for (group, commits) in source {
            let (mut offsets, mut note, mut stuck) = (Vec::new(), None, false);
            for (name, commit) in places(&topics, commits) {
                let topic = topics[&*name.topic];
                let (offset, why) = translate(&translator, topic, &name, commit).await?;
                stuck |= why.is_some() && topic.failures().next().is_some();
                note = note.or(why);
                offsets.push(offset);
            }
            if !offsets.is_empty() {
                let (wanted, reads_again) = decision::target_commits(&mut offsets);
                let outcome = GroupOutcome::Unchanged;
                let report = GroupSync { group: group.clone(), outcome, note, offsets, reads_again };
                // The page is read before the target's commits: a writer that comes between them shows in it later.
                let (page, digest) =
                    (Page::read(state, group)?, digest(commits, |topic| topics.contains_key(topic)));
                plans.insert(
                    group.clone(),
                    Plan { report, found: Commits::new(), wanted, stuck, page, digest },
                );
            }
        }
        let names: Vec<_> = plans.keys().cloned().collect();
        let (groups, commits) =
            tokio::join!(link.target.describe_groups(names.clone()), link.target.commits(names, false));
        for ((plan, group), commits) in
            plans.values_mut().zip(groups.into_values()).zip(commits.into_values())
        {
            match group.and_then(|group| Ok((group, commits?))) {
                Ok((group, commits)) => plan.judge(survey, &group, commits),
                Err(error @ cutover_wire::Error::Broker { .. }) => plan.fail(error.to_string()),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Self { plans })
    }

    /// Commits for the groups that `chosen` picks. Gives those that must try again, because another writer came first.
    pub(super) async fn write(
        &mut self,
        link: &Link,
        state: &StateLog,
        moved: bool,
        chosen: impl Fn(&Plan) -> bool,
    ) -> Result<BTreeSet<String>> {
        let now = Timestamp::now();
        let mut again: BTreeSet<_> =
            self.plans.iter().filter(|(_, plan)| chosen(plan)).map(|(name, _)| name.clone()).collect();
        let free = self.plans.iter().filter(|(name, plan)| again.contains(*name) && !plan.page.is_busy(now));
        let writes = free.map(|(name, plan)| {
            (
                name.as_str(),
                Write { page: &plan.page, commits: &plan.wanted, result: plan.result(now, moved) },
            )
        });
        for (name, answer) in ledger::commit(link, state, writes.collect()).await? {
            again.remove(&name);
            if let Err(error) = answer {
                self.plans.get_mut(&name).expect("it was planned").fail(commit_failure(&error));
            }
        }
        Ok(again)
    }
}

impl Plan {
    pub(super) fn is_exact(&self) -> bool {
        self.report.offsets.iter().all(|offset| offset.exact)
    }

    pub(super) fn fail(&mut self, cause: String) {
        (self.report.outcome, self.report.note) = (GroupOutcome::Failed, Some(cause));
    }

    fn judge(&mut self, survey: &Survey, group: &Group, mut found: Commits) {
        found.retain(|name, _| survey.topics.contains_key(&*name.topic));
        let report = &mut self.report;
        let name = &report.group;
        report.outcome = decision::outcome(&self.page, !group.members.is_empty(), &found, &self.wanted);
        if report.outcome == GroupOutcome::ActiveOnTarget {
            report.note = Some(format!("target cluster: group {name} has {}", describe_members(group)));
        } else if let Some((partition, offset)) = decision::own_commit(&self.page, &found, &self.wanted) {
            report.note = Some(format!(
                "target cluster: group {name} has committed offset {offset} of {partition} by itself"
            ));
        }
        self.found = found;
    }

    fn result(&self, at: Timestamp, moved: bool) -> Synced {
        let mut offsets = self.page.synced.clone().unwrap_or_default().offsets;
        offsets.extend(self.found.iter().chain(&self.wanted).map(|(name, commit)| (name, commit.offset)));
        Synced { offsets, at, exact_for: self.is_exact().then_some(self.digest), moved }
    }
}

/// A group's commits in the link's topics. Where it reads a merged topic and has no commit in a partition, it has
/// read nothing there, which must count when its places are compared.
fn places(topics: &BTreeMap<&str, &Surveyed>, commits: &Commits) -> Commits {
    let linked = commits.iter().filter(|(name, _)| topics.contains_key(&*name.topic));
    let mut places: Commits = linked.map(|(name, commit)| (name.clone(), commit.clone())).collect();
    let read: BTreeSet<_> = places.keys().map(|name| name.topic.clone()).collect();
    for name in Vec::from_iter(places.keys().cloned()) {
        let topic = topics[&*name.topic];
        for other in
            topic.sources.iter().filter(|other| topic.sources.len() > 1 && read.contains(other.as_str()))
        {
            let other = TopicPartition::new(other.as_str(), name.partition);
            if let Some(log) = topic.logs.get(&other) {
                places.entry(other).or_insert(Commit { offset: log.start.0, ..Commit::default() });
            }
        }
    }
    places
}

/// One commit on the target, and why it is not exact if it is not.
async fn translate(
    translator: &Translator<'_>,
    topic: &Surveyed,
    source: &TopicPartition,
    commit: Commit,
) -> Result<(SyncedOffset, Option<String>)> {
    let (copy, source_offset) = (topic.copy_of(source), SourceOffset(commit.offset));
    // Kafka takes a commit past the log's end, and the mirror would never get there.
    let last = match (&topic.promotion, topic.logs.get(source)) {
        (None, Some(log)) => log.end.max(topic.position(source)),
        _ => topic.position(source),
    };
    let offset = source_offset.min(last);
    let failure = topic.failure.as_ref().or(copy.and_then(|copy| copy.checkpoint.failure.as_ref()));
    let failure = failure.filter(|_| topic.promotion.is_none() || topic.failure.is_some());
    let mut target_offset = None;
    if failure.is_none() && copy.is_some_and(|copy| !copy.is_filling()) {
        target_offset = Some(translator.translate(topic, source, offset).await?);
    }
    let why = match failure {
        Some(failure) => Some(failure.to_string()),
        None => (!topic.has_reached(source, offset)).then(|| topic.explain_behind(source, offset)),
    };
    let (source_topic, target_topic) = (source.topic.to_string(), topic.name.clone());
    let (partition, exact, metadata) = (source.partition, why.is_none(), commit.metadata);
    Ok((
        SyncedOffset { source_topic, target_topic, partition, source_offset, target_offset, exact, metadata },
        why,
    ))
}

/// Tells whether a group's commits on the source have changed, in the topics that count.
pub(super) fn digest(commits: &Commits, counts: impl Fn(&str) -> bool) -> u64 {
    let mut bytes = Vec::new();
    for (name, commit) in commits.iter().filter(|(name, _)| counts(&name.topic)) {
        bytes.extend([name.topic.as_bytes(), commit.metadata.as_bytes()].join(&0));
        bytes.extend([name.partition.into(), commit.offset].map(i64::to_le_bytes).as_flattened());
    }
    XxHash3_128::oneshot(&bytes) as u64
}
