//! What an operator does by hand around a tool that only copies: watch its lag, and wait for its group sync.

use std::time::{Duration, Instant};

use super::Run;
use crate::Result;
use crate::error::ensure;
use crate::scenario::{OPERATOR, Scope, Step, Wait};

const MIRROR: &str = "mirror";
/// Several rounds of a sync that runs every second.
const STILL_FOR: Duration = Duration::from_secs(4);
/// After this, a group that has not arrived is judged as it stands.
const PATIENCE: Duration = Duration::from_secs(45);

impl Run<'_> {
    /// Does the operator's part of a step. True if nothing of the step is left to do.
    pub(super) async fn act_for_copier(&self, step: &Step) -> Result<bool> {
        match step {
            step if step.only_consults() => {}
            Step::CatchUp => {
                self.start_mirror(MIRROR).await?;
                self.wait(&Wait::CaughtUp).await?;
                self.stop_mirror(MIRROR).await?;
            }
            Step::Promote(_) => {
                self.await_partitions().await?;
                self.wait(&Wait::CaughtUp).await?;
                return Ok(false);
            }
            Step::Wait(Wait::Synced(group)) => self.judge_when_still(std::slice::from_ref(group)).await?,
            Step::Move(it) => {
                let (status, reply) = self.operate(&self.operation_of(step)?, None).await?;
                ensure!(status.success(), "it ended with {status}: {}", reply.text());
                self.judge_when_still(&self.scenario.groups_moved_by(it)).await?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Waits until the target has every partition, empty ones too. A tool that is not running is started for it.
    async fn await_partitions(&self) -> Result<()> {
        let processes = self.stage.processes.lock().unwrap().clone();
        if processes.iter().all(|(name, process)| name == OPERATOR || process.is_doomed()) {
            self.start_mirror(MIRROR).await?;
        }
        let topics = &self.unpromoted(&Scope::default());
        self.until(|| async {
            let missing = self.ends_of(topics).await?.into_iter().find(|(_, ends)| ends.target.is_none());
            Ok(missing.map_or(Ok(()), |(partition, _)| Err(format!("the target lacks {partition}"))))
        })
        .await
    }

    async fn judge_when_still(&self, groups: &[String]) -> Result<()> {
        self.await_partitions().await?;
        let (began, mut changed, mut before) = (Instant::now(), Instant::now(), Vec::new());
        loop {
            let mut offsets = Vec::new();
            for group in groups {
                offsets
                    .extend(self.positions(group, "").await?.0.into_iter().map(|position| position.offset));
            }
            if offsets != before {
                (changed, before) = (Instant::now(), offsets);
            }
            if !before.contains(&None) && changed.elapsed() > STILL_FOR || began.elapsed() > PATIENCE {
                break;
            }
            tokio::time::sleep(STILL_FOR / 10).await;
        }
        for group in groups {
            self.note_arrival(group, "after its sync had settled").await?;
        }
        Ok(())
    }
}
