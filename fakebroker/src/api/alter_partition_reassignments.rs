//! AlterPartitionReassignments, v0-1. A reassignment is complete at once, so there is never one to cancel.

use kafka_protocol::ResponseError::{InvalidReplicationFactor, NoReassignmentInProgress};
use kafka_protocol::messages::alter_partition_reassignments_request::ReassignablePartition;
use kafka_protocol::messages::alter_partition_reassignments_response::{
    ReassignablePartitionResponse, ReassignableTopicResponse,
};
use kafka_protocol::messages::{AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse};

use super::Call;
use crate::acl::{Operation, Resource};
use crate::refusal::{Outcome, Refusal, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AlterPartitionReassignmentsRequest,
) -> AlterPartitionReassignmentsResponse {
    let may_resize = request.allow_replication_factor_change;
    let response = AlterPartitionReassignmentsResponse::default()
        .with_allow_replication_factor_change(may_resize)
        .with_error_message(None);
    let permitted = call.require(state, Operation::Alter, Resource::Cluster);
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let verdict = permitted
                .map_err(Refusal::from)
                .and_then(|()| reassign(state, &topic.name, asked, may_resize));
            ReassignablePartitionResponse::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(verdict.code())
                .with_error_message(verdict.message())
        });
        ReassignableTopicResponse::default().with_partitions(partitions.collect()).with_name(topic.name)
    });
    response.with_error_code(permitted.code()).with_responses(topics.collect())
}

fn reassign(state: &mut State, topic: &str, asked: &ReassignablePartition, may_resize: bool) -> Verdict {
    let current = state.partition(topic, asked.partition_index)?.replicas.len();
    let replicas: Vec<_> =
        asked.replicas.as_ref().ok_or(NoReassignmentInProgress)?.iter().map(|id| id.0).collect();
    state.check_assignment(std::slice::from_ref(&replicas), replicas.len())?;
    if !may_resize && replicas.len() != current {
        return refuse(
            InvalidReplicationFactor,
            format!("The replication factor would change from {current} to {}.", replicas.len()),
        );
    }
    state.reshape(topic, asked.partition_index, |partition| {
        partition.in_sync.clone_from(&replicas);
        partition.replicas = replicas;
    });
    Ok(())
}
