//! How each tool is started, with the best settings that we know for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cutover_harness::local::Distribution;
use serde::{Deserialize, Serialize};

use crate::workloads::{self, Workload};
use crate::{Result, rdkafka_loop};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tool {
    Cutover,
    Mm2,
    Rdkafka,
    #[value(skip)]
    Peer,
}

/// One copy to make.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub source: String,
    pub target: String,
    /// The certificate to trust, if both sides use TLS.
    pub authority: Option<PathBuf>,
    pub topic: String,
    pub partitions: i32,
    pub records: u64,
    pub codec: String,
    pub replicas: usize,
    pub identical: bool,
}

impl Tool {
    pub fn name(self) -> &'static str {
        ["cutover", "MirrorMaker 2", "rdkafka loop", "peer"][self as usize]
    }

    pub fn can_copy(self, workload: &Workload) -> bool {
        self == Self::Cutover
            || !(workload.identical || (self == Self::Peer && workload.source == workloads::Path::Tls))
    }

    pub fn command(self, job: &Job, folder: &Path, peer: Option<&Path>) -> Result<Command> {
        let mut command = match self {
            Self::Cutover => return cutover("mirror", job, folder),
            Self::Mm2 => return mirror_maker(job, folder),
            Self::Rdkafka => Command::new(std::env::current_exe()?),
            Self::Peer => Command::new(peer.ok_or("no --peer")?),
        };
        let numbers = [job.partitions.to_string(), job.records.to_string()];
        let one_broker =
            [&job.source, &job.target].map(|brokers| brokers.split(',').next().unwrap_or_default());
        command.args(one_broker).arg(&job.topic).args(numbers).arg(&job.codec);
        command.env(rdkafka_loop::JOB, serde_json::to_string(job)?);
        Ok(command)
    }
}

/// With default settings.
pub fn cutover(subcommand: &str, job: &Job, folder: &Path) -> Result<Command> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cutover"));
    command.args([subcommand, "--source", &job.source, "--target", &job.target, "--topics", &job.topic]);
    command.args(["--name", &job.name, "--offsets", if job.identical { "identical" } else { "auto" }]);
    if subcommand == "verify" && !job.identical {
        command.args(["--accept", "translated-offsets"]);
    }
    if let Some(authority) = &job.authority {
        let file = folder.join("client.properties");
        fs::write(&file, format!("security.protocol=SSL\nssl.ca.location={}\n", authority.display()))?;
        command.arg("--source-config").arg(&file).arg("--target-config").arg(&file);
    }
    command.stderr(fs::File::create(folder.join(format!("cutover-{subcommand}.log")))?);
    Ok(command)
}

fn mirror_maker(job: &Job, folder: &Path) -> Result<Command> {
    let Job { name, source, target, topic, codec, replicas, .. } = job;
    // Its buffer must hold a batch for each partition.
    let batch_size = (200_000_000 / job.partitions).clamp(16_384, 1_000_000);
    let tasks = job.partitions.min(std::thread::available_parallelism()?.get() as i32);
    let mut settings = format!(
        "clusters={name}, b\n{name}.bootstrap.servers={source}\nb.bootstrap.servers={target}\n\
         {name}->b.enabled=true\n{name}->b.topics={topic}\ntasks.max={tasks}\n\
         replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy\n\
         emit.heartbeats.enabled=false\nemit.checkpoints.enabled=false\nemit.offset-syncs.enabled=false\n\
         sync.topic.configs.enabled=false\nsync.topic.acls.enabled=false\n\
         {name}.consumer.isolation.level=read_committed\n{name}.consumer.max.poll.records=10000\n\
         {name}.consumer.max.partition.fetch.bytes=4194304\n{name}.consumer.receive.buffer.bytes=-1\n\
         b.producer.batch.size={batch_size}\nb.producer.linger.ms=20\nb.producer.buffer.memory=536870912\n\
         b.producer.max.request.size=8388608\nb.producer.send.buffer.bytes=-1\nb.producer.compression.type={codec}\n\
         b.producer.enable.idempotence=true\nb.producer.max.in.flight.requests.per.connection=5\n"
    );
    for store in ["", "offset.storage.", "status.storage.", "config.storage.", "heartbeats.topic."] {
        settings += &format!("{store}replication.factor={replicas}\n");
    }
    if let Some(authority) = &job.authority {
        let authority = authority.display();
        settings +=
            &format!("security.protocol=SSL\nssl.truststore.type=PEM\nssl.truststore.location={authority}\n");
    }
    let file = folder.join("mm2.properties");
    fs::write(&file, settings)?;
    let home = std::env::var_os("MM2_HOME").or(std::env::var_os("KAFKA_HOME")).unwrap_or_default();
    let mut command =
        Distribution::at(home)?.at_full_speed().java("org.apache.kafka.connect.mirror.MirrorMaker");
    command.arg(file).args(["--clusters", "b"]).stderr(fs::File::create(folder.join("mm2.log"))?);
    Ok(command)
}
