//! Where and how scenarios run.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::backend::Backend;
use crate::subject::{Cutover, Subject};
use crate::{Outcome, Scenario, run};

/// Runs scenarios on one backend. Clones share it, and share the limit on how many run at once.
#[derive(Clone)]
#[must_use]
pub struct Rehearsal {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) subject: Arc<dyn Subject>,
    pub(crate) seed: u64,
    pub(crate) samples: bool,
    pub(crate) jobs: usize,
    turns: Arc<Semaphore>,
}

impl Rehearsal {
    /// Rehearses Cutover's own migrator. `main` must have called [`crate::hook`].
    pub fn on(backend: impl Backend + 'static) -> Self {
        // A rehearsal holds some dozens of sockets, and many systems allow a process only 1,024 by default.
        if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
            let _ = setrlimit(Resource::RLIMIT_NOFILE, most.min(65_536), most);
        }
        let jobs = backend.pace().concurrency;
        let turns = Semaphore::new(jobs).into();
        Self { backend: Arc::new(backend), subject: Arc::new(Cutover), seed: 0, samples: false, jobs, turns }
    }

    /// Rehearses another migrator.
    pub fn subject(self, subject: impl Subject + 'static) -> Self {
        Self { subject: Arc::new(subject), ..self }
    }

    /// Chooses the records' keys and sizes, and which transactions abort. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether outcomes get [samples](Outcome::samples) of progress.
    pub fn samples(self, samples: bool) -> Self {
        Self { samples, ..self }
    }

    /// How many scenarios run at once. The default depends on the backend.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs: jobs.max(1), turns: Semaphore::new(jobs.max(1)).into(), ..self }
    }

    /// Runs one scenario. Dropping the future ends its processes.
    pub async fn run(&self, scenario: &Scenario) -> Outcome {
        let _turn = self.turns.acquire().await;
        run::rehearse(self, scenario).await
    }

    /// Runs scenarios side by side, and gives each outcome when it is ready.
    pub fn run_all(&self, scenarios: impl IntoIterator<Item = Scenario>) -> impl Stream<Item = Outcome> {
        stream::iter(scenarios).map(|scenario| self.spawn(scenario)).buffer_unordered(self.jobs)
    }

    /// Runs a scenario as a task of its own, so that rehearsals use every core.
    pub(crate) async fn spawn(&self, scenario: Scenario) -> Outcome {
        let rehearsal = self.clone();
        // A set, unlike a bare handle, aborts its task when it is dropped.
        let mut task = JoinSet::new();
        task.spawn(async move { rehearsal.run(&scenario).await });
        task.join_all().await.remove(0)
    }
}
