//! DescribeLogDirs, v1-5. A broker has one directory, and its disk is the cluster's memory limit.

use std::collections::HashSet;

use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::{DescribeLogDirsRequest, DescribeLogDirsResponse};

use super::{Call, runs, text};
use crate::acl::{Operation, Resource};
use crate::config::items;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeLogDirsRequest,
) -> DescribeLogDirsResponse {
    if let Err(error) = call.require(state, Operation::Describe, Resource::Cluster) {
        return DescribeLogDirsResponse::default().with_error_code(error.code());
    }
    let asked: Option<HashSet<_>> = request.topics.as_ref().map(|topics| {
        topics
            .iter()
            .flat_map(|topic| topic.partitions.iter().map(|index| (topic.topic.as_str(), *index)))
            .collect()
    });
    let held = state
        .partitions()
        .filter(|(id, partition)| {
            partition.replicas.contains(&call.broker) && asked.as_ref().is_none_or(|asked| asked.contains(id))
        })
        .map(|((name, index), partition)| {
            (
                name,
                DescribeLogDirsPartition::default()
                    .with_partition_index(index)
                    .with_partition_size(partition.log.size() as i64),
            )
        });
    let topics = runs(held).map(|(name, partitions)| {
        DescribeLogDirsTopic::default().with_name(text(name)).with_partitions(partitions)
    });
    let bytes = |count: usize| count.try_into().unwrap_or(i64::MAX);
    let directory = DescribeLogDirsResult::default()
        .with_log_dir(directory(state).into())
        .with_topics(topics.collect())
        .with_total_bytes(bytes(state.memory_limit))
        .with_usable_bytes(bytes(state.memory_limit.saturating_sub(state.stored_bytes())));
    DescribeLogDirsResponse::default().with_results(vec![directory])
}

/// The path that a broker reports. Nothing is written there.
pub(super) fn directory(state: &State) -> String {
    let listed: String = state.configs.broker("log.dirs");
    items(&listed).next().map_or_else(|| state.configs.broker("log.dir"), str::to_owned)
}
