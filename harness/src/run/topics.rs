//! The steps that change or look at topics.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cutover_wire::TopicPartition;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Run;
use super::admin::{all_ok, setting};
use crate::Result;
use crate::error::ensure;
use crate::history::{History, Logs, Standing};
use crate::scenario::{Alter, Inspect, Produce, Settings, Side, TopicAt, TopicShape, Trim, Truncate, Writes};

/// How many topics get their first records at once.
const PRODUCERS_AT_ONCE: usize = 16;
/// Under these a log rolls at every write, and the cleaner takes whatever has rolled.
const EAGER_CLEANER: [(&str, &str); 2] = [("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
/// A `compact` step waits for tombstones to go if they are kept for no longer than this many milliseconds.
const BRIEF: i64 = 1000;

impl Run<'_> {
    pub(super) async fn create_topics(&self, side: Side, topics: &[(&String, &TopicShape)]) -> Result<()> {
        if topics.is_empty() {
            return Ok(());
        }
        self.admin(side).create(topics).await?;
        for &(name, shape) in topics {
            self.state().shapes.insert((side, name.clone()), shape.clone());
            if side == Side::Source {
                self.note_source_topic(name, shape);
            }
        }
        let filled = topics.iter().filter(|(_, shape)| shape.records > 0).map(|&(name, shape)| Produce {
            topic: name.clone(),
            cluster: side,
            records: Some(shape.records),
            writes: Some(shape.writes.clone()),
            // What the target held beforehand is no part of the migration.
            stray: side == Side::Target,
            ..Produce::default()
        });
        let filled = stream::iter(filled.collect::<Vec<_>>()).map(Ok);
        filled
            .try_for_each_concurrent(PRODUCERS_AT_ONCE, |step| async move { self.produce(&step).await })
            .await
    }

    fn note_source_topic(&self, name: &str, shape: &TopicShape) {
        let mut history = self.ledger.lock();
        for index in 0..shape.partition_count() {
            let partition = TopicPartition::new(name, index);
            // An earlier topic of this name is history that the source has disowned.
            disown(&mut history, &partition, 0);
            history.source_starts.insert(partition, shape.start_of(index));
        }
        if !shape.stays {
            history.destinations.insert(name.into(), shape.becomes.as_deref().unwrap_or(name).into());
        }
        let policy =
            shape.settings.get("cleanup.policy").or(self.scenario.source.settings.get("log.cleanup.policy"));
        note_policy(&mut history, name, policy);
    }

    pub(super) async fn delete_topic(&self, at: &TopicAt) -> Result<()> {
        all_ok(self.admin(at.cluster).cluster.delete_topics(std::slice::from_ref(&at.topic)).await?).map(drop)
    }

    pub(super) async fn alter_topic(
        &self,
        Alter { topic, cluster, partitions, settings }: &Alter,
    ) -> Result<()> {
        let admin = self.admin(*cluster);
        if let Some(count) = partitions.map(i32::from) {
            all_ok(admin.cluster.grow_topics(&[(topic.clone(), count)].into(), false).await?)?;
            for index in (0..count).filter(|_| *cluster == Side::Source) {
                self.ledger
                    .lock()
                    .source_starts
                    .entry(TopicPartition::new(topic.as_str(), index))
                    .or_default();
            }
        }
        if !settings.is_empty() {
            admin.configure([(topic.clone(), setting(settings).collect())].into()).await?;
            note_policy(&mut self.ledger.lock(), topic, settings.get("cleanup.policy"));
            self.state()
                .shapes
                .entry((*cluster, topic.clone()))
                .or_default()
                .settings
                .extend(settings.clone());
        }
        Ok(())
    }

    pub(super) async fn trim(&self, Trim { topic, oldest, overtake }: &Trim) -> Result<()> {
        let mut cuts = BTreeMap::new();
        for partition in self.source.admin.partitions(&[topic]).await? {
            let live = self.ledger.lock().live_offsets(&partition);
            cuts.extend(live[..oldest.of(live.len())].last().map(|last| (partition, last + 1)));
        }
        if *overtake {
            let mut progress = self.progress.lock().await;
            progress.update(&self.target.admin, &self.ledger).await?;
            let mut history = self.ledger.lock();
            for (partition, &cut) in &cuts {
                let passed =
                    progress.passed(&history, partition).unwrap_or(0).max(history.source_start(partition));
                if passed < cut {
                    history.overtaken.entry(partition.clone()).or_insert(passed..cut).end = cut;
                }
            }
        } else if !self.stage.processes.lock().unwrap().is_empty() {
            self.await_copied(&cuts).await?;
        }
        let starts = all_ok(self.source.admin.cluster.delete_records(cuts).await)?;
        self.ledger.lock().source_starts.extend(starts);
        Ok(())
    }

    pub(super) async fn truncate(&self, Truncate { topic, newest }: &Truncate) -> Result<()> {
        for partition in self.source.admin.partitions(&[topic]).await? {
            let live = self.ledger.lock().live_offsets(&partition);
            if let Some(&cut) = live.get(live.len() - newest.of(live.len())) {
                self.source.admin.brokers.truncate(&partition, cut)?;
            }
        }
        for (partition, span) in self.source.admin.spans(&[topic]).await? {
            disown(&mut self.ledger.lock(), &partition, span.end);
        }
        Ok(())
    }

    /// No request makes a real broker clean a log, so this makes cleaning due and watches for the result.
    pub(super) async fn compact(&self, topic: &String) -> Result<()> {
        let source = &self.source.admin;
        let settings: Settings =
            self.state().shapes.get(&(Side::Source, topic.clone())).cloned().unwrap_or_default().settings;
        let configure = |value_of: &dyn Fn(&str, &str) -> Option<String>| {
            let changes = EAGER_CLEANER.map(|(name, eager)| (name.to_owned(), value_of(name, eager)));
            source.configure([(topic.clone(), changes.into())].into())
        };
        let expires = settings
            .get("delete.retention.ms")
            .and_then(|ms| ms.parse().ok())
            .is_some_and(|ms: i64| ms <= BRIEF);
        let spans = &source.spans(&[topic]).await?;
        let roll = &Produce {
            topic: topic.clone(),
            records: Some(spans.len() as u32),
            writes: Some(Writes::default()),
            ..Produce::default()
        };

        let eager = configure(&|_, eager| Some(eager.to_owned()));
        eager.await?;
        self.until(|| async move {
            self.produce(roll).await?;
            source.brokers.housekeep();
            self.target.admin.brokers.housekeep();
            let logs = source.skim(spans).await?;
            Ok(match removable(&self.ledger.lock(), &logs, expires) {
                0 => Ok(()),
                left => Err(format!("the cleaner has yet to remove {left} records")),
            })
        })
        .await?;
        let restore = configure(&|name, _| settings.get(name).cloned());
        restore.await
    }

    pub(super) async fn inspect(&self, due: &Inspect) -> Result<()> {
        let admin = self.admin(due.cluster);
        // A broker learns of a change a moment after the controller.
        let compare = async || {
            let spans = admin.spans(&[&due.topic]).await?;
            ensure!(
                spans.is_empty() == due.absent,
                "the topic {}",
                if due.absent { "exists" } else { "is absent" }
            );
            let count = spans.len();
            ensure!(due.partitions.is_none_or(|it| usize::from(it) == count), "it has {count} partitions");
            for (partition, span) in &spans {
                ensure!(due.end.is_none_or(|end| end == span.end), "{partition} ends at {}", span.end);
            }
            if !due.settings.is_empty() {
                let all = all_ok(admin.cluster.topic_configs(std::slice::from_ref(&due.topic)).await?)?;
                for (name, value) in &due.settings {
                    let found =
                        all.values().find_map(|all| all.get(name)?.value.as_deref()).unwrap_or("unset");
                    ensure!(found == value, "its {name} is {found}");
                }
            }
            Ok(())
        };
        for _ in 0..10 {
            if compare().await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
        compare().await
    }
}

fn note_policy(history: &mut History, topic: &str, policy: Option<&String>) {
    let destination: Option<Arc<str>> = history.destinations.get(topic).cloned();
    history.compacted.extend(destination.filter(|_| policy.is_some_and(|policy| policy.contains("compact"))));
}

/// Notes that a source partition no longer holds its records from `offset` on.
fn disown(history: &mut History, partition: &TopicPartition, offset: i64) {
    let History { writes, acknowledged, .. } = history;
    let Some(ids) = acknowledged.get_mut(&(Side::Source, partition.clone())) else { return };
    for id in ids.split_off(ids.partition_point(|&id| writes[id].offset() < Some(offset))) {
        writes[id].standing = Standing::Stray;
    }
}

/// How many records the cleaner would still remove.
fn removable(history: &History, logs: &Logs, tombstones_expire: bool) -> usize {
    let of_log = |log: &Vec<_>| {
        let mut keys = HashSet::new();
        let contents = log.iter().filter_map(|read| history.write_of(read)).map(|write| write.content);
        contents
            .filter(|it| it.key.is_none() || !keys.insert(it.key) || tombstones_expire && it.value.is_none())
            .count()
    };
    logs.values().map(of_log).sum()
}
