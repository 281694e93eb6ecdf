//! Waits until the source's ends stand still and the mirror has reached them.

use std::collections::BTreeMap;

use cutover_wire::TopicPartition;
use tokio::time::Instant;

use super::PromoteOptions;
use crate::progress::Proof;
use crate::state::StateLog;
use crate::survey::{Survey, Wait};
use crate::{Link, Result, SourceOffset};

/// The source's ends, and since when they have been known to stand there.
pub(super) struct Stillness {
    ends: BTreeMap<TopicPartition, SourceOffset>,
    since: Instant,
    last_movement: Option<String>,
}

impl Stillness {
    /// `since` is a time after `survey` was taken.
    pub fn new(survey: &Survey, since: Instant) -> Self {
        let logs = survey.topics.values().flat_map(|topic| &topic.logs);
        Self { ends: logs.map(|(name, log)| (name.clone(), log.end)).collect(), since, last_movement: None }
    }

    /// Says where the source has moved, if it has.
    pub fn movement(&self, survey: &Survey) -> Option<String> {
        let mut logs = survey.topics.values().flat_map(|topic| &topic.logs);
        let (name, log) = logs.find(|(name, log)| self.ends.get(name) != Some(&log.end))?;
        Some(format!(
            "source cluster: {name}: it is still being written (its end moved to {}). Stop its producers, or pass --fence",
            log.end
        ))
    }

    /// Gives the survey that showed the source still and the mirror caught up, or else what is still missing.
    pub async fn await_quiet(
        &mut self,
        link: &Link,
        state: &StateLog,
        mut survey: Survey,
        options: &PromoteOptions,
    ) -> Result<Result<Survey, Vec<String>>> {
        let mut wait = Wait::new(options.timeout.saturating_add(options.quiet_period));
        loop {
            let asked = Instant::now();
            survey = survey.again(link, state, Proof::LastBatch).await?;
            if let Some(movement) = self.movement(&survey) {
                *self = Self { last_movement: Some(movement), ..Self::new(&survey, Instant::now()) };
            }
            let failures = survey.topics.values().flat_map(|topic| topic.failures());
            let failures: Vec<_> = failures.map(ToString::to_string).collect();
            if !failures.is_empty() {
                return Ok(Err(failures));
            }
            let (cut, mut missing) = (survey.cut(), Vec::new());
            for topic in survey.topics.values() {
                missing.extend(topic.open_transactions().take(1));
                missing.extend(
                    topic.behind(&cut).next().map(|(source, offset)| topic.explain_behind(source, offset)),
                );
            }
            let is_still = asked.saturating_duration_since(self.since) >= options.quiet_period;
            if is_still && missing.is_empty() {
                return Ok(Ok(survey));
            }
            self.last_movement
                .iter()
                .filter(|_| !is_still)
                .chain(&missing)
                .take(1)
                .for_each(|cause| wait.tell(cause));
            if !wait.pause().await {
                // A source that keeps moving is why the mirror is behind, so it is named alone.
                return Ok(Err(self
                    .last_movement
                    .take()
                    .filter(|_| !is_still)
                    .map_or(missing, |cause| vec![cause])));
            }
        }
    }
}
