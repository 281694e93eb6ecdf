//! Each operation as a call of the migrator's library.

use std::time::Duration;

use cutover_migrator::mirror::{self, MirrorOptions};
use cutover_migrator::{Error, Link, LinkConfig, Result};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Operation, Reply};

/// Gives whether the command line would exit with 0, and the reply.
pub(super) async fn perform(
    operation: Operation,
    config: LinkConfig,
    _patience: Duration,
) -> Result<(bool, Reply)> {
    let stop = terminated();
    let link = &Link::connect(config).await?;
    Ok(match operation {
        Operation::Mirror | Operation::CatchUp => {
            let until_caught_up = operation == Operation::CatchUp;
            let report =
                mirror::run(link, MirrorOptions { until_caught_up, ..Default::default() }, stop).await?;
            (if until_caught_up { report.caught_up } else { report.failures.is_empty() }, reply(&report))
        }
        operation => return Err(Error::Input(format!("{operation:?} is not built yet"))),
    })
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
