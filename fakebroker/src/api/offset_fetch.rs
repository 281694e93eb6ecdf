//! OffsetFetch, v1-10. Versions before 8 ask for one group, and are answered through the newer form.

use kafka_protocol::ResponseError::UnstableOffsetCommit;
use kafka_protocol::messages::offset_fetch_request::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopic, OffsetFetchRequestTopics,
};
use kafka_protocol::messages::offset_fetch_response::{
    OffsetFetchResponseGroup, OffsetFetchResponsePartition, OffsetFetchResponsePartitions,
    OffsetFetchResponseTopic, OffsetFetchResponseTopics,
};
use kafka_protocol::messages::{OffsetFetchRequest, OffsetFetchResponse};

use super::call::Gate;
use super::{Call, runs, text};
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: OffsetFetchRequest) -> OffsetFetchResponse {
    let mut fetch = |asked: &OffsetFetchRequestGroup| {
        let outcome = admit(state, call, asked).map(|()| offsets(state, call, asked, request.require_stable));
        OffsetFetchResponseGroup::default()
            .with_group_id(asked.group_id.clone())
            .with_error_code(outcome.code())
            .with_topics(outcome.unwrap_or_default())
    };
    if call.version >= 8 {
        return OffsetFetchResponse::default().with_groups(request.groups.iter().map(fetch).collect());
    }
    let newer = |topic: OffsetFetchRequestTopic| {
        OffsetFetchRequestTopics::default()
            .with_name(topic.name)
            .with_partition_indexes(topic.partition_indexes)
    };
    let asked = OffsetFetchRequestGroup::default()
        .with_group_id(request.group_id)
        .with_topics(request.topics.map(|topics| topics.into_iter().map(newer).collect()));
    let mut group = fetch(&asked);
    if call.version < 2 && group.error_code != 0 {
        // Version 1 has no field for the group's error.
        group.topics = asked.topics.iter().flatten().map(|topic| failed(topic, group.error_code)).collect();
    }
    OffsetFetchResponse::default()
        .with_error_code(group.error_code)
        .with_topics(group.topics.into_iter().map(older).collect())
}

fn admit(state: &mut State, call: &Call, asked: &OffsetFetchRequestGroup) -> Gate {
    call.group(state, Operation::Describe, &asked.group_id)?;
    let group = state.groups.get(asked.group_id.as_str());
    group.map_or(Ok(()), |group| group.admit_fetch(asked.member_id.as_deref(), asked.member_epoch))
}

fn offsets(
    state: &State,
    call: &Call,
    asked: &OffsetFetchRequestGroup,
    stable: bool,
) -> Vec<OffsetFetchResponseTopics> {
    let offsets = state.groups.get(asked.group_id.as_str()).map(|group| &group.offsets);
    let read = |topic: &str, index: i32| {
        let partition = (topic.to_owned(), index);
        match offsets.map(|offsets| (offsets.is_pending(&partition), offsets.committed.get(&partition))) {
            Some((true, _)) if stable => absent(index, UnstableOffsetCommit.code()),
            Some((_, Some(commit))) => absent(index, 0)
                .with_committed_offset(commit.offset)
                .with_committed_leader_epoch(commit.leader_epoch)
                .with_metadata(Some(text(&commit.metadata))),
            _ => absent(index, 0),
        }
    };
    let answer = |topic: &str, indexes: &[i32]| {
        OffsetFetchResponseTopics::default()
            .with_name(text(topic))
            .with_topic_id(state.topic_id(topic))
            .with_partitions(indexes.iter().map(|index| read(topic, *index)).collect())
    };
    let Some(topics) = &asked.topics else {
        let committed = offsets.into_iter().flat_map(|offsets| offsets.committed.keys());
        return runs(committed.map(|(topic, index)| (topic, *index)))
            .filter(|(topic, _)| call.may(state, Operation::Describe, Resource::Topic(topic)))
            .map(|(topic, indexes)| answer(topic, &indexes))
            .collect();
    };
    let each = topics.iter().map(|topic| {
        let name =
            if call.version >= 10 { state.topic_name(topic.topic_id) } else { Ok(topic.name.as_str()) };
        match name
            .and_then(|name| call.require(state, Operation::Describe, Resource::Topic(name)).map(|()| name))
        {
            Ok(name) => answer(name, &topic.partition_indexes),
            Err(error) => failed(topic, error.code()),
        }
    });
    each.collect()
}

fn absent(index: i32, error_code: i16) -> OffsetFetchResponsePartitions {
    OffsetFetchResponsePartitions::default()
        .with_partition_index(index)
        .with_committed_offset(-1)
        .with_error_code(error_code)
}

fn failed(topic: &OffsetFetchRequestTopics, error_code: i16) -> OffsetFetchResponseTopics {
    OffsetFetchResponseTopics::default()
        .with_name(topic.name.clone())
        .with_topic_id(topic.topic_id)
        .with_partitions(topic.partition_indexes.iter().map(|index| absent(*index, error_code)).collect())
}

fn older(topic: OffsetFetchResponseTopics) -> OffsetFetchResponseTopic {
    let partitions = topic.partitions.into_iter().map(|newer| {
        OffsetFetchResponsePartition::default()
            .with_partition_index(newer.partition_index)
            .with_committed_offset(newer.committed_offset)
            .with_committed_leader_epoch(newer.committed_leader_epoch)
            .with_metadata(newer.metadata)
            .with_error_code(newer.error_code)
    });
    OffsetFetchResponseTopic::default().with_name(topic.name).with_partitions(partitions.collect())
}
