//! Two clusters, a folder of the operator's files, and the command line.

use std::collections::BTreeMap;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cutover_migrator::check::{Finding, Kind};
use cutover_wire::acl::Acl;
use cutover_wire::cluster::{Commit, ConfigSource, FetchLimits, Isolation, NewTopic, OffsetAt};
use cutover_wire::{BatchBuilder, ClientConfig, Cluster, Codec, TopicPartition};
use fakebroker::Listener;
use tempfile::TempDir;

use crate::real::{CLUSTERS, PASSWORD, USERS};

/// How a cluster's users log in.
#[derive(Clone, Copy)]
pub enum Login {
    Certificate,
    Scram,
    Plain,
}

#[derive(Clone)]
pub struct End {
    /// A super user's client.
    pub admin: Cluster,
    /// Where the others log in.
    pub address: String,
    pub login: Login,
}

/// The target's default retention is one day, and the source's seven.
pub struct Pair {
    pub source: End,
    pub target: End,
    pub folder: TempDir,
    /// Goes into every name, since the real clusters are shared.
    pub id: usize,
    pub _fakes: Vec<fakebroker::Cluster>,
}

impl Pair {
    pub async fn fake() -> Self {
        let start = async |retention: &str| {
            let mut builder = fakebroker::Cluster::builder()
                .config("log.retention.ms", retention)
                .config("group.min.session.timeout.ms", "100")
                .config("group.initial.rebalance.delay.ms", "0")
                .enforce_acls()
                .super_user("ANONYMOUS");
            builder = builder.listener(Listener::named("OPEN")).listener(Listener::named("SECURE").sasl());
            let fake = builder.user("mover0", "plain-secret").user("app0", "plain-secret").start().unwrap();
            let admin = Cluster::connect(ClientConfig::new("test", &fake.bootstrap())).await.unwrap();
            (End { admin, address: fake.bootstrap_of("SECURE").unwrap(), login: Login::Plain }, fake)
        };
        let ((source, old), (target, new)) = (start("604800000").await, start("86400000").await);
        Self { source, target, folder: TempDir::new().unwrap(), id: 0, _fakes: vec![old, new] }
    }

