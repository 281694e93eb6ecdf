//! The names and numbers in a scenario: whether they fit together, and how names get a prefix.

use std::collections::BTreeSet;

use cutover_migrator::link::{Filter, Pattern, is_topic_name};
use indexmap::IndexMap;

use super::*;

/// Above any rehearsal that fits in memory.
const MOST_RECORDS: u32 = 20_000_000;
const MOST_BROKERS: u8 = 12;
const LARGEST_VALUE: u64 = 64 << 20;
const HIGHEST_START: u64 = 1 << 60;
const STATES: [&str; 6] = ["filling", "mirroring", "paused", "failed", "sealing", "promoted"];

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Topic,
    Group,
    Mirror,
    Transaction,
}

/// Something that parses but cannot run.
pub(super) struct Mistake {
    /// The text by which its line is found.
    word: String,
    pub(super) message: String,
}

impl Mistake {
    fn unless(fine: bool, word: impl ToString, message: impl FnOnce() -> String) -> Result<(), Self> {
        if fine { Ok(()) } else { Err(Self { word: word.to_string(), message: message() }) }
    }

    pub(super) fn line_in(&self, text: &str) -> usize {
        let word = format!(r"^[^#]*(^|[^\w.-]){}($|[^\w.-])", regex::escape(&self.word));
        let word = regex::Regex::new(&word).ok();
        word.and_then(|word| text.lines().position(|line| word.is_match(line))).unwrap_or(0) + 1
    }
}

pub(super) fn validate(scenario: &Scenario) -> Result<(), Mistake> {
    let steps = scenario.all_steps();
    let mut topics: Vec<_> = scenario.source.topics.iter().chain(&scenario.target.topics).collect();
    let mut known: BTreeSet<(Kind, &str)> = BTreeSet::new();
    for step in &steps {
        match step {
            Step::CreateTopic(create) => topics.push((&create.topic, &create.with)),
            Step::Start(name) => known.extend([(Kind::Mirror, name.as_str())]),
            Step::Produce(produce) => {
                known.extend(produce.transaction.as_deref().map(|it| (Kind::Transaction, it)))
            }
            _ => {}
        }
        validate_step(scenario, step)?;
    }
    for (name, topic) in topics {
        validate_topic(name, topic)?;
        known.extend([name].into_iter().chain(&topic.becomes).map(|name| (Kind::Topic, name.as_str())));
    }
    for cluster in [&scenario.source, &scenario.target] {
        Mistake::unless((1..=MOST_BROKERS).contains(&cluster.brokers.unwrap_or(1)), "brokers", || {
            format!("expected from 1 to {MOST_BROKERS} brokers")
        })?;
        known.extend(cluster.groups.keys().map(|name| (Kind::Group, name.as_str())));
    }

    let mut result = Ok(());
    visit(&mut scenario.clone(), &mut |kind, name| {
        if result.is_ok() {
            result = Mistake::unless(known.contains(&(kind, name)), &name, || {
                let names: Vec<_> =
                    known.iter().filter(|known| known.0 == kind).map(|known| known.1).collect();
                let kind = format!("{kind:?}").to_lowercase();
                format!("the scenario has no {kind} `{name}`: expected one of [{}]", names.join(", "))
            });
        }
    });
    result
}

fn validate_topic(name: &str, topic: &TopicShape) -> Result<(), Mistake> {
    Mistake::unless(is_topic_name(name), name, || {
        format!("`{name}` is not a topic's name: expected letters, digits, `.`, `_` and `-`")
    })?;
    Mistake::unless(topic.partition_count() > 0, name, || {
        format!("`{name}`: expected at least 1 partition")
    })?;
    let highest = topic.start_offsets.iter().fold(topic.start_offset, |a, b| a.max(*b));
    Mistake::unless(highest <= HIGHEST_START, highest, || "expected a start offset up to 2^60".into())?;
    validate_writes(topic.records, &topic.writes)
}

