//! One tenure of a worker: it keeps the partitions in its pumps in step with the link's state.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cutover_wire::TopicPartition;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::arrival::Arrival;
use super::lease::{Share, Tenure};
use super::partition::{Partition, Rules, stretched_bytes};
use super::pump::{Command, Context, Hold, Pump, Slot};
use super::report::linked_topics;
use super::steward::Steward;
use super::surroundings::Surroundings;
use super::{MirrorOptions, compaction};
use crate::checkpoint::{Checkpoint, Lane};
use crate::state::{Claim, Control, StateLog, TopicRecord};
use crate::{Error, Link, Result};

/// How often the state is read, which is how soon a pause or a seal is noticed.
const POLL: Duration = Duration::from_millis(100);
const MAX_PUMPS: usize = 4;

/// A topic whose partitions are with the pumps.
struct Held {
    hold: Arc<Hold>,
    /// The offset of the operator's latest decision when they were started.
    decided_at: Option<i64>,
    partitions: usize,
    stopping: bool,
}

pub struct Worker {
    context: Arc<Context>,
    member: String,
    share: Share,
    until_caught_up: bool,
    remembered_for: Duration,
    pumps: Vec<mpsc::UnboundedSender<Command>>,
    next_pump: usize,
    held: HashMap<Arc<str>, Held>,
    /// The state's version of topics and decisions that `held` was last brought in step with.
    reconciled: Option<i64>,
    steward: Option<Arc<Steward>>,
    /// Held while a held setting is changed, which must not happen once a topic is handed over for promotion.
    altering: Arc<tokio::sync::Mutex<()>>,
    duties: JoinSet<()>,
}