    pub async fn real() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let end = async |kafka: &cutover_harness::local::LocalKafka, login| End {
            admin: Cluster::connect(ClientConfig::new("test", &kafka.bootstrap())).await.unwrap(),
            address: kafka.bootstrap_of("SECURE"),
            login,
        };
        let (source, target) =
            (end(&CLUSTERS.tls, Login::Certificate).await, end(&CLUSTERS.sasl, Login::Scram).await);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        assert!(id < USERS);
        Self { source, target, folder: TempDir::new().unwrap(), id, _fakes: Vec::new() }
    }

    /// `text`, with this test's number in place of each `#`.
    pub fn own(&self, text: &str) -> String {
        text.replace('#', &self.id.to_string())
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) -> std::path::PathBuf {
        let path = self.folder.path().join(file);
        std::fs::write(&path, text).unwrap();
        path
    }

    /// Writes a link whose clusters are reached as super user, for this test's topics. `more` is YAML.
    pub fn link(&self, more: &str) {
        let [source, target] = [&self.source, &self.target].map(|end| end.admin.config().bootstrap.join(","));
        self.write_link(&format!("source: {source}\ntarget: {target}"), more);
    }

    /// The same, with both clusters reached as the user `mover#`.
    pub fn link_as_mover(&self, more: &str) {
        self.write("source.properties", self.source.properties(&self.own("mover#")));
        self.write("target.properties", self.target.properties(&self.own("mover#")));
        self.write_link("source: {config: source.properties}\ntarget: {config: target.properties}", more);
    }

    fn write_link(&self, ends: &str, more: &str) {
        let defaults =
            ["name: link#", "topics: t#-.*", "groups: g#-.*", "sync: {quotas: false}", "lease: 2s"];
        let unset = defaults
            .into_iter()
            .filter(|line| !more.lines().any(|own| own.split(':').next() == line.split(':').next()));
        self.write("link.yaml", self.own(&[ends, &Vec::from_iter(unset).join("\n"), more].join("\n")));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cutover"));
        command.current_dir(&self.folder).args(self.own(arguments).split_whitespace());
        command
    }

    /// Runs a command on the link, which must end with `code`, and gives all that it printed.
    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> String {
        let output =
            self.command(arguments).args(["--link", "link.yaml", "--log-level", "warn"]).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "cutover {arguments}\n{}", printed(&output));
        printed(&output)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.exits(0, arguments)
    }

    pub fn mirror(&self) {
        self.run("mirror --until-caught-up");
    }

    #[track_caller]
    pub fn promote(&self, arguments: &str) -> String {
        self.run(&format!("promote --execute --quiet-period 50ms {arguments}"))
    }

    pub fn report(&self, link: &str) -> serde_json::Value {
        let output = self.command(&format!("check --json --link {link}")).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["passed"], output.status.success(), "{}", printed(&output));
        report
    }

    /// What `check` finds on the link in the file `link`, which flags may follow.
    pub fn findings_of(&self, link: &str) -> Vec<Finding> {
        serde_json::from_value(self.report(link)["findings"].take()).unwrap()
    }

    pub fn findings(&self, kind: Kind) -> Vec<Finding> {
        self.findings_of("link.yaml").into_iter().filter(|finding| finding.kind == kind).collect()
    }

    /// Does as `check` asks of an administrator, until it asks no more. Gives all that it asked for.
    pub async fn grant_what_check_names(&self, link: &str) -> Vec<Acl> {
        let mut granted = Vec::new();
        for _ in 0..4 {
            let mut missing = self.findings_of(link);
            missing.retain(|finding| finding.kind == Kind::MissingPermission);
            if missing.is_empty() {
                return granted;
            }
            for (side, end) in [
                (cutover_migrator::check::Side::Source, &self.source),
                (cutover_migrator::check::Side::Target, &self.target),
            ] {
                let acls = Vec::from_iter(
                    missing.iter().filter(|it| it.cluster == side).filter_map(|it| it.acl.clone()),
                );
                end.admin.create_acls(&acls).await.unwrap();
                granted.extend(acls);
            }
        }
        panic!("check keeps asking: {:#?}", self.findings_of(link));
    }
}

pub fn printed(output: &Output) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr))
}

