//! From a time to an offset and back, without being misled by markers.
//!
//! A broker's lookup by time also matches transaction markers, which carry the broker's clock. In a topic that
//! was padded for identical offsets, every old time therefore finds the first marker.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use cutover_wire::cluster::{Content, Isolation, OffsetAt};
use cutover_wire::{Cluster, TopicPartition};

use crate::Result;
use crate::scan::{every, scan};

type Extents = BTreeMap<TopicPartition, Range<i64>>;

/// The first record stamped at or after each time, or the log's end if there is none.
///
/// It is the broker's own answer, unless that is a marker with older records behind it.
pub(super) async fn offsets_at(
    cluster: &Cluster,
    times: &BTreeMap<TopicPartition, i64>,
    extents: &Extents,
) -> Result<BTreeMap<TopicPartition, i64>> {
    let questions: Vec<_> = times.iter().map(|(name, &time)| (name.clone(), OffsetAt::Time(time))).collect();
    let found = every(cluster.list_offsets(questions, Isolation::Uncommitted).await)?;
    let mut found: BTreeMap<_, _> = found
        .into_iter()
        .map(|(name, found)| {
            let offset = if found.offset < 0 { extents[&name].end } else { found.offset };
            (name, offset)
        })
        .collect();
    let ranges = found.iter().map(|(name, &offset)| (name.clone(), offset..extents[name].end)).collect();
    let mut scratch = Vec::new();
    let scanned = scan(cluster, ranges, Isolation::Uncommitted, |name, batch, content, _| {
        let answer = found.get_mut(name).expect("only these are scanned");
        if content == Content::Marker || batch.header.count == 0 {
            return Ok(ControlFlow::Continue(()));
        }
        if batch.header.max_timestamp < times[name] {
            *answer = batch.header.next_offset();
            return Ok(ControlFlow::Continue(()));
        }
        for record in batch.records(&mut scratch)? {
            let record = record?;
            if record.offset >= *answer && record.timestamp >= times[name] {
                return Ok(ControlFlow::Break(()));
            }
            *answer = (record.offset + 1).max(*answer);
        }
        Ok(ControlFlow::Continue(()))
    });
    scanned.await?;
    Ok(found)
}
