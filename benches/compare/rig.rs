//! Two real clusters, each reachable directly, over TLS, and through a long link.

use std::path::{Path as FilePath, PathBuf};
use std::time::Duration;

use cutover_harness::local::{Distribution, LocalKafka};
use cutover_wire::{ClientConfig, Cluster};
use tokio::net::TcpListener;

use crate::digest::Digest;
use crate::tools::Job;
use crate::workloads::{Path, Workload};
use crate::{Result, delay};

/// Kafka's defaults, where a rehearsal's brokers depart from them to start quickly.
const SETTINGS: [(&str, &str); 8] = [
    ("broker.session.timeout.ms", "120000"),
    ("log.cleaner.dedupe.buffer.size", "134217728"),
    ("log.retention.check.interval.ms", "300000"),
    ("num.io.threads", "8"),
    ("num.network.threads", "3"),
    ("producer.id.expiration.check.interval.ms", "600000"),
    ("socket.receive.buffer.bytes", "102400"),
    // The backlog's transactions have no coordinator.
    ("transaction.partition.verification.enable", "false"),
];

pub struct Rig {
    pub source: Cluster,
    pub target: Cluster,
    sides: [Side; 2],
    authority: PathBuf,
}

struct Side {
    kafka: LocalKafka,
    far: String,
}

impl Rig {
    pub async fn start(brokers: usize) -> Result<Self> {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let (certificate, key) = (identity.cert.pem(), identity.signing_key.serialize_pem());
        let side = async || -> Result<Side> {
            let relay = TcpListener::bind("127.0.0.1:0").await?;
            let far = relay.local_addr()?;
            let mut builder = LocalKafka::builder(&Distribution::from_env()?.at_full_speed())
                .brokers(brokers)
                .listener("TLS", "SSL")
                .property("listener.name.tls.ssl.keystore.type", "PEM")
                .property("listener.name.tls.ssl.keystore.key", &key)
                .property("listener.name.tls.ssl.keystore.certificate.chain", &certificate);
            if brokers == 1 {
                builder = builder.listener("FAR", "PLAINTEXT").advertise("FAR", far.port());
            }
            let builder =
                SETTINGS.iter().fold(builder, |builder, &(key, value)| builder.property(key, value));
            let kafka = tokio::task::spawn_blocking(|| builder.start()).await??;
            if brokers == 1 {
                tokio::spawn(delay::relay(relay, kafka.bootstrap_of("FAR")));
            }
            Ok(Side { kafka, far: far.to_string() })
        };
        let sides: [Side; 2] = tokio::try_join!(side(), side())?.into();
        let connect = |label, side: &Side| {
            let patience = Duration::from_secs(180);
            let config = ClientConfig::new(label, &side.kafka.bootstrap());
            Cluster::connect(ClientConfig { request_timeout: patience, retry_timeout: patience, ..config })
        };
        let (source, target) = tokio::try_join!(connect("source", &sides[0]), connect("target", &sides[1]))?;
        let authority = sides[0].kafka.folder().join("authority.pem");
        std::fs::write(&authority, certificate)?;
        Ok(Self { source, target, sides, authority })
    }

    pub fn folder(&self) -> &FilePath {
        self.sides[0].kafka.folder()
    }

    pub fn job(&self, workload: &Workload, expected: &Digest, round: usize) -> Job {
        let address = |side: &Side, path| match path {
            Path::Near => side.kafka.bootstrap(),
            Path::Tls => side.kafka.bootstrap_of("TLS"),
            Path::Far => side.far.clone(),
        };
        Job {
            name: format!("{}-{round}", workload.name),
            source: address(&self.sides[0], workload.source),
            target: address(&self.sides[1], workload.target),
            authority: (workload.source == Path::Tls).then(|| self.authority.clone()),
            topic: workload.name.to_owned(),
            partitions: workload.partitions,
            records: expected.records(),
            codec: workload.codec.name().to_owned(),
            replicas: workload.brokers,
            identical: workload.identical,
        }
    }

    /// Deletes the copy and every tool's own topics, and waits for the disk, so that the next run starts as this did.
    pub async fn clear_target(&self) -> Result<()> {
        let metadata = self.target.metadata().await?;
        let ours = metadata.topics.values().filter(|topic| !topic.internal);
        let partitions: usize = ours.clone().map(|topic| topic.partitions.len()).sum();
        self.target.delete_topics(&Vec::from_iter(ours.map(|topic| topic.name.to_string()))).await?;
        tokio::time::sleep(Duration::from_secs(2) + Duration::from_millis(3) * partitions as u32).await;
        std::process::Command::new("sync").status()?;
        Ok(())
    }
}