impl Worker {
    pub fn start(
        link: &Link,
        state: &StateLog,
        tenure: &Tenure,
        around: Surroundings,
        options: &MirrorOptions,
    ) -> Result<Self> {
        let pumps = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_PUMPS);
        let quick =
            |cluster: &cutover_wire::Cluster| cluster.fork().with_retry_timeout(Duration::from_millis(500));
        let context = Arc::new(Context {
            link: link.clone(),
            state: state.clone(),
            source: quick(&link.source),
            target: quick(&link.target),
            valid_until: tenure.valid_until.clone(),
            around,
            pumps,
            next_fetch: Mutex::new(Instant::now()),
            monitor: options.monitor.clone(),
            trouble: Mutex::default(),
            changed: Notify::new(),
            runtime: tokio::runtime::Handle::current(),
        });
        let pumps: std::io::Result<_> = (0..pumps).map(|index| Pump::spawn(index, context.clone())).collect();
        let (mut duties, altering) = (JoinSet::new(), Arc::<tokio::sync::Mutex<()>>::default());
        let steward = (tenure.share.rank == 0).then(|| Steward::start(context.clone(), &mut duties));
        duties.spawn(compaction::watch(context.clone(), tenure.share, altering.clone()));
        let longest_wait = link.config.lease + 2 * link.config.request_timeout;
        Ok(Self {
            pumps: pumps.map_err(|cause| Error::Refused(format!("cannot start a thread: {cause}")))?,
            context,
            member: tenure.member.clone(),
            share: tenure.share,
            until_caught_up: options.until_caught_up,
            // The half is for clocks that disagree.
            remembered_for: (around.producer_expiry / 2).saturating_sub(longest_wait),
            next_pump: 0,
            held: HashMap::new(),
            reconciled: None,
            steward,
            altering,
            duties,
        })
    }

    /// Returns once caught up, if it is to stop then, or with an error that waiting will not mend.
    pub async fn work(&mut self) -> Result<()> {
        let context = self.context.clone();
        let mut arrival = self.until_caught_up.then(|| Arrival::new(context.clone(), self.share.workers > 1));
        loop {
            let surveyed = self.steward.as_ref().is_none_or(|steward| steward.has_surveyed());
            match self.reconcile().await {
                Err(Error::Cluster(error)) if error.is_retriable() => context.complain(error),
                other => other?,
            }
            context.monitor.update(|reading| reading.leased = context.is_leased(Instant::now()));
            if self.pumps.iter().any(mpsc::UnboundedSender::is_closed)
                || self.duties.try_join_next().is_some()
            {
                return Err(Error::Refused(
                    "a thread of the mirror stopped unexpectedly. Start it again".into(),
                ));
            }
            if let Some(arrival) = &mut arrival {
                let behind = |held: &&Held| held.stopping || held.hold.behind.load(Ordering::Acquire) > 0;
                let unstarted = !surveyed || self.reconciled.is_none();
                if arrival
                    .has_come(self.held.values().filter(behind).count() + usize::from(unstarted))
                    .await?
                {
                    if let Some(steward) = &self.steward {
                        steward.conclude().await;
                    }
                    return Ok(());
                }
            }
            let _ = tokio::time::timeout(POLL, context.changed.notified()).await;
        }
    }

    /// Stops every partition, and waits until their last checkpoints are stored.
    pub async fn hand_over(&mut self) {
        let _altering = self.altering.clone().lock_owned().await;
        self.tell_pumps(self.held.keys().cloned().collect(), false);
        while self.held.values().any(|held| held.hold.present.load(Ordering::Acquire) > 0) {
            let _ = tokio::time::timeout(POLL, self.context.changed.notified()).await;
        }
        if let Some(steward) = &self.steward {
            let _syncing = tokio::time::timeout(Duration::from_secs(1), steward.syncing.lock()).await;
            self.duties.abort_all();
        }
    }

    async fn reconcile(&mut self) -> Result<()> {
        let state = self.context.state.clone();
        state.catch_up().await?;
        let version = state.decisions_version();
        let whole =
            |held: &Held| !held.stopping && held.hold.present.load(Ordering::Acquire) == held.partitions;
        if self.reconciled == Some(version) && self.held.values().all(whole) {
            return Ok(());
        }
        if self.reconciled.take().is_some_and(|before| before != version)
            && let Some(steward) = &self.steward
        {
            steward.wake.notify_one();
        }
        self.held.retain(|_, held| !held.stopping || held.hold.present.load(Ordering::Acquire) > 0);

        let (mut wanted, mut abandoned) = (BTreeMap::<Arc<str>, _>::new(), Vec::new());
        for (name, record) in linked_topics(&self.context.link, &state)? {
            let decided_at = state.get_with_offset::<Control>(&name)?.map(|(offset, _)| offset);
            if state.is_running(&name)? {
                wanted.insert(name.into(), (record, decided_at));
            } else if !self.held.contains_key(&*name) {
                abandoned.extend(state.abandoned_claims(&name, record.partition_count(), &self.member)?);
            }
        }
        state.append(&abandoned).await?;
        let (mut restarted, mut withdrawn) = (HashSet::new(), HashSet::new());
        for (name, held) in self.held.iter_mut() {
            match wanted.remove(name) {
                _ if held.stopping => continue,
                Some((record, at)) if record == held.hold.record && at == held.decided_at && whole(held) => {
                    continue;
                }
                Some(_) => restarted.insert(name.clone()),
                None => withdrawn.insert(name.clone()),
            };
            held.stopping = true;
        }
        self.tell_pumps(restarted, false);
        if !withdrawn.is_empty() {
            // Stopping first would let a promotion overtake the change.
            let _altering = self.altering.lock().await;
            self.tell_pumps(withdrawn, true);
        }
        if self.context.is_leased(Instant::now()) {
            self.claim(wanted).await?;
            self.reconciled = Some(version);
        }
        Ok(())
    }

    async fn claim(&mut self, topics: BTreeMap<Arc<str>, (TopicRecord, Option<i64>)>) -> Result<()> {
        let (state, config, share) =
            (self.context.state.clone(), self.context.link.config.clone(), self.share);
        let ours = |name: &Arc<str>, record: &TopicRecord| {
            let all = (0..record.partition_count()).map(|index| TopicPartition::new(name.clone(), index));
            all.filter(|partition| share.owns(partition)).collect::<Vec<_>>()
        };
        let claim = Claim { member: self.member.clone() };
        let partitions = topics.iter().flat_map(|(name, (record, _))| ours(name, record));
        let claims: Vec<_> = partitions.map(|partition| claim.entry(&partition)).collect();
        let mut generations = state.append(&claims).await?.into_iter();

        let now = Instant::now();
        let settles_at = now + config.lease + config.request_timeout;
        let stretched_bytes = stretched_bytes(self.context.around.target);
        let mut slots: Vec<Vec<Slot>> = self.pumps.iter().map(|_| Vec::new()).collect();
        for (name, (record, decided_at)) in topics {
            let (partitions, control) = (ours(&name, &record), state.control(&name)?);
            let claimed: Vec<_> = partitions.into_iter().zip(generations.by_ref()).collect();
            // A decision that came before our claims is acted on in the next round.
            if state.get_with_offset::<Control>(&name)?.map(|(offset, _)| offset) != decided_at {
                continue;
            }
            let hold = Arc::new(Hold { record, present: 0.into(), behind: 0.into() });
            let held = Held { hold: hold.clone(), decided_at, partitions: claimed.len(), stopping: false };
            for (partition, generation) in claimed {
                let stored = state.checkpoint(&partition, control.copy)?;
                let mut checkpoint =
                    stored.unwrap_or_else(|| Checkpoint::at_origin(&control, partition.partition));
                let retried = std::mem::replace(&mut checkpoint.retries, control.retries) < control.retries;
                let rules = Rules {
                    identical: hold.record.identical,
                    fills: hold.record.fills,
                    follows_log_start: hold.record.follows_log_start,
                    accepts_loss: checkpoint.failure.take_if(|_| retried).is_some() && control.accept_lost,
                    request_timeout: config.request_timeout,
                    remembered_for: self.remembered_for,
                    // Topic ids came with Kafka 2.8. Before it, a new replica may refuse a stored batch that is
                    // above the size limit which promotion restores.
                    stretched_bytes: (!hold.record.id.is_nil()).then_some(stretched_bytes).flatten(),
                };
                checkpoint.generation = generation;
                add_lanes(&mut checkpoint, &hold.record, &control, partition.partition);
                self.next_pump = (self.next_pump + 1) % slots.len();
                let partition = Partition::new(partition, checkpoint, rules, now, settles_at);
                slots[self.next_pump].push(Slot::new(partition, hold.clone()));
            }
            self.held.insert(name, held);
        }
        for (pump, slots) in self.pumps.iter().zip(slots) {
            let _ = pump.send(Command::Start(slots));
        }
        Ok(())
    }

    fn tell_pumps(&self, topics: HashSet<Arc<str>>, patient: bool) {
        for pump in self.pumps.iter().filter(|_| !topics.is_empty()) {
            let _ = pump.send(Command::Stop { topics: topics.clone(), patient });
        }
    }
}

/// Gives the checkpoint a lane for each source topic that has its partition.
fn add_lanes(checkpoint: &mut Checkpoint, record: &TopicRecord, control: &Control, partition: i32) {
    for (topic, _) in record.partitions.iter().filter(|&(_, &count)| partition < count) {
        if checkpoint.lane_of(topic).is_none() {
            let (position, begun) = (control.origin(partition).source, !control.origins.is_empty());
            checkpoint.lanes.push(Lane { topic: topic.as_str().into(), position, begun, ..Lane::default() });
        }
    }
}
