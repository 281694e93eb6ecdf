//! The two real clusters. Both enforce ACLs, and both have tiered storage if the distribution brings a plugin.

use std::path::PathBuf;
use std::sync::LazyLock;

use cutover_harness::local::{Distribution, LocalKafka, LocalKafkaBuilder};

use crate::certificates::Authority;

pub const PASSWORD: &str = "hunter2 süß#1";
/// How many users there are for each role, so that tests which share the clusters share no principal.
pub const USERS: usize = 40;
pub const ROLES: [&str; 2] = ["mover", "app"];

pub struct Clusters {
    /// Its listener `SECURE` takes mutual TLS. `MISNAMED` has a certificate for another host.
    pub tls: LocalKafka,
    /// Its listener `SECURE` takes SCRAM over TLS. `BRIEF` takes PLAIN and OAUTHBEARER, in sessions of two seconds.
    pub sasl: LocalKafka,
    pub authority: Authority,
}

pub static CLUSTERS: LazyLock<Clusters> = LazyLock::new(|| {
    let authority = Authority::new("test authority");
    let (elsewhere, elsewhere_key) = authority.issue("broker", &["elsewhere.invalid"]);
    let tls = secured(&authority, "tls-bucket")
        .listener("SECURE", "SSL")
        .property("listener.name.secure.ssl.client.auth", "required")
        .listener("MISNAMED", "SSL")
        .property("listener.name.misnamed.ssl.keystore.certificate.chain", elsewhere)
        .property("listener.name.misnamed.ssl.keystore.key", elsewhere_key);

    let module =
        |name: &str, options: &str| format!("org.apache.kafka.common.security.{name} required {options};");
    let users = ROLES.iter().flat_map(|role| (0..USERS).map(move |number| format!("{role}{number}")));
    let credentials = users
        .chain(["mover", "billing", "checkout"].map(String::from))
        .map(|user| ("512", user))
        .chain([("256", "mover".to_owned())]);
    let credentials = credentials.flat_map(|(bits, user)| {
        ["--add-scram".to_owned(), format!("SCRAM-SHA-{bits}=[name={user},password={PASSWORD}]")]
    });
    let sasl = secured(&authority, "sasl-bucket")
        .listener("SECURE", "SASL_SSL")
        .property("listener.name.secure.sasl.enabled.mechanisms", "SCRAM-SHA-256,SCRAM-SHA-512")
        .property("listener.name.secure.scram-sha-256.sasl.jaas.config", module("scram.ScramLoginModule", ""))
        .property("listener.name.secure.scram-sha-512.sasl.jaas.config", module("scram.ScramLoginModule", ""))
        .format_arguments(credentials)
        .listener("BRIEF", "SASL_PLAINTEXT")
        .property("listener.name.brief.sasl.enabled.mechanisms", "PLAIN,OAUTHBEARER")
        .property(
            "listener.name.brief.plain.sasl.jaas.config",
            module("plain.PlainLoginModule", "user_mover=\"plain-secret\""),
        )
        .property("listener.name.brief.plain.connections.max.reauth.ms", "2000")
        .property("listener.name.brief.oauthbearer.connections.max.reauth.ms", "2000")
        .property(
            "listener.name.brief.oauthbearer.sasl.jaas.config",
            module("oauthbearer.OAuthBearerLoginModule", "unsecuredLoginStringClaim_sub=\"broker\""),
        )
        .property("log.retention.ms", "86400000");
    let tls = std::thread::spawn(|| tls.start().unwrap());
    Clusters { sasl: sasl.start().unwrap(), tls: tls.join().unwrap(), authority }
});

/// Where `ci/fetch-kafka` puts Kafka's own stand-in for an object store.
pub fn tiering_plugin() -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("KAFKA_HOME")?).join("tiered")).filter(|folder| folder.is_dir())
}

fn secured(authority: &Authority, bucket: &str) -> LocalKafkaBuilder {
    let (certificate, key) = authority.issue("broker", &["127.0.0.1"]);
    let builder = LocalKafka::builder(&Distribution::from_env().unwrap())
        .authorizer()
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.certificate.chain", certificate)
        .property("ssl.keystore.key", key)
        .property("ssl.truststore.type", "PEM")
        .property("ssl.truststore.certificates", authority.pem());
    let Some(plugin) = tiering_plugin() else { return builder };
    let bucket = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(bucket);
    let _ = std::fs::remove_dir_all(&bucket);
    builder
        .property("remote.log.storage.system.enable", "true")
        .property(
            "remote.log.storage.manager.class.name",
            "org.apache.kafka.server.log.remote.storage.LocalTieredStorage",
        )
        .property("remote.log.storage.manager.class.path", plugin.join("*").display().to_string())
        .property("remote.log.manager.task.interval.ms", "300")
        .property("remote.log.metadata.manager.listener.name", "PLAINTEXT")
        .property("rlmm.config.remote.log.metadata.topic.num.partitions", "1")
        .property("rlmm.config.remote.log.metadata.topic.replication.factor", "1")
        .property("rlmm.config.remote.log.metadata.topic.min.isr", "1")
        .property("rsm.config.dir", bucket.display().to_string())
}
