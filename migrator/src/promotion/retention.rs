//! Refuses a promotion whose restored retention would delete what a group has yet to read.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Commits, Isolation, OffsetAt};
use jiff::Timestamp;

use crate::groups::{GroupOutcome, Round};
use crate::progress::PartitionProgress;
use crate::scan::{every, first_records};
use crate::state::StateLog;
use crate::survey::Survey;
use crate::{Accept, Link, Result, provision};

/// One refusal for each topic where retention would overtake a group. `source` holds the source's commits.
pub(super) async fn refusals(
    link: &Link,
    state: &StateLog,
    survey: &Survey,
    source: &BTreeMap<String, Commits>,
    accept: &[Accept],
) -> Result<Vec<String>> {
    if accept.contains(&Accept::LostRecords) {
        return Ok(Vec::new());
    }
    let round = Round::plan(link, state, survey, source).await?;
    let slowest = slowest_readers(&round, survey);
    let (now, mut cutoffs, mut limits) = (Timestamp::now().as_millisecond(), Vec::new(), BTreeMap::new());
    for name in slowest.keys() {
        let Some(planned) = provision::planned(state, &name.topic)? else { continue };
        cutoffs.extend(
            planned.retention_ms().map(|time| (name.clone(), OffsetAt::Time(now.saturating_sub(time)))),
        );
        limits.extend(planned.retention_bytes().map(|limit| (name.clone(), limit as u64)));
    }

    // Retention stops at the first batch that is recent enough, marker or not, which is what this lookup finds.
    let mut expired = BTreeMap::new();
    for (name, kept) in every(link.target.list_offsets(cutoffs, Isolation::Uncommitted).await)? {
        let reader = &slowest[&name];
        expired.insert(name, reader.offset..if kept.offset < 0 { reader.copy.end.0 } else { kept.offset });
    }
    let mut refusals = BTreeMap::new();
    let mut refuse = |name: &TopicPartition, setting: &str| {
        let Reader { group, offset, .. } = &slowest[name];
        refusals.entry(name.topic.clone()).or_insert(format!(
            "target cluster: {name}: once {setting} is restored, it deletes records from offset {offset} on, which \
             group {group} has not read. Let the group catch up, raise {setting} in the link's per_topic settings, \
             or pass --accept lost-records"
        ));
    };
    for (name, (_, timestamp)) in first_records(&link.target, expired, Isolation::Uncommitted).await? {
        // A record without a timestamp ages from when it was copied.
        if timestamp >= 0 {
            refuse(&name, "retention.ms");
        }
    }
    let mut unsized_topics = BTreeSet::new();
    for (name, size) in crate::disk::partition_sizes(&link.target, limits.keys().cloned().collect()).await {
        let Reader { offset, copy, .. } = slowest[&name];
        let unread = (copy.end.0 - offset) as f64 / (copy.end - copy.start).max(1) as f64;
        if size == 0 && unsized_topics.insert(name.topic.clone()) {
            tracing::warn!(
                "target cluster: topic {}: its size is not reported, so retention.bytes is not checked against its groups",
                name.topic
            );
        }
        if size as f64 * unread > limits[&name] as f64 {
            refuse(&name, "retention.bytes");
        }
    }
    Ok(refusals.into_values().collect())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    group: &'a str,
    offset: i64,
    copy: &'a PartitionProgress,
}

/// For each target partition that some group has not read to its end, the group that is furthest back.
fn slowest_readers<'a>(round: &'a Round, survey: &'a Survey) -> BTreeMap<TopicPartition, Reader<'a>> {
    let mut slowest = BTreeMap::<TopicPartition, Reader<'_>>::new();
    for (group, plan) in &round.plans {
        let is_synced = matches!(plan.report.outcome, GroupOutcome::Synced | GroupOutcome::Unchanged);
        for (name, commit) in if is_synced { &plan.wanted } else { &plan.found } {
            let Some(copy) = survey.topics[&*name.topic].copy_of(name) else { continue };
            let offset = commit.offset.max(copy.start.0);
            if offset < slowest.get(name).map_or(copy.end.0, |reader| reader.offset) {
                slowest.insert(name.clone(), Reader { group, offset, copy });
            }
        }
    }
    slowest
}
