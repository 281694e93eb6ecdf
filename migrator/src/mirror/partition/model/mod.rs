//! Drives a partition against models of both brokers, with a crash at every point of every schedule.

mod source;
mod target;

use std::collections::VecDeque;
use std::time::Duration;

use cutover_wire::{Producer, TopicPartition};
use kafka_protocol::ResponseError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::time::Instant;

use super::{Look, Now, Outcome, Partition, Rules, Sent, SourceLog, Write};
use crate::checkpoint::{Checkpoint, FailureKind, Lane};
use crate::mirror::budget::Budget;
use crate::state::Control;
use crate::{SourceOffset, TargetOffset};
use source::{Source, Stored};
use target::Target;

const TIMEOUT: Duration = Duration::from_secs(10);
/// The model's wall clock stands still. Records are stamped with this, or with 1 to be old.
const MILLIS: i64 = 1_700_000_000_000;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Everything that is due, once, with nothing going wrong.
    Work,
    Look,
    Fetch {
        lane: usize,
        batches: usize,
    },
    Save,
    Send,
    Answer,
    /// The broker refuses the next request without appending it.
    Refuse,
    /// The connection breaks. What was on it may still arrive.
    Disconnect,
    Crash,
    /// A request whose sender gave up on it arrives.
    Straggle,
    Compact {
        lane: usize,
        seed: u64,
    },
    /// The target sweeps out a producer whose last record is old.
    Sweep,
    Wait,
}

#[derive(Clone, Debug)]
struct Case {
    identical: bool,
    far: bool,
    lanes: Vec<(i64, Vec<Stored>)>,
    steps: Vec<Step>,
}

struct World {
    rules: Rules,
    now: Instant,
    sources: Vec<Source>,
    target: Target,
    stored: Vec<u8>,
    partition: Partition,
    in_flight: VecDeque<(Write, Sent)>,
    /// Each with the time after which it can no longer arrive.
    stragglers: VecDeque<(Write, Instant)>,
}

impl World {
    fn new(case: &Case) -> Self {
        let merges = case.lanes.len() > 1;
        let rules = Rules {
            identical: case.identical && !merges,
            fills: !merges,
            follows_log_start: !merges,
            accepts_loss: false,
            request_timeout: TIMEOUT,
            remembered_for: Duration::from_secs(3600),
            stretched_bytes: case.far.then_some(4 << 20),
        };
        let mut checkpoint = Checkpoint::at_origin(&Control::default(), 0);
        checkpoint.lanes = (0..case.lanes.len())
            .map(|lane| Lane { topic: lane.to_string().into(), ..Lane::default() })
            .collect();
        let now = Instant::now();
        Self {
            rules,
            now,
            sources: case
                .lanes
                .iter()
                .zip(0..)
                .map(|((start, log), lane)| Source::new(lane, *start, log))
                .collect(),
            target: Target::default(),
            stored: postcard::to_stdvec(&checkpoint).unwrap(),
            partition: Partition::new(TopicPartition::new("t", 0), checkpoint, rules, now, now),
            in_flight: VecDeque::new(),
            stragglers: VecDeque::new(),
        }
    }

    fn clock(&self) -> Now {
        Now { instant: self.now, millis: MILLIS }
    }

    fn take(&mut self, step: Step) {
        let now = self.clock();
        match step {
            Step::Work => {
                self.now += Duration::from_millis(60);
                let fetches = (0..self.sources.len()).map(|lane| Step::Fetch { lane, batches: 3 });
                let steps =
                    [Step::Look].into_iter().chain(fetches).chain([Step::Save, Step::Send, Step::Answer]);
                steps.collect::<Vec<_>>().into_iter().for_each(|step| self.take(step));
            }
            Step::Look => self.look(),
            Step::Fetch { lane, batches } => {
                let lane = lane % self.sources.len();
                if let Some(from) = self.partition.wants_records(lane) {
                    let fetched = self.sources[lane].fetch(from.0, batches);
                    self.partition.on_fetched(lane, from, &fetched, &Budget::default(), Duration::ZERO, now);
                }
            }
            Step::Save => {
                self.stored = postcard::to_stdvec(self.partition.checkpoint()).unwrap();
                self.partition.on_stored(self.partition.revision().0);
            }
            Step::Send => self.in_flight.extend(std::iter::from_fn(|| self.partition.next_write(now))),
            Step::Answer | Step::Refuse => {
                if let Some((write, sent)) = self.in_flight.pop_front() {
                    let refused = matches!(step, Step::Refuse).then_some(ResponseError::NotEnoughReplicas);
                    let outcome = match refused.map_or_else(|| self.target.append(&write), Err) {
                        Ok(end) => Outcome::EndedAt(TargetOffset(end)),
                        Err(code) => {
                            let (cluster, subject) = Default::default();
                            Outcome::Refused(cutover_wire::Error::Broker {
                                cluster,
                                subject,
                                code,
                                message: None,
                            })
                        }
                    };
                    self.partition.on_answer(sent, outcome, now);
                }
            }
            Step::Disconnect => {
                for (write, sent) in std::mem::take(&mut self.in_flight) {
                    self.stragglers.push_back((write, self.now + TIMEOUT));
                    self.partition.on_answer(sent, Outcome::Unanswered, now);
                }
            }
            Step::Crash => {
                self.take(Step::Disconnect);
                let (name, checkpoint) =
                    (self.partition.name().clone(), postcard::from_bytes(&self.stored).unwrap());
                self.partition = Partition::new(name, checkpoint, self.rules, self.now, self.now + TIMEOUT);
            }
            Step::Straggle => {
                if let Some((write, _)) = self.stragglers.pop_front().filter(|&(_, until)| self.now < until) {
                    let _ = self.target.append(&write);
                }
            }
            Step::Compact { lane, seed } => {
                self.sources[lane % self.partition.checkpoint().lanes.len()].compact(seed)
            }
            Step::Sweep => self.target.sweep(MILLIS),
            Step::Wait => self.now += TIMEOUT / 3,
        }
    }

