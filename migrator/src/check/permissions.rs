//! What Cutover itself may not do, and would need to.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::acl::Operation::{
    self, Alter, AlterConfigs, ClusterAction, Create, Delete, Describe, DescribeConfigs, IdempotentWrite,
    Read, Write,
};
use cutover_wire::acl::{Acl, Resource};
use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::DescribeClusterRequest;

use super::survey::{Acls, Survey};
use super::{Finding, Kind, Severity, Side, applications};
use crate::link::OffsetsMode;
use crate::{Result, state};

const FIX: &str = "Have an administrator grant it, as with `kafka-acls.sh --add --allow-principal PRINCIPAL \
                   --operation OPERATION` and `--topic NAME`, `--group NAME` or `--cluster`";

/// One permission on some topics, what it is for, and how bad it is to lack it.
struct Need(Operation, Vec<String>, &'static str, Severity);

/// One cluster, and who we are there.
struct Asker<'a> {
    side: Side,
    cluster: &'a Cluster,
}

pub async fn judge(survey: &Survey) -> Result<Vec<Finding>> {
    let (source, target) = tokio::try_join!(source(survey), target(survey))?;
    Ok([source, target].concat())
}

async fn source(survey: &Survey) -> Result<Vec<Finding>> {
    let (config, asker) = (&survey.link.config, Asker { side: Side::Source, cluster: &survey.link.source });
    // A topic that we may not describe is not listed, so only one that the link names can be missed.
    let known = survey.link.source.cached();
    let unlisted: Vec<String> =
        config.topics.spelled_out().filter(|name| !known.topics.contains_key(&**name)).collect();
    let hidden = asker.cluster.topics_denied(&unlisted, Describe).await?;
    let absent = unlisted.iter().filter(|name| !hidden.contains(*name));
    let fix = "Check its spelling. If it appears later, the mirror takes it up";
    let mut findings: Vec<_> = absent
        .map(|name| {
            Side::Source.warning(Kind::NoSuchTopic, "the link names it, but it does not exist", fix).on(name)
        })
        .collect();
    if matches!(survey.source_acls, Acls::NoAuthorizer) {
        return Ok(findings);
    }

    let topics: Vec<String> = survey
        .open_topics()
        .flat_map(|topic| &topic.sources)
        .map(|source| source.name.to_string())
        .chain(hidden)
        .collect();
    let needs = vec![
        Need(Read, topics.clone(), "copy its records", Severity::Error),
        Need(DescribeConfigs, topics, "copy its settings", Severity::Error),
    ];
    findings.extend(asker.topics(needs).await?);
    let purpose = "read its commits, unless `groups` excludes it";
    findings.extend(
        survey
            .groups
            .denied
            .iter()
            .map(|group| asker.lack(Describe, Resource::group(group), purpose, Severity::Error)),
    );
    if matches!(survey.source_acls, Acls::Hidden) {
        let needed = config.sync.acls && !matches!(survey.target_acls, Acls::NoAuthorizer);
        let severity = if needed { Severity::Error } else { Severity::Warning };
        findings.push(asker.lack(
            Describe,
            Resource::cluster(),
            "read ACLs and sizes, and list every group",
            severity,
        ));
    }
    Ok(findings)
}

