//! The steps of a snapshot's scenario: what gives the source its odd shapes, and then the runbook. No I/O.

use bytesize::ByteSize;
use cutover_migrator::LinkConfig;
use cutover_migrator::catalog::Catalog;

use super::scale::Shrinkage;
use super::settings::{self, MAX_MESSAGE, limit};
use super::shape::{OVERHEAD, is_cleaned};
use super::survey::{Survey, Topic};
use crate::scenario::{
    Alter, Consume, Move, PRODUCERS, Produce, Rate, Scenario, Scope, Side, Step, Wait, Writes,
};

/// Each client is some threads, so only the busiest topics get a live producer.
const MOST_PRODUCERS: usize = 16;
/// How many groups read on the target. The position of every group is checked.
const MOST_CONSUMERS: usize = 3;

pub(super) fn of(
    scenario: &Scenario,
    source: &Survey,
    catalog: &Catalog,
    shrinkage: &Shrinkage,
    link: &LinkConfig,
) -> Vec<Step> {
    let mut steps = Vec::new();
    let cleaned = source.topics.iter().filter(|(_, topic)| is_cleaned(topic));
    let cleaned = Vec::from_iter(cleaned.map(|(name, _)| vec![Step::Compact(name.clone())]));
    steps.extend((!cleaned.is_empty()).then_some(Step::Together(cleaned)));
    for (name, topic) in &source.topics {
        let existing = catalog.target_of(name).and_then(|linked| scenario.target.topics.get(&linked.name));
        let own_limit = existing.and_then(|shape| shape.settings.get(MAX_MESSAGE)?.parse().ok());
        steps.extend(oversized(
            name,
            topic,
            own_limit.unwrap_or(settings::default_size_limit(&scenario.target.settings)),
        ));
    }

    // `check` finds these transactions open. The operator then has to end them.
    let stalled =
        source.topics.iter().filter_map(|(name, topic)| Some((name, topic.stalled?))).take(MOST_PRODUCERS);
    steps.extend(stalled.clone().map(|(name, partition)| {
        let transaction = Some(name.clone());
        Step::Produce(Produce { partition: Some(partition), transaction, ..records(name, 1) })
    }));
    steps.push(Step::Check);
    steps.extend(stalled.map(|(name, _)| Step::AbortTransaction(name.clone())));

    let mut busiest =
        Vec::from_iter(source.topics.iter().filter(|(name, _)| catalog.target_of(name).is_some()));
    busiest.sort_by_key(|(_, topic)| std::cmp::Reverse((shrinkage.rate(topic), topic.offsets())));
    let live = busiest.iter().take(MOST_PRODUCERS).filter(|(_, topic)| shrinkage.rate(topic) > 0);
    steps.extend(live.map(|&(name, topic)| {
        let usual = &scenario.source.topics[name].writes;
        let writes = usual.age.map(|_| Writes { age: None, ..usual.clone() });
        Step::Produce(Produce {
            topic: name.clone(),
            rate: Some(Rate(shrinkage.rate(topic))),
            writes,
            ..Produce::default()
        })
    }));
    steps.extend([
        Step::Start("mirror".into()),
        Step::Wait(Wait::CaughtUp),
        Step::Stop(PRODUCERS.into()),
        Step::Promote(Scope::default()),
    ]);

    let groups = Vec::from_iter(
        scenario
            .source
            .groups
            .keys()
            .filter(|name| link.includes_group(name) && !scenario.target.groups.contains_key(*name)),
    );
    steps.extend((!groups.is_empty()).then_some(Step::Move(Move::default())));
    // By their source names: fitting the scenario to its link renames them.
    steps.extend(busiest.iter().take(MOST_CONSUMERS).map(|&(name, topic)| {
        Step::Produce(Produce { cluster: Side::Target, ..records(name, topic.spans.len() as u32) })
    }));
    steps.extend(groups.into_iter().take(MOST_CONSUMERS).map(|group| {
        Step::Consume(Consume { group: group.clone(), cluster: Side::Target, ..Consume::default() })
    }));
    steps
}

fn records(topic: &str, count: u32) -> Produce {
    Produce { topic: topic.to_owned(), records: Some(count), ..Produce::default() }
}

/// Writes the largest batch again, if either cluster would refuse it today.
fn oversized(name: &str, topic: &Topic, target_limit: u64) -> Vec<Step> {
    let largest = (topic.sample.largest_batch as u64).min(64 << 20);
    let source_limit = limit(&topic.configs, MAX_MESSAGE).unwrap_or(1 << 20);
    if largest <= source_limit.min(target_limit) {
        return Vec::new();
    }
    let writes = Some(Writes { size: Some(ByteSize(largest)), ..Writes::default() });
    let write = Step::Produce(Produce { partition: Some(0), writes, ..records(name, 1) });
    if largest + OVERHEAD <= source_limit {
        return vec![write];
    }
    let allow = |bytes: u64| {
        let settings = [(MAX_MESSAGE.to_owned(), bytes.to_string())].into();
        Step::AlterTopic(Alter { topic: name.to_owned(), settings, ..Alter::default() })
    };
    vec![allow(largest + OVERHEAD), write, allow(source_limit)]
}
