//! Reads ranges of many partitions, batch by batch, for the commands that look into a log.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use cutover_wire::cluster::{Content, FetchLimits, Isolation, OffsetAt, PerPartition};
use cutover_wire::{Batch, Cluster, Corrupt, TopicPartition};
use kafka_protocol::ResponseError;

use crate::{Error, Result};

const PARTITIONS_PER_FETCH: usize = 512;
/// Many scans end at their first batch, so fetches start small and grow.
const FIRST_BYTES: usize = 32 << 10;

/// Shows `visit` each batch that overlaps a partition's range, in order, until it breaks for that partition.
///
/// It is also told the first offset that counts, since the range or the log may start inside the batch. A batch's
/// checksum is checked first. What retention has deleted is passed over.
pub(crate) async fn scan(
    cluster: &Cluster,
    mut ranges: BTreeMap<TopicPartition, Range<i64>>,
    isolation: Isolation,
    mut visit: impl FnMut(&TopicPartition, &Batch, Content, i64) -> Result<ControlFlow<()>, Corrupt>,
) -> Result<()> {
    let most = FetchLimits::default();
    let mut limits = FetchLimits { isolation, partition_max_bytes: FIRST_BYTES, ..most };
    let mut retry = cluster.retry();
    loop {
        ranges.retain(|_, range| !range.is_empty());
        let from = ranges.iter().take(PARTITIONS_PER_FETCH).map(|(name, range)| (name.clone(), range.start));
        let from: Vec<_> = from.collect();
        let Some((first, _)) = from.first().cloned() else { return Ok(()) };
        let (mut advanced, mut deleted) = (false, Vec::new());
        for (name, fetched) in cluster.fetch(from, limits).await {
            let fetched = match fetched {
                Err(error) if error.code() == Some(ResponseError::OffsetOutOfRange) => {
                    deleted.push(name);
                    continue;
                }
                fetched => fetched?,
            };
            let range = ranges.get_mut(&name).expect("only these were asked for");
            let before = range.start;
            let mut walk = || {
                for batch in fetched.batches() {
                    let (batch, content) = batch?;
                    batch.check()?;
                    if batch.header.next_offset() <= range.start {
                        continue;
                    }
                    if batch.header.base_offset >= range.end
                        || visit(&name, &batch, content, range.start)?.is_break()
                    {
                        range.start = range.end;
                        break;
                    }
                    range.start = batch.header.next_offset();
                }
                Ok(())
            };
            walk().map_err(|cause| cluster.corrupt(&name, cause))?;
            advanced |= range.start > before;
        }
        for (name, start) in offsets(cluster, deleted, OffsetAt::Earliest, isolation).await? {
            let range = ranges.get_mut(&name).expect("only these were asked for");
            advanced |= start > range.start;
            range.start = range.start.max(start);
        }
        limits.partition_max_bytes = (limits.partition_max_bytes * 4).min(most.partition_max_bytes);
        if advanced {
            retry = cluster.retry();
        } else if !retry.pause().await {
            return Err(no_records(cluster, &first, ranges[&first].start));
        }
    }
}

/// The error for a broker that keeps answering a fetch with nothing.
pub(crate) fn no_records(cluster: &Cluster, partition: &TopicPartition, offset: i64) -> Error {
    Error::Refused(format!(
        "{} cluster: {partition}: the broker serves no records at offset {offset}, although its log went past \
         that. Check whether the log was truncated or a quota holds this client back, and try again",
        cluster.config().label
    ))
}

/// The same offset of each partition, or the first error.
pub(crate) async fn offsets(
    cluster: &Cluster,
    partitions: Vec<TopicPartition>,
    at: OffsetAt,
    isolation: Isolation,
) -> Result<BTreeMap<TopicPartition, i64>> {
    every(cluster.offsets(partitions, at, isolation).await)
}

/// Where each log starts and ends.
pub(crate) async fn extents(
    cluster: &Cluster,
    partitions: Vec<TopicPartition>,
    isolation: Isolation,
) -> PerPartition<Range<i64>> {
    let (starts, ends) = tokio::join!(
        cluster.offsets(partitions.clone(), OffsetAt::Earliest, isolation),
        cluster.offsets(partitions, OffsetAt::Latest, isolation)
    );
    let both = starts.into_iter().zip(ends.into_values());
    both.map(|((name, start), end)| (name, start.and_then(|start| Ok(start..end?.max(start))))).collect()
}

/// Like [`extents`], for partitions that the user named, and which must therefore exist.
pub(crate) async fn named_extents(
    cluster: &Cluster,
    partitions: Vec<TopicPartition>,
    isolation: Isolation,
) -> Result<BTreeMap<TopicPartition, Range<i64>>> {
    let logs = extents(cluster, partitions, isolation).await;
    let is_unknown =
        |error: &cutover_wire::Error| error.code() == Some(ResponseError::UnknownTopicOrPartition);
    let Some((name, _)) = logs.iter().find(|(_, log)| log.as_ref().is_err_and(is_unknown)) else {
        return every(logs);
    };
    let cause = match cluster.cached().topics.get(&name.topic) {
        Some(topic) => format!("{name} does not exist: its last partition is {}", topic.partitions.len() - 1),
        None => format!("topic {} does not exist. Check its spelling and letter case", name.topic),
    };
    Err(Error::Refused(format!("{} cluster: {cause}", cluster.config().label)))
}

/// All the answers, or the first error.
pub(crate) fn every<K: Ord, V, E: Into<Error>>(answers: BTreeMap<K, Result<V, E>>) -> Result<BTreeMap<K, V>> {
    answers.into_iter().map(|(key, answer)| Ok((key, answer.map_err(E::into)?))).collect()
}

/// The offset and the timestamp of the first committed record in each range that has one.
pub(crate) async fn first_records(
    cluster: &Cluster,
    ranges: BTreeMap<TopicPartition, Range<i64>>,
    isolation: Isolation,
) -> Result<BTreeMap<TopicPartition, (i64, i64)>> {
    let (mut first, mut scratch) = (BTreeMap::new(), Vec::new());
    let scanned = scan(cluster, ranges.clone(), isolation, |name, batch, content, from| {
        if content == Content::Committed && batch.header.count > 0 {
            for record in batch.records(&mut scratch)? {
                let record = record?;
                if (from..ranges[name].end).contains(&record.offset) {
                    first.insert(name.clone(), (record.offset, record.timestamp));
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    });
    scanned.await?;
    Ok(first)
}
