//! The operator's commands, and what the harness notes after each.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use cutover_wire::TopicPartition;
use nix::sys::signal::Signal;

use super::Run;
use crate::Result;
use crate::error::ensure;
use crate::history::{Due, Ends};
use crate::outcome::{CommandRun, EventKind};
use crate::scenario::{OPERATOR, Scope, Side, Step};
use crate::subject::{Operation, Reply};

/// The exit code of a check that failed or an action that was refused.
const REFUSED: i32 = 1;
const UNREACHABLE: i32 = 3;

impl Run<'_> {
    /// Runs a command. Gives what it said, as an error if it was refused. A crash is not a refusal.
    pub(super) async fn command(&self, step: &Step) -> Result<Result<String, String>> {
        let operation = self.operation_of(step)?;
        let (status, reply) = self.operate(&operation, None).await?;
        match status.code() {
            Some(0) => self.note_effect(&operation, &reply).await.map(|()| Ok(reply.text())),
            Some(REFUSED) => Ok(Err(reply.text())),
            _ => Err(format!("it ended with {status}: {}", reply.text()).into()),
        }
    }

    /// Runs a command that must find a cluster unreachable. Gives what it said.
    pub(super) async fn unreachable(&self, step: &Step) -> Result<String> {
        let (status, reply) = self.operate(&self.operation_of(step)?, None).await?;
        ensure!(status.code() == Some(UNREACHABLE), "it ended with {status}: {}", reply.text());
        Ok(reply.text())
    }

    pub(super) async fn killed(&self, step: &Step, at: Option<&str>, optional: bool) -> Result<()> {
        let (status, reply) = self.operate(&self.operation_of(step)?, at).await?;
        let was_killed = status.signal() == Some(Signal::SIGKILL as i32);
        ensure!(was_killed || optional, "it was not killed, and ended with {status}: {}", reply.text());
        if let Some(step) = at.filter(|_| was_killed) {
            self.stage.note(EventKind::Kill, format_args!("{OPERATOR} got SIGKILL at step {step}"));
        }
        Ok(())
    }

    pub(super) async fn operate(
        &self,
        operation: &Operation,
        die_at: Option<&str>,
    ) -> Result<(ExitStatus, Reply)> {
        let process = self.spawn(OPERATOR, operation, die_at)?;
        let ended = tokio::time::timeout(self.timeout(), process.ended()).await;
        let (status, reply) = ended.map_err(|_| format!("it did not end within {:?}", self.timeout()))??;

        let (at_ms, exit_code) = (self.stage.now_ms(), status.code());
        let commands = &mut self.state().commands;
        // A wait asks for the status many times over.
        commands.pop_if(|last| last.operation == Operation::Status && *operation == Operation::Status);
        commands.push(CommandRun { at_ms, operation: operation.clone(), exit_code, reply: reply.clone() });
        Ok((status, reply))
    }

    pub(super) fn operation_of(&self, step: &Step) -> Result<Operation> {
        Ok(match step.clone() {
            Step::Check => Operation::Check,
            Step::CatchUp => Operation::CatchUp,
            Step::Status => Operation::Status,
            Step::Verify(scope) => Operation::Verify(scope),
            Step::Promote(scope) => Operation::Promote(scope),
            Step::Failover(scope) => Operation::Failover(scope),
            Step::Pause(scope) => Operation::Pause(scope),
            Step::Resume(scope) => Operation::Resume(scope),
            Step::Resync(scope) => Operation::Resync(scope),
            Step::Finish => Operation::Finish,
            Step::SyncGroups => Operation::SyncGroups,
            Step::Move(it) => Operation::MoveGroups(self.scenario.groups_moved_by(&it)),
            Step::Reset(reset) => {
                let history = self.ledger.lock();
                let writes = history.writes.iter().filter(|write| *write.partition.topic == reset.topic);
                let mut times: Vec<_> = writes.map(|write| write.content.timestamp).collect();
                times.sort_unstable();
                let after_last = times.last().ok_or("the topic has no records")? + 60_000;
                let time = times.get(reset.to.of(times.len())).copied().unwrap_or(after_last);
                let topic = history.destinations.get(&*reset.topic).ok_or("the link leaves the topic out")?;
                Operation::ResetGroup { group: reset.group, topic: topic.to_string(), time }
            }
            Step::Translate(topic) => Operation::Translate { offsets: self.offsets_all_over(&topic), topic },
            step => return Err(format!("`{step}` is not a command").into()),
        })
    }

    /// Offsets on, between and after the records of each partition.
    fn offsets_all_over(&self, topic: &str) -> Vec<(i32, i64)> {
        let (history, mut offsets) = (self.ledger.lock(), Vec::new());
        for partition in history.source_starts.keys().filter(|partition| *partition.topic == *topic) {
            let live = history.live_offsets(partition);
            let some = live.iter().step_by(live.len() / 5 + 1).chain(live.last());
            offsets.extend(some.flat_map(|offset| [*offset, offset + 1]).map(|it| (partition.partition, it)));
        }
        offsets
    }

    async fn note_effect(&self, operation: &Operation, reply: &Reply) -> Result<()> {
        match operation {
            Operation::Promote(scope) => {
                self.stage.note(EventKind::Promotion, Step::Promote(scope.clone()));
                self.note_ends(&self.unpromoted(scope)).await?;
            }
            Operation::Failover(scope) => {
                self.stage.note(EventKind::Promotion, Step::Failover(scope.clone()))
            }
            Operation::Resync(_) => *self.progress.lock().await = Default::default(),
            Operation::Status => self.note_losses(reply),
            Operation::SyncGroups => self.note_synced_groups().await?,
            Operation::MoveGroups(groups) => {
                for group in groups {
                    self.note_arrival(group, "after its move").await?;
                }
            }
            Operation::ResetGroup { group, topic, time } => self.note_reset(group, topic, *time).await?,
            Operation::Translate { topic, offsets } => {
                ensure!(reply.offsets.len() == offsets.len(), "it gave {} offsets", reply.offsets.len());
                let topic: Arc<str> = topic.as_str().into();
                let destination =
                    self.ledger.lock().destinations.get(&topic).cloned().ok_or("it is not moved")?;
                let spans = self.target.admin.spans(&[&destination]).await?;
                for (&(index, offset), &translated) in offsets.iter().zip(&reply.offsets) {
                    let (partition, name) =
                        (TopicPartition::new(destination.clone(), index), format!("offset {offset}"));
                    let due = Due::After(vec![(topic.clone(), offset)]);
                    let position =
                        self.position(&name, "translated", &partition, &spans, Some((translated, -1)), due);
                    self.ledger.lock().positions.push(position);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The source topics in `scope` whose final ends have not been noted.
    pub(super) fn unpromoted(&self, scope: &Scope) -> Vec<Arc<str>> {
        let history = self.ledger.lock();
        let is_named = |name: &str| scope.topics.is_empty() || scope.topics.iter().any(|topic| topic == name);
        let named =
            history.destinations.iter().filter(|(source, target)| is_named(source) || is_named(target));
        let is_noted = |topic: &Arc<str>| history.ends.contains_key(&TopicPartition::new(topic.clone(), 0));
        named.map(|(source, _)| source.clone()).filter(|source| !is_noted(source)).collect()
    }

    /// Both clusters' earliest and latest offsets of these source topics.
    pub(super) async fn ends_of(&self, topics: &[Arc<str>]) -> Result<Vec<(TopicPartition, Ends)>> {
        let targets: Vec<_> =
            topics.iter().map(|topic| self.ledger.lock().destinations[topic].clone()).collect();
        let (source, target) =
            tokio::try_join!(self.source.admin.spans(topics), self.target.admin.spans(&targets))?;
        let history = self.ledger.lock();
        let ends = source.into_iter().map(|(partition, source)| {
            let target =
                history.destination(Side::Source, &partition).and_then(|it| target.get(&it)).cloned();
            (partition, Ends { source, target })
        });
        Ok(ends.collect())
    }

    pub(super) async fn note_ends(&self, topics: &[Arc<str>]) -> Result<()> {
        let ends = self.ends_of(topics).await?;
        let mut history = self.ledger.lock();
        history
            .source_starts
            .extend(ends.iter().map(|(partition, ends)| (partition.clone(), ends.source.start)));
        history.ends.extend(ends);
        Ok(())
    }

    pub(super) fn note_losses(&self, status: &Reply) {
        let mut history = self.ledger.lock();
        let topics =
            status.topics.iter().filter(|(topic, _)| history.destinations.contains_key(topic.as_str()));
        let lost = topics.flat_map(|(topic, status)| {
            status
                .lost
                .iter()
                .map(|(&index, lost)| (TopicPartition::new(topic.as_str(), index), lost.clone()))
        });
        history.reported_lost = lost.filter(|(_, lost)| !lost.is_empty()).collect();
    }
}
