//! Clusters that someone else runs, such as a staging pair.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use cutover_migrator::link::{Endpoint, LinkConfig};
use cutover_wire::{Cluster, Properties};
use futures_util::future::BoxFuture;

use super::{Access, Backend, Brokers, Pace, is_under, needs_special_brokers, remove_prefixed};
use crate::Result;
use crate::error::ensure;
use crate::scenario::{Scenario, Side, Step, Wait};

/// A group cannot be deleted until the sessions of its killed members have run out.
const SESSIONS_END: Duration = Duration::from_secs(60);

/// Two running clusters. A rehearsal creates topics, groups and ACLs only under a prefix of its own, removes
/// those and nothing else, and leaves the brokers alone.
pub struct Existing {
    sites: [Access; 2],
    source_has_authorizer: bool,
}

impl Existing {
    /// Logs in to both clusters, unless one has an address of `link`, the real move's link.
    pub async fn connect(
        source: &Endpoint,
        target: &Endpoint,
        link: Option<&LinkConfig>,
    ) -> cutover_migrator::Result<Self> {
        let real = Vec::from_iter(
            link.into_iter().flat_map(|link| [&link.source, &link.target]).flat_map(addresses),
        );
        if let Some(address) = [source, target].into_iter().flat_map(addresses).find(|it| real.contains(it)) {
            return Err(cutover_migrator::Error::Input(format!(
                "{address} is in the link file, and a rehearsal never connects to its clusters: expected staging clusters"
            )));
        }
        let (from, to) = tokio::try_join!(source.connect("source"), target.connect("target"))?;
        let access = |end: &Endpoint, cluster: &Cluster| -> cutover_wire::Result<Access> {
            let security = |file| cutover_wire::librdkafka_security(&Properties::load(file)?);
            let properties = end.config.as_deref().map(security).transpose()?.unwrap_or_default();
            Ok(Access { bootstrap: cluster.config().bootstrap.join(","), properties })
        };
        let sites = [access(source, &from)?, access(target, &to)?];
        Ok(Self { sites, source_has_authorizer: !matches!(from.acls().await, Ok(None)) })
    }
}

impl Backend for Existing {
    fn name(&self) -> &'static str {
        "existing"
    }

    fn pace(&self) -> Pace {
        // Brokers refuse a session below 6 s by default.
        Pace {
            lease: Duration::from_secs(6),
            request_timeout: Duration::from_secs(10),
            concurrency: 4,
            ..Pace::REAL
        }
    }

    fn cannot_run(&self, scenario: &Scenario) -> Option<String> {
        if let Some(step) = needs_special_brokers(scenario) {
            return Some(format!("the existing backend leaves brokers alone, so it cannot {step}"));
        }
        let shapes = [&scenario.source, &scenario.target];
        let needs = |step: &Step| match step {
            Step::Fault(it) if self.sites[it.cluster as usize].is_encrypted() => Some("a fault inside TLS"),
            Step::Network(it) if self.sites[it.cluster as usize].is_encrypted() => Some("a fault inside TLS"),
            Step::Wait(Wait::Forgotten(_)) => Some("brokers that forget producers"),
            Step::Grant(_) => Some("users of its own"),
            _ => None,
        };
        let whole = [
            (
                scenario.prefixed("r-").is_none(),
                "names that cannot take a prefix: routes, or an internal topic",
            ),
            (scenario.users().len() > 1, "users of its own"),
            (
                shapes.iter().any(|it| it.groups.values().any(|group| group.active)),
                "a member that outlives the run",
            ),
            (
                shapes.iter().any(|it| it.acls.is_some() || !it.settings.is_empty()),
                "its own broker settings or ACLs (--topics-only takes the clusters as they are)",
            ),
        ];
        let whole = whole.into_iter().find_map(|(applies, need)| applies.then_some(need));
        let need = scenario.all_steps().into_iter().find_map(needs).or(whole)?;
        Some(format!("existing clusters cannot give it {need}"))
    }

    fn shares_clusters(&self) -> bool {
        true
    }

    fn confine(&self, mut scenario: Scenario) -> Scenario {
        // The source's quotas and ACLs are someone else's, and may name anything.
        let link = &mut scenario.link;
        link.sync.quotas = false;
        link.sync.acls &= !self.source_has_authorizer;
        for application in &mut link.applications {
            application.transactional_ids.clear();
            for names in [&mut application.reads, &mut application.writes, &mut application.groups] {
                names.retain(|name| !name.starts_with('_'));
            }
        }
        scenario
    }

    fn provide<'a>(
        &'a self,
        _: &'a Scenario,
        side: Side,
        prefix: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Box<dyn Brokers>>> {
        Box::pin(async move {
            let prefix = prefix.ok_or("existing clusters take only prefixed names")?.to_owned();
            Ok(Box::new(Share { access: self.sites[side as usize].clone(), side, prefix })
                as Box<dyn Brokers>)
        })
    }
}

