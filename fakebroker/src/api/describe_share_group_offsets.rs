//! DescribeShareGroupOffsets, v0-1.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup;
use kafka_protocol::messages::describe_share_group_offsets_response::{
    DescribeShareGroupOffsetsResponseGroup, DescribeShareGroupOffsetsResponsePartition,
    DescribeShareGroupOffsetsResponseTopic,
};
use kafka_protocol::messages::{DescribeShareGroupOffsetsRequest, DescribeShareGroupOffsetsResponse};

use super::Call;
use super::assigned_groups::by_topic;
use crate::acl::{Operation, Resource};
use crate::group::Membership;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeShareGroupOffsetsRequest,
) -> DescribeShareGroupOffsetsResponse {
    let groups = request.groups.into_iter().map(|asked| {
        let outcome =
            call.group(state, Operation::Describe, &asked.group_id).map(|()| describe(state, call, &asked));
        DescribeShareGroupOffsetsResponseGroup::default()
            .with_group_id(asked.group_id)
            .with_error_code(outcome.code())
            .with_topics(outcome.unwrap_or_default())
    });
    DescribeShareGroupOffsetsResponse::default().with_groups(groups.collect())
}

fn describe(
    state: &State,
    call: &Call,
    asked: &DescribeShareGroupOffsetsRequestGroup,
) -> Vec<DescribeShareGroupOffsetsResponseTopic> {
    let (members, progress) = match state.groups.get(asked.group_id.as_str()).map(|group| &group.membership) {
        Some(Membership::Share(group, shares)) => (&group.members, &shares.partitions),
        _ => (&BTreeMap::new(), &BTreeMap::new()),
    };
    let known: BTreeSet<_> =
        progress.keys().chain(members.values().flat_map(|member| &member.target)).collect();
    let topics: Vec<_> = match &asked.topics {
        Some(topics) => topics
            .iter()
            .map(|topic| {
                (state.topic_id(&topic.topic_name), topic.topic_name.clone(), topic.partitions.clone())
            })
            .collect(),
        None => by_topic(state, known)
            .filter(|(_, name, _)| call.may(state, Operation::Describe, Resource::Topic(name)))
            .collect(),
    };
    let topics = topics.into_iter().map(|(id, name, indexes)| {
        let gate = call.require(state, Operation::Describe, Resource::Topic(&name));
        let partitions = indexes.into_iter().map(|index| {
            let answer = DescribeShareGroupOffsetsResponsePartition::default()
                .with_partition_index(index)
                .with_error_code(gate.code());
            match (gate.and(state.partition(&name, index)), progress.get(&(id, index))) {
                (Ok(partition), Some(deliveries)) => answer
                    .with_start_offset(deliveries.start())
                    .with_leader_epoch(partition.epoch())
                    .with_lag(deliveries.lag(partition.log.end())),
                _ => answer.with_start_offset(-1),
            }
        });
        DescribeShareGroupOffsetsResponseTopic::default()
            .with_partitions(partitions.collect())
            .with_topic_name(name)
            .with_topic_id(id)
    });
    topics.collect()
}
