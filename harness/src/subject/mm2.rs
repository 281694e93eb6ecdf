//! MirrorMaker 2, in dedicated mode.

use std::process::Command;

use cutover_migrator::LinkConfig;

use super::{Job, Operation, Subject, copier};
use crate::error::ensure;
use crate::local::Distribution;
use crate::{Result, Scenario};

/// What anyone sets who moves a cluster with it, and none of which is its default.
const FOR_A_MIGRATION: &[(&str, &str)] = &[
    ("replication.policy.class", "org.apache.kafka.connect.mirror.IdentityReplicationPolicy"),
    ("SOURCE->target.enabled", "true"),
    ("SOURCE.consumer.isolation.level", "read_committed"),
    ("offset-syncs.topic.location", "target"),
    ("use.defaults.from", "source"),
    ("emit.heartbeats.enabled", "false"),
    ("sync.topic.acls.enabled", "false"),
    // Groups land as close as it can bring them.
    ("sync.group.offsets.enabled", "true"),
    ("sync.group.offsets.interval.seconds", "1"),
    ("emit.checkpoints.interval.seconds", "1"),
    ("refresh.groups.interval.seconds", "1"),
    ("offset.lag.max", "0"),
    ("refresh.topics.interval.seconds", "2"),
    ("sync.topic.configs.interval.seconds", "2"),
    // A crash repeats a second of records, not a minute, and its successor takes over at once. A worker
    // ignores its settings unless they carry its cluster's name.
    ("target.offset.flush.interval.ms", "1000"),
    ("target.scheduled.rebalance.max.delay.ms", "0"),
    ("target.session.timeout.ms", "6000"),
    ("target.heartbeat.interval.ms", "1000"),
    ("target.producer.enable.idempotence", "true"),
    ("target.producer.max.request.size", "67108864"),
    ("target.producer.buffer.memory", "134217728"),
    // Without it, a second process cannot pass the leader new tasks.
    ("dedicated.mode.enable.internal.rest", "true"),
    ("listeners", "http://127.0.0.1:0"),
    ("target.plugin.discovery", "service_load"),
    ("offset.storage.partitions", "1"),
    ("status.storage.partitions", "1"),
];

const REPLICATED: [&str; 7] = [
    "",
    "checkpoints.topic.",
    "heartbeats.topic.",
    "offset-syncs.topic.",
    "config.storage.",
    "offset.storage.",
    "status.storage.",
];

/// MirrorMaker 2 from a Kafka distribution, set up for a migration.
#[derive(Clone, Debug)]
pub struct MirrorMaker {
    distribution: Distribution,
    exactly_once: bool,
}

impl MirrorMaker {
    /// Fails if the distribution does not have it.
    pub fn new(distribution: Distribution, exactly_once: bool) -> Result<Self> {
        let version = distribution.version();
        ensure!(
            distribution.has_library("connect-mirror"),
            "this Kafka {version} has no libs/connect-mirror-{version}.jar. Pass --mm2-home with an unpacked \
             Kafka release, or with the folder that `ci/fetch-kafka 4.3.2` prints"
        );
        Ok(Self { distribution, exactly_once })
    }

    fn properties(&self, link: &LinkConfig) -> String {
        let [source, target] =
            [&link.source, &link.target].map(|end| end.address.clone().unwrap_or_default());
        let replicas = if target.split(',').count() >= 3 { "3" } else { "1" };
        // Its internal topics and group are named for the source, so links that share clusters stay apart.
        let alias = format!("{}-source", link.name.replace('.', "-"));
        let mut settings = vec![
            ("clusters".to_owned(), format!("{alias}, target")),
            (format!("{alias}.bootstrap.servers"), source),
            ("target.bootstrap.servers".to_owned(), target),
        ];
        for (kind, filter) in [("topics", &link.topics), ("groups", &link.groups)] {
            let (include, exclude) = copier::patterns(filter);
            settings.push((kind.to_owned(), include));
            settings.extend(exclude.map(|exclude| (format!("{kind}.exclude"), exclude)));
        }
        settings.extend(REPLICATED.map(|store| (format!("{store}replication.factor"), replicas.to_owned())));
        settings.extend(
            FOR_A_MIGRATION.iter().map(|&(name, value)| (name.replace("SOURCE", &alias), value.into())),
        );
        if self.exactly_once {
            settings.push(("target.exactly.once.source.support".into(), "enabled".into()));
        }
        cutover_wire::write_properties(settings.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    }
}

impl Subject for MirrorMaker {
    fn name(&self) -> &str {
        if self.exactly_once { "mm2, exactly once" } else { "mm2" }
    }

    fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        copier::cannot_run("MirrorMaker 2", scenario).or_else(|| {
            let has_acls = scenario.source.acls.is_some() || scenario.target.acls.is_some();
            let reasons = [
                (!scenario.link.routes.is_empty(), "MirrorMaker 2 needs a Java class of your own for routes"),
                (has_acls, "its ACLs are those that Cutover needs, not MirrorMaker 2"),
            ];
            reasons.into_iter().find_map(|(applies, reason)| applies.then(|| reason.to_owned()))
        })
    }

    fn only_copies(&self) -> bool {
        true
    }

    fn writes_transactions(&self) -> bool {
        self.exactly_once
    }

    fn command(&self, job: &Job<'_>) -> Result<Command> {
        if *job.operation != Operation::Mirror {
            // It has no promotion, and moves groups in the background.
            return Ok(Command::new("true"));
        }
        let file = job.folder.join(format!("{}.properties", uuid::Uuid::new_v4()));
        std::fs::write(&file, self.properties(job.link))?;
        let mut java = self.distribution.java("org.apache.kafka.connect.mirror.MirrorMaker");
        Ok(copier::leashed(java.arg(file).args(["--clusters", "target"])))
    }
}
