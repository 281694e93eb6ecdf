//! WriteTxnMarkers, v1-2. As in Kafka, no transaction need be open, and a later result for a producer id and
//! partition hides an earlier one.

use std::collections::BTreeMap;

use cutover_wire::Producer;
use kafka_protocol::ResponseError::UnknownTopicOrPartition;
use kafka_protocol::messages::write_txn_markers_response::{
    WritableTxnMarkerPartitionResult, WritableTxnMarkerResult, WritableTxnMarkerTopicResult,
};
use kafka_protocol::messages::{WriteTxnMarkersRequest, WriteTxnMarkersResponse};

use super::{Call, distinct_by};
use crate::acl::{Operation, Resource};
use crate::fault::Subject;
use crate::log::Marker;
use crate::refusal::{Outcome, Refusal, Verdict};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: WriteTxnMarkersRequest,
) -> WriteTxnMarkersResponse {
    let is_broker = call.may(state, Operation::ClusterAction, Resource::Cluster);
    let gate = if is_broker { Ok(()) } else { call.require(state, Operation::Alter, Resource::Cluster) };
    let mut codes = BTreeMap::<_, BTreeMap<_, BTreeMap<_, _>>>::new();
    for asked in &request.markers {
        let marker = Marker {
            producer: Producer { id: asked.producer_id.0, epoch: asked.producer_epoch },
            commit: asked.transaction_result,
            coordinator_epoch: asked.coordinator_epoch,
        };
        let partitions = asked
            .topics
            .iter()
            .flat_map(|topic| topic.partition_indexes.iter().map(|index| (&topic.name, *index)));
        for (topic, index) in distinct_by(partitions, |partition| *partition) {
            let verdict = gate
                .map_err(Refusal::from)
                .and_then(|()| write(state, call, topic, index, marker, asked.transaction_version));
            codes
                .entry(asked.producer_id)
                .or_default()
                .entry(topic)
                .or_default()
                .insert(index, verdict.code());
        }
    }
    let markers = codes.into_iter().map(|(producer_id, topics)| {
        let topics = topics.into_iter().map(|(name, partitions)| {
            let partitions = partitions.into_iter().map(|(index, code)| {
                WritableTxnMarkerPartitionResult::default().with_partition_index(index).with_error_code(code)
            });
            WritableTxnMarkerTopicResult::default()
                .with_name(name.clone())
                .with_partitions(partitions.collect())
        });
        WritableTxnMarkerResult::default().with_producer_id(producer_id).with_topics(topics.collect())
    });
    WriteTxnMarkersResponse::default().with_markers(markers.collect())
}

fn write(state: &mut State, call: &Call, topic: &str, index: i32, marker: Marker, protocol: i8) -> Verdict {
    call.injected_for(Subject { group: None, topic: Some(topic), partition: Some(index) })?;
    let partition =
        state.partition(topic, index).ok().filter(|partition| partition.replicas.contains(&call.broker));
    partition.ok_or(UnknownTopicOrPartition)?.check_leader(call.broker, -1)?;
    state.reserve(Marker::SIZE)?;
    state.write_marker(topic, index, marker, protocol >= 2)
}
