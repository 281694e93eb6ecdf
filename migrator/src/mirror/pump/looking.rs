//! Looks at both clusters for the partitions that have lost their place, many at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use cutover_wire::cluster::{Isolation, Metadata, OffsetAt, PerPartition};
use cutover_wire::{Cluster, TopicPartition};
use kafka_protocol::ResponseError;
use tokio::time::Instant;
use uuid::Uuid;

use super::slot::Leader;
use super::{Context, Hold, Id, Pump};
use crate::checkpoint::{Checkpoint, Failure, FailureKind};
use crate::mirror::partition::{Look, SourceLog};
use crate::progress::{Proof, Scan, scan};
use crate::{Error, Result, SourceOffset, TargetOffset};

const CONCURRENT_LOOKS: usize = 3;
/// Partitions that fail together become due within a moment of each other, and should share a look.
const GATHER: Duration = Duration::from_millis(2);

struct Question {
    checkpoint: Checkpoint,
    hold: Arc<Hold>,
    needs_producer: bool,
}

struct Found {
    look: Look,
    leader: Leader,
    /// Each lane's leader and stable end.
    lanes: Vec<(Leader, SourceOffset)>,
}

#[derive(Clone)]
enum Setback {
    Retry(Error),
    Failed(Failure),
    /// Its source topic does not exist, as far as one broker knows.
    Orphaned(Arc<str>),
    /// Another worker has claimed it.
    Fenced,
}

impl<E: Into<Error>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Retry(error.into())
    }
}

impl Pump {
    /// Starts a look for the partitions that are due. Gives the time when the next will be.
    pub(super) fn look(&mut self, now: Instant) -> Option<Instant> {
        let &(first, _) = self.to_look.first().filter(|_| self.looks < CONCURRENT_LOOKS)?;
        if now < first + GATHER {
            return Some(first + GATHER);
        }
        let (mut questions, mut ids) = (BTreeMap::new(), BTreeMap::new());
        let later = self.to_look.split_off(&(now, Id::MAX));
        for (at, id) in std::mem::replace(&mut self.to_look, later) {
            let Some(slot) = self.slots.get_mut(&id).filter(|slot| slot.partition.wants_look() == Some(at))
            else {
                continue;
            };
            slot.partition.begin_look(now);
            let (checkpoint, needs_producer) =
                (slot.partition.checkpoint().clone(), slot.partition.needs_producer());
            questions.insert(
                slot.partition.name().clone(),
                Question { checkpoint, hold: slot.hold.clone(), needs_producer },
            );
            ids.insert(slot.partition.name().clone(), id);
        }
        if !ids.is_empty() {
            self.looks += 1;
            let context = self.context.clone();
            self.delegate(async move { look(&context, questions).await }, |pump, mut found| {
                pump.looks -= 1;
                for (name, id) in ids {
                    let outcome = found.as_mut().map_err(|error| Setback::Retry(error.clone()));
                    pump.on_look(
                        id,
                        outcome.and_then(|found| found.remove(&name).unwrap_or(Err(Setback::Fenced))),
                    );
                }
            });
        }
        self.to_look.first().map(|&(at, _)| at + GATHER)
    }

