//! Carries out what a set of partitions wish for. Each pump has a thread and connections of its own, so a batch is
//! read, checked and written on one core.

mod inlet;
mod looking;
mod outlet;
mod saving;
mod slot;
mod tending;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cutover_wire::{Cluster, TopicPartition};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Handle;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;

use super::budget::Budget;
use super::monitor::Monitor;
use super::partition::Now;
use super::surroundings::Surroundings;
use crate::state::StateLog;
use crate::{Error, Link};
pub use slot::{Hold, Slot};

const TICK: Duration = Duration::from_millis(100);

/// What the pumps of one tenure share.
pub struct Context {
    pub link: Link,
    pub state: StateLog,
    /// For everything but records. They give up quickly, so that one bad partition does not hold others back.
    pub source: Cluster,
    pub target: Cluster,
    pub valid_until: watch::Receiver<Instant>,
    pub around: Surroundings,
    pub pumps: usize,
    /// When the rate limit allows the next fetch.
    pub next_fetch: Mutex<Instant>,
    pub monitor: Monitor,
    /// The latest error that is being retried.
    pub trouble: Mutex<Option<(Instant, Error)>>,
    /// Wakes the worker when a partition has caught up, or has left.
    pub changed: Notify,
    /// Where work that does not touch records runs.
    pub runtime: Handle,
}

pub enum Command {
    Start(Vec<Slot>),
    /// Hands over the partitions of these topics. If `patient`, only once no request of theirs can still arrive.
    Stop {
        topics: HashSet<Arc<str>>,
        patient: bool,
    },
}

/// What to do with the result of a request or a job, once it is in.
type Event = Box<dyn FnOnce(&mut Pump) + Send>;
/// A slot's number. It is never reused, so a late result cannot reach the wrong partition.
type Id = u64;

pub struct Pump {
    index: usize,
    context: Arc<Context>,
    target: Cluster,
    budget: Budget,
    slots: HashMap<Id, Slot>,
    next_id: Id,
    /// The slot and lane of each source partition.
    lanes: HashMap<TopicPartition, (Id, usize)>,
    inlets: inlet::Inlets,
    outlets: HashMap<i32, outlet::Outlet>,
    events: FuturesUnordered<BoxFuture<'static, Event>>,
    to_look: BTreeSet<(Instant, Id)>,
    looks: usize,
    saving: saving::Saving,
    tending: tending::Tending,
}

impl Pump {
    /// Starts a pump. It ends, and its connections close, when the sender is dropped.
    pub fn spawn(index: usize, context: Arc<Context>) -> std::io::Result<mpsc::UnboundedSender<Command>> {
        let (commands, inbox) = mpsc::unbounded_channel();
        let pump = Self {
            index,
            target: context.link.target.fork(),
            inlets: inlet::Inlets::new(&context),
            context,
            budget: Budget::default(),
            slots: HashMap::new(),
            next_id: 0,
            lanes: HashMap::new(),
            outlets: HashMap::new(),
            events: FuturesUnordered::new(),
            to_look: BTreeSet::new(),
            looks: 0,
            saving: saving::Saving::default(),
            tending: tending::Tending::default(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new()
            .name(format!("pump-{index}"))
            .spawn(move || runtime.block_on(pump.run(inbox)))?;
        Ok(commands)
    }

    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Command>) {
        let mut alarm = std::pin::pin!(tokio::time::sleep(TICK));
        let mut next_tick = Instant::now() + TICK;
        loop {
            tokio::select! {
                command = inbox.recv() => match command {
                    Some(Command::Start(slots)) => slots.into_iter().for_each(|slot| self.start(slot)),
                    Some(Command::Stop { topics, patient }) => self.stop(&topics, patient),
                    None => return self.context.monitor.publish(self.index, Default::default()),
                },
                Some(event) = self.events.next() => event(&mut self),
                () = self.budget.freed() => {}
                () = &mut alarm => {}
            }
            // Taking all that is ready first lets more partitions share the next request.
            while let Some(Some(event)) = self.events.next().now_or_never() {
                event(&mut self);
            }
            let now = now();
            let tick = now.instant >= next_tick;
            if tick {
                next_tick = now.instant + TICK;
            }
            self.send(now);
            self.tend(now.instant, tick);
            self.save(now.instant);
            let wake = [self.fetch(now.instant), self.look(now.instant)]
                .into_iter()
                .flatten()
                .fold(next_tick, Instant::min);
            if wake != alarm.deadline() {
                alarm.as_mut().reset(wake);
            }
        }
    }

    /// Waits for `request` on this thread, then hands its result to `then`.
    fn expect<T: Send + 'static>(
        &mut self,
        request: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.events
            .push(Box::pin(request.map(|result| Box::new(|pump: &mut Self| then(pump, result)) as Event)));
    }

    /// Like [`Pump::expect`], but off this thread. The job is dropped if the pump ends first.
    fn delegate<T: Send + 'static>(
        &mut self,
        job: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let mut jobs = tokio::task::JoinSet::new();
        jobs.spawn_on(job, &self.context.runtime);
        self.expect(async move { jobs.join_next().await }, |pump, result| match result {
            Some(Ok(result)) => then(pump, result),
            Some(Err(error)) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            _ => {}
        });
    }
}

impl Context {
    /// Notes an error that will be retried. The log gets one a second.
    pub fn complain(&self, error: impl Into<Error>) {
        let (error, mut trouble) = (error.into(), self.trouble.lock().unwrap());
        match &mut *trouble {
            Some((logged_at, latest)) if logged_at.elapsed() < Duration::from_secs(1) => *latest = error,
            _ => {
                tracing::warn!("{error}; trying again");
                *trouble = Some((Instant::now(), error));
            }
        }
    }

    pub fn is_leased(&self, now: Instant) -> bool {
        now < *self.valid_until.borrow()
    }
}

fn now() -> Now {
    Now { instant: Instant::now(), millis: jiff::Timestamp::now().as_millisecond() }
}
