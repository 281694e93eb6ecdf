//! The choices behind a random scenario. Every plan makes a scenario that should pass, so a plan can lose any
//! of its parts and still be a fair test.

use std::time::Duration;

use bytesize::ByteSize;
use cutover_migrator::link::{OffsetsMode, Period};
use fastrand::Rng;

use super::episode::{Episode, Mishap};
use crate::checker::Check;
use crate::scenario::*;

pub(super) const MIRROR: &str = "mirror";
const GROUP: &str = "billing";
const PROMOTION_STEPS: [&str; 7] = ["seal", "verify", "groups", "commit", "settings", "acls", "done"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Plan {
    pub seed: u64,
    pub offsets: OffsetsMode,
    pub topics: Vec<TopicShape>,
    /// The log cleaner has been over the compacted topics before the mirror starts.
    pub cleaned: bool,
    pub episodes: Vec<Episode>,
    /// How far the group has read when it moves, if there is one.
    pub consumed: Option<Share>,
    /// The step at which a first promotion dies.
    pub promotion_dies_at: Option<&'static str>,
    /// A producer and a consumer go on at the target.
    pub goes_on: bool,
}

pub(super) fn one_of<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

pub(super) fn one_in(random: &mut Rng, n: u8) -> bool {
    random.u8(..n) == 0
}

pub(super) fn topic_name(index: usize) -> String {
    ["orders", "payments"][index].to_owned()
}

pub(super) fn is_compacted(topic: &TopicShape) -> bool {
    topic.settings.contains_key("cleanup.policy")
}

impl Plan {
    pub(super) fn random(seed: u64) -> Self {
        use OffsetsMode::*;
        let random = &mut Rng::with_seed(seed);
        Self {
            seed,
            offsets: one_of(random, &[Auto, Auto, Identical, Identical, Translated]),
            topics: (0..one_of(random, &[1, 1, 1, 2])).map(|_| random_topic(random)).collect(),
            cleaned: random.bool(),
            episodes: (0..random.u8(1..=3)).map(|_| Episode::random(random)).collect(),
            consumed: Some(Share::percent(one_of(random, &[0, 13, 37, 50, 81, 100]))),
            promotion_dies_at: one_in(random, 8).then(|| one_of(random, &PROMOTION_STEPS)),
            goes_on: one_in(random, 5),
        }
    }

    /// Whether a request that arrives after its sender was replaced can do harm. The migrator detects that,
    /// and does not promise to prevent it: nothing dedupes a marker, or data whose producer was forgotten.
    pub(super) fn fears_late_requests(&self) -> bool {
        let is_old =
            |topic: &TopicShape| topic.writes.age.is_some() || topic.writes.timestamps == Timestamps::Missing;
        self.offsets == OffsetsMode::Identical
            || self.topics.iter().any(|it| is_old(it) || it.start_offset > 0)
    }

    fn keeps_offsets(&self) -> bool {
        let has_holes =
            self.topics.iter().any(|topic| is_compacted(topic) || topic.writes.transactions.is_some());
        let makes_holes = self.episodes.iter().any(|it| matches!(it.mishap, Mishap::OpenTransaction { .. }));
        self.offsets == OffsetsMode::Identical
            || self.offsets == OffsetsMode::Auto && !has_holes && !makes_holes
    }

    pub(super) fn scenario(&self) -> Scenario {
        let names = || (0..self.topics.len()).map(topic_name);
        let mut steps = Vec::new();
        let compacted = names().zip(&self.topics).filter(|(_, topic)| self.cleaned && is_compacted(topic));
        steps.extend(compacted.map(|(name, _)| Step::Compact(name)));
        for (episode, number) in self.episodes.iter().zip(0..) {
            steps.extend(episode.steps(self, number));
        }
        if self.episodes.is_empty() {
            steps.push(Step::Start(MIRROR.into()));
        }
        steps.extend(self.ending());

        let mut expect = vec![Check::ZeroLoss, Check::NoDuplicates, Check::Ordering];
        expect.extend(self.keeps_offsets().then_some(Check::OffsetParity));
        expect.extend(self.consumed.map(|_| Check::GroupsResumeExactly));
        let brokers = |side| self.episodes.iter().any(|episode| episode.disturbs(side)).then_some(3);
        let group = self
            .consumed
            .map(|_| (GROUP.to_owned(), GroupShape { topics: names().collect(), ..GroupShape::default() }));
        let mut scenario = Scenario {
            name: format!("explored-{}", self.seed),
            source: ClusterShape {
                brokers: brokers(Side::Source),
                topics: names().zip(self.topics.clone()).collect(),
                groups: group.into_iter().collect(),
                ..ClusterShape::default()
            },
            target: ClusterShape { brokers: brokers(Side::Target), ..ClusterShape::default() },
            steps,
            expect: Some(expect),
            ..Scenario::default()
        };
        scenario.link.offsets = self.offsets;
        scenario
    }

    fn ending(&self) -> Vec<Step> {
        let accept = Vec::from_iter((!self.keeps_offsets()).then_some(Accept::TranslatedOffsets));
        let promote = Step::Promote(Scope { accept, ..Scope::default() });
        let mut steps = Vec::from_iter(
            self.consumed.map(|consumed| Step::Commit(Commit { group: GROUP.into(), consumed })),
        );
        if self
            .topics
            .iter()
            .any(|topic| topic.writes.transactions.is_some_and(|it| it.aborted != Share::default()))
        {
            // Every transaction may have been aborted, which would leave the checks nothing to look at.
            let (records, writes) = (Some(3), Some(Writes::default()));
            steps.push(Step::Produce(Produce {
                topic: topic_name(0),
                records,
                writes,
                ..Produce::default()
            }));
        }
        steps.push(Step::Wait(Wait::CaughtUp));
        steps.extend(self.promotion_dies_at.map(|at| {
            Step::Killed(Killed { step: promote.clone().into(), at: Some(at.into()), optional: false })
        }));
        steps.push(promote);
        steps.extend(self.consumed.map(|_| Step::Move(Move { group: Some(GROUP.into()) })));
        if self.goes_on {
            let (cluster, records, writes) = (Side::Target, Some(10), Some(Writes::default()));
            steps.push(Step::Produce(Produce {
                topic: topic_name(0),
                cluster,
                records,
                writes,
                ..Produce::default()
            }));
            steps.extend(
                self.consumed
                    .map(|_| Step::Consume(Consume { group: GROUP.into(), cluster, ..Consume::default() })),
            );
        }
        steps
    }
}

fn random_topic(random: &mut Rng) -> TopicShape {
    use Timestamps::*;
    let mut writes = Writes {
        size: one_of(random, &[None, None, None, Some(ByteSize(8)), Some(ByteSize::kb(3))]),
        headers: one_of(random, &[Headers::None, Headers::None, Headers::Plain, Headers::Awkward]),
        codec: one_of(
            random,
            &[Codec::None, Codec::None, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd],
        ),
        batch: one_of(random, &[None, Some(2), Some(5), Some(13)]),
        age: one_in(random, 8).then_some(Period(Duration::from_secs(3 * 86_400))),
        timestamps: one_of(random, &[Clock, Clock, Clock, Clock, Equal, Unordered, Unordered, Missing]),
        ..Writes::default()
    };
    let mut settings = Settings::new();
    if one_in(random, 3) {
        let aborted = Share::percent(one_of(random, &[0, 30, 60]));
        let producers = one_in(random, 3).then_some(2);
        writes.transactions = Some(Transactions { records: random.u32(5..20), aborted, producers });
    }
    if one_in(random, 3) {
        settings.insert("cleanup.policy".into(), "compact".into());
        writes.keys = Some(random.u32(2..20));
        writes.tombstones = Share::percent(one_of(random, &[0, 20]));
    }
    if one_in(random, 10) {
        settings.insert("message.timestamp.type".into(), "LogAppendTime".into());
    }
    TopicShape {
        partitions: one_of(random, &[None, Some(2), Some(3)]),
        start_offset: one_of(random, &[0, 0, 0, 1, 700]),
        records: one_of(random, &[0, 7, 30, 30, 60]),
        writes,
        settings,
        ..TopicShape::default()
    }
}
