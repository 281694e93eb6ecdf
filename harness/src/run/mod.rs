//! One rehearsal, from the start of its clusters to its outcome.

mod acls;
mod admin;
mod commands;
mod copier;
mod groups;
mod judgement;
mod members;
mod mirrors;
mod process;
mod progress;
mod stage;
mod steps;
mod topics;
mod traffic;
mod waits;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cutover_wire::Cluster;
use indexmap::IndexMap;
use tempfile::{NamedTempFile, TempDir};

use crate::backend::{Backend, Pace};
use crate::outcome::{CommandRun, Outcome, Sample, Verdict};
use crate::proxy::Proxy;
use crate::scenario::{LINK_USER, Scenario, Side, Step, TopicShape};
use crate::subject::Subject;
use crate::workload::{Ledger, Task, Writer};
use crate::{Rehearsal, Result};
use admin::Admin;
use progress::Progress;
use stage::Stage;

/// A rehearsal under way. Steps may run at the same time, so they share it.
struct Run<'a> {
    scenario: &'a Scenario,
    subject: &'a dyn Subject,
    pace: Pace,
    /// Declared before the clusters, so that the processes end first.
    stage: Arc<Stage>,
    state: Mutex<State>,
    ledger: Ledger,
    progress: tokio::sync::Mutex<Progress>,
    source: Site,
    target: Site,
    folder: TempDir,
}

/// One cluster, and the way to it.
struct Site {
    proxy: Proxy,
    admin: Arc<Admin>,
    /// The link's credentials.
    properties: Option<NamedTempFile>,
}

/// What steps leave for later ones.
#[derive(Default)]
struct State {
    random: fastrand::Rng,
    /// The topics that the scenario has made.
    shapes: BTreeMap<(Side, String), TopicShape>,
    producers: Vec<Task<Option<Writer>>>,
    consumers: Vec<groups::Running>,
    transactions: IndexMap<String, Writer>,
    /// The groups whose position on the target must be right from now on.
    arrived: BTreeSet<String>,
    commands: Vec<CommandRun>,
    samples: Vec<Sample>,
}

pub(crate) async fn rehearse(rehearsal: &Rehearsal, scenario: &Scenario) -> Outcome {
    let (backend, subject, began) = (&*rehearsal.backend, &*rehearsal.subject, Instant::now());
    let mut outcome = Outcome {
        name: scenario.name.clone(),
        description: scenario.description.trim().to_owned(),
        backend: backend.name().to_owned(),
        subject: subject.name().to_owned(),
        seed: rehearsal.seed,
        ..Outcome::default()
    };
    if let Some(reason) = backend.cannot_run(scenario).or_else(|| subject.cannot_run(scenario)) {
        return Outcome { verdict: Verdict::Skipped, cause: Some(reason), ..outcome };
    }
    let prefix = format!("r{:08x}-", fastrand::u32(..));
    let prefixed = backend.shares_clusters().then(|| scenario.prefixed(&prefix)).flatten();
    let prefixed = prefixed.map(|scenario| backend.confine(scenario));
    let (scenario, prefix) = prefixed.as_ref().map_or((scenario, None), |it| (it, Some(prefix.as_str())));

    match Run::new(rehearsal, scenario, prefix).await {
        Ok(run) => run.play(rehearsal.samples, &mut outcome).await,
        Err(error) => outcome.cause = Some(format!("the clusters did not start: {error}")),
    }
    Outcome { elapsed_ms: began.elapsed().as_millis() as u64, ..outcome }
}