    fn on_look(&mut self, id: Id, outcome: Result<Found, Setback>) {
        let (now, grace) = (Instant::now(), self.context.link.config.lease);
        match outcome {
            Ok(Found { look, leader, lanes }) => {
                for (leader, _) in &lanes {
                    let inlet = self.inlets.of(leader.broker, id);
                    inlet.session.restart();
                    inlet.hurried = true;
                }
                self.tending.to_trim.insert(id);
                self.change(id, |slot| {
                    for ((reading, source), (leader, stable)) in
                        slot.lanes.iter_mut().zip(&look.sources).zip(lanes)
                    {
                        (reading.leader, reading.start) = (leader, source.start);
                        reading.goal.get_or_insert(stable);
                    }
                    (slot.leader, slot.target_start, slot.orphaned_at) = (leader, look.start, None);
                    slot.partition.on_look(look);
                });
            }
            Err(Setback::Retry(error)) => {
                self.context.complain(error);
                self.change(id, |slot| slot.partition.lose_track(now));
            }
            Err(Setback::Failed(failure)) => _ = self.change(id, |slot| slot.partition.fail(failure)),
            // One broker's word is not enough: it may just have started.
            Err(Setback::Orphaned(topic)) => {
                self.change(id, |slot| match now > *slot.orphaned_at.get_or_insert(now) + grace {
                    true => slot.partition.fail(Failure::replaced(FailureKind::SourceReplaced, &topic)),
                    false => slot.partition.lose_track(now),
                });
            }
            Err(Setback::Fenced) => self.remove(id),
        }
    }
}

async fn look(
    context: &Context,
    questions: BTreeMap<TopicPartition, Question>,
) -> Result<BTreeMap<TopicPartition, Result<Found, Setback>>> {
    let mut epochs = BTreeMap::new();
    for (name, question) in &questions {
        let lanes = question.checkpoint.lanes.iter();
        epochs.extend(
            lanes.map(|lane| (TopicPartition::new(lane.topic.clone(), name.partition), lane.leader_epoch)),
        );
    }
    let needs_producer = questions.values().any(|question| question.needs_producer);
    let producer =
        async { if needs_producer { context.target.new_producer().await.map(Some) } else { Ok(None) } };
    let unnamed = questions.keys().map(|name| (name.clone(), None)).collect();
    let (source, target, producer) = tokio::try_join!(
        Logs::read(&context.source, epochs, Isolation::Committed),
        Logs::read(&context.target, unnamed, Isolation::Uncommitted),
        producer
    )?;

    let (mut found, mut scans, mut asked) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (name, Question { checkpoint, hold, needs_producer }) in questions {
        asked.insert(name.clone(), (checkpoint.generation, hold.record.follows_log_start));
        let outcome = compare(&name, &checkpoint, &hold, &source, &target).map(|mut found| {
            found.look.producer = producer.filter(|_| needs_producer);
            scans.insert(name.clone(), Scan { checkpoint, start: found.look.start, end: found.look.end });
            found
        });
        found.insert(name, outcome);
    }
    let mut read_on_target = BTreeMap::new();
    for (name, scanned) in scan(&context.target, scans, Proof::EveryBatch).await {
        let Some(outcome) = found.get_mut(&name) else { continue };
        match (scanned, outcome.as_mut()) {
            (Err(error), _) => *outcome = Err(error.into()),
            (Ok(Checkpoint { failure: Some(failure), .. }), _) => *outcome = Err(Setback::Failed(failure)),
            (Ok(checkpoint), Ok(Found { look, .. })) => {
                let mut lanes = checkpoint.lanes.iter().zip(&look.sources);
                if asked[&name].1 && lanes.any(|(lane, source)| lane.begun && source.start > lane.position) {
                    if !read_on_target.contains_key(&name.topic) {
                        let read =
                            crate::groups::read_on_target(&context.link, &context.state, &name.topic).await?;
                        read_on_target.insert(name.topic.clone(), read);
                    }
                    look.read_on_target = read_on_target[&name.topic];
                }
            }
            _ => {}
        }
    }
    // Last, so that a successor's writes are never taken for a stranger's.
    context.state.catch_up().await?;
    found.retain(|name, _| context.state.generation(name) == Some(asked[name].0));
    Ok(found)
}