fn validate_writes(records: u32, writes: &Writes) -> Result<(), Mistake> {
    Mistake::unless(records <= MOST_RECORDS, records, || format!("expected at most {MOST_RECORDS} records"))?;
    Mistake::unless(writes.size.is_none_or(|size| size.0 <= LARGEST_VALUE), "size", || {
        "expected a size up to 64MiB".into()
    })?;
    let is_plain = writes.headers == Headers::None && writes.tombstones == Share::default();
    Mistake::unless(
        writes.format == Format::V2 || is_plain && writes.transactions.is_none(),
        "format",
        || "formats v0 and v1 take no headers, tombstones or transactions".into(),
    )
}

fn validate_step(scenario: &Scenario, step: &Step) -> Result<(), Mistake> {
    match step {
        Step::Produce(produce) => {
            Mistake::unless(produce.records.is_some() || produce.rate.is_some(), "produce", || {
                format!("`{step}`: expected `records`, `rate` or both")
            })?;
            validate_writes(produce.records.unwrap_or(0), &produce.writes.clone().unwrap_or_default())
        }
        Step::Start(name) => {
            Mistake::unless(![PRODUCERS, CONSUMERS, OPERATOR].contains(&&**name), name, || {
                format!("`start` takes a name for a mirror, and `{name}` has another meaning")
            })
        }
        Step::CrashBroker(at) | Step::RestartBroker(at) => {
            let brokers = scenario.cluster(at.cluster).broker_count();
            Mistake::unless(usize::from(at.broker) < brokers, "broker", || {
                format!("`{step}`: expected a broker's number below {brokers}")
            })
        }
        Step::Wait(Wait::State(state)) => Mistake::unless(STATES.contains(&&*state.is), &state.is, || {
            format!("`{}` is not a state: expected one of {}", state.is, STATES.join(", "))
        }),
        _ => Ok(()),
    }
}

pub(super) fn prefixed(scenario: &Scenario, prefix: &str) -> Option<Scenario> {
    let link = &scenario.link;
    if !link.routes.is_empty() || scenario.source.topics.keys().any(|name| name.starts_with('_')) {
        return None;
    }
    let mut scenario = scenario.clone();
    let mut rename = |kind, name: &mut String| {
        if kind != Kind::Mirror {
            name.insert_str(0, prefix);
        }
    };
    visit(&mut scenario, &mut rename);

    let link = &mut scenario.link;
    let behind_prefix =
        |pattern: &Pattern| format!("{}(?:{pattern})", regex::escape(prefix)).parse::<Pattern>().ok();
    for Filter { include, exclude } in [&mut link.topics, &mut link.groups] {
        if include.is_empty() {
            include.push(".*".parse().ok()?);
        }
        for pattern in include.iter_mut().chain(exclude) {
            *pattern = behind_prefix(pattern)?;
        }
    }
    let per_topic =
        link.per_topic.drain(..).map(|(pattern, options)| Some((behind_prefix(&pattern)?, options)));
    link.per_topic = per_topic.collect::<Option<_>>()?;
    link.name.insert_str(0, prefix);

    let applications = link
        .applications
        .iter_mut()
        .flat_map(|application| [&mut application.reads, &mut application.writes, &mut application.groups]);
    let acls = [&mut scenario.source.acls, &mut scenario.target.acls].into_iter().flatten().flatten();
    let granted = scenario.steps.iter_mut().filter_map(|step| match step {
        Step::Grant(grant) => Some(&mut grant.acls),
        _ => None,
    });
    let resources = acls.chain(granted.flatten()).flat_map(|acl| [&mut acl.topics, &mut acl.groups]);
    // The migrator's own topics and groups carry the link's name, and with it the prefix, at their end.
    for name in applications.chain(resources).flatten().filter(|name| !name.starts_with('_')) {
        name.insert_str(0, prefix);
    }
    Some(scenario)
}

