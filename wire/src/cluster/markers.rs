//! Appends transaction markers, which take offsets that no consumer sees.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::offset_for_leader_epoch_request::{
    OffsetForLeaderPartition, OffsetForLeaderTopic,
};
use kafka_protocol::messages::write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
use kafka_protocol::messages::{OffsetForLeaderEpochRequest, WriteTxnMarkersRequest};

use super::{Cluster, TopicPartition, topic_name};
use crate::{Call, Connection, Producer, Result};

/// A run of markers for one partition.
#[derive(Clone, Debug)]
pub struct Markers {
    /// Where they go.
    pub partition: TopicPartition,
    /// The partition's current leader epoch.
    pub leader_epoch: i32,
    /// Whose they are. It must have no open transaction there, or the first would commit it.
    pub producer: Producer,
    /// How many. With none, only the log's end is asked for.
    pub count: i64,
}

impl Cluster {
    /// Queues one WriteTxnMarkers request on `connection`, and behind it a question for each log's true end, which
    /// it gives in the order of `runs`. It never resends: a broker appends a repeated marker again.
    ///
    /// Only that end tells how many markers landed. The response has no offsets, and hides all but the last error.
    pub fn write_markers_on(
        &self,
        connection: &Connection,
        runs: Vec<Markers>,
        call: Call,
    ) -> impl Future<Output = Result<Vec<Result<i64>>>> + Send + use<> {
        let markers = entries(&runs);
        let request = WriteTxnMarkersRequest::default().with_markers(markers);
        let written = (!request.markers.is_empty()).then(|| connection.send_with(&request, call));
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        for run in &runs {
            let partition = OffsetForLeaderPartition::default().with_partition(run.partition.partition);
            let partition =
                partition.with_current_leader_epoch(run.leader_epoch).with_leader_epoch(run.leader_epoch);
            topics.entry(&run.partition.topic).or_default().push(partition);
        }
        let topics = topics.into_iter().map(|(name, partitions)| {
            OffsetForLeaderTopic::default().with_topic(topic_name(name)).with_partitions(partitions)
        });
        let ends =
            OffsetForLeaderEpochRequest::default().with_replica_id((-1).into()).with_topics(topics.collect());
        let (ends, cluster) = (connection.send(&ends), self.clone());
        async move {
            let written = match written {
                Some(written) => written.await?.markers,
                None => Vec::new(),
            };
            let (ends, mut answers) = (ends.await?, HashMap::new());
            for topic in &ends.topics {
                let partitions = topic.partitions.iter();
                answers
                    .extend(partitions.map(|end| {
                        ((topic.topic.as_str(), end.partition), (end.error_code, end.end_offset))
                    }));
            }
            for topic in written.iter().flat_map(|marker| &marker.topics) {
                let refused = topic.partitions.iter().filter(|partition| partition.error_code != 0);
                answers.extend(refused.map(|refused| {
                    ((topic.name.as_str(), refused.partition_index), (refused.error_code, -1))
                }));
            }
            let answer = |Markers { partition, .. }: &Markers| {
                let found = answers.get(&(&*partition.topic, partition.partition)).copied();
                let (code, end) = found.unwrap_or((ResponseError::NetworkException.code(), -1));
                cluster.check(partition, code, None).map(|()| end)
            };
            Ok(runs.iter().map(answer).collect())
        }
    }
}

/// An entry appends one marker to each of its partitions, so the n-th lists those that need n or more.
fn entries(runs: &[Markers]) -> Vec<WritableTxnMarker> {
    let mut open: Vec<_> = runs.iter().collect();
    open.sort_unstable_by_key(|run| (run.producer, &run.partition));
    let mut entries = Vec::new();
    for nth in 1.. {
        open.retain(|run| run.count >= nth);
        if open.is_empty() {
            break;
        }
        for runs in open.chunk_by(|a, b| a.producer == b.producer) {
            let topics = runs.chunk_by(|a, b| a.partition.topic == b.partition.topic).map(|runs| {
                let topic = WritableTxnMarkerTopic::default().with_name(topic_name(&runs[0].partition.topic));
                topic.with_partition_indexes(runs.iter().map(|run| run.partition.partition).collect())
            });
            let Producer { id, epoch } = runs[0].producer;
            let entry = WritableTxnMarker::default().with_producer_id(id.into()).with_producer_epoch(epoch);
            entries.push(entry.with_transaction_result(true).with_topics(topics.collect()));
        }
    }
    entries
}
