//! Who else is affected: groups that already run on the target, client quotas and SCRAM users.

use std::collections::BTreeSet;

use cutover_wire::acl::{Operation, Resource};

use super::permissions::lack;
use super::survey::Survey;
use super::{Finding, Kind, Severity, Side};
use crate::{Link, Result, quotas};

pub async fn judge(survey: &Survey) -> Result<Vec<Finding>> {
    let link = survey.link.fork();
    let (groups, quotas, users) =
        tokio::try_join!(groups(&link, &survey.groups.reading), quotas(&link), scram_users(&link))?;
    Ok([groups, quotas, users].concat())
}

async fn groups(link: &Link, groups: &[String]) -> Result<Vec<Finding>> {
    // Asking about a group that is not listed would make a new cluster create its offsets topic.
    let mut listed = visible(link.target.list_groups().await)?.unwrap_or_default();
    listed.retain(|group, _| groups.binary_search(group).is_ok());
    let active =
        link.target.describe_groups(listed.into_keys()).await.into_iter().filter_map(|(name, group)| {
            let member = group.ok()?.members.into_iter().next()?;
            let message = format!("it is already active, as client {} at {}", member.client_id, member.host);
            let fix =
                "Its offsets are not synced while it has members there. If it has not moved yet, stop them";
            Some(Finding {
                group: Some(name),
                ..Side::Target.warning(Kind::GroupActiveOnTarget, message, fix)
            })
        });
    Ok(active.collect())
}

async fn quotas(link: &Link) -> Result<Vec<Finding>> {
    let cannot = |side, cluster, operation| {
        Ok(vec![lack(side, cluster, operation, Resource::cluster(), "copy client quotas", Severity::Warning)])
    };
    if !link.config.sync.quotas {
        return Ok(Vec::new());
    }
    let Some(source) = visible(quotas::read(&link.source).await)? else {
        return cannot(Side::Source, &link.source, Operation::DescribeConfigs);
    };
    let (mut copied, left) =
        quotas::sort(&link.config, source, link.target.config().security.principal().as_deref());
    let show = |((entity, key), value): (&(quotas::Entity, String), &f64)| {
        format!("the quota {key}={value} of {}", quotas::label(entity))
    };
    let fix = "It would throttle the mirror or other tenants, or names an address. Set it yourself if the target needs it";
    let mut findings: Vec<_> = left
        .iter()
        .map(|quota| Side::Source.note(Kind::Quotas, show(quota) + " is not copied", fix))
        .collect();
    if copied.is_empty() {
        return Ok(findings);
    }
    let present = visible(quotas::read(&link.target).await)?;
    copied.retain(|id, value| present.as_ref().is_none_or(|present| present.get(id) != Some(value)));
    if !copied.is_empty()
        && link.target.cluster_rights().await?.is_some_and(|rights| !rights.allow(Operation::AlterConfigs))
    {
        findings.extend(cannot(Side::Target, &link.target, Operation::AlterConfigs)?);
    }
    let fix = "`cutover mirror` sets it, unless someone else has set that quota there";
    findings.extend(
        copied.iter().map(|quota| Side::Target.note(Kind::Quotas, format!("it lacks {}", show(quota)), fix)),
    );
    Ok(findings)
}

async fn scram_users(link: &Link) -> Result<Vec<Finding>> {
    let users = visible(quotas::scram_users(&link.source).await)?.unwrap_or_default();
    if users.is_empty() {
        return Ok(Vec::new());
    }
    let present = visible(quotas::scram_users(&link.target).await)?.unwrap_or_default();
    let missing = users.into_iter().filter_map(|(user, mechanisms)| {
        let principal = link.config.target_principal(&format!("User:{user}"));
        let there = present.get(principal.strip_prefix("User:")?).cloned().unwrap_or_default();
        let lacking = Vec::from_iter(BTreeSet::difference(&mechanisms, &there).copied()).join(" and ");
        let fix = "Kafka never gives out a credential. If the user logs in with SCRAM on the target too, recreate it \
                   there with `kafka-configs.sh --alter --entity-type users`";
        (!lacking.is_empty()).then(|| Side::Target.warning(Kind::ScramUsers, format!("{principal} has no {lacking} credential"), fix))
    });
    Ok(missing.collect())
}

/// `None` for what we may not see.
fn visible<T>(answer: cutover_wire::Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is_denied() => Ok(None),
        answer => Ok(Some(answer?)),
    }
}
