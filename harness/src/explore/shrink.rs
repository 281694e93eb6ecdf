//! Takes parts out of a failing plan for as long as it still fails in the same way.

use cutover_migrator::link::OffsetsMode;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::plan::Plan;
use crate::checker::Check;
use crate::scenario::{Settings, TopicShape, Writes};
use crate::{Outcome, Verdict};

/// A failure may depend on timing, so a simpler plan gets more than one chance to show it.
const TRIES: usize = 2;

pub(super) async fn shrink<F>(
    mut plan: Plan,
    mut failure: Outcome,
    run: impl Fn(&Plan) -> F,
) -> (Plan, Outcome)
where
    F: Future<Output = Outcome>,
{
    let symptom = symptom_of(&failure);
    'simplify: loop {
        let simpler = simplifications(&plan);
        let tries = simpler.iter().cycle().take(simpler.len() * TRIES);
        let mut tries: FuturesUnordered<_> =
            tries.map(async |plan| (plan.clone(), run(plan).await)).collect();
        while let Some((simpler, outcome)) = tries.next().await {
            if outcome.verdict == Verdict::Failed && symptom_of(&outcome) == symptom {
                (plan, failure) = (simpler, outcome);
                continue 'simplify;
            }
        }
        return (plan, failure);
    }
}

/// The first check that found an anomaly, or None for a step that failed.
fn symptom_of(outcome: &Outcome) -> Option<Check> {
    outcome.findings.iter().find(|finding| finding.anomalies > 0).map(|finding| finding.check)
}

/// Each differs from `plan` in one respect, and only ever by having less, so shrinking ends.
fn simplifications(plan: &Plan) -> Vec<Plan> {
    let mut simpler = Vec::new();
    let mut offer = |change: &dyn Fn(&mut Plan)| {
        let mut changed = plan.clone();
        change(&mut changed);
        if changed != *plan && !simpler.contains(&changed) {
            simpler.push(changed);
        }
    };
    for index in 0..plan.episodes.len() {
        offer(&|plan| _ = plan.episodes.remove(index));
    }
    for index in 0..plan.topics.len() {
        if plan.topics.len() > 1 {
            offer(&|plan| _ = plan.topics.remove(index));
        }
        let changes: [fn(&mut TopicShape); 6] = [
            |topic| topic.partitions = None,
            |topic| topic.start_offset = 0,
            |topic| topic.records = topic.records.min(7),
            |topic| topic.writes.transactions = None,
            |topic| topic.settings = Settings::new(),
            |topic| {
                let Writes { keys, transactions, .. } = topic.writes;
                topic.writes = Writes { keys, transactions, ..Writes::default() };
            },
        ];
        for change in changes {
            offer(&|plan| change(&mut plan.topics[index]));
        }
    }
    offer(&|plan| plan.goes_on = false);
    offer(&|plan| plan.promotion_dies_at = None);
    offer(&|plan| plan.consumed = None);
    offer(&|plan| plan.cleaned = false);
    offer(&|plan| plan.offsets = OffsetsMode::Auto);
    // With no record at all, the checks would fail for want of anything to look at.
    simpler.retain(|plan| !plan.episodes.is_empty() || plan.topics.iter().any(|topic| topic.records > 0));
    simpler
}

#[cfg(test)]
mod tests {
    use super::super::episode::Mishap;
    use super::*;

    fn is_kill(episode: &super::super::episode::Episode) -> bool {
        matches!(episode.mishap, Mishap::Kill(_))
    }

    #[tokio::test]
    async fn a_failure_shrinks_to_the_parts_that_cause_it() {
        let fails = |plan: &Plan| {
            plan.episodes.iter().any(is_kill) && plan.topics.iter().any(|it| it.writes.transactions.is_some())
        };
        let is_large = |plan: &Plan| plan.episodes.len() == 3 && plan.topics.len() == 2;
        let plan = (0..).map(Plan::random).find(|plan| fails(plan) && is_large(plan)).unwrap();
        let run = |plan: &Plan| {
            let verdict = if fails(plan) { Verdict::Failed } else { Verdict::Passed };
            async move { Outcome { verdict, ..Outcome::default() } }
        };

        let (small, _) = shrink(plan, Outcome::default(), run).await;
        assert!(fails(&small));
        assert_eq!((small.episodes.len(), small.topics.len(), small.consumed), (1, 1, None));
        assert_eq!((small.topics[0].partitions, small.topics[0].start_offset), (None, 0));
    }
}
