//! A cluster's ACLs, with the link's principal under the name that it has in a rehearsal.

use std::collections::{BTreeMap, BTreeSet};

use cutover_migrator::check::{self, CheckOptions, Finding, Kind};
use cutover_migrator::{Link, Result};
use cutover_wire::Cluster;
use cutover_wire::acl::{Acl, Operation, Resource, ResourceKind};
use tokio::sync::OnceCell;

use crate::scenario::{self, LINK_USER, Side};

/// What the brokers refuse the link, going by `check`. It is asked only if the ACLs do not tell.
pub(super) struct Refusals<'a> {
    link: Option<&'a Link>,
    findings: OnceCell<Vec<Finding>>,
}

impl<'a> Refusals<'a> {
    pub(super) fn new(link: Option<&'a Link>) -> Self {
        Self { link, findings: OnceCell::new() }
    }

    async fn on(&self, side: Side) -> Result<Vec<Acl>> {
        let Some(link) = self.link else { return Ok(Vec::new()) };
        let ask = async || check::check(link, &CheckOptions::default()).await.map(|report| report.findings);
        let findings = self.findings.get_or_try_init(ask).await?.iter();
        let is_here = |finding: &&Finding| (finding.cluster == check::Side::Source) == (side == Side::Source);
        Ok(findings
            .filter(is_here)
            .filter(|it| it.kind == Kind::MissingPermission)
            .filter_map(|it| it.acl.clone())
            .collect())
    }
}

/// None if the cluster has no authorizer. `topics` are those that the link uses on it.
pub(super) async fn of(
    cluster: &Cluster,
    side: Side,
    topics: &[String],
    refusals: &Refusals<'_>,
    notes: &mut Vec<String>,
) -> Result<Option<Vec<scenario::Acl>>> {
    let (mut acls, is_hidden) = match cluster.acls().await {
        Ok(None) | Err(cutover_wire::Error::Unsupported { .. }) => return Ok(None),
        Ok(Some(acls)) => (acls, false),
        Err(error) if error.is_denied() => (BTreeSet::new(), true),
        Err(error) => return Err(error.into()),
    };
    let (real, ours) =
        (cluster.config().security.principal().unwrap_or_default(), format!("User:{LINK_USER}"));
    let is_told = !is_hidden && explain_rights(cluster, &acls, &real, topics).await?;

    // A rehearsal's clients all come from one host, which no real denial means.
    acls.retain(|acl| !acl.deny || acl.host == "*");
    let mut acls =
        Vec::from_iter(acls.into_iter().filter(|acl| is_told || acl.principal != real).map(|acl| {
            let principal = match acl.principal {
                name if name == real => ours.clone(),
                name if name == ours => format!("{ours}-other"),
                name => name,
            };
            Acl { principal, ..acl }
        }));
    if !is_told {
        let everything = [Resource::topic("*"), Resource::group("*"), Resource::cluster()];
        acls.extend(everything.map(|resource| Acl::allow(&ours, Operation::All, resource)));
        acls.extend(
            refusals.on(side).await?.into_iter().map(|acl| Acl::deny(&ours, acl.operation, acl.resource)),
        );
        let why = if is_hidden { "could not be read" } else { "do not explain what the link may do there" };
        notes.push(format!(
            "The {side}'s ACLs {why}, so {ours} is allowed all that the brokers did not refuse."
        ));
    }
    Ok(Some(gathered(&acls)))
}

/// False for a super user, on a cluster that allows everyone by default, or under rules that are not ACLs.
async fn explain_rights(
    cluster: &Cluster,
    acls: &BTreeSet<Acl>,
    principal: &str,
    topics: &[String],
) -> Result<bool> {
    let ours = Vec::from_iter(
        acls.iter().filter(|acl| [principal, Acl::EVERYONE].contains(&acl.principal.as_str())),
    );
    let allows = |operation, resource| {
        let wanted = Acl::allow(principal, operation, resource);
        let mut bearing = ours.iter().filter(|acl| acl.bears_on(&wanted)).peekable();
        bearing.peek().is_some() && bearing.all(|acl| !acl.deny)
    };
    let (rights, unreadable) =
        (cluster.cluster_rights().await?, cluster.topics_denied(topics, Operation::Read).await?);
    let on_cluster = [Operation::Describe, Operation::Alter, Operation::ClusterAction];
    Ok(ours.iter().all(|acl| acl.host == "*")
        && rights.is_none_or(|rights| {
            on_cluster.iter().all(|&it| rights.allow(it) == allows(it, Resource::cluster()))
        })
        && topics
            .iter()
            .all(|name| unreadable.contains(name) != allows(Operation::Read, Resource::topic(name))))
}

/// One entry for all the resources on which a principal has the same permissions.
fn gathered(acls: &[Acl]) -> Vec<scenario::Acl> {
    let mut permissions = BTreeMap::<_, [BTreeSet<Operation>; 2]>::new();
    for acl in acls
        .iter()
        .filter(|acl| ![ResourceKind::DelegationToken, ResourceKind::User].contains(&acl.resource.kind))
    {
        permissions.entry((&acl.principal, &acl.resource)).or_default()[usize::from(acl.deny)]
            .insert(acl.operation);
    }
    let mut entries = BTreeMap::new();
    for ((principal, resource), operations) in permissions {
        let [allow, deny] = operations.clone().map(Vec::from_iter);
        let new = scenario::Acl { principal: principal.clone(), allow, deny, ..scenario::Acl::default() };
        let entry = entries.entry((principal, operations)).or_insert(new);
        let name = resource.name.clone() + if resource.prefixed { "*" } else { "" };
        match resource.kind {
            ResourceKind::Topic => entry.topics.push(name),
            ResourceKind::Group => entry.groups.push(name),
            ResourceKind::TransactionalId => entry.transactional_ids.push(name),
            _ => entry.cluster = true,
        }
    }
    entries.into_values().collect()
}
