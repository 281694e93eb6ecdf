//! Each operation as a call of the migrator's library.

use std::collections::BTreeMap;
use std::time::Duration;

use cutover_migrator::groups::{self, Moment, MoveOptions, ResetOptions, ResetTo, SyncOptions, TopicScope};
use cutover_migrator::mirror::{self, MirrorOptions};
use cutover_migrator::promotion::{self, FailoverOptions, PromoteOptions};
use cutover_migrator::status::{self, StatusOptions, StatusReport};
use cutover_migrator::verify::{self, VerifyOptions};
use cutover_migrator::{
    Accept, Error, Link, LinkConfig, Result, SourceOffset, check, control, finish, translation,
};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Operation, Reply, TopicStatus};
use crate::scenario::{self, Scope};

/// The scenario has stopped its producers for certain, so there is little to wait for.
const QUIET_PERIOD: Duration = Duration::from_millis(200);

/// Gives whether the command line would exit with 0, and the reply.
pub(super) async fn perform(
    operation: Operation,
    config: LinkConfig,
    patience: Duration,
) -> Result<(bool, Reply)> {
    let connect = || Link::connect(config.clone());
    let timeout = |scope: &Scope| scope.timeout.map_or(patience, |timeout| timeout.0);
    Ok(match operation {
        Operation::Mirror | Operation::CatchUp => {
            let (stop, until_caught_up) = (terminated(), operation == Operation::CatchUp);
            let options = MirrorOptions { until_caught_up, ..MirrorOptions::default() };
            let report = mirror::run(&connect().await?, options, stop).await?;
            (if until_caught_up { report.caught_up } else { report.failures.is_empty() }, reply(&report))
        }
        Operation::Check => {
            let report = check::connect_and_check(config.clone(), &check::CheckOptions::default()).await?;
            (report.passed, reply(&report))
        }
        Operation::Status => {
            let report = status::status(&connect().await?, &StatusOptions::default()).await?;
            (true, Reply { topics: statuses(&report), ..reply(&report) })
        }
        Operation::Verify(scope) => {
            let (accept, timeout) = (accepted(&scope), timeout(&scope));
            let options = VerifyOptions { topics: scope.topics, accept, timeout, ..VerifyOptions::default() };
            let report = verify::verify(&connect().await?, &options).await?;
            (report.passed, reply(&report))
        }
        Operation::Promote(scope) => {
            let options = PromoteOptions {
                accept: accepted(&scope),
                timeout: timeout(&scope),
                topics: scope.topics,
                fence: scope.fence,
                quiet_period: scope.quiet_period.map_or(QUIET_PERIOD, |period| period.0),
                execute: true,
                ..PromoteOptions::default()
            };
            let report = promotion::promote(&connect().await?, &options).await?;
            (report.refusals.is_empty(), reply(&report))
        }
        Operation::Failover(scope) => {
            let options = FailoverOptions { topics: scope.topics, execute: true };
            let report = promotion::failover(&Link::target_only(config.clone()).await?, &options).await?;
            (report.refusals.is_empty(), reply(&report))
        }
        Operation::Pause(scope) => (true, reply(&control::pause(&connect().await?, &scope.topics).await?)),
        Operation::Resume(scope) => {
            (true, reply(&control::resume(&connect().await?, &scope.topics, &accepted(&scope)).await?))
        }
        Operation::Resync(scope) => {
            (true, reply(&control::resync(&connect().await?, &scope.topics, true).await?))
        }
        Operation::Finish => {
            let options = finish::FinishOptions { execute: true, ..Default::default() };
            let report = finish::finish(&connect().await?, &options).await?;
            (report.refusals.is_empty(), reply(&report))
        }
        Operation::SyncGroups => {
            let report =
                groups::sync(&connect().await?, &SyncOptions { groups: Vec::new(), execute: true }).await?;
            (report.failures().next().is_none(), reply(&report))
        }
        Operation::MoveGroups(groups) => {
            let options = MoveOptions { groups, timeout: patience, execute: true };
            let report = groups::move_groups(&connect().await?, &options).await?;
            (report.succeeded(), reply(&report))
        }
        Operation::ResetGroup { group, topic, time } => {
            let time =
                jiff::Timestamp::from_millisecond(time).map_err(|cause| Error::Input(cause.to_string()))?;
            let options = ResetOptions {
                groups: vec![group],
                topics: vec![TopicScope { topic, partitions: None }],
                to: ResetTo::Time(Moment::utc(time)),
                margin: Duration::ZERO,
                execute: true,
            };
            let report = groups::reset(&connect().await?.target, &options).await?;
            (report.failures.is_empty(), reply(&report))
        }
        Operation::Translate { topic, offsets: asked } => {
            let (link, mut offsets) = (connect().await?, Vec::new());
            for (partition, offset) in asked {
                offsets.push(
                    translation::translate(&link, &topic, partition, SourceOffset(offset))
                        .await?
                        .target_offset
                        .0,
                );
            }
            (true, Reply { offsets, ..Reply::default() })
        }
    })
}

fn accepted(scope: &Scope) -> Vec<Accept> {
    let accept = scope.accept.iter().map(|accept| match accept {
        scenario::Accept::TranslatedOffsets => Accept::TranslatedOffsets,
        scenario::Accept::LostRecords => Accept::LostRecords,
        scenario::Accept::LateRecords => Accept::LateRecords,
    });
    accept.collect()
}

fn statuses(report: &StatusReport) -> BTreeMap<String, TopicStatus> {
    let mut statuses = BTreeMap::new();
    for topic in &report.topics {
        for name in topic.sources.iter().chain([&topic.topic]) {
            let mut status = TopicStatus {
                state: topic.state.to_string(),
                text: reply(topic).text(),
                ..Default::default()
            };
            for range in topic.lost.iter().filter(|range| range.topic == *name) {
                status.lost.entry(range.partition).or_default().push(range.from..range.to);
            }
            statuses.insert(name.clone(), status);
        }
    }
    statuses
}

fn reply(report: &impl Serialize) -> Reply {
    Reply {
        report: serde_json::to_value(report).expect("reports have only text for keys"),
        ..Reply::default()
    }
}

/// A token that SIGTERM cancels.
fn terminated() -> CancellationToken {
    let (token, mut signal) =
        (CancellationToken::new(), signal(SignalKind::terminate()).expect("it can be caught"));
    let guard = token.clone().drop_guard();
    tokio::spawn(async move {
        signal.recv().await;
        drop(guard);
    });
    token
}
