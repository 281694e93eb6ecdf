//! Real brokers in containers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cutover_wire::Cluster;
use futures_util::future::BoxFuture;
use testcontainers::core::client::docker_client_instance;
use testcontainers::core::logs::LogFrame;
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, ImageExt};
use testcontainers_modules::kafka::apache::{KAFKA_PORT, Kafka};
use tokio::sync::OnceCell;

use super::{Access, Backend, Brokers, Pace, needs_special_brokers, password_of, remove_prefixed};
use crate::Result;
use crate::local::{QUICK, new_cluster_id};
use crate::scenario::{Scenario, Side};

/// The super user of a cluster that enforces ACLs.
const ADMIN: &str = "rehearsal-admin";
const START_TIMEOUT: Duration = Duration::from_secs(240);
const ENGINE_TIMEOUT: Duration = Duration::from_secs(10);

/// One container for each cluster, from an image with the entry points of `apache/kafka`. Rehearsals that need
/// nothing special share a pair. Drop it inside a Tokio runtime, which removes the containers.
pub struct Container {
    name: String,
    tag: String,
    shared: [OnceCell<Arc<Broker>>; 2],
}

struct Broker {
    _container: ContainerAsync<Kafka>,
    address: String,
    log: Arc<Mutex<String>>,
}

impl Container {
    /// The official image of the release that Cutover is tested with.
    pub const DEFAULT_IMAGE: &str = "apache/kafka:4.4.0";

    /// Runs `image`, written as `NAME:TAG`. Fails if no container engine answers.
    pub async fn new(image: &str) -> Result<Self> {
        let ping = async {
            let engine = docker_client_instance().await.map_err(|cause| cause.to_string())?;
            engine.ping().await.map_err(|cause| cause.to_string())
        };
        let answer =
            tokio::time::timeout(ENGINE_TIMEOUT, ping).await.unwrap_or_else(|late| Err(late.to_string()));
        answer.map_err(|cause| {
            format!(
                "no container engine answers ({cause}). Start Docker or set DOCKER_HOST, or choose another \
                 --backend: `fake` needs nothing, `local` needs Java and a Kafka distribution, and `existing` \
                 uses your staging clusters"
            )
        })?;
        let (name, tag) =
            image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"));
        Ok(Self { name: name.into(), tag: tag.into(), shared: Default::default() })
    }

    async fn start(&self, scenario: &Scenario, side: Side) -> Result<Arc<Broker>> {
        let log = Arc::new(Mutex::new(String::new()));
        let sink = log.clone();
        let request = Kafka::default()
            .with_name(&self.name)
            .with_tag(&self.tag)
            .with_label("cutover", "rehearsal")
            .with_startup_timeout(START_TIMEOUT)
            .with_log_consumer(move |frame: &LogFrame| {
                sink.lock().unwrap().push_str(&String::from_utf8_lossy(frame.bytes()));
            })
            // The broker takes no login, so it must not listen beyond this machine.
            .with_host_config_modifier(|host| {
                let binding = testcontainers::bollard::models::PortBinding {
                    host_ip: Some("127.0.0.1".into()),
                    host_port: None,
                };
                host.publish_all_ports = Some(false);
                host.port_bindings = Some([(KAFKA_PORT.to_string(), Some(vec![binding]))].into());
            })
            // The module gives every container the same id, and such clusters cannot be linked.
            .with_env_var("CLUSTER_ID", new_cluster_id())
            .with_env_var("KAFKA_HEAP_OPTS", "-Xmx512m")
            .with_env_var("KAFKA_JVM_PERFORMANCE_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        let request = settings(scenario, side)
            .into_iter()
            .fold(request, |request, (name, value)| request.with_env_var(variable(&name), value));
        let failure = |cause| format!("image {}:{}: {cause}\n{}", self.name, self.tag, log.lock().unwrap());
        let container = request.start().await.map_err(failure)?;
        let address =
            container.get_endpoint(KAFKA_PORT).await.map_err(|cause| cause.to_string())?.to_string();
        Ok(Arc::new(Broker { _container: container, address, log }))
    }
}

fn settings(scenario: &Scenario, side: Side) -> Vec<(String, String)> {
    const ONE_BROKER: [(&str, &str); 2] =
        [("transaction.state.log.replication.factor", "1"), ("transaction.state.log.min.isr", "1")];
    let shape = scenario.cluster(side);
    let users = scenario.users().into_iter().chain([ADMIN]);
    let users: String = users.map(|user| format!(" user_{user}={:?}", password_of(user))).collect();
    let jaas = format!("org.apache.kafka.common.security.plain.PlainLoginModule required{users};");
    let super_users = format!("User:ANONYMOUS;User:{ADMIN}");
    // The module publishes one listener, which it calls PLAINTEXT, so everyone logs in there.
    let secured = [
        ("listener.security.protocol.map", "PLAINTEXT:SASL_PLAINTEXT,BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT"),
        ("listener.name.plaintext.sasl.enabled.mechanisms", "PLAIN"),
        ("listener.name.plaintext.plain.sasl.jaas.config", &jaas),
        ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
        ("super.users", &super_users),
    ];
    let ours = QUICK.iter().chain(&ONE_BROKER).chain(secured.iter().filter(|_| shape.acls.is_some()));
    ours.map(|&(name, value)| (name.into(), value.into())).chain(shape.settings.clone()).collect()
}

/// The variable that the image turns into this setting.
fn variable(setting: &str) -> String {
    format!("KAFKA_{}", setting.replace('_', "__").replace('-', "___").replace('.', "_").to_uppercase())
}

impl Backend for Container {
    fn name(&self) -> &'static str {
        "container"
    }

    fn pace(&self) -> Pace {
        Pace::REAL
    }

    fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        if scenario.source.broker_count().max(scenario.target.broker_count()) > 1 {
            return Some("a container is a cluster of one broker; the local backend runs several".into());
        }
        needs_special_brokers(scenario).map(|step| format!("the container backend cannot {step}"))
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
            let prefix =
                prefix.filter(|_| shape.acls.is_none() && shape.settings.is_empty()).map(str::to_owned);
            let broker = match prefix {
                Some(_) => {
                    self.shared[side as usize].get_or_try_init(|| self.start(scenario, side)).await?.clone()
                }
                None => self.start(scenario, side).await?,
            };
            Ok(Box::new(Lent { broker, has_users: shape.acls.is_some(), prefix }) as Box<dyn Brokers>)
        })
    }
}

struct Lent {
    broker: Arc<Broker>,
    has_users: bool,
    /// Set if the broker is shared.
    prefix: Option<String>,
}

impl Brokers for Lent {
    fn access(&self, user: Option<&str>) -> Access {
        match self.has_users {
            true => Access::as_user(&self.broker.address, user.unwrap_or(ADMIN)),
            false => Access::open(&self.broker.address),
        }
    }

    fn release<'a>(&'a self, admin: &'a Cluster) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let Some(prefix) = &self.prefix else { return Ok(()) };
            remove_prefixed(admin, prefix).await.map(drop)
        })
    }

    fn log(&self) -> String {
        self.broker.log.lock().unwrap().clone()
    }
}
