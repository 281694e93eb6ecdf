//! The end of a rehearsal: the last observations, the checks and the outcome.

use std::collections::BTreeMap;
use std::mem::take;

use cutover_migrator::link::OffsetsMode;
use cutover_wire::TopicPartition;
use nix::sys::signal::Signal;

use super::{Run, topic_names};
use crate::Result;
use crate::checker::{self, Check, Finding};
use crate::history::{History, Logs};
use crate::outcome::{Counts, EventKind, GroupPosition, Outcome, PartitionEnds, Verdict};
use crate::scenario::{Scope, Side};
use crate::workload::{Task, read_logs};

/// How many lines of each log a failure keeps.
const LOG_LINES: usize = 200;

impl Run<'_> {
    /// Ends what the steps left running, and notes where offsets and groups came to rest.
    pub(super) async fn wind_down(&self) -> Result<()> {
        self.stop_producers().await?;
        self.stop_consumers().await?;
        self.ensure_mirrors_run().await?;
        self.all_fired()?;

        let unpromoted = self.unpromoted(&Scope::default());
        if self.scenario.expect.iter().flatten().any(|check| *check == Check::OffsetParity) {
            // A running mirror follows the log start a moment after the records. The checker has the last word.
            let is_spared = |topic: &str| {
                self.scenario.except.get(topic).is_some_and(|it| it.contains(&Check::OffsetParity))
            };
            let watched: Vec<_> = unpromoted.iter().filter(|topic| !is_spared(topic)).cloned().collect();
            let settled = self.until(|| async {
                let mut ends = self.ends_of(&watched).await?.into_iter();
                Ok(ends
                    .all(|(_, ends)| ends.target == Some(ends.source))
                    .then_some(())
                    .ok_or_else(String::new))
            });
            let _ = tokio::time::timeout(self.timeout() / 4, settled).await;
        }
        self.note_ends(&unpromoted).await?;
        let arrived = self.state().arrived.clone();
        for group in arrived {
            self.note_arrival(&group, "at the end").await?;
        }
        Ok(())
    }

    pub(super) async fn conclude(&self, played: Result<()>, outcome: &mut Outcome) {
        let processes = take(&mut *self.stage.processes.lock().unwrap());
        processes.values().for_each(|process| _ = process.signal(Signal::SIGKILL));
        let (producers, consumers) = tokio::join!(self.stop_producers(), self.stop_consumers());
        let read = self.read_target().await;

        let history = take(&mut *self.ledger.lock());
        let mut findings = checker::judge(&history, self.scenario.expect.as_deref(), &self.scenario.except);
        if played.is_err() {
            // Records are missing from a move that broke off, and that says nothing new.
            findings
                .retain(|it| it.examined > 0 && ![Check::ZeroLoss, Check::OffsetParity].contains(&it.check));
        }
        outcome.cause = played.and(producers).and(consumers).and(read).err().map(|error| error.0);
        let passed = outcome.cause.is_none() && findings.iter().all(Finding::holds);
        outcome.verdict = if passed { Verdict::Passed } else { Verdict::Failed };
        outcome.findings = findings;
        if !passed {
            let of_processes = processes.into_keys().map(|name| {
                let log = std::fs::read(self.log_file(&name)).unwrap_or_default();
                (name, String::from_utf8_lossy(&log).into_owned())
            });
            let of_brokers = [Side::Source, Side::Target]
                .map(|it| (format!("{it} brokers"), self.admin(it).brokers.log()));
            let logs = of_processes.chain(of_brokers).filter(|(_, log)| !log.is_empty());
            outcome.logs = logs.map(|(name, log)| (name, last_lines(&log, LOG_LINES))).collect();
        }
        self.describe(&history, outcome);
    }

    async fn read_target(&self) -> Result<()> {
        if self.scenario.target.same_as_source {
            return Ok(());
        }
        let spans = self.target.admin.spans(&Vec::from_iter(topic_names(self.scenario))).await?;
        let read = |isolation: &'static str| -> Task<Logs> {
            let (access, spans, timeout) =
                (self.target.admin.brokers.access(None), spans.clone(), self.timeout());
            Task::spawn(move |_| read_logs(&access, &spans, isolation, timeout))
        };
        let committed = self.isolation_matters().then(|| read("read_committed"));
        let loosest = if self.subject.writes_transactions() { "read_committed" } else { "read_uncommitted" };
        let all = read(loosest).join().await?;
        self.ledger.lock().target = all;
        if let Some(committed) = committed {
            let committed = committed.join().await?;
            self.ledger.lock().target_committed = Some(committed);
        }
        Ok(())
    }

    /// Whether the target may hold transactional records or markers.
    fn isolation_matters(&self) -> bool {
        let link = &self.scenario.link;
        let mut modes = link.per_topic.values().filter_map(|options| options.offsets).chain([link.offsets]);
        modes.any(|mode| mode == OffsetsMode::Identical) || self.scenario.uses_transactions()
    }

    fn describe(&self, history: &History, outcome: &mut Outcome) {
        outcome.timeline = take(&mut self.stage.timeline.lock().unwrap());
        outcome.samples = take(&mut self.state().samples);
        outcome.commands = take(&mut self.state().commands);
        let events = |kind| outcome.timeline.iter().filter(|event| event.kind == kind).count() as u64;
        outcome.counts = Counts {
            written: history.writes.iter().filter(|write| write.offset().is_some()).count() as u64,
            read: history.target.values().map(Vec::len).sum::<usize>() as u64,
            kills: events(EventKind::Kill),
            faults: events(EventKind::Kill) + events(EventKind::Fault),
        };
        let partitions = history.ends.iter().map(|(name, ends)| PartitionEnds {
            topic: name.topic.to_string(),
            partition: name.partition,
            source: ends.source.clone(),
            target: ends.target.clone(),
        });
        outcome.partitions = partitions.collect();

        let of_groups =
            history.positions.iter().filter(|it| self.scenario.source.groups.contains_key(&it.group));
        // The first word on a group is where it resumed; later ones follow its own commits.
        let firsts: BTreeMap<_, _> =
            of_groups.rev().map(|it| ((&it.group, &it.partition), it.offset)).collect();
        let groups = firsts.into_iter().map(|((group, name), target)| {
            let source = history.destinations.iter().find(|(_, target)| **target == name.topic);
            let source = source.map(|(topic, _)| TopicPartition::new(topic.clone(), name.partition));
            let source =
                source.and_then(|it| history.commits.get(&(Side::Source, group.clone(), it))).copied();
            GroupPosition {
                group: group.clone(),
                topic: name.topic.to_string(),
                partition: name.partition,
                source,
                target,
            }
        });
        outcome.groups = groups.collect();
    }
}

fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
