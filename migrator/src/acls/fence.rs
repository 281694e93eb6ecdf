//! Keeps producers off source topics with an ACL that denies everyone Write. Super users pass it.

use std::collections::BTreeMap;

use cutover_wire::Cluster;
use cutover_wire::acl::{Acl, Operation, Resource, ResourceKind};
use serde::{Deserialize, Serialize};

use super::Index;
use crate::state::{Entry, StateLog, Stored};
use crate::{Error, Link, Result};

const OPEN_BY_DEFAULT: &str = "allow.everyone.if.no.acl.found";

/// The ACLs that this link added to a source topic, stored under that topic's name.
#[derive(Default, Serialize, Deserialize)]
struct Fence(Vec<Acl>);

impl Stored for Fence {
    const KIND: &'static str = "fence";
}

/// Whether `acl` has the shape of a fence. Copying one, whoever raised it, would close the new topic too.
pub(super) fn is_fence(acl: &Acl) -> bool {
    acl.resource.kind == ResourceKind::Topic
        && acl.resource.prefix().is_none()
        && *acl == denial(&acl.resource.name)
}

fn denial(topic: &str) -> Acl {
    Acl::deny(Acl::EVERYONE, Operation::Write, Resource::topic(topic))
}

/// Whether a resource without ACLs is open to all. Brokers list that setting when it is set, but may hide its value.
pub(super) async fn allows_everyone(cluster: &Cluster) -> Option<bool> {
    let broker = *cluster.cached().brokers.keys().next()?;
    match cluster.broker_configs(broker).await.ok()?.get(OPEN_BY_DEFAULT) {
        None => Some(false),
        Some(entry) => entry.value.as_ref().map(|value| value.trim().eq_ignore_ascii_case("true")),
    }
}

/// The ACLs that [`fence`] would create on the source, for these source topics.
pub async fn plan_fence(link: &Link, topics: &[String]) -> Result<Vec<Acl>> {
    let refuse = |cause: String| Err(Error::Refused(format!("source cluster: {cause}")));
    let Some(present) = link.source.acls().await? else {
        return refuse(
            "it has no authorizer, so it cannot be fenced. Stop the producers, and promote without --fence"
                .into(),
        );
    };
    if link.source.cluster_rights().await?.is_some_and(|rights| !rights.allow(Operation::Alter)) {
        return refuse(
            "we may not create ACLs. Grant Alter on the cluster, or promote without --fence".into(),
        );
    }
    let index = Index::new(&present);
    let bare: Vec<_> = topics.iter().filter(|topic| !index.governs(&Resource::topic(topic))).collect();
    let mut acls = Vec::new();
    if let Some(first) = bare.first() {
        // Where topics without ACLs are open to all, the fence as the first ACL would shut their readers out.
        match allows_everyone(&link.source).await.or(link.config.source_allows_everyone) {
            Some(false) => {}
            Some(true) => acls.extend(
                bare.iter().map(|topic| Acl::allow(Acl::EVERYONE, Operation::All, Resource::topic(topic))),
            ),
            None => {
                return refuse(format!(
                    "topic {first}: it has no ACL, and the brokers do not tell us their {OPEN_BY_DEFAULT}, so a fence \
                     might lock its readers out. Give that value as `source_allows_everyone` in the link file"
                ));
            }
        }
    }
    acls.extend(topics.iter().map(|topic| denial(topic)).filter(|acl| !present.contains(acl)));
    Ok(acls)
}

/// Fences these source topics, and returns once every broker enforces it.
pub async fn fence(link: &Link, state: &StateLog, topics: &[String]) -> Result<Vec<Acl>> {
    let acls = plan_fence(link, topics).await?;
    let mut fences = BTreeMap::new();
    for acl in &acls {
        let earlier = state.get::<Fence>(&acl.resource.name)?.unwrap_or_default();
        let Fence(ours) = fences.entry(&acl.resource.name).or_insert(earlier);
        if !ours.contains(acl) {
            ours.push(acl.clone());
        }
    }
    if !fences.is_empty() {
        // Stored first, so that a fence is never up without a record of how to lift it.
        state.append(&Vec::from_iter(fences.iter().map(|(topic, fence)| Entry::put(topic, fence)))).await?;
    }
    let (denials, allowances): (Vec<_>, Vec<_>) = acls.iter().cloned().partition(|acl| acl.deny);
    link.source.create_acls(&allowances).await?;
    link.source.create_acls(&denials).await?;
    Ok(acls)
}

/// Removes what this link added to these source topics, and gives it. It leaves a denial that was there before.
pub async fn lift_fence(link: &Link, state: &StateLog, topics: &[String]) -> Result<Vec<Acl>> {
    let (mut acls, mut entries) = (Vec::new(), Vec::new());
    for topic in topics {
        if let Some(Fence(ours)) = state.get(topic)? {
            acls.extend(ours);
            entries.push(Entry::remove::<Fence>(topic));
        }
    }
    if !entries.is_empty() {
        let (denials, allowances): (Vec<_>, Vec<_>) = acls.iter().cloned().partition(|acl| acl.deny);
        link.source.delete_acls(&denials).await?;
        link.source.delete_acls(&allowances).await?;
        state.append(&entries).await?;
    }
    Ok(acls)
}

/// The source topics that this link has fenced.
pub fn fenced(state: &StateLog) -> Result<Vec<String>> {
    Ok(state.all::<Fence>("")?.into_keys().collect())
}

pub(super) fn raised(state: &StateLog) -> Result<Vec<Acl>> {
    Ok(state.all::<Fence>("")?.into_values().flat_map(|Fence(acls)| acls).collect())
}