async fn target(survey: &Survey) -> Result<Vec<Finding>> {
    if matches!(survey.target_acls, Acls::NoAuthorizer) {
        return Ok(Vec::new());
    }
    let (config, asker) = (&survey.link.config, Asker { side: Side::Target, cluster: &survey.link.target });
    let data: Vec<String> = survey.open_topics().map(|topic| topic.name.clone()).collect();
    let own = state::topics(&config.name, 1).map(|topic| topic.name).to_vec();
    let all = [&data[..], &own].concat();
    let missing =
        all.iter().filter(|name| config.create_topics && !survey.target.topics.contains_key(name.as_str()));
    let trimmed = survey
        .open_topics()
        .filter(|topic| topic.follows_log_start || topic.offsets != OffsetsMode::Translated);
    let growing = if config.create_topics { Severity::Error } else { Severity::Warning };
    let needs = vec![
        Need(Create, missing.cloned().collect(), "create it", Severity::Error),
        Need(Write, all.clone(), "write to it", Severity::Error),
        Need(Read, all.clone(), "read back what it wrote", Severity::Error),
        Need(DescribeConfigs, all, "read its settings", Severity::Error),
        Need(AlterConfigs, data.clone(), "hold and restore its settings", Severity::Error),
        Need(
            Delete,
            trimmed.map(|topic| topic.name.clone()).collect(),
            "move its log start",
            Severity::Error,
        ),
        Need(Alter, data, "add partitions", growing),
        Need(Delete, own, "remove it at `finish`", Severity::Warning),
    ];
    let mut findings = asker.topics(needs).await?;

    let lease = state::lease_group(&config.name);
    for group in asker
        .cluster
        .groups_denied(&[&survey.groups.reading[..], std::slice::from_ref(&lease)].concat())
        .await?
    {
        let purpose = if group == lease { "hold the mirror's lease" } else { "commit its offsets" };
        findings.push(asker.lack(Read, Resource::group(&group), purpose, Severity::Error));
    }

    let Some(rights) = asker.cluster.cluster_rights().await? else { return Ok(findings) };
    let mut on_cluster = |operation, purpose| {
        findings.push(asker.lack(operation, Resource::cluster(), purpose, Severity::Error))
    };
    if !rights.allow(Alter) && config.sync.acls && !applications::missing(survey).is_empty() {
        on_cluster(Alter, "create the applications' ACLs");
    }
    if !rights.allow(Alter) && !rights.allow(ClusterAction) && survey.pads_holes() {
        on_cluster(Alter, "write markers (before Kafka 3.8 that takes ClusterAction)");
    }
    // Both came with Kafka 2.8, after which Write on any topic is enough.
    let old = asker.cluster.connection(Route::Any).await?.version::<DescribeClusterRequest>().is_err();
    if old && !rights.allow(IdempotentWrite) {
        on_cluster(IdempotentWrite, "write each record once");
    }
    Ok(findings)
}

impl Asker<'_> {
    async fn topics(&self, needs: Vec<Need>) -> Result<Vec<Finding>> {
        let names: BTreeSet<String> = needs.iter().flat_map(|Need(_, topics, ..)| topics.clone()).collect();
        let mut rights: BTreeMap<_, _> = self.cluster.topic_rights(&Vec::from_iter(names)).await?;
        // A topic that we may not describe may still be one that we may create or configure.
        rights.retain(|_, rights| rights.allow(Describe));
        let mut findings = Vec::new();
        for Need(operation, topics, purpose, severity) in needs {
            let (told, untold): (Vec<_>, Vec<_>) =
                topics.into_iter().partition(|name| rights.contains_key(name));
            let denied = told.into_iter().filter(|name| !rights[name].allow(operation));
            let denied = denied.chain(self.cluster.topics_denied(&untold, operation).await?);
            findings
                .extend(denied.map(|name| self.lack(operation, Resource::topic(&name), purpose, severity)));
        }
        Ok(findings)
    }

    fn lack(&self, operation: Operation, resource: Resource, purpose: &str, severity: Severity) -> Finding {
        lack(self.side, self.cluster, operation, resource, purpose, severity)
    }
}

pub fn lack(
    side: Side,
    cluster: &Cluster,
    operation: Operation,
    resource: Resource,
    purpose: &str,
    severity: Severity,
) -> Finding {
    let principal =
        cluster.config().security.principal().unwrap_or_else(|| "the token's principal".to_owned());
    let place = if resource == Resource::cluster() { " on the cluster" } else { "" };
    let message = format!("{principal} lacks {operation}{place}, which Cutover needs to {purpose}");
    Finding { severity, ..side.error(Kind::MissingPermission, message, FIX) }
        .lacking(Acl::allow(&principal, operation, resource))
}
