//! Real brokers on this machine.

mod leaders;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cutover_wire::Cluster;
use futures_util::future::BoxFuture;
use tokio::sync::{OnceCell, OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use super::{Access, Backend, Brokers, Pace, password_of};
use crate::Result;
use crate::local::{Distribution, LocalKafka, SASL_LISTENER};
use crate::scenario::{Disturbance, Scenario, Side, Step};
use crate::workload::Task;

/// Real Apache Kafka from a distribution. A broker takes seconds to start, so rehearsals that need nothing
/// special share clusters, each under a prefix of its own.
pub struct Local {
    source: Distribution,
    target: Distribution,
    /// By side and number of brokers.
    shared: Mutex<BTreeMap<(Side, usize), Arc<Shared>>>,
}

#[derive(Default)]
struct Shared {
    kafka: OnceCell<Arc<LocalKafka>>,
    /// A rehearsal that disturbs the brokers has them to itself.
    turn: Arc<RwLock<()>>,
}

impl Local {
    /// Runs both clusters from one distribution.
    pub fn new(distribution: Distribution) -> Self {
        Self::between(distribution.clone(), distribution)
    }

    /// Runs the source from one distribution and the target from another.
    pub fn between(source: Distribution, target: Distribution) -> Self {
        Self { source, target, shared: Mutex::default() }
    }

    async fn start(&self, scenario: &Scenario, side: Side) -> Result<Arc<LocalKafka>> {
        let shape = scenario.cluster(side);
        let distribution = if side == Side::Source { &self.source } else { &self.target };
        let mut builder = LocalKafka::builder(distribution).brokers(shape.broker_count());
        for (name, value) in &shape.settings {
            builder = builder.property(name, value);
        }
        if shape.acls.is_some() {
            let users = scenario.users().into_iter();
            builder = users
                .fold(builder.authorizer(), |builder, user| builder.plain_user(user, &password_of(user)));
        }
        Task::spawn(move |_| Ok(Arc::new(builder.start()?))).join().await
    }
}

impl Backend for Local {
    fn name(&self) -> &'static str {
        "local"
    }

    fn pace(&self) -> Pace {
        Pace::REAL
    }

    fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        if scenario.uses_old_formats() && self.source.major() >= 3 {
            return Some(format!(
                "Kafka {} cannot write message formats v0 and v1; 2.8 can",
                self.source.version()
            ));
        }
        let truncates = scenario.all_steps().iter().any(|step| matches!(step, Step::Truncate(_)));
        truncates.then(|| "real brokers cannot be told to truncate a log".to_owned())
    }

    fn shares_clusters(&self) -> bool {
        true
    }

    fn provide<'a>(
        &'a self,
        scenario: &'a Scenario,
        side: Side,
        prefix: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Box<dyn Brokers>>> {
        Box::pin(async move {
            let shape = scenario.cluster(side);
            let (brokers, has_users) = (shape.broker_count(), shape.acls.is_some());
            if prefix.is_none() || has_users || !shape.settings.is_empty() {
                let kafka = self.start(scenario, side).await?;
                return Ok(Box::new(Lent { kafka, brokers, has_users, turn: Turn::Own }) as Box<dyn Brokers>);
            }
            let shared = self.shared.lock().unwrap().entry((side, brokers)).or_default().clone();
            let kafka = shared.kafka.get_or_try_init(|| self.start(scenario, side)).await?.clone();
            let prefix = prefix.unwrap_or_default().to_owned();
            let turn = match scenario.disturbs(side) {
                true => Turn::Alone { prefix, _guard: shared.turn.clone().write_owned().await },
                false => Turn::Among { prefix, _guard: shared.turn.clone().read_owned().await },
            };
            Ok(Box::new(Lent { kafka, brokers, has_users, turn }))
        })
    }
}

/// A cluster in the hands of one rehearsal.
struct Lent {
    kafka: Arc<LocalKafka>,
    brokers: usize,
    has_users: bool,
    turn: Turn,
}

enum Turn {
    Own,
    Alone { prefix: String, _guard: OwnedRwLockWriteGuard<()> },
    Among { prefix: String, _guard: OwnedRwLockReadGuard<()> },
}

impl Lent {
    async fn restart(&self, broker: usize, admin: &Cluster) -> Result<()> {
        let kafka = self.kafka.clone();
        Task::spawn(move |_| Ok(kafka.restart(broker)?)).join().await?;
        leaders::await_in_sync(admin, broker as i32).await
    }
}

impl Brokers for Lent {
    fn access(&self, user: Option<&str>) -> Access {
        match user.filter(|_| self.has_users) {
            Some(user) => Access::as_user(self.kafka.bootstrap_of(SASL_LISTENER), user),
            None => Access::open(self.kafka.bootstrap()),
        }
    }

    fn disturb<'a>(&'a self, disturbance: Disturbance, admin: &'a Cluster) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            match disturbance {
                Disturbance::Crash(broker) => Ok(self.kafka.kill(broker.into())?),
                Disturbance::Restart(broker) => self.restart(broker.into(), admin).await,
                Disturbance::MoveLeaders(topic) => leaders::rotate(admin, &topic).await,
                Disturbance::MoveCoordinators => leaders::rotate(admin, "__consumer_offsets").await,
            }
        })
    }

    fn release<'a>(&'a self, admin: &'a Cluster) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (Turn::Alone { prefix, .. } | Turn::Among { prefix, .. }) = &self.turn else { return Ok(()) };
            for broker in (0..self.brokers).filter(|&broker| self.kafka.pid(broker).is_none()) {
                self.restart(broker, admin).await?;
            }
            super::remove_prefixed(admin, prefix).await.map(drop)
        })
    }

    fn log(&self) -> String {
        let ours = match &self.turn {
            Turn::Own => "",
            Turn::Alone { prefix, .. } | Turn::Among { prefix, .. } => prefix,
        };
        let all: String = (0..self.brokers).map(|broker| self.kafka.log(broker)).collect();
        all.split_inclusive('\n').filter(|line| line.contains("ERROR") && line.contains(ours)).collect()
    }
}
