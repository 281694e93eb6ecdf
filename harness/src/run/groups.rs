//! The steps of consumer groups, and the notes on where groups stand.

use std::collections::BTreeMap;
use std::sync::Arc;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Commit, Commits};

use super::Run;
use super::admin::{Spans, all_ok};
use crate::Result;
use crate::history::{Due, Position};
use crate::scenario::{Consume, GroupShape, Share, Side};
use crate::workload::{Consumption, Task};

/// A consumer that has been started.
pub(super) struct Running {
    step: Consume,
    /// Gives the first offset read in each partition.
    task: Task<BTreeMap<TopicPartition, i64>>,
}

impl Run<'_> {
    pub(super) fn group(&self, name: &str) -> Result<&GroupShape> {
        Ok(self.scenario.source.groups.get(name).ok_or("the source has no such group")?)
    }

    /// The topics that a group reads on one cluster.
    fn topics_of(&self, group: &str, side: Side) -> Result<Vec<Arc<str>>> {
        let history = self.ledger.lock();
        let mut topics: Vec<Arc<str>> =
            Vec::from_iter(self.group(group)?.topics.iter().filter_map(|topic| match side {
                Side::Source => Some(topic.as_str().into()),
                Side::Target => history.destinations.get(topic.as_str()).cloned(),
            }));
        topics.sort();
        topics.dedup();
        Ok(topics)
    }

    /// Puts each group right after its share of the records of each partition.
    pub(super) async fn commit(&self, side: Side, groups: &[(&String, &GroupShape, Share)]) -> Result<()> {
        let mut commits = BTreeMap::new();
        for &(name, group, consumed) in groups {
            let spans = self.admin(side).spans(&group.topics).await?;
            let history = self.ledger.lock();
            let offsets = spans.into_iter().map(|(partition, span)| {
                let live = match side {
                    Side::Source => history.live_offsets(&partition),
                    Side::Target => span.clone().collect(),
                };
                let offset = live[..consumed.of(live.len())].last().map_or(span.start, |last| last + 1);
                (partition, Commit { offset, metadata: String::new() })
            });
            commits.insert(name.clone(), offsets.collect::<Commits>());
        }
        if !commits.is_empty() {
            all_ok(self.admin(side).cluster.commit(&commits, None).await)?;
        }
        for (group, offsets) in commits {
            let noted =
                offsets.into_iter().map(|(partition, it)| ((side, group.clone(), partition), it.offset));
            self.ledger.lock().commits.extend(noted);
        }
        Ok(())
    }

    pub(super) async fn consume(&self, step: &Consume) -> Result<()> {
        let (admin, topics) = (self.admin(step.cluster), self.topics_of(&step.group, step.cluster)?);
        let consumption = Consumption {
            group: step.group.clone(),
            topics: topics.iter().map(ToString::to_string).collect(),
            partitions: if step.background { None } else { Some(admin.partitions(&topics).await?.len()) },
            access: admin.brokers.access(step.user.as_deref()),
            timeout: self.timeout(),
        };
        let running = Running { step: step.clone(), task: Task::spawn(move |stop| consumption.run(stop)) };
        if step.background {
            self.state().consumers.push(running);
            return Ok(());
        }
        self.note_consumption(running).await
    }

    pub(super) async fn stop_consumers(&self) -> Result<()> {
        let consumers = std::mem::take(&mut self.state().consumers);
        consumers.iter().for_each(|consumer| consumer.task.stop());
        for consumer in consumers {
            self.note_consumption(consumer).await?;
        }
        Ok(())
    }

    async fn note_consumption(&self, Running { step, task }: Running) -> Result<()> {
        let Consume { group, cluster: side, .. } = step;
        let firsts = task.join().await?;
        let mut commits = self.admin(side).commits(&group).await?;
        if side == Side::Target {
            let spans = self.target.admin.spans(&self.topics_of(&group, side)?).await?;
            for (partition, &first) in &firsts {
                // After a commit of its own, the next record need not have that very offset.
                let due = self.ledger.lock().due(&group, partition).filter(|due| !matches!(due, Due::At(_)));
                let read = due.map(|due| {
                    self.position(&group, "at its first read", partition, &spans, Some((first, -1)), due)
                });
                self.ledger.lock().positions.extend(read);
            }
            // Where it read nothing, the commit is still the migrator's.
            commits.retain(|partition, _| firsts.contains_key(partition));
            self.state().arrived.insert(group.clone());
        }
        let noted =
            commits.into_iter().map(|(partition, (offset, _))| ((side, group.clone(), partition), offset));
        self.ledger.lock().commits.extend(noted);
        Ok(())
    }

    /// Where a group stands on the target, in each partition in which it has a place.
    pub(super) async fn positions(
        &self,
        group: &str,
        occasion: &'static str,
    ) -> Result<(Vec<Position>, Spans)> {
        // The commits first: a log only grows, so a commit past this end was past the end.
        let commits = self.target.admin.commits(group).await?;
        let spans = self.target.admin.spans(&self.topics_of(group, Side::Target)?).await?;
        let positions = spans.keys().filter_map(|partition| {
            let due = self.ledger.lock().due(group, partition)?;
            Some(self.position(group, occasion, partition, &spans, commits.get(partition).copied(), due))
        });
        Ok((positions.collect(), spans))
    }

    /// `commit` is an offset and its leader epoch.
    pub(super) fn position(
        &self,
        group: &str,
        occasion: &'static str,
        partition: &TopicPartition,
        spans: &Spans,
        commit: Option<(i64, i32)>,
        due: Due,
    ) -> Position {
        let epoch = self.target.admin.cluster.cached().partition(partition).map(|(_, it)| it.leader_epoch);
        Position {
            group: group.to_owned(),
            occasion,
            partition: partition.clone(),
            offset: commit.map(|(offset, _)| offset),
            epoch_is_ahead: commit.map(|(_, epoch)| epoch) > epoch,
            log: spans.get(partition).cloned().unwrap_or_default(),
            due,
        }
    }

    pub(super) async fn note_arrival(&self, group: &str, occasion: &'static str) -> Result<()> {
        let (positions, _) = self.positions(group, occasion).await?;
        self.ledger.lock().positions.extend(positions);
        self.state().arrived.insert(group.to_owned());
        Ok(())
    }

    /// A sync may leave a group out, or behind. It may not put it ahead.
    pub(super) async fn note_synced_groups(&self) -> Result<()> {
        let is_reading = |group: &String| self.state().consumers.iter().any(|it| it.step.group == *group);
        for group in self.scenario.source.groups.keys().filter(|group| !is_reading(group)) {
            let (positions, _) = self.positions(group, "after a sync").await?;
            let synced =
                positions.into_iter().filter(|position| position.offset.is_some()).map(|it| match it.due {
                    Due::After(commits) => Position { due: Due::NotPast(commits), ..it },
                    _ => it,
                });
            self.ledger.lock().positions.extend(synced);
        }
        Ok(())
    }

    pub(super) async fn note_reset(&self, group: &str, topic: &str, time: i64) -> Result<()> {
        let commits = self.target.admin.commits(group).await?;
        let spans = self.target.admin.spans(&[topic]).await?;
        for partition in spans.keys() {
            let commit = commits.get(partition).copied();
            let position =
                self.position(group, "after its reset", partition, &spans, commit, Due::Time(time));
            let mut history = self.ledger.lock();
            history.positions.push(position);
            history
                .commits
                .extend(commit.map(|(offset, _)| ((Side::Target, group.into(), partition.clone()), offset)));
        }
        Ok(())
    }
}