fn compare(
    name: &TopicPartition,
    checkpoint: &Checkpoint,
    hold: &Hold,
    source: &Logs,
    target: &Logs,
) -> Result<Found, Setback> {
    let (leader, [start, end, true_end]) = match target.get(name, hold.record.id, FailureKind::TargetReplaced)
    {
        Err(Setback::Orphaned(_)) => Err(target.absent(name).into()),
        found => found,
    }?;
    if true_end >= 0 && true_end != end {
        // The high watermark hides a write that is still being replicated.
        return Err(target
            .cluster
            .check(name, ResponseError::OffsetNotAvailable.code(), None)
            .unwrap_err()
            .into());
    }
    let (start, end) = (TargetOffset(start), TargetOffset(end));
    if end < checkpoint.end {
        return Err(Setback::Failed(Failure::truncated(name, end, checkpoint.end)));
    }
    let look = Look { start, end, sources: Vec::new(), read_on_target: false, producer: None };
    let mut found = Found { look, leader, lanes: Vec::new() };
    for lane in &checkpoint.lanes {
        let name = TopicPartition::new(lane.topic.clone(), name.partition);
        let id = hold.record.sources.get(&*lane.topic).copied().unwrap_or_default();
        let (leader, [start, stable, epoch_end]) = source.get(&name, id, FailureKind::SourceReplaced)?;
        // Before Kafka 2.8 topics have no ids, but a new one starts its epochs again.
        if id.is_nil() && leader.epoch >= 0 && Some(leader.epoch) < lane.leader_epoch {
            return Err(Setback::Failed(Failure::replaced(FailureKind::SourceReplaced, &lane.topic)));
        }
        // A log in an old message format keeps no epochs.
        let end = if epoch_end < 0 { stable } else { epoch_end };
        found.look.sources.push(SourceLog { start: SourceOffset(start), end: SourceOffset(end) });
        found.lanes.push((leader, SourceOffset(stable)));
    }
    Ok(found)
}

/// One cluster's answers about a set of partitions.
struct Logs {
    cluster: Cluster,
    metadata: Arc<Metadata>,
    /// The earliest offsets, the latest, and where the epochs end.
    offsets: [PerPartition<i64>; 3],
}

impl Logs {
    async fn read(
        cluster: &Cluster,
        epochs: BTreeMap<TopicPartition, Option<i32>>,
        isolation: Isolation,
    ) -> cutover_wire::Result<Self> {
        let topics: BTreeSet<_> = epochs.keys().map(|name| name.topic.clone()).collect();
        let metadata = cluster.describe_topics(topics).await?;
        let names = Vec::from_iter(epochs.keys().cloned());
        let offsets = tokio::join!(
            cluster.offsets(names.clone(), OffsetAt::Earliest, isolation),
            cluster.offsets(names, OffsetAt::Latest, isolation),
            cluster.epoch_ends(epochs)
        );
        Ok(Self { cluster: cluster.clone(), metadata, offsets: offsets.into() })
    }

    fn get(
        &self,
        name: &TopicPartition,
        id: Uuid,
        replaced: FailureKind,
    ) -> Result<(Leader, [i64; 3]), Setback> {
        let Some((topic, partition)) = self.metadata.partition(name) else {
            let error = self.absent(name);
            let gone = error.code() == Some(ResponseError::UnknownTopicOrPartition);
            return Err(if gone { Setback::Orphaned(name.topic.clone()) } else { error.into() });
        };
        // A cluster that is upgraded past 2.8 gives its topics their first ids.
        if !id.is_nil() && topic.id != id {
            return Err(Setback::Failed(Failure::replaced(replaced, &name.topic)));
        }
        let [start, end, epoch_end] = self.offsets.each_ref().map(|answers| answers[name].clone());
        let leader = Leader { broker: partition.leader, epoch: partition.leader_epoch, topic_id: topic.id };
        Ok((leader, [start?, end?, epoch_end?]))
    }

    fn absent(&self, name: &TopicPartition) -> cutover_wire::Error {
        let code =
            self.metadata.missing.get(&name.topic).copied().unwrap_or(ResponseError::UnknownTopicOrPartition);
        self.cluster.check(name, code.code(), None).unwrap_err()
    }
}
