//! Keeps settings, ACLs and quotas in step while the mirror runs.

use std::collections::BTreeSet;
use std::convert::Infallible;

use crate::state::StateLog;
use crate::{Link, Result, acls, provision, quotas};

/// Remembers what it has warned of, so that a lasting fault is logged once.
#[derive(Debug, Default)]
pub struct Upkeep {
    warned: BTreeSet<String>,
}

impl Upkeep {
    /// Makes one round. A failure is logged and never stops the copying of records: promotion meets it again.
    pub async fn once(&mut self, link: &Link, state: &StateLog) {
        let (settings, acls, quotas) =
            tokio::join!(settings(link, state), acls::sync(link, state), quotas::sync(link, state));
        let mut warnings = BTreeSet::new();
        let settings = settings.map(|refused| warnings.extend(refused));
        for (what, outcome) in [("topic settings", settings), ("ACLs", acls), ("client quotas", quotas)] {
            warnings.extend(outcome.err().map(|error| format!("{what} are not kept in step: {error}")));
        }
        warnings.difference(&self.warned).for_each(|warning| tracing::warn!("{warning}"));
        self.warned = warnings;
    }
}

async fn settings(link: &Link, state: &StateLog) -> Result<Vec<String>> {
    provision::follow(link, state, &Vec::from_iter(state.topics()?.into_keys())).await
}

/// Makes a round at once, and then every `sync.settings_every`, until it is dropped.
pub async fn run(link: &Link, state: &StateLog) -> Infallible {
    let (link, mut upkeep) = (link.fork(), Upkeep::default());
    loop {
        upkeep.once(&link, state).await;
        tokio::time::sleep(link.config.sync.settings_every).await;
    }
}