/// Shows `see` every name that the scenario defines or uses.
fn visit(scenario: &mut Scenario, see: &mut impl FnMut(Kind, &mut String)) {
    fn keys<V>(map: &mut IndexMap<String, V>, kind: Kind, see: &mut impl FnMut(Kind, &mut String)) {
        let entries = std::mem::take(map).into_iter();
        map.extend(entries.map(|(mut name, value)| {
            see(kind, &mut name);
            (name, value)
        }));
    }
    for cluster in [&mut scenario.source, &mut scenario.target] {
        keys(&mut cluster.topics, Kind::Topic, see);
        keys(&mut cluster.groups, Kind::Group, see);
        let renamed = cluster.topics.values_mut().flat_map(|topic| &mut topic.becomes);
        let read = cluster.groups.values_mut().flat_map(|group| &mut group.topics);
        renamed.chain(read).for_each(|name| see(Kind::Topic, name));
    }
    keys(&mut scenario.except, Kind::Topic, see);
    scenario.steps.iter_mut().for_each(|step| visit_step(step, see));
}

fn visit_step(step: &mut Step, see: &mut impl FnMut(Kind, &mut String)) {
    use Step::*;
    match step {
        Produce(produce) => {
            see(Kind::Topic, &mut produce.topic);
            produce.transaction.iter_mut().for_each(|name| see(Kind::Transaction, name));
        }
        CommitTransaction(name) | AbortTransaction(name) => see(Kind::Transaction, name),
        Consume(super::Consume { group, .. })
        | Commit(super::Commit { group, .. })
        | Move(super::Move { group: Some(group) })
        | Wait(super::Wait::Synced(group)) => see(Kind::Group, group),
        Reset(reset) => {
            see(Kind::Group, &mut reset.group);
            see(Kind::Topic, &mut reset.topic);
        }
        Stop(name) if name == PRODUCERS || name == CONSUMERS => {}
        Start(name) | Stop(name) | Kill(name) | Freeze(name) | Thaw(name) | Release(name) => {
            see(Kind::Mirror, name)
        }
        CreateTopic(create) => {
            [&mut create.topic]
                .into_iter()
                .chain(&mut create.with.becomes)
                .for_each(|it| see(Kind::Topic, it));
        }
        DeleteTopic(TopicAt { topic, .. })
        | Compact(topic)
        | MoveLeaders(TopicAt { topic, .. })
        | AlterTopic(Alter { topic, .. })
        | Trim(super::Trim { topic, .. })
        | Truncate(super::Truncate { topic, .. })
        | Inspect(super::Inspect { topic, .. })
        | Translate(topic)
        | Wait(
            super::Wait::Copied(topic)
            | super::Wait::Forgotten(topic)
            | super::Wait::State(TopicState { topic, .. }),
        ) => see(Kind::Topic, topic),
        Fault(fault) => {
            fault.topic.iter_mut().for_each(|name| see(Kind::Topic, name));
            fault.of.iter_mut().filter(|name| *name != OPERATOR).for_each(|name| see(Kind::Mirror, name));
        }
        Network(network) => {
            network.of.iter_mut().filter(|name| *name != OPERATOR).for_each(|name| see(Kind::Mirror, name));
        }
        Verify(scope) | Promote(scope) | Failover(scope) | Pause(scope) | Resume(scope) | Resync(scope) => {
            scope.topics.iter_mut().for_each(|name| see(Kind::Topic, name));
        }
        Refused(Saying { step, .. })
        | Unreachable(Saying { step, .. })
        | Reported(Saying { step, .. })
        | Killed(super::Killed { step, .. }) => {
            visit_step(step, see);
        }
        Repeat(repeat) => repeat.steps.iter_mut().for_each(|step| visit_step(step, see)),
        Together(lists) => lists.iter_mut().flatten().for_each(|step| visit_step(step, see)),
        Wait(_) | Move(_) | Grant(_) | CrashBroker(_) | RestartBroker(_) | MoveCoordinators(_) => {}
        Heal | Check | CatchUp | Status | Finish | SyncGroups => {}
    }
}
