//! Empty records that take a target log up to the source's start, before DeleteRecords removes them.

use std::sync::OnceLock;

use cutover_wire::{Batch, BatchBuilder, Codec};

/// zstd does best at this length: about half a byte for each offset.
const LONGEST: i64 = 65_536;
/// Batches whose length is a multiple of this are built once for all partitions.
const STEP: i64 = 4096;

/// The next batch, when `missing` offsets are still to fill.
pub fn batch(missing: i64) -> Batch {
    static BUILT: [OnceLock<Batch>; (LONGEST / STEP) as usize] = [const { OnceLock::new() }; _];
    match missing.min(LONGEST) / STEP {
        0 => build(missing),
        steps => BUILT[steps as usize - 1].get_or_init(|| build(steps * STEP)).clone(),
    }
}

fn build(count: i64) -> Batch {
    let mut builder = BatchBuilder::new();
    for _ in 0..count {
        // Any later time would mislead lookups by time. A compacted topic takes an empty key, but no null one.
        builder.push(0, Some(&[]), None, &[]);
    }
    builder.finish(Codec::Zstd)
}
