//! One mishap in a random scenario, with the traffic that meets it and the recovery from it.

use std::time::Duration;

use cutover_migrator::link::{ByteRate, Period};
use fastrand::Rng;

use super::plan::{MIRROR, Plan, is_compacted, one_in, one_of, topic_name};
use crate::scenario::*;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Episode {
    pub mishap: Mishap,
    /// Picks the topic, among however many there are.
    topic: usize,
    records: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Mishap {
    /// A fault in the proxy. If it kills, the source may change while the mirror is down.
    Strike(Fault, Meanwhile),
    Kill(Meanwhile),
    Stop(Meanwhile),
    /// The mirror freezes, another takes over, and the first wakes.
    Freeze,
    /// The same, by a partition from this cluster.
    Partition(Side),
    SlowNetwork(Side),
    SecondMirror,
    BrokerCrash(Side, u8),
    LeaderMove(Side),
    CoordinatorMove,
    Trim,
    Compaction,
    OpenTransaction {
        commit: bool,
    },
    PauseAndResume,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meanwhile {
    Nothing,
    Writes,
    Compaction,
}

impl Episode {
    pub(super) fn random(random: &mut Rng) -> Self {
        let side = one_of(random, &[Side::Source, Side::Target, Side::Target]);
        let meanwhile = one_of(random, &[Meanwhile::Nothing, Meanwhile::Writes, Meanwhile::Compaction]);
        let mishap = match random.u8(..32) {
            0 | 1 => Mishap::Kill(meanwhile),
            2 => Mishap::Stop(meanwhile),
            3 => Mishap::Freeze,
            4 => Mishap::Partition(side),
            5 => Mishap::SlowNetwork(side),
            6 => Mishap::SecondMirror,
            7 | 8 => Mishap::BrokerCrash(side, random.u8(..3)),
            9 => Mishap::LeaderMove(side),
            10 => Mishap::CoordinatorMove,
            11 => Mishap::Trim,
            12 => Mishap::Compaction,
            13 => Mishap::OpenTransaction { commit: random.bool() },
            14 => Mishap::PauseAndResume,
            _ => Mishap::Strike(random_fault(random), meanwhile),
        };
        Self { mishap, topic: random.usize(..2), records: random.u32(3..40) }
    }

    pub(super) fn disturbs(&self, side: Side) -> bool {
        match self.mishap {
            Mishap::BrokerCrash(disturbed, _) | Mishap::LeaderMove(disturbed) => disturbed == side,
            Mishap::CoordinatorMove => side == Side::Target,
            _ => false,
        }
    }

    /// The first episode starts the mirror. Each leaves it running, and the network whole.
    pub(super) fn steps(&self, plan: &Plan, number: usize) -> Vec<Step> {
        use Step::{Heal, Kill, Start, Stop};
        let index = self.topic % plan.topics.len();
        let (topic, name) = (topic_name(index), || MIRROR.to_owned());
        let traffic = Produce { topic: topic.clone(), records: Some(self.records), ..Produce::default() };
        let produce = || Step::Produce(traffic.clone());
        let caught_up = || Step::Wait(Wait::CaughtUp);
        let compact = || match is_compacted(&plan.topics[index]) {
            true => Step::Compact(topic.clone()),
            false => produce(),
        };
        let during = |meanwhile| match meanwhile {
            Meanwhile::Nothing => vec![],
            Meanwhile::Writes => vec![produce()],
            Meanwhile::Compaction => vec![produce(), compact()],
        };
        let (relief, first) =
            (format!("relief-{number}"), Vec::from_iter((number == 0).then(|| Start(name()))));
        // Brings the mirror to work, so that the mishap meets more than its start.
        let settled = [first.clone(), vec![produce(), caught_up()]].concat();
        let network = |cluster| Network { cluster, of: Some(name()), ..Network::default() };

        let rest = match self.mishap.clone() {
            Mishap::Strike(fault, meanwhile) => {
                let (effect, signal) = (fault.effect, fault.signal);
                let struck = match number {
                    0 => vec![produce(), Step::Fault(fault), Start(name())],
                    _ => vec![caught_up(), Step::Fault(fault), produce()],
                };
                let restart = [during(meanwhile), vec![Start(name())]].concat();
                let recovery = match signal {
                    // The dead mirror's request reaches the broker after its successor has done the same work.
                    Some(_) if effect == Effect::HoldRequest && !plan.fears_late_requests() => {
                        [vec![Kill(name())], restart, vec![produce(), caught_up(), Heal]].concat()
                    }
                    Some(_) => [vec![Kill(name()), Heal], restart].concat(),
                    None => vec![Heal],
                };
                return [struck, vec![Step::Wait(Wait::FiredOrCaughtUp)], recovery].concat();
            }
            Mishap::Kill(meanwhile) => {
                [vec![produce(), Kill(name())], during(meanwhile), vec![Start(name())]].concat()
            }
            Mishap::Stop(meanwhile) => {
                [vec![produce(), Stop(name())], during(meanwhile), vec![Start(name())]].concat()
            }
            Mishap::Freeze => {
                let relieved = [Step::Freeze(name()), Start(relief.clone()), produce(), caught_up()];
                [&relieved[..], &[Step::Thaw(name()), produce(), Stop(relief)]].concat()
            }
            Mishap::Partition(cluster) => {
                let cut = Step::Network(Network { partitioned: true, ..network(cluster) });
                match cluster {
                    Side::Source => vec![cut, produce(), Heal],
                    Side::Target => {
                        vec![cut, Start(relief.clone()), produce(), caught_up(), Heal, Stop(relief)]
                    }
                }
            }
            Mishap::SlowNetwork(cluster) => {
                let (latency, bandwidth) = (Some(Period(Duration::from_millis(30))), Some(ByteRate(500_000)));
                vec![
                    Step::Network(Network { latency, bandwidth, ..network(cluster) }),
                    produce(),
                    caught_up(),
                    Heal,
                ]
            }
            Mishap::SecondMirror => {
                vec![Start(relief.clone()), produce(), caught_up(), produce(), Kill(relief)]
            }
            Mishap::BrokerCrash(cluster, broker) => {
                let at = BrokerAt { cluster, broker };
                vec![Step::CrashBroker(at.clone()), produce(), caught_up(), Step::RestartBroker(at)]
            }
            Mishap::LeaderMove(cluster) => {
                vec![Step::MoveLeaders(TopicAt { topic: topic.clone(), cluster }), produce()]
            }
            Mishap::CoordinatorMove => vec![Step::MoveCoordinators(Side::Target), produce()],
            // A compacted log's start does not move.
            Mishap::Trim if is_compacted(&plan.topics[index]) => vec![compact()],
            Mishap::Trim => {
                vec![Step::Trim(Trim { topic: topic.clone(), oldest: Share::percent(40), overtake: false })]
            }
            Mishap::Compaction => vec![compact(), produce()],
            Mishap::OpenTransaction { commit } => {
                let transaction = format!("open-{number}");
                let open =
                    Step::Produce(Produce { transaction: Some(transaction.clone()), ..traffic.clone() });
                let end = if commit { Step::CommitTransaction } else { Step::AbortTransaction };
                vec![open, produce(), Kill(name()), Start(name()), end(transaction)]
            }
            Mishap::PauseAndResume => {
                vec![Step::Pause(Scope::default()), produce(), Step::Resume(Scope::default())]
            }
        };
        [settled, rest].concat()
    }
}

fn random_fault(random: &mut Rng) -> Fault {
    use RequestKind::*;
    let requests = [Produce, Produce, Produce, State, State, Markers, Markers, Fetch, DeleteRecords, Any];
    let request = one_of(random, &requests);
    let late = Effect::LateReply(Period(Duration::from_millis(200)));
    let effects = [
        Effect::LoseRequest,
        Effect::HoldRequest,
        Effect::LoseReply,
        Effect::CutReply,
        Effect::HoldReply,
        late,
    ];
    // A mirror that cannot get through at its very start says so and ends, so `any` always kills.
    let kills = request == Any || random.bool();
    Fault {
        cluster: if request == Fetch { Side::Source } else { Side::Target },
        request,
        topic: None,
        of: None,
        skip: if request == Any { random.u32(..60) } else { one_of(random, &[0, 0, 0, 1, 1, 2, 4]) },
        times: (!kills && one_in(random, 3)).then_some(3),
        effect: one_of(random, &effects),
        signal: kills.then_some(Signal::Kill),
        optional: true,
    }
}
