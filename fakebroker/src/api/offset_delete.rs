//! OffsetDelete, v0.

use std::collections::{BTreeSet, HashSet};

use kafka_protocol::ResponseError::{GroupIdNotFound, GroupSubscribedToTopic, InvalidGroupId, NonEmptyGroup};
use kafka_protocol::messages::offset_delete_response::{
    OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use kafka_protocol::messages::{OffsetDeleteRequest, OffsetDeleteResponse};

use super::Call;
use super::call::Gate;
use crate::acl::Operation;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: OffsetDeleteRequest) -> OffsetDeleteResponse {
    let id = request.group_id.as_str();
    let subscribed = match admit(state, call, id) {
        Ok(subscribed) => subscribed,
        Err(error) => return OffsetDeleteResponse::default().with_error_code(error.code()),
    };
    let mut doomed = HashSet::new();
    let topics = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let outcome = call
                .partition(state, Operation::Read, &topic.name, asked.partition_index)
                .and_then(|_| match subscribed.contains(topic.name.as_str()) {
                    true => Err(GroupSubscribedToTopic),
                    false => Ok(doomed.insert((topic.name.to_string(), asked.partition_index))),
                });
            OffsetDeleteResponsePartition::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(outcome.code())
        });
        OffsetDeleteResponseTopic::default().with_partitions(partitions.collect()).with_name(topic.name)
    });
    let response = OffsetDeleteResponse::default().with_topics(topics.collect());
    state.update_group(id, |group| group.offsets.forget(|partition| doomed.contains(partition)));
    response
}

/// Returns the topics whose offsets are in use.
fn admit(state: &mut State, call: &Call, id: &str) -> Gate<BTreeSet<String>> {
    call.group(state, Operation::Delete, id).and(if id.is_empty() { Err(InvalidGroupId) } else { Ok(()) })?;
    let group = state.groups.get(id).filter(|group| group.type_name() != "share");
    group.ok_or(GroupIdNotFound)?.subscriptions().ok_or(NonEmptyGroup)
}
