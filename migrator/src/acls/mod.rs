//! Carries ACLs over to the target, and fences the source.
//!
//! What lets an application read is copied while its topics are mirrored. What lets it write is withheld until
//! promotion. The source's ACLs are stored with the link's state, since `failover` has no source to ask.

mod fence;
mod index;
mod plan;

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::Cluster;
pub use cutover_wire::acl::Acl;
use cutover_wire::acl::{Operation, ResourceKind};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::catalog::Catalog;
use crate::state::{Entry, Promotion, StateLog, Stored};
use crate::{Error, Link, Result};
pub use fence::{fence, fenced, lift_fence, plan_fence};
pub(crate) use index::Index;
pub(crate) use plan::Plan;

/// An ACL that the source had when it was last asked.
#[derive(Serialize, Deserialize)]
struct Seen(Acl);

/// An ACL that this link created on the target, and so may take back.
#[derive(Serialize, Deserialize)]
struct Created(Acl);

impl Stored for Seen {
    const KIND: &'static str = "source-acl";
}

impl Stored for Created {
    const KIND: &'static str = "target-acl";
}

fn key(acl: &Acl) -> String {
    format!("{:032x}", XxHash3_128::oneshot(&serde_json::to_vec(acl).expect("an ACL is plain data")))
}

/// Reads the source's ACLs again, and stores them.
pub async fn refresh(link: &Link, state: &StateLog) -> Result<()> {
    if !link.config.sync.acls || matches!(link.target.acls().await, Ok(None)) {
        return Ok(());
    }
    let now =
        of_source(link, state).await.map_err(|error| unable(error, "read the source's ACLs", "Describe"))?;
    let stored = seen(state)?;
    let added = now.difference(&stored).map(|acl| Entry::put(&key(acl), &Seen(acl.clone())));
    let entries: Vec<_> =
        added.chain(stored.difference(&now).map(|acl| Entry::remove::<Seen>(&key(acl)))).collect();
    if !entries.is_empty() {
        state.append(&entries).await?;
    }
    Ok(())
}

async fn of_source(link: &Link, state: &StateLog) -> Result<BTreeSet<Acl>> {
    let mut acls = link.source.acls().await?.unwrap_or_default();
    // A fence is stored before it is raised, so this order misses none.
    state.catch_up().await?;
    drop_own(link, Some(state), &mut acls)?;
    Ok(acls)
}

/// Removes from the source's ACLs those that are there only for the move: what came with our fences, and our own
/// powers over the cluster. Our rights on topics and groups stay, since we may be using an application's login.
pub(crate) fn drop_own(link: &Link, state: Option<&StateLog>, acls: &mut BTreeSet<Acl>) -> Result<()> {
    let us = link.source.config().security.principal();
    acls.retain(|acl| acl.resource.kind != ResourceKind::Cluster || Some(&acl.principal) != us.as_ref());
    state.map(fence::raised).transpose()?.iter().flatten().for_each(|ours| _ = acls.remove(ours));
    Ok(())
}

/// Brings the target's ACLs in line with the source's, but for those that wait for a promotion. An ACL that the
/// source has dropped is taken back if this link created it and nothing promoted depends on it.
pub async fn sync(link: &Link, state: &StateLog) -> Result<()> {
    refresh(link, state).await?;
    if let Some(difference) = Difference::find(link, state, &[], Some(&Catalog::read(link).await?)).await? {
        difference.create(link, state).await?;
        link.target.delete_acls(&difference.obsolete).await?;
        let forgotten: Vec<_> =
            difference.obsolete.iter().map(|acl| Entry::remove::<Created>(&key(acl))).collect();
        if !forgotten.is_empty() {
            state.append(&forgotten).await?;
        }
    }
    Ok(())
}

/// The ACLs that [`grant_writes`] would create. It fails if we lack the permission to.
pub async fn plan_writes(link: &Link, state: &StateLog, topics: &[String]) -> Result<Vec<Acl>> {
    let missing =
        Difference::find(link, state, topics, None).await?.map(|found| found.missing).unwrap_or_default();
    if !missing.is_empty()
        && link.target.cluster_rights().await?.is_some_and(|rights| !rights.allow(Operation::Alter))
    {
        return Err(Error::Refused(format!(
            "target cluster: {}",
            advice("create the applications' ACLs", "Alter")
        )));
    }
    Ok(missing)
}

/// Creates every ACL that is due once `topics` are promoted, and gives those that were new. Only the target is asked.
pub async fn grant_writes(link: &Link, state: &StateLog, topics: &[String]) -> Result<Vec<Acl>> {
    let Some(difference) = Difference::find(link, state, topics, None).await? else { return Ok(Vec::new()) };
    difference.create(link, state).await?;
    Ok(difference.missing)
}

