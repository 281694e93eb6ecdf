//! Copies a link's topics, exactly once and in order, for as long as it runs.
//!
//! A process is one worker. While it holds the lease it claims its share of the partitions and hands them to pumps;
//! the first worker is also the steward, which creates topics and keeps settings, ACLs and groups in step.

mod arrival;
mod budget;
mod compaction;
mod lease;
mod monitor;
mod partition;
mod pump;
mod report;
mod steward;
mod surroundings;
mod worker;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::state::{StateLog, lease_group};
use crate::{Error, Link, Result};
use lease::Lease;
pub use monitor::{Monitor, Reading};
pub use report::{Loss, MirrorReport};
use worker::Worker;

/// How to run a mirror.
#[derive(Clone, Debug, Default)]
pub struct MirrorOptions {
    /// Stop once everything that the source had committed at the start is copied.
    pub until_caught_up: bool,
    /// Shows the mirror's figures while it runs.
    pub monitor: Monitor,
}

/// Mirrors until `stop` is cancelled, or until caught up if the options say so. It then hands its partitions over.
///
/// It outlasts an outage of either cluster. With `until_caught_up` it gives up once nothing has moved for three times
/// the link's lease and request time-out.
pub async fn run(link: &Link, options: MirrorOptions, stop: CancellationToken) -> Result<MirrorReport> {
    let started = tokio::time::Instant::now();
    let state = StateLog::open(&link.target, &link.config.name).await?;
    if options.until_caught_up {
        steward::require_topics(link, &state).await?;
    }
    state.establish(&link.source.cached().cluster_id, link.config.create_topics).await?;
    let mut lease = Lease::new(&link.target, lease_group(&link.config.name), link.config.lease);
    let outcome = loop {
        match serve(link, &state, &mut lease, &options, &stop).await {
            Ok(Ending::Rebalanced) => {}
            Ok(ending) => break Ok(ending == Ending::CaughtUp),
            Err(Error::Cluster(error)) if error.is_retriable() && !options.until_caught_up => {
                tracing::warn!("{error}; trying again");
                stop.run_until_cancelled(tokio::time::sleep(Duration::from_millis(200))).await;
            }
            Err(error) => break Err(error),
        }
    };
    // If this fails, the lease runs out by itself.
    let _ = tokio::time::timeout(link.config.lease.min(Duration::from_secs(2)), lease.leave()).await;
    MirrorReport::gather(link, &state, outcome?, options.monitor.read(), started.elapsed())
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Stopped,
    CaughtUp,
    Rebalanced,
}

/// One tenure, from joining the group to the handover.
async fn serve(
    link: &Link,
    state: &StateLog,
    lease: &mut Lease,
    options: &MirrorOptions,
    stop: &CancellationToken,
) -> Result<Ending> {
    let prepare = async { tokio::try_join!(lease.join(), surroundings::Surroundings::measure(link)) };
    let Some(prepared) = stop.run_until_cancelled(prepare).await else { return Ok(Ending::Stopped) };
    let (tenure, surroundings) = prepared?;
    tracing::info!("mirroring as worker {} of {}", tenure.share.rank + 1, tenure.share.workers);
    let mut worker = Worker::start(link, state, &tenure, surroundings, options)?;
    let ending = tokio::select! {
        caught_up = worker.work() => caught_up.map(|()| Ending::CaughtUp),
        () = stop.cancelled() => Ok(Ending::Stopped),
        () = tenure.over.cancelled() => Ok(Ending::Rebalanced),
    };
    let hopeless = matches!(ending, Err(Error::State { .. }));
    if !hopeless && tokio::time::timeout(link.config.request_timeout, worker.hand_over()).await.is_err() {
        tracing::warn!(
            "some partitions were not handed over; their next writer will wait for our lease to end"
        );
    }
    options.monitor.update(|reading| reading.leased = false);
    ending
}