    fn look(&mut self) {
        if self.partition.wants_look().is_none_or(|at| at > self.now) {
            return;
        }
        self.partition.begin_look(self.now);
        let mut audited = self.partition.checkpoint().clone();
        if let Some(cause) = self.target.headers().find_map(|header| audited.audit(header).err()) {
            return self.partition.fail(crate::checkpoint::Failure::new(
                FailureKind::ForeignWrite,
                "t",
                cause,
            ));
        }
        let log =
            |source: &Source| SourceLog { start: SourceOffset(source.start), end: SourceOffset(source.end) };
        self.partition.on_look(Look {
            start: TargetOffset(0),
            end: TargetOffset(self.target.end()),
            sources: self.sources.iter().map(log).collect(),
            read_on_target: false,
            producer: self.partition.needs_producer().then_some(Producer { id: 7, epoch: 0 }),
        });
    }

    /// Works until all is copied, while the stragglers arrive.
    fn finish(&mut self) {
        for round in 0..400 {
            let checkpoint = self.partition.checkpoint();
            let copied = checkpoint
                .lanes
                .iter()
                .zip(&self.sources)
                .all(|(lane, source)| lane.position.0 == source.end);
            if checkpoint.failure.is_some()
                || (copied && self.partition.is_idle() && self.stragglers.is_empty())
            {
                return;
            }
            [Step::Work, Step::Sweep, Step::Straggle].into_iter().for_each(|step| self.take(step));
            if round % 4 == 3 {
                self.take(Step::Wait);
            }
        }
        panic!("the copy does not end: {:?}", self.partition);
    }

    fn check(&self) -> Result<(), TestCaseError> {
        let checkpoint = self.partition.checkpoint();
        prop_assert_eq!(&checkpoint.failure, &None);
        prop_assert_eq!(checkpoint.end.0, self.target.end());
        for (index, (lane, source)) in checkpoint.lanes.iter().zip(&self.sources).enumerate() {
            let copies = self.target.records().filter(|&(_, (from, _))| usize::from(from) == index);
            let copies: Vec<_> = copies.map(|(at, (_, offset))| (offset, at)).collect();
            prop_assert!(copies.is_sorted_by(|a, b| a.0 < b.0), "repeated or reordered: {copies:?}");
            prop_assert!(
                copies.iter().all(|(offset, _)| source.committed.contains(offset)),
                "not committed: {copies:?}"
            );
            prop_assert!(
                source.surviving().all(|kept| copies.iter().any(|&(offset, _)| offset == kept)),
                "lost: {copies:?}"
            );
            let holeless = checkpoint.lanes.len() == 1 && copies.len() as i64 == source.end - source.start;
            if self.rules.identical || holeless {
                prop_assert!(copies.iter().all(|(offset, at)| offset == at), "shifted: {copies:?}");
                prop_assert_eq!(self.target.end(), source.end);
            } else {
                let runs = lane.map.recent().iter();
                let mapped = runs
                    .flat_map(|run| (0..run.len).map(move |nth| (run.source.0 + nth, run.target.0 + nth)));
                prop_assert_eq!(mapped.collect::<Vec<_>>(), copies);
            }
        }
        Ok(())
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let step = prop_oneof![
        6 => Just(Step::Work),
        2 => Just(Step::Look),
        4 => (0..2usize, 1..6usize).prop_map(|(lane, batches)| Step::Fetch { lane, batches }),
        3 => Just(Step::Save),
        5 => Just(Step::Send),
        2 => Just(Step::Answer),
        1 => prop::sample::select(&[Step::Refuse, Step::Disconnect, Step::Crash][..]),
        2 => prop::sample::select(&[Step::Straggle, Step::Sweep, Step::Wait][..]),
        1 => (0..2usize, any::<u64>()).prop_map(|(lane, seed)| Step::Compact { lane, seed }),
    ];
    let lane = || (prop_oneof![Just(0), 1..40i64], source::logs());
    let lanes = prop_oneof![4 => prop::collection::vec(lane(), 1), 1 => prop::collection::vec(lane(), 2)];
    (any::<[bool; 2]>(), lanes, prop::collection::vec(step, 0..40))
        .prop_map(|([identical, far], lanes, steps)| Case { identical, far, lanes, steps })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_committed_record_is_copied_once_in_order_wherever_a_crash_falls(case in cases()) {
        for crash_at in 0..=case.steps.len() {
            let mut world = World::new(&case);
            let (before, after) = case.steps.split_at(crash_at);
            before.iter().chain(&[Step::Crash]).chain(after).for_each(|&step| world.take(step));
            world.finish();
            world.check()?;
        }
    }

    #[test]
    fn a_strangers_record_or_an_extra_marker_fails_the_partition(case in cases(), marker in any::<bool>()) {
        let mut world = World::new(&case);
        world.finish();
        world.take(Step::Save);
        match marker {
            true => world.target.append(&Write::Markers(world.partition.checkpoint().producer(), 1)).map(drop).unwrap(),
            false => world.target.append_foreign(),
        }
        world.take(Step::Crash);
        world.take(Step::Look);
        let failure = world.partition.checkpoint().failure.as_ref();
        prop_assert_eq!(failure.map(|failure| failure.kind), Some(FailureKind::ForeignWrite));
    }
}
