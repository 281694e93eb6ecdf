//! Starts and signals the subject's processes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cutover_migrator::LinkConfig;
use cutover_migrator::link::Endpoint;
use nix::sys::signal::Signal as Unix;
use tokio::time::timeout;

use super::process::Process;
use super::{Run, Site};
use crate::Result;
use crate::error::ensure;
use crate::scenario::{LINK_USER, OPERATOR, Signal};
use crate::subject::{Job, Operation};

/// How often background work runs in a rehearsal, unless the scenario says.
const BACKGROUND_EVERY: Duration = Duration::from_millis(500);

impl Run<'_> {
    pub(super) async fn start_mirror(&self, name: &str) -> Result<()> {
        if let Some(earlier) = self.stage.process(name) {
            self.ensure_mirrors_run().await?;
            ensure!(earlier.is_doomed(), "it runs already");
            self.end_of(&earlier).await?;
        }
        self.spawn(name, &Operation::Mirror, None).map(drop)
    }

    pub(super) async fn stop_mirror(&self, name: &str) -> Result<()> {
        self.ensure_mirrors_run().await?;
        let mirror = self.stage.process(name).filter(|mirror| mirror.signal(Unix::SIGTERM));
        self.end_of(&*mirror.ok_or("it does not run")?).await
    }

    /// A mirror that a fault has killed already stays dead, so that a scenario need not know which came first.
    pub(super) async fn signal_mirror(&self, name: &str, signal: Signal) -> Result<()> {
        self.ensure_mirrors_run().await?;
        let mirror = self.stage.process(name).ok_or("it does not run")?;
        let hit = self.stage.signal(name, signal);
        match signal {
            Signal::Kill => self.end_of(&mirror).await,
            Signal::Freeze if hit => Ok(()),
            Signal::Freeze => Err("it does not run".into()),
        }
    }

    pub(super) fn thaw_mirror(&self, name: &str) -> Result<()> {
        ensure!(
            self.stage.process(name).is_some_and(|mirror| mirror.signal(Unix::SIGCONT)),
            "it does not run"
        );
        Ok(())
    }

    /// A mirror rides out every fault, so one that ends unasked fails the scenario.
    pub(super) async fn ensure_mirrors_run(&self) -> Result<()> {
        let processes = self.stage.processes.lock().unwrap().clone();
        for (name, process) in processes {
            if name != OPERATOR && !process.is_doomed() && process.status().is_some() {
                let (status, reply) = process.ended().await?;
                return Err(format!("{name} ended by itself ({status}): {}", reply.text()).into());
            }
        }
        Ok(())
    }

    async fn end_of(&self, process: &Process) -> Result<()> {
        let late = |_| format!("it did not end within {:?}", self.timeout());
        timeout(self.timeout(), process.ended()).await.map_err(late)?.map(drop)
    }

    pub(super) fn spawn(
        &self,
        name: &str,
        operation: &Operation,
        die_at: Option<&str>,
    ) -> Result<Arc<Process>> {
        let (link, folder) = (self.link_for(name)?, self.folder.path());
        let job = Job { operation, link: &link, die_at, patience: self.timeout() / 2, folder };
        let process = Arc::new(Process::spawn(self.subject.command(&job)?, &self.log_file(name))?);
        self.stage.processes.lock().unwrap().insert(name.to_owned(), process.clone());
        Ok(process)
    }

    pub(super) fn log_file(&self, name: &str) -> PathBuf {
        self.folder.path().join(format!("{}.log", name.replace('/', "-")))
    }

    /// The scenario's link, with both of its ends replaced by this client's way through the proxy.
    fn link_for(&self, client: &str) -> Result<LinkConfig> {
        let endpoint = |site: &Site| -> Result<Endpoint> {
            let access = site.admin.brokers.access(Some(LINK_USER));
            let config = site.properties.as_ref().map(|file| file.path().to_owned());
            let address = match access.is_encrypted() {
                true => access.bootstrap,
                false => site.proxy.bootstrap_for(client, &access.bootstrap)?,
            };
            Ok(Endpoint { address: Some(address), config })
        };
        let (source, target) = (endpoint(&self.source)?, endpoint(&self.target)?);
        let (mut link, default) =
            (LinkConfig { source, target, ..self.scenario.link.clone() }, LinkConfig::default());
        for (chosen, default, quick) in [
            (&mut link.lease, default.lease, self.pace.lease),
            (&mut link.request_timeout, default.request_timeout, self.pace.request_timeout),
            (&mut link.sync.groups_every, default.sync.groups_every, BACKGROUND_EVERY),
            (&mut link.sync.settings_every, default.sync.settings_every, 4 * BACKGROUND_EVERY),
        ] {
            if *chosen == default {
                *chosen = quick;
            }
        }
        Ok(link)
    }
}
