//! The preflight: what a link would do, and what would stop it. It changes nothing on either cluster.

mod access;
mod applications;
mod logs;
mod permissions;
mod reach;
mod report;
mod sample;
mod survey;
mod topics;
mod trial;

use std::time::Duration;

pub use crate::disk::Outlook;
use crate::link::endpoint;
use crate::state::StateLog;
use crate::{Error, Link, LinkConfig, Meter, Result};
pub use report::{Action, ClusterSummary, Finding, Kind, Report, Severity, Side, TopicPlan, TopicToCreate};
pub use sample::has_schema_id;
use survey::Survey;

/// A preflight reports a fault sooner than it rides one out.
const PATIENCE: Duration = Duration::from_secs(5);

/// How thorough [`check`] is.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// Reads every record that is left to copy, in place of a sample from both ends of the logs.
    pub full_scan: bool,
    /// Also asks for the permissions that undoing the move would take.
    pub reverse: bool,
    /// How far a full scan is.
    pub meter: Meter,
}

/// Like [`check`], and reports a cluster that cannot be reached, or one cluster on both ends, as a finding.
pub async fn connect_and_check(config: LinkConfig, options: &CheckOptions) -> Result<Report> {
    let (source, target) = config.client_configs()?;
    let (source, target) = tokio::join!(endpoint::connect(source), endpoint::connect(target));
    let (source_summary, target_summary) =
        (source.as_ref().ok().map(reach::summary), target.as_ref().ok().map(reach::summary));
    let findings = match (source, target) {
        (Ok(source), Ok(target)) => match Link::new(config, source, target) {
            Ok(link) => return check(&link, options).await,
            Err(error) => vec![refusal(Kind::SameCluster, &error)],
        },
        (source, target) => {
            let failures = [(Side::Source, source.err()), (Side::Target, target.err())];
            failures.into_iter().filter_map(|(side, error)| Some(reach::failure(side, &error?))).collect()
        }
    };
    Ok(Report { source: source_summary, target: target_summary, findings, ..Report::default() })
}

/// Examines both clusters.
pub async fn check(link: &Link, options: &CheckOptions) -> Result<Report> {
    let (source, target) =
        (link.source.clone().with_retry_timeout(PATIENCE), link.target.clone().with_retry_timeout(PATIENCE));
    let link = &Link { source, target, ..link.clone() };
    let mut report = Report {
        source: Some(reach::summary(&link.source)),
        target: Some(reach::summary(&link.target)),
        findings: reach::brokers(link).await,
        ..Report::default()
    };
    if !report.findings.is_empty() {
        return Ok(report);
    }
    let state = readable_state(link).await?;
    if let Some(Err(error)) = state.as_ref().map(|state| state.check_source(&link.source.cached().cluster_id))
    {
        report.findings.push(refusal(Kind::NameInUse, &error));
        return Ok(report);
    }

    let survey = Survey::take(link, state, options).await?;
    for topic in survey.catalog.topics.values() {
        let plan = topics::plan(&survey, topic, &mut report.findings);
        if plan.action != Action::Promoted {
            logs::judge(&survey, topic, &plan, &mut report.findings);
        }
        report.topics.push(plan);
    }
    let (tried, permitted, access) = tokio::try_join!(
        trial::run(&survey, &report.topics),
        permissions::judge(&survey),
        access::judge(&survey)
    )?;
    report
        .findings
        .extend([tried, permitted, access, applications::judge(&survey), topics::whole(&survey)].concat());
    if options.reverse {
        report.findings.extend(way_back(&survey).await?);
    }
    report.to_create = topics::to_create(&survey);
    report.findings.sort();
    report.passed = report.findings.iter().all(|finding| finding.severity != Severity::Error);
    (report.groups, report.disk) = (survey.groups.reading, survey.disk);
    Ok(report)
}

/// `None` if we may not read it, which is reported with the other permissions.
async fn readable_state(link: &Link) -> Result<Option<StateLog>> {
    match StateLog::open(&link.target, &link.config.name).await {
        Err(Error::Cluster(error)) if error.is_denied() => Ok(None),
        state => state.map(Some),
    }
}

/// The permissions that the reverse link would lack, under the forward link's names for the clusters.
async fn way_back(forward: &Survey) -> Result<Vec<Finding>> {
    let Link { config, source, target } = &forward.link;
    let reversible = forward.catalog.topics.values().filter(|topic| topic.sources.len() == 1);
    let pairs = Vec::from_iter(reversible.map(|topic| (&*topic.name, &*topic.sources[0].name)));
    let back = Link::new(config.reversed(pairs), target.clone(), source.clone())?;
    let mut survey = Survey::take(&back, readable_state(&back).await?, &CheckOptions::default()).await?;
    // They may have no commits on the new cluster yet.
    survey.groups.reading.clone_from(&forward.groups.reading);
    let turned = |finding: Finding| {
        let cluster = if finding.cluster == Side::Source { Side::Target } else { Side::Source };
        match finding.kind {
            Kind::NoSuchTopic => Finding {
                message: "it is not mirrored yet, so its way back cannot be checked".to_owned(),
                fix: "Check again once the mirror has started".to_owned(),
                cluster,
                ..finding
            },
            _ => Finding { message: format!("for the way back, {}", finding.message), cluster, ..finding },
        }
    };
    Ok(permissions::judge(&survey).await?.into_iter().map(turned).collect())
}

fn refusal(kind: Kind, error: &Error) -> Finding {
    let (message, fix) = cause_and_fix(&error.to_string(), "");
    Side::Target.error(kind, message, fix)
}

/// An error's text starts with its cluster, and its sentences after the first are the fix.
fn cause_and_fix(text: &str, otherwise: &str) -> (String, String) {
    let text =
        text.strip_prefix("source cluster: ").or(text.strip_prefix("target cluster: ")).unwrap_or(text);
    let (cause, fix) = text.split_once(". ").unwrap_or((text, otherwise));
    (cause.to_owned(), fix.to_owned())
}

fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}