struct Difference {
    missing: Vec<Acl>,
    obsolete: Vec<Acl>,
}

impl Difference {
    /// `None` where there is nothing to keep in step.
    async fn find(
        link: &Link,
        state: &StateLog,
        promoting: &[String],
        catalog: Option<&Catalog>,
    ) -> Result<Option<Self>> {
        let created: BTreeSet<Acl> =
            state.all::<Created>("")?.into_values().map(|Created(acl)| acl).collect();
        let mut routed = catalog.map(routes).unwrap_or_default();
        for (topic, record) in state.topics()? {
            routed.extend(record.sources.into_keys().map(|source| (source, topic.clone())));
        }
        let plan = Plan::new(&link.config, &seen(state)?, &routed, link.target.config().security.principal());
        if !link.config.sync.acls || plan.acls.is_empty() && created.is_empty() {
            return Ok(None);
        }
        let present = link
            .target
            .acls()
            .await
            .map_err(|error| unable(error.into(), "read the target's ACLs", "Describe"))?;
        let Some(present) = present else { return Ok(None) };
        let done = state.all::<Promotion>("")?.into_iter().filter(|(_, promotion)| promotion.done);
        let promoted: BTreeSet<String> =
            done.map(|(topic, _)| topic).chain(promoting.iter().cloned()).collect();
        let due = plan.due(&promoted);
        let mut missing: Vec<Acl> = due.difference(&present).cloned().collect();
        if !missing.is_empty() {
            missing.splice(..0, keeping_us_in(&link.target, &missing, &present).await);
        }
        // Operators empty the old cluster's ACLs as applications leave it. That must not reach the new one.
        let begun: BTreeSet<String> = state.all::<Promotion>("")?.into_keys().collect();
        let settled = |acl: &Acl| match acl.resource.kind {
            ResourceKind::Topic => {
                plan.is_withheld(acl) || plan::covered(&begun, &acl.resource).next().is_some()
            }
            _ => !begun.is_empty(),
        };
        let us = link.target.config().security.principal();
        let obsolete =
            created.difference(&due).filter(|acl| !settled(acl) && Some(&acl.principal) != us.as_ref());
        Ok(Some(Self { missing, obsolete: obsolete.cloned().collect() }))
    }

    async fn create(&self, link: &Link, state: &StateLog) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let created = link.target.create_acls(&self.missing).await;
        created.map_err(|error| unable(error.into(), "create the applications' ACLs", "Alter"))?;
        let entries = self.missing.iter().map(|acl| Entry::put(&key(acl), &Created(acl.clone())));
        state.append(&entries.collect::<Vec<_>>()).await?;
        tracing::info!("created {} ACLs on the target", self.missing.len());
        Ok(())
    }
}

/// Where whatever has no ACL is open to all, a resource's first ACL would shut the mirror out. These keep for it
/// the access that it has.
async fn keeping_us_in(target: &Cluster, new: &[Acl], present: &BTreeSet<Acl>) -> Vec<Acl> {
    let Some(us) = target.config().security.principal() else { return Vec::new() };
    if fence::allows_everyone(target).await == Some(false) {
        return Vec::new();
    }
    let index = Index::new(present);
    let used = [ResourceKind::Topic, ResourceKind::Group, ResourceKind::Cluster];
    let first = new
        .iter()
        .map(|acl| &acl.resource)
        .filter(|resource| used.contains(&resource.kind) && !index.governs(resource));
    first
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|resource| Acl::allow(&us, Operation::All, resource.clone()))
        .collect()
}

/// The target's name for each source topic.
pub(crate) fn routes(catalog: &Catalog) -> BTreeMap<String, String> {
    let pairs =
        catalog.topics.values().flat_map(|topic| topic.sources.iter().map(move |source| (source, topic)));
    pairs.map(|(source, topic)| (source.name.to_string(), topic.name.clone())).collect()
}

fn seen(state: &StateLog) -> Result<BTreeSet<Acl>> {
    Ok(state.all::<Seen>("")?.into_values().map(|Seen(acl)| acl).collect())
}

fn unable(error: Error, to: &str, needed: &str) -> Error {
    match &error {
        Error::Cluster(denial @ cutover_wire::Error::Broker { cluster, .. }) if denial.is_denied() => {
            Error::Refused(format!("{cluster} cluster: {}", advice(to, needed)))
        }
        _ => error,
    }
}

fn advice(to: &str, needed: &str) -> String {
    format!(
        "we may not {to}. Grant {needed} on the cluster, or set `sync: {{acls: false}}` in the link and manage ACLs yourself"
    )
}
