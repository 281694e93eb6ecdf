//! Copies ranges of offsets into another topic, once however often it is run.

mod journal;
mod lane;
mod plan;
mod range;

use std::collections::BTreeMap;
use std::sync::Mutex;

use cutover_wire::Cluster;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

pub use plan::{PlannedRange, ReplayOptions, ReplayPlan, Stamping, plan};
pub use range::OffsetRange;

use crate::{Meter, Result};
use journal::Journal;
use lane::Lane;

/// How many destination partitions are written at once.
const LANES: usize = 16;
/// Compaction can leave a hole after every record, so only so many are listed.
const LISTED_HOLES: usize = 1000;

/// What a replay did. All but `asked` and `written_before` count this run only.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Receipt {
    /// The offsets in the ranges.
    pub asked: u64,
    /// Committed records that were read.
    pub read: u64,
    /// Records that the destination acknowledged.
    pub written: u64,
    /// Records that an earlier run of the same replay wrote.
    pub written_before: u64,
    /// Records that were read and not acknowledged.
    pub failed: u64,
    /// Offsets that hold transaction markers or aborted records.
    pub uncommitted: u64,
    /// What retention had deleted.
    pub taken_by_retention: Vec<OffsetRange>,
    /// What compaction had removed: the first 1,000 ranges.
    pub taken_by_compaction: Vec<OffsetRange>,
    /// How many offsets compaction had removed in all.
    pub compacted: u64,
    /// Whether it was stopped before its end.
    pub interrupted: bool,
    /// Why partitions could not go on.
    pub failures: Vec<String>,
}

impl Receipt {
    /// Whether it reached its end and wrote something.
    pub fn succeeded(&self) -> bool {
        self.written > 0 && !self.interrupted && self.failures.is_empty()
    }

    fn note_compacted(&mut self, hole: OffsetRange) {
        self.compacted += hole.offsets();
        if self.taken_by_compaction.len() < LISTED_HOLES {
            self.taken_by_compaction.push(hole);
        }
    }
}

/// Carries `plan` out, from where an earlier run of it stopped. `stop` ends it after the batches in flight.
pub async fn execute(
    source: &Cluster,
    destination: &Cluster,
    plan: &ReplayPlan,
    meter: &Meter,
    stop: &CancellationToken,
) -> Result<Receipt> {
    let journal = Journal::open(destination, plan).await?;
    let mut lanes = BTreeMap::<i32, Vec<&OffsetRange>>::new();
    for planned in &plan.ranges {
        lanes.entry(planned.to_partition).or_default().push(&planned.range);
    }
    let receipt = Mutex::new(Receipt { asked: plan.asked, ..Receipt::default() });
    meter.expect(plan.asked);
    let lanes = lanes.into_iter().map(|(partition, ranges)| {
        Lane { source, destination, plan, journal: &journal, receipt: &receipt, meter, partition, ranges }
            .run(stop)
    });
    let outcomes: Vec<_> = stream::iter(lanes.collect::<Vec<_>>()).buffer_unordered(LANES).collect().await;
    let mut receipt = receipt.into_inner().expect("no lane panicked");
    receipt.failures.extend(outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.to_string())));
    receipt.taken_by_retention.sort();
    receipt.taken_by_compaction.sort();
    Ok(receipt)
}