/// The names under one prefix. Dropping it removes them, so that Ctrl-C leaves nothing behind either.
struct Share {
    access: Access,
    side: Side,
    prefix: String,
}

impl Brokers for Share {
    fn access(&self, _: Option<&str>) -> Access {
        self.access.clone()
    }
}

impl Share {
    async fn tidy(&self) -> Result<()> {
        let cluster = Cluster::connect(self.access.client_config(self.side)?).await?;
        let began = Instant::now();
        self.remove_all(&cluster).await?;
        // A request of a process that was just killed can still create something, so the last round finds nothing.
        loop {
            tokio::time::sleep(Duration::from_millis(300)).await;
            let Some(cause) = self.remove_all(&cluster).await? else { return Ok(()) };
            ensure!(began.elapsed() < SESSIONS_END, "{cause}");
        }
    }

    /// Removes what it can, and if it found anything, says why that may not be the end of it.
    async fn remove_all(&self, cluster: &Cluster) -> Result<Option<String>> {
        let is_ours = |name: &str| is_under(name, &self.prefix);
        let acls = match cluster.acls().await {
            Err(error) if error.is_denied() => None,
            acls => acls?,
        };
        let acls = Vec::from_iter(acls.into_iter().flatten().filter(|acl| is_ours(&acl.resource.name)));
        cluster.delete_acls(&acls).await?;
        let topics = remove_prefixed(cluster, &self.prefix).await?;
        let groups = cluster.list_groups().await?.into_keys().filter(|name| is_ours(name));
        let groups = cluster.delete_groups(BTreeSet::from_iter(groups)).await;
        let found = acls.len() + topics + groups.len();
        match groups.into_values().filter_map(Result::err).max_by_key(cutover_wire::Error::is_denied) {
            Some(error) if error.is_denied() => Err(error.into()),
            Some(error) => Ok(Some(error.to_string())),
            None => Ok((found > 0).then(|| "something keeps creating names of the rehearsal".to_owned())),
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let tidy =
            || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.tidy());
        // A runtime cannot start on a thread of another. That one's other tasks move on meanwhile, if they can.
        let apart = || std::thread::scope(|scope| scope.spawn(tidy).join());
        let flavor = tokio::runtime::Handle::try_current().map(|handle| handle.runtime_flavor());
        let tidied = match flavor {
            Ok(tokio::runtime::RuntimeFlavor::MultiThread) => tokio::task::block_in_place(apart),
            _ => apart(),
        };
        if let Ok(Err(error)) = tidied {
            tracing::warn!(
                "{error}. Delete the {}'s topics, groups and ACLs that have {} in their names",
                self.side,
                self.prefix
            );
        }
    }
}

/// The addresses that an endpoint names, as far as its file can be read. No credential is looked at.
fn addresses(end: &Endpoint) -> Vec<String> {
    let file = end.config.as_deref().and_then(|file| Properties::load(file).ok());
    let list = end.address.as_deref().or_else(|| file.as_ref()?.raw("bootstrap.servers"));
    cutover_wire::parse_bootstrap(&list.unwrap_or_default().to_lowercase()).unwrap_or_default()
}
