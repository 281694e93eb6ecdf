//! AlterShareGroupOffsets, v0. It creates a group that is missing.

use kafka_protocol::ResponseError::{GroupIdNotFound, NonEmptyGroup};
use kafka_protocol::messages::alter_share_group_offsets_response::{
    AlterShareGroupOffsetsResponsePartition, AlterShareGroupOffsetsResponseTopic,
};
use kafka_protocol::messages::{AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsResponse};

use super::Call;
use super::call::Gate;
use crate::acl::Operation;
use crate::group::Group;
use crate::group::deliveries::Deliveries;
use crate::group::shares::Shares;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AlterShareGroupOffsetsRequest,
) -> AlterShareGroupOffsetsResponse {
    let id = request.group_id.as_str();
    let gate = call.membership(state, id).and_then(|()| {
        state.groups.entry(id.to_owned()).or_insert_with(Group::new_share);
        idle_shares(state, id).map(drop)
    });
    let topics = request.topics.into_iter().filter(|_| gate.is_ok()).map(|topic| {
        let topic_id = state.topic_id(&topic.topic_name);
        let partitions = topic.partitions.iter().map(|asked| {
            let index = asked.partition_index;
            let outcome =
                call.partition(state, Operation::Read, &topic.topic_name, index).map(drop).and_then(|()| {
                    idle_shares(state, id)?
                        .partitions
                        .insert((topic_id, index), Deliveries::starting_at(asked.start_offset));
                    Ok(())
                });
            AlterShareGroupOffsetsResponsePartition::default()
                .with_partition_index(index)
                .with_error_code(outcome.code())
        });
        AlterShareGroupOffsetsResponseTopic::default()
            .with_partitions(partitions.collect())
            .with_topic_name(topic.topic_name)
            .with_topic_id(topic_id)
    });
    AlterShareGroupOffsetsResponse::default().with_responses(topics.collect()).with_error_code(gate.code())
}

/// A share group's progress, which may be changed only while it has no members.
pub(super) fn idle_shares<'a>(state: &'a mut State, id: &str) -> Gate<&'a mut Shares> {
    let group = state.groups.get_mut(id).ok_or(GroupIdNotFound)?;
    let is_empty = group.is_empty();
    group.shares().ok_or(GroupIdNotFound).and_then(|shares| is_empty.then_some(shares).ok_or(NonEmptyGroup))
}
