//! Waits, each with a deadline.

use std::time::Duration;

use tokio::time::Instant;

use super::{Cut, Survey};
use crate::progress::{self, Proof};
use crate::state::StateLog;
use crate::{Link, Result};

/// How long a wait allows for a mirror that is only just starting.
const MIRROR_GRACE: Duration = Duration::from_secs(3);
const TELL_EVERY: Duration = Duration::from_secs(5);

impl Survey {
    /// Looks again until every topic that can has passed `cut`, the time is up, or no mirror is running.
    pub async fn await_cut(
        mut self,
        link: &Link,
        state: &StateLog,
        cut: &Cut,
        timeout: Duration,
    ) -> Result<Self> {
        let (mut wait, mut mirror_seen) = (Wait::new(timeout), Instant::now());
        while let Some(cause) = self.first_behind(cut) {
            wait.tell(&cause);
            if !progress::workers(&link.target, state.link()).await?.is_empty() {
                mirror_seen = Instant::now();
            }
            if mirror_seen.elapsed() > MIRROR_GRACE || !wait.pause().await {
                break;
            }
            self = self.again(link, state, Proof::LastBatch).await?;
        }
        Ok(self)
    }

    fn first_behind(&self, cut: &Cut) -> Option<String> {
        let mut advancing = self.topics.values().filter(|topic| topic.can_advance());
        advancing.find_map(|topic| {
            topic.behind(cut).next().map(|(source, offset)| topic.explain_behind(source, offset))
        })
    }
}

/// The pauses of a wait that has a deadline.
pub(crate) struct Wait {
    deadline: Option<Instant>,
    pause: Duration,
    told: Instant,
}

impl Wait {
    pub fn new(timeout: Duration) -> Self {
        Self {
            deadline: Instant::now().checked_add(timeout),
            pause: Duration::from_millis(10),
            told: Instant::now(),
        }
    }

    /// Logs now and then what is being waited for.
    pub fn tell(&mut self, cause: &str) {
        if self.told.elapsed() >= TELL_EVERY {
            self.told = Instant::now();
            tracing::info!("waiting: {cause}");
        }
    }

    /// Pauses before the next look. False once the time is up.
    pub async fn pause(&mut self) -> bool {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return false;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 3 / 2).min(Duration::from_millis(250));
        true
    }
}