/// Waits until `condition` holds.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition().await {
        assert!(Instant::now() < deadline, "it never came about that {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

impl End {
    pub fn principal(&self, user: &str) -> String {
        match self.login {
            Login::Certificate => format!("User:CN={user}"),
            _ => format!("User:{user}"),
        }
    }

    /// A client properties file for `user`.
    pub fn properties(&self, user: &str) -> String {
        let one_line = |pem: String| pem.replace('\n', " \\\n  ") + "\n";
        let trust = || format!("ssl.truststore.certificates={}", one_line(CLUSTERS.authority.pem()));
        let security = match self.login {
            Login::Certificate => {
                let (certificate, key) = CLUSTERS.authority.issue(user, &[]);
                format!(
                    "security.protocol=SSL\n{}ssl.keystore.certificate.chain={}ssl.keystore.key={}",
                    trust(),
                    one_line(certificate),
                    one_line(key)
                )
            }
            Login::Plain => format!(
                "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password=plain-secret\n"
            ),
            Login::Scram => format!(
                "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\n{}sasl.jaas.config=\
                 org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  username=\"{user}\" password=\"{PASSWORD}\";\n",
                trust()
            ),
        };
        format!("bootstrap.servers={}\n{security}", self.address)
    }

    pub async fn client(&self, user: &str) -> Cluster {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.properties(user)).unwrap();
        Cluster::connect(ClientConfig::load("test", None, Some(file.path())).unwrap()).await.unwrap()
    }

    pub async fn create(&self, topic: &str, partitions: i32, configs: &[(&str, &str)]) {
        let configs = configs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let new = NewTopic { name: topic.to_owned(), partitions, replication_factor: 1, configs };
        self.admin.create_topics(&[new], false).await.unwrap().remove(topic).unwrap().unwrap();
    }

    pub async fn alter(&self, topic: &str, key: &str, value: &str) {
        let changes = [(topic.to_owned(), [(key.to_owned(), Some(value.to_owned()))].into())].into();
        self.admin.alter_topic_configs(&changes, false).await.unwrap().remove(topic).unwrap().unwrap();
        eventually("the setting shows", async || {
            self.overrides(topic).await.get(key).is_some_and(|now| now == value)
        })
        .await;
    }

    pub async fn overrides(&self, topic: &str) -> BTreeMap<String, String> {
        let configs =
            self.admin.topic_configs(&[topic.to_owned()]).await.unwrap().remove(topic).unwrap().unwrap();
        configs
            .into_iter()
            .filter(|(_, entry)| entry.source == ConfigSource::Topic)
            .map(|(key, entry)| (key, entry.value.unwrap()))
            .collect()
    }

    /// Its partition count, if it exists.
    pub async fn partitions(&self, topic: &str) -> Option<usize> {
        self.admin
            .describe_topics([topic])
            .await
            .unwrap()
            .topics
            .get(topic)
            .map(|found| found.partitions.len())
    }

    /// Writes `count` records, whose values are the topic's name and a number.
    pub async fn fill(&self, topic: &str, partition: i32, count: usize) {
        produce(&self.admin, topic, partition, (0..count).map(|number| format!("{topic} {number}")))
            .await
            .unwrap();
    }

    pub async fn offset(&self, topic: &str, partition: i32, at: OffsetAt) -> i64 {
        let found =
            self.admin.offsets([TopicPartition::new(topic, partition)], at, Isolation::Uncommitted).await;
        found.into_values().next().unwrap().unwrap()
    }

    pub async fn commit(&self, group: &str, topic: &str, offset: i64) {
        let commits = [(TopicPartition::new(topic, 0), Commit { offset, metadata: String::new() })].into();
        self.admin.commit(&[(group.to_owned(), commits)].into(), None).await.remove(group).unwrap().unwrap();
    }

    /// Where `group` stands in partition 0.
    pub async fn committed(&self, group: &str, topic: &str) -> Option<i64> {
        let commits = self.admin.commits([group.to_owned()], true).await.remove(group).unwrap().unwrap();
        commits.get(&TopicPartition::new(topic, 0)).map(|commit| commit.offset)
    }

    /// The ACLs of `user`, without the principal.
    pub async fn acls_of(&self, user: &str) -> Vec<String> {
        let (all, principal) = (self.admin.acls().await.unwrap().unwrap(), self.principal(user));
        all.iter()
            .filter(|acl| acl.principal == principal)
            .map(|acl| acl.to_string().replace(&format!("{principal} "), ""))
            .collect()
    }
}

/// Writes one batch, in which each value is its own key.
pub async fn produce(
    cluster: &Cluster,
    topic: &str,
    partition: i32,
    values: impl IntoIterator<Item: AsRef<[u8]>>,
) -> cutover_wire::Result<i64> {
    let (mut batch, now) = (BatchBuilder::new(), jiff::Timestamp::now().as_millisecond());
    for value in values {
        let value = value.as_ref();
        batch.push(now, Some(&value[..value.len().min(40)]), Some(value), &[]);
    }
    cluster.produce(&TopicPartition::new(topic, partition), &batch.finish(Codec::None)).await
}

/// The offset and the value of each record that one fetch gives.
pub async fn consume(
    cluster: &Cluster,
    topic: &str,
    partition: i32,
    from: i64,
) -> cutover_wire::Result<Vec<(i64, String)>> {
    let fetched =
        cluster.fetch([(TopicPartition::new(topic, partition), from)], FetchLimits::default()).await;
    let (mut records, mut scratch) = (Vec::new(), Vec::new());
    for (batch, content) in fetched.into_values().next().unwrap()?.batches().map(Result::unwrap) {
        if content == cutover_wire::cluster::Content::Committed {
            let opened = batch
                .records(&mut scratch)
                .unwrap()
                .map(Result::unwrap)
                .filter(|record| record.offset >= from);
            records.extend(
                opened.map(|record| {
                    (record.offset, String::from_utf8_lossy(record.value.unwrap()).into_owned())
                }),
            );
        }
    }
    Ok(records)
}
