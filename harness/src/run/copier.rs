//! What an operator does by hand around a tool that only copies: watch its lag, and wait for its group sync.

use std::time::{Duration, Instant};

use super::Run;
use crate::Result;
use crate::error::ensure;
use crate::scenario::{Step, Wait};

/// Several rounds of a sync that runs every second.
const STILL_FOR: Duration = Duration::from_secs(4);
/// After this, a group that has not arrived is judged as it stands.
const PATIENCE: Duration = Duration::from_secs(45);

impl Run<'_> {
    /// Does the operator's part of a step. True if nothing of the step is left to do.
    pub(super) async fn act_for_copier(&self, step: &Step) -> Result<bool> {
        match step {
            Step::Check | Step::Status | Step::Verify(_) | Step::Translate(_) | Step::Finish => {}
            Step::CatchUp => {
                self.start_mirror("mirror").await?;
                self.wait(&Wait::CaughtUp).await?;
                self.stop_mirror("mirror").await?;
            }
            Step::Promote(_) => return self.wait(&Wait::CaughtUp).await.map(|()| false),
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

    async fn judge_when_still(&self, groups: &[String]) -> Result<()> {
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
