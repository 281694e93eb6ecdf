//! Waits on conditions.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use cutover_wire::TopicPartition;
use tokio::time::sleep;

use super::Run;
use super::progress::stable_ends;
use super::steps::says;
use crate::Result;
use crate::checker::misplacement;
use crate::error::ensure;
use crate::outcome::Sample;
use crate::scenario::{Step, TopicState, Wait};
use crate::subject::Operation;

const SAMPLE_EVERY: Duration = Duration::from_millis(200);

/// One look at a condition: it holds, or this is what is still missing.
type Look = Result<(), String>;

fn unless(holds: bool, missing: impl FnOnce() -> String) -> Look {
    if holds { Ok(()) } else { Err(missing()) }
}

impl Run<'_> {
    pub(super) async fn wait(&self, condition: &Wait) -> Result<()> {
        match condition {
            Wait::CaughtUp => {
                let ends = stable_ends(&self.ledger.lock());
                self.until(|| self.is_caught_up(&ends)).await
            }
            Wait::Copied(topic) => {
                let mut ends = stable_ends(&self.ledger.lock());
                ends.retain(|partition, _| *partition.topic == **topic);
                self.await_copied(&ends).await
            }
            Wait::Mirrored(share) => {
                self.await_counts(|written, mirrored| mirrored >= share.of(written)).await
            }
            Wait::More(more) => {
                let (_, before) = self.counts().await?;
                self.await_counts(|_, mirrored| mirrored >= before + *more as usize).await
            }
            Wait::Written(more) => {
                let written = || self.ledger.lock().acknowledged.values().map(Vec::len).sum::<usize>();
                let goal = written() + *more as usize;
                self.until(|| async { Ok(unless(written() >= goal, || "nothing more is written".into())) })
                    .await
            }
            Wait::Fired => self.until(|| async { Ok(self.all_fired()) }).await,
            Wait::FiredOrCaughtUp => {
                let (ends, proxies) =
                    (stable_ends(&self.ledger.lock()), [&self.source.proxy, &self.target.proxy]);
                self.until(|| async {
                    if proxies.iter().any(|proxy| proxy.has_fired()) {
                        Ok(Ok(()))
                    } else {
                        self.is_caught_up(&ends).await
                    }
                })
                .await?;
                proxies.iter().for_each(|proxy| proxy.retire_optional());
                Ok(())
            }
            Wait::Synced(group) => self.until(|| self.is_synced(group)).await,
            Wait::Forgotten(topic) => {
                self.until(|| async {
                    ensure!(!self.target.admin.partitions(&[topic]).await?.is_empty(), "the target lacks it");
                    self.target.admin.brokers.housekeep();
                    let producers = self.target.admin.remembered_producers(topic).await?;
                    Ok(unless(producers == 0, || format!("the target remembers {producers} producers")))
                })
                .await
            }
            Wait::State(state) => self.until(|| self.has_state(state)).await,
        }
    }

    /// Looks until the condition holds or the step's time is up, less often the longer it takes.
    ///
    /// An error in looking is no reason to give up: a topic may be on its way, or a broker down.
    pub(super) async fn until<F: Future<Output = Result<Look>>>(&self, look: impl Fn() -> F) -> Result<()> {
        let began = Instant::now();
        loop {
            let Err(missing) = look().await.unwrap_or_else(|error| Err(error.0)) else { return Ok(()) };
            self.ensure_mirrors_run().await?;
            ensure!(began.elapsed() < self.timeout(), "after {:?}, {missing}", self.timeout());
            sleep((began.elapsed() / 2).clamp(Duration::from_millis(25), Duration::from_millis(400))).await;
        }
    }

    /// Waits until the target has the records below these source offsets.
    pub(super) async fn await_copied(&self, ends: &BTreeMap<TopicPartition, i64>) -> Result<()> {
        self.until(|| self.is_copied(ends)).await
    }

    /// With no committed record to copy, only a topic on the target shows that the mirror has begun.
    async fn is_caught_up(&self, ends: &BTreeMap<TopicPartition, i64>) -> Result<Look> {
        let topics = Vec::from_iter(self.ledger.lock().destinations.values().cloned());
        if !ends.is_empty() || topics.is_empty() {
            return self.is_copied(ends).await;
        }
        let partitions = self.target.admin.partitions(&topics).await?;
        Ok(unless(!partitions.is_empty(), || "the target has no topic of the link".into()))
    }

    async fn is_copied(&self, ends: &BTreeMap<TopicPartition, i64>) -> Result<Look> {
        let mut progress = self.progress.lock().await;
        progress.update(&self.target.admin, &self.ledger).await?;
        let history = self.ledger.lock();
        Ok(ends.iter().try_for_each(|(partition, &end)| match progress.passed(&history, partition) {
            Some(passed) => {
                unless(passed >= end, || format!("{partition} is copied up to {passed}, not {end}"))
            }
            None => Err(format!("no record of {partition} is on the target")),
        }))
    }

    async fn await_counts(&self, holds: impl Fn(usize, usize) -> bool) -> Result<()> {
        self.until(|| async {
            let (written, mirrored) = self.counts().await?;
            Ok(unless(holds(written, mirrored), || format!("{mirrored} of {written} records are copied")))
        })
        .await
    }

    async fn counts(&self) -> Result<(usize, usize)> {
        let mut progress = self.progress.lock().await;
        // The log start may pass a read. What is known so far is still true.
        if progress.update(&self.target.admin, &self.ledger).await.is_err() {
            progress.update(&self.target.admin, &self.ledger).await?;
        }
        Ok(progress.counts(&self.ledger.lock()))
    }

    pub(super) fn all_fired(&self) -> Look {
        let unfired = self.source.proxy.unfired().into_iter().chain(self.target.proxy.unfired()).next();
        unfired.map_or(Ok(()), |fault| Err(format!("this never fired: {}", Step::Fault(fault))))
    }

    async fn is_synced(&self, group: &str) -> Result<Look> {
        let (positions, spans) = self.positions(group, "after the background sync").await?;
        let logs = self.target.admin.skim(&spans).await?;
        let mut history = self.ledger.lock();
        for position in &positions {
            let log = logs.get(&position.partition).map_or(&[][..], Vec::as_slice);
            if let Some(wrong) = misplacement(&history, position, log) {
                return Ok(Err(format!("in {} it {wrong}", position.partition)));
            }
        }
        let look = unless(!positions.is_empty(), || "the target has none of its topics".into());
        history.positions.extend(positions);
        Ok(look)
    }

    async fn has_state(&self, TopicState { topic, is, saying }: &TopicState) -> Result<Look> {
        let (_, reply) = self.operate(&Operation::Status, None).await?;
        self.note_losses(&reply);
        let status = reply.topics.get(topic).ok_or_else(|| format!("`status` lacks it: {}", reply.text()))?;
        ensure!(status.state == *is, "it is {}: {}", status.state, status.text);
        says(&status.text, saying).map(Ok)
    }

    /// Notes the progress a few times a second, for ever.
    pub(super) async fn keep_sampling<T>(&self) -> T {
        loop {
            let began = Instant::now();
            if let Ok((written, mirrored)) = self.counts().await {
                let (at_ms, written, mirrored) = (self.stage.now_ms(), written as u64, mirrored as u64);
                self.state().samples.push(Sample { at_ms, written, mirrored });
            }
            // Watching thousands of partitions must not take the time that copying them needs.
            sleep(SAMPLE_EVERY.max(4 * began.elapsed())).await;
        }
    }
}
