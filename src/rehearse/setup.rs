//! The flags that choose a rehearsal's backend and subject.

use std::path::PathBuf;

use clap::ValueEnum;
use cutover_harness::backend::{Container, Existing, Fake, Local};
use cutover_harness::local::Distribution;
use cutover_harness::subject::{MirrorMaker, Shell};
use cutover_harness::{Rehearsal, Scenario};
use cutover_migrator::link::Endpoint;
use cutover_migrator::{Error, LinkConfig, Result};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Setup {
    /// Where the clusters come from
    #[arg(long, value_enum, default_value = "fake", help_heading = "Backend")]
    backend: Backend,
    /// local: the Kafka distribution to run
    #[arg(long, value_name = "DIR", env = "KAFKA_HOME", help_heading = "Backend")]
    kafka_home: Option<PathBuf>,
    /// local: another distribution for the source
    #[arg(long, value_name = "DIR", env = "SOURCE_KAFKA_HOME", help_heading = "Backend")]
    source_kafka_home: Option<PathBuf>,
    /// container: an image with the entry points of apache/kafka
    #[arg(long, value_name = "NAME:TAG", default_value = Container::DEFAULT_IMAGE, help_heading = "Backend")]
    image: String,
    /// existing: the staging cluster to copy from
    #[arg(long, value_name = "HOST:PORT", help_heading = "Backend")]
    source: Option<String>,
    /// existing: the staging cluster to copy to
    #[arg(long, value_name = "HOST:PORT", help_heading = "Backend")]
    target: Option<String>,
    /// existing: a Kafka client properties file for the source
    #[arg(long, value_name = "FILE", help_heading = "Backend")]
    source_config: Option<PathBuf>,
    /// existing: a Kafka client properties file for the target
    #[arg(long, value_name = "FILE", help_heading = "Backend")]
    target_config: Option<PathBuf>,
    /// Leave out the scenario's brokers, replicas, broker settings and ACLs, and take the backend's own
    #[arg(long, help_heading = "Backend")]
    topics_only: bool,

    /// The migrator under test
    #[arg(long, value_enum, default_value = "cutover", help_heading = "Subject")]
    subject: Subject,
    /// mm2: turn exactly-once on. command: the tool writes in transactions
    #[arg(long, help_heading = "Subject")]
    exactly_once: bool,
    /// mm2: the Kafka distribution that has it [default: --kafka-home]
    #[arg(long, value_name = "DIR", env = "MM2_HOME", help_heading = "Subject")]
    mm2_home: Option<PathBuf>,
    /// command: copies from $CUTOVER_SOURCE to $CUTOVER_TARGET until it gets SIGTERM
    #[arg(long, value_name = "SHELL", required_if_eq("subject", "command"), help_heading = "Subject")]
    command: Option<String>,
    /// command: runs at promotion, once the copy has caught up
    #[arg(long, value_name = "SHELL", requires = "command", help_heading = "Subject")]
    promote_command: Option<String>,
    /// command: moves the groups in "$@"
    #[arg(long, value_name = "SHELL", requires = "command", help_heading = "Subject")]
    move_command: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Backend {
    /// Brokers inside this process
    Fake,
    /// Real brokers from a Kafka distribution
    Local,
    /// Real brokers in Docker containers
    Container,
    /// Your staging clusters
    Existing,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Subject {
    /// Cutover's own migrator
    Cutover,
    /// MirrorMaker 2
    Mm2,
    /// Your own tool
    Command,
}

fn input(cause: impl ToString) -> Error {
    Error::Input(cause.to_string())
}

fn distribution(home: Option<&PathBuf>, user: &str) -> Result<Distribution> {
    let unnamed =
        || input(format!("{user} needs a Kafka distribution: pass --kafka-home DIR or set KAFKA_HOME"));
    Distribution::at(home.ok_or_else(unnamed)?).map_err(input)
}

impl Setup {
    /// `link` is the operator's, whose clusters a rehearsal must keep away from.
    pub async fn rehearsal(&self, link: Option<&LinkConfig>) -> Result<Rehearsal> {
        self.refuse_strays()?;
        let rehearsal = match self.backend {
            Backend::Fake => Rehearsal::on(Fake),
            Backend::Local => {
                let homes =
                    [self.source_kafka_home.as_ref().or(self.kafka_home.as_ref()), self.kafka_home.as_ref()];
                let [source, target] = homes.map(|home| distribution(home, "the local backend"));
                Rehearsal::on(Local::between(source?, target?))
            }
            Backend::Container => Rehearsal::on(Container::new(&self.image).await.map_err(input)?),
            Backend::Existing => {
                let [source, target] = self.staging();
                Rehearsal::on(Existing::connect(&source, &target, link).await?)
            }
        };
        Ok(match self.subject {
            Subject::Cutover => rehearsal,
            Subject::Mm2 => {
                let home =
                    distribution(self.mm2_home.as_ref().or(self.kafka_home.as_ref()), "MirrorMaker 2")?;
                rehearsal.subject(MirrorMaker::new(home, self.exactly_once).map_err(input)?)
            }
            Subject::Command => rehearsal.subject(Shell {
                mirror: self.command.clone().unwrap_or_default(),
                promote: self.promote_command.clone(),
                move_groups: self.move_command.clone(),
                exactly_once: self.exactly_once,
            }),
        })
    }

    /// A flag that is silently ignored would make a pass say something else than its user thinks.
    fn refuse_strays(&self) -> Result<()> {
        let (is_existing, names_staging) =
            (self.backend == Backend::Existing, self.staging().map(|end| end != Endpoint::default()));
        let mistakes = [
            (names_staging.contains(&true) && !is_existing, "--source and --target need --backend existing"),
            (
                names_staging.contains(&false) && is_existing,
                "--backend existing needs the staging clusters in --source and --target. A link file's are never used",
            ),
            (
                self.image != Container::DEFAULT_IMAGE && self.backend != Backend::Container,
                "--image needs --backend container",
            ),
            (self.command.is_some() && self.subject != Subject::Command, "--command needs --subject command"),
            (
                self.exactly_once && self.subject == Subject::Cutover,
                "--exactly-once needs --subject mm2 or command",
            ),
            (
                self.runs_mirror_maker() && is_existing,
                "MirrorMaker 2 creates the topic `heartbeats`, which takes no prefix, so it cannot run on existing clusters",
            ),
        ];
        mistakes.into_iter().find(|(made, _)| *made).map_or(Ok(()), |(_, message)| Err(input(message)))
    }

    fn staging(&self) -> [Endpoint; 2] {
        [(&self.source, &self.source_config), (&self.target, &self.target_config)]
            .map(|(address, config)| Endpoint { address: address.clone(), config: config.clone() })
    }

    pub fn runs_mirror_maker(&self) -> bool {
        self.subject == Subject::Mm2
    }

    pub fn fit(&self, scenario: &mut Scenario) {
        for cluster in [&mut scenario.source, &mut scenario.target].into_iter().filter(|_| self.topics_only) {
            (cluster.brokers, cluster.acls) = (None, None);
            cluster.settings.clear();
            cluster.topics.values_mut().for_each(|topic| topic.replicas = None);
        }
    }

    /// The words that choose the same backend and subject again.
    pub fn flags(&self) -> Vec<String> {
        fn name(choice: impl ValueEnum) -> Option<String> {
            Some(choice.to_possible_value()?.get_name().to_owned())
        }
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let (is_local, is_mm2) = (self.backend == Backend::Local, self.runs_mirror_maker());
        let valued = [
            ("--backend", name(self.backend).filter(|_| self.backend != Backend::Fake)),
            ("--kafka-home", path(&self.kafka_home).filter(|_| is_local || is_mm2)),
            ("--source-kafka-home", path(&self.source_kafka_home).filter(|_| is_local)),
            ("--image", Some(self.image.clone()).filter(|_| self.backend == Backend::Container)),
            ("--source", self.source.clone()),
            ("--target", self.target.clone()),
            ("--source-config", path(&self.source_config)),
            ("--target-config", path(&self.target_config)),
            ("--subject", name(self.subject).filter(|_| self.subject != Subject::Cutover)),
            ("--mm2-home", path(&self.mm2_home).filter(|_| is_mm2)),
            ("--command", self.command.clone()),
            ("--promote-command", self.promote_command.clone()),
            ("--move-command", self.move_command.clone()),
        ];
        let words = valued.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
        words.chain(self.exactly_once.then(|| "--exactly-once".to_owned())).collect()
    }
}
