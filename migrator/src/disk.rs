//! How much is left to copy, against how much disk the target has free.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bytesize::ByteSize;
use cutover_wire::cluster::{Isolation, OffsetAt};
use cutover_wire::{Cluster, Route, TopicPartition};
use futures_util::future::join_all;
use kafka_protocol::messages::{DescribeLogDirsRequest, ListOffsetsRequest};
use serde::Serialize;

use crate::catalog::Catalog;
use crate::{Link, Result, provision};

/// ListOffsets can name the first local offset from this version on.
const TIERED_LIST_OFFSETS: i16 = 8;

/// Sizes in bytes. They are `None` where a cluster does not tell us, which takes Describe on the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Outlook {
    /// One replica of everything that the link copies, `remote_bytes` included.
    pub source_bytes: Option<u64>,
    /// What the source keeps only in tiered storage, estimated from the size of its local records.
    pub remote_bytes: u64,
    /// What the target has yet to store, with all its replicas.
    pub needed_bytes: Option<u64>,
    /// What the target's disks have free. Brokers tell from Kafka 3.3 on.
    pub free_bytes: Option<u64>,
    /// The size of one replica of each source topic.
    #[serde(skip)]
    pub topic_bytes: BTreeMap<String, u64>,
    /// How many offsets of each source topic are only in tiered storage.
    #[serde(skip)]
    pub remote_offsets: BTreeMap<String, i64>,
}

impl Outlook {
    /// A warning, if the target lacks the room.
    pub fn shortfall(&self) -> Option<String> {
        let (needed, free) = (self.needed_bytes?, self.free_bytes?);
        let show = |bytes| ByteSize(bytes).display().si();
        (needed > free).then(|| {
            format!(
                "the copy needs {} more with its replicas, and the target has {} free",
                show(needed),
                show(free)
            )
        })
    }
}

/// Asks every broker of both clusters for the sizes of its logs.
pub async fn outlook(link: &Link, catalog: &Catalog) -> Result<Outlook> {
    let (source, target, remote) =
        tokio::join!(usage(&link.source), usage(&link.target), remote_shares(link, catalog));
    let mut outlook =
        Outlook { free_bytes: target.as_ref().and_then(|usage| usage.free), ..Outlook::default() };
    for (name, (remote, _)) in &remote {
        *outlook.remote_offsets.entry(name.topic.to_string()).or_default() += remote;
    }
    let Some(source) = source else { return Ok(outlook) };
    let (layout, mut needed) = (link.target.cached(), 0);
    for topic in catalog.topics.values() {
        let mut total = 0;
        for from in &topic.sources {
            let mut bytes = 0;
            for (index, name) in from.topic_partitions().enumerate() {
                let local = source.size(&from.name, index);
                let tiered = remote
                    .get(&name)
                    .map_or(0, |&(remote, kept)| (local as f64 * remote as f64 / kept.max(1) as f64) as u64);
                outlook.remote_bytes += tiered;
                bytes += local + tiered;
            }
            outlook.topic_bytes.insert(from.name.to_string(), bytes);
            total += bytes;
        }
        let copied: u64 = target.iter().flat_map(|usage| usage.sizes.get(&topic.name)).flatten().sum();
        let existing = layout.topics.get(&*topic.name).and_then(|found| found.partitions.first());
        let replicas = existing.map_or_else(
            || provision::replication_factor(topic, layout.brokers.len()) as usize,
            |first| first.replicas.len(),
        );
        needed += total.saturating_sub(copied) * replicas as u64;
    }
    outlook.source_bytes = Some(outlook.topic_bytes.values().sum());
    outlook.needed_bytes = Some(needed);
    Ok(outlook)
}

/// The size of the largest replica of each partition. It is 0 where the cluster does not tell.
pub(crate) async fn partition_sizes(
    cluster: &Cluster,
    partitions: Vec<TopicPartition>,
) -> BTreeMap<TopicPartition, u64> {
    let usage = if partitions.is_empty() { None } else { usage(cluster).await }.unwrap_or_default();
    partitions
        .into_iter()
        .map(|name| (name.clone(), usage.size(&name.topic, name.partition as usize)))
        .collect()
}

#[derive(Default)]
struct Usage {
    /// The largest replica of each partition.
    sizes: HashMap<String, Vec<u64>>,
    free: Option<u64>,
}

impl Usage {
    fn size(&self, topic: &str, partition: usize) -> u64 {
        self.sizes.get(topic).and_then(|sizes| sizes.get(partition)).copied().unwrap_or(0)
    }
}

/// `None` if no broker tells.
async fn usage(cluster: &Cluster) -> Option<Usage> {
    let cluster = cluster.fork().with_retry_timeout(std::time::Duration::ZERO);
    let (request, brokers) = (DescribeLogDirsRequest::default().with_topics(None), cluster.cached());
    let answers = join_all(brokers.brokers.keys().map(|&id| cluster.send(Route::Broker(id), &request))).await;
    let mut usage = None;
    for answer in answers.into_iter().flatten().filter(|answer| !answer.results.is_empty()) {
        let usage: &mut Usage = usage.get_or_insert_default();
        // Folders on one disk each report all of it.
        let disks: BTreeSet<_> =
            answer.results.iter().map(|folder| (folder.total_bytes, folder.usable_bytes)).collect();
        for free in disks.into_iter().filter_map(|(_, free)| u64::try_from(free).ok()) {
            *usage.free.get_or_insert(0) += free;
        }
        for topic in answer.results.into_iter().flat_map(|folder| folder.topics) {
            let sizes = usage.sizes.entry(topic.name.to_string()).or_default();
            for partition in topic.partitions {
                let Ok(index) = usize::try_from(partition.partition_index) else { continue };
                sizes.resize(sizes.len().max(index + 1), 0);
                sizes[index] = sizes[index].max(partition.partition_size.max(0) as u64);
            }
        }
    }
    usage
}

/// For each partition that is partly tiered, how many offsets are only remote, and how many are local.
async fn remote_shares(link: &Link, catalog: &Catalog) -> BTreeMap<TopicPartition, (i64, i64)> {
    let version =
        link.source.connection(Route::Any).await.and_then(|any| any.version::<ListOffsetsRequest>());
    if !version.is_ok_and(|version| version >= TIERED_LIST_OFFSETS) {
        return BTreeMap::new();
    }
    let ask = |partitions: Vec<TopicPartition>, at| async move {
        let found = link.source.offsets(partitions, at, Isolation::Uncommitted).await;
        found.into_iter().filter_map(|(name, offset)| Some((name, offset.ok()?))).collect::<BTreeMap<_, _>>()
    };
    // In this order, retention that moves meanwhile cannot look like tiering.
    let local = ask(catalog.source_partitions(), OffsetAt::EarliestLocal).await;
    let past_zero = local.iter().filter(|(_, start)| **start > 0).map(|(name, _)| name.clone());
    let mut starts = ask(past_zero.collect(), OffsetAt::Earliest).await;
    starts.retain(|name, start| *start < local[name]);
    let ends = ask(starts.keys().cloned().collect(), OffsetAt::Latest).await;
    ends.into_iter()
        .map(|(name, end)| (name.clone(), (local[&name] - starts[&name], end - local[&name])))
        .collect()
}
