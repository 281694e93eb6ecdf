//! ShareAcknowledge, v1-2.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::{InvalidRequest, InvalidShareSessionEpoch};
use kafka_protocol::messages::share_acknowledge_response::{
    LeaderIdAndEpoch, NodeEndpoint, PartitionData, ShareAcknowledgeTopicResponse,
};
use kafka_protocol::messages::{ShareAcknowledgeRequest, ShareAcknowledgeResponse};

use super::Call;
use super::call::Gate;
use super::call::located;
use super::share_sessions::{Sharer, redirection};
use crate::group::shares::OPEN_SESSION;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ShareAcknowledgeRequest,
) -> ShareAcknowledgeResponse {
    acknowledge(state, call, &request)
        .unwrap_or_else(|error| ShareAcknowledgeResponse::default().with_error_code(error.code()))
}

fn acknowledge(
    state: &mut State,
    call: &Call,
    request: &ShareAcknowledgeRequest,
) -> Gate<ShareAcknowledgeResponse> {
    let sharer = Sharer::new(
        state,
        call,
        request.group_id.as_ref(),
        request.member_id.as_deref(),
        request.share_session_epoch,
    )?;
    if request.share_session_epoch == OPEN_SESSION {
        return Err(InvalidShareSessionEpoch);
    }
    sharer.enter(state)?;
    let mut leaders = BTreeSet::new();
    let mut named = request.topics.iter().flat_map(|topic| &topic.partitions);
    let says_anything = named.any(|partition| !partition.acknowledgement_batches.is_empty());
    let topics = request.topics.iter().filter(|_| says_anything).map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let (unit, batches) =
                ((topic.topic_id, asked.partition_index), asked.acknowledgement_batches.iter());
            let acks: Vec<_> = batches
                .map(|batch| (batch.first_offset..=batch.last_offset, &batch.acknowledge_types[..]))
                .collect();
            let outcome = sharer.acknowledge(state, unit, &acks, request.is_renew_ack);
            let mut data =
                PartitionData::default().with_partition_index(unit.1).with_error_code(outcome.code());
            if outcome == Err(InvalidRequest) {
                data.error_message =
                    Some("The batches are malformed, or reach past the records acquired.".into());
            }
            if let Some((leader, epoch)) = redirection(state, unit, data.error_code) {
                data.current_leader =
                    LeaderIdAndEpoch::default().with_leader_id(leader).with_leader_epoch(epoch);
                leaders.insert(leader);
            }
            data
        });
        ShareAcknowledgeTopicResponse::default()
            .with_topic_id(topic.topic_id)
            .with_partitions(partitions.collect())
    });
    let response = ShareAcknowledgeResponse::default().with_responses(topics.collect());
    sharer.leave(state);
    let endpoints =
        leaders.into_iter().map(|id| located!(NodeEndpoint, call, state, id).with_node_id(id.into()));
    Ok(response
        .with_acquisition_lock_timeout_ms(sharer.rules.lock_ms as i32)
        .with_node_endpoints(endpoints.collect()))
}
