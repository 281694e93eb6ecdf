//! The two brokers, set up alike.

use std::fmt;
use std::sync::LazyLock;

use cutover_harness::local::{Distribution, LocalKafka, SASL_LISTENER};
use fakebroker::{Cluster, Listener};
use serde_json::json;

use crate::link::Link;
use crate::run::Run;

/// A user to whom no ACL ever applies.
pub const STRANGER: &str = "stranger";
/// A user to whom one case grants rights.
pub const GUEST: &str = "guest";
pub const PASSWORD: &str = "secret";
const MECHANISMS: &str = "PLAIN,SCRAM-SHA-256,OAUTHBEARER";

/// Set on both brokers. Nothing is swept while a case runs, and no group waits for a timer.
const SETTINGS: &[(&str, &str)] = &[
    ("auto.create.topics.enable", "true"),
    ("group.consumer.assignment.interval.ms", "0"),
    ("group.consumer.heartbeat.interval.ms", "5000"),
    ("group.initial.rebalance.delay.ms", "0"),
    ("group.min.session.timeout.ms", "100"),
    ("group.share.assignment.interval.ms", "0"),
    ("group.share.heartbeat.interval.ms", "5000"),
    ("log.cleaner.backoff.ms", "3600000"),
    ("log.index.size.max.bytes", "1048576"),
    ("log.retention.check.interval.ms", "3600000"),
    ("log.segment.delete.delay.ms", "1000"),
    ("min.insync.replicas", "1"),
    ("offsets.topic.num.partitions", "3"),
    ("producer.id.expiration.check.interval.ms", "3600000"),
];

/// Work that Kafka would otherwise put off, or hand to another thread.
const AT_ONCE: &[(&str, &str)] = &[
    ("group.consumer.assignor.offload.enable", "false"),
    ("group.coordinator.append.linger.ms", "0"),
    ("group.share.assignor.offload.enable", "false"),
    ("share.coordinator.append.linger.ms", "0"),
];

pub struct Side {
    /// Where `User:ANONYMOUS` may do everything.
    pub plaintext: String,
    pub sasl: String,
    pub broker_id: i32,
    broker: Broker,
}

enum Broker {
    Real { _running: Box<LocalKafka> },
    Fake { _running: Cluster },
}

impl Side {
    /// The one real broker that all cases share.
    pub fn real() -> &'static Self {
        static REAL: LazyLock<Side> = LazyLock::new(|| {
            let distribution = Distribution::from_env().unwrap();
            assert!(distribution.version().starts_with("4.4."), "the fake is compared with Kafka 4.4");
            let scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
            let bearer = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
                unsecuredLoginStringClaim_sub=broker;";
            let builder = LocalKafka::builder(&distribution)
                .authorizer()
                .plain_user(STRANGER, PASSWORD)
                .plain_user(GUEST, PASSWORD)
                .property("listener.name.sasl.sasl.enabled.mechanisms", MECHANISMS)
                .property("listener.name.sasl.scram-sha-256.sasl.jaas.config", scram)
                .property("listener.name.sasl.oauthbearer.sasl.jaas.config", bearer);
            let settings = SETTINGS.iter().chain(AT_ONCE);
            let kafka = settings.fold(builder, |builder, (name, value)| builder.property(*name, *value));
            let kafka = Box::new(kafka.start().unwrap());
            let (plaintext, sasl) = (kafka.bootstrap(), kafka.bootstrap_of(SASL_LISTENER));
            Side { plaintext, sasl, broker_id: 0, broker: Broker::Real { _running: kafka } }.warmed_up()
        });
        &REAL
    }

    pub fn fake() -> Self {
        let builder = Cluster::builder()
            .listener(Listener::named("PLAINTEXT"))
            .listener(Listener::named(SASL_LISTENER).sasl())
            .enforce_acls()
            .super_user("ANONYMOUS")
            .user(STRANGER, PASSWORD)
            .user(GUEST, PASSWORD)
            .config("sasl.enabled.mechanisms", MECHANISMS);
        let cluster = SETTINGS.iter().fold(builder, |builder, (name, value)| builder.config(*name, *value));
        let cluster = cluster.start().unwrap();
        let (plaintext, sasl) = (cluster.bootstrap(), cluster.bootstrap_of(SASL_LISTENER).unwrap());
        Self { plaintext, sasl, broker_id: 1, broker: Broker::Fake { _running: cluster } }.warmed_up()
    }

    pub fn is_real(&self) -> bool {
        matches!(self.broker, Broker::Real { .. })
    }

    pub fn log_in(&self, user: &str) -> Link {
        let mut link = Link::open(&self.sasl);
        link.ask("SaslHandshake", 1, &json!({"Mechanism": "PLAIN"}));
        let reply = link.ask("SaslAuthenticate", 2, &json!({"AuthBytes": format!("\0{user}\0{PASSWORD}")}));
        assert_eq!(reply["ErrorCode"], 0, "{self} answered {reply}");
        link
    }

    /// Has the broker create its internal topics, and start the coordinator of each of their partitions.
    fn warmed_up(self) -> Self {
        let mut run = Run::new(&self, "warm-up".into(), &[], 0);
        for (kind, key) in [(0, "a"), (1, "a"), (2, "a:AAAAAAAAAAAAAAAAAAAAAQ:0")] {
            run.ask("FindCoordinator", &json!({"KeyType": kind, "CoordinatorKeys": [key]}));
        }
        for key in ["a", "b", "c"] {
            run.until("OffsetFetch", json!({"Groups": [{"GroupId": key}]}), |reply| {
                reply["Groups"][0]["ErrorCode"] == 0
            });
            let init = json!({"TransactionalId": key, "TransactionTimeoutMs": 1000});
            run.until("InitProducerId", init, |reply| reply["ErrorCode"] == 0);
        }
        self
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_real() { "Kafka" } else { "the fake" })
    }
}
