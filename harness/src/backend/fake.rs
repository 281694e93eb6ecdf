//! Brokers inside this process.

use std::time::Duration;

use cutover_wire::TopicPartition;
use fakebroker::{Cluster, Listener, Release};
use futures_util::future::BoxFuture;

use super::{Access, Backend, Brokers, Pace, password_of};
use crate::Result;
use crate::error::ensure;
use crate::scenario::{Disturbance, Scenario, Side};

const OPEN: &str = "OPEN";
const SASL: &str = "SASL";

/// The `fakebroker` crate. It needs nothing installed, and a cluster starts in a millisecond.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fake;

impl Backend for Fake {
    fn name(&self) -> &'static str {
        "fake"
    }

    fn pace(&self) -> Pace {
        Pace {
            lease: Duration::from_secs(1),
            request_timeout: Duration::from_secs(2),
            step_timeout: Duration::from_secs(60),
            concurrency: 24,
        }
    }

    fn cannot_run(&self, _: &Scenario) -> Option<String> {
        None
    }

    fn provide<'a>(
        &'a self,
        scenario: &'a Scenario,
        side: Side,
        _: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Box<dyn Brokers>>> {
        Box::pin(async move { Ok(Box::new(FakeBrokers::start(scenario, side)?) as Box<dyn Brokers>) })
    }
}

struct FakeBrokers {
    cluster: Cluster,
    /// The addresses of the listener that needs no login.
    open: String,
    /// Those of the listener that does, if ACLs are enforced.
    sasl: Option<String>,
}

impl FakeBrokers {
    fn start(scenario: &Scenario, side: Side) -> Result<Self> {
        let shape = scenario.cluster(side);
        let mut builder = Cluster::builder()
            .brokers(shape.broker_count() as _)
            .listener(Listener::named(OPEN))
            .config("auto.create.topics.enable", "false")
            .config("group.min.session.timeout.ms", "100");
        if side == Side::Source && scenario.uses_old_formats() {
            builder = builder.release(Release::V2_8);
        }
        for (name, value) in &shape.settings {
            builder = builder.config(name, value);
        }
        if shape.acls.is_some() {
            builder = builder.listener(Listener::named(SASL).sasl()).enforce_acls().super_user("ANONYMOUS");
            builder = scenario
                .users()
                .into_iter()
                .fold(builder, |builder, user| builder.user(user, password_of(user)));
        }
        let cluster = builder.start()?;
        let sasl = shape.acls.is_some().then(|| cluster.bootstrap_of(SASL)).transpose()?;
        Ok(Self { open: cluster.bootstrap_of(OPEN)?, sasl, cluster })
    }

    async fn move_leaders(&self, topic: &str, admin: &cutover_wire::Cluster) -> Result<()> {
        let metadata = admin.describe_topics([topic]).await?;
        let found = metadata.topics.get(topic).ok_or("the topic does not exist")?;
        for (partition, index) in found.partitions.iter().zip(0..) {
            let replicas = &partition.replicas;
            ensure!(replicas.len() > 1, "the leaders of topic {topic} cannot move. It needs three brokers");
            let leader = replicas.iter().position(|&replica| replica == partition.leader).unwrap_or(0);
            self.cluster.move_leader(topic, index, replicas[(leader + 1) % replicas.len()])?;
        }
        Ok(())
    }
}

impl Brokers for FakeBrokers {
    fn access(&self, user: Option<&str>) -> Access {
        match user.zip(self.sasl.as_ref()) {
            Some((user, bootstrap)) => Access::as_user(bootstrap, user),
            None => Access::open(&self.open),
        }
    }

    fn disturb<'a>(
        &'a self,
        disturbance: Disturbance,
        admin: &'a cutover_wire::Cluster,
    ) -> BoxFuture<'a, Result<()>> {
        // The fake numbers its brokers from 1.
        let id = |broker: u8| i32::from(broker) + 1;
        Box::pin(async move {
            match disturbance {
                Disturbance::Crash(broker) => self.cluster.stop_broker(id(broker))?,
                Disturbance::Restart(broker) => self.cluster.start_broker(id(broker))?,
                Disturbance::MoveLeaders(topic) => self.move_leaders(&topic, admin).await?,
                Disturbance::MoveCoordinators => self.cluster.move_coordinators(),
            }
            Ok(())
        })
    }

    fn housekeep(&self) {
        self.cluster.run_retention();
        self.cluster.run_cleaner();
        self.cluster.expire_producers();
    }

    fn start_at(&self, partition: &TopicPartition, offset: i64) -> Result<bool> {
        self.cluster.start_at(&partition.topic, partition.partition, offset)?;
        Ok(true)
    }

    fn truncate(&self, partition: &TopicPartition, offset: i64) -> Result<()> {
        Ok(self.cluster.truncate(&partition.topic, partition.partition, offset)?)
    }
}