impl<'a> Run<'a> {
    async fn new(rehearsal: &'a Rehearsal, scenario: &'a Scenario, prefix: Option<&str>) -> Result<Self> {
        let (backend, pace) = (&*rehearsal.backend, rehearsal.backend.pace().for_size_of(scenario));
        let pace = Pace { step_timeout: scenario.step_timeout.map_or(pace.step_timeout, |it| it.0), ..pace };
        let source = connect(backend, scenario, Side::Source, prefix, pace).await?;
        let target = match scenario.target.same_as_source {
            true => source.clone(),
            false => connect(backend, scenario, Side::Target, prefix, pace).await?,
        };
        let stage = Arc::new(Stage::new());
        let site = |admin: Arc<Admin>| -> Result<Site> {
            let stage = Arc::downgrade(&stage);
            let proxy = Proxy::new(topic_names(scenario), move |fault, client| {
                stage.upgrade().inspect(|stage| stage.on_fault(fault, client));
            });
            Ok(Site { proxy, properties: admin.brokers.access(Some(LINK_USER)).properties_file()?, admin })
        };
        Ok(Self {
            scenario,
            subject: &*rehearsal.subject,
            pace,
            state: State { random: fastrand::Rng::with_seed(rehearsal.seed), ..State::default() }.into(),
            ledger: Ledger::default(),
            progress: Default::default(),
            source: site(source)?,
            target: site(target)?,
            stage,
            folder: tempfile::Builder::new().prefix("cutover-rehearsal-").tempdir()?,
        })
    }

    async fn play(self, samples: bool, outcome: &mut Outcome) {
        let script = async {
            self.furnish().await.map_err(|error| format!("setting up the clusters: {error}"))?;
            for (step, number) in self.scenario.steps.iter().zip(1..) {
                self.step(step).await.map_err(|error| format!("step {number}, `{step}`: {error}"))?;
            }
            self.wind_down().await
        };
        let played: Result<()> = tokio::select! {
            played = script => played,
            never = self.keep_sampling(), if samples => never,
        };
        self.conclude(played, outcome).await;
        for site in [&self.source, &self.target] {
            if let Err(error) = site.admin.brokers.release(&site.admin.cluster).await {
                tracing::warn!(%error, "a rehearsal could not tidy its cluster");
            }
        }
    }

    /// Gives both clusters their ACLs, topics, records and groups.
    async fn furnish(&self) -> Result<()> {
        for side in [Side::Source, Side::Target] {
            let shape = self.scenario.cluster(side);
            self.grant(side, shape.acls.as_deref().unwrap_or_default()).await?;
            self.create_topics(side, &Vec::from_iter(&shape.topics)).await?;
            let consumed =
                shape.groups.iter().filter_map(|(name, group)| Some((name, group, group.consumed?)));
            self.commit(side, &Vec::from_iter(consumed)).await?;
            for (group, _) in shape.groups.iter().filter(|(_, group)| group.active) {
                self.admin(side).join(group).await?;
            }
        }
        Ok(())
    }

    fn site(&self, side: Side) -> &Site {
        match side {
            Side::Source => &self.source,
            Side::Target => &self.target,
        }
    }

    fn admin(&self, side: Side) -> &Admin {
        &self.site(side).admin
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn timeout(&self) -> Duration {
        self.pace.step_timeout
    }
}

async fn connect(
    backend: &dyn Backend,
    scenario: &Scenario,
    side: Side,
    prefix: Option<&str>,
    pace: Pace,
) -> Result<Arc<Admin>> {
    let brokers = backend.provide(scenario, side, prefix).await?;
    let mut config = brokers.access(None).client_config(side)?;
    config.client_id = "cutover-harness".to_owned();
    config.retry_timeout = pace.step_timeout / 2;
    Ok(Arc::new(Admin { cluster: Cluster::connect(config).await?, brokers }))
}

/// Every topic that holds the workload's records, on either cluster.
fn topic_names(scenario: &Scenario) -> BTreeSet<String> {
    let created = scenario.all_steps().into_iter().filter_map(|step| match step {
        Step::CreateTopic(create) => Some((&create.topic, &create.with)),
        _ => None,
    });
    let topics = scenario.source.topics.iter().chain(&scenario.target.topics).chain(created);
    topics.flat_map(|(name, shape)| [name].into_iter().chain(&shape.becomes)).cloned().collect()
}
