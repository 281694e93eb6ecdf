//! AlterReplicaLogDirs, v1-2.
//!
//! A broker has one directory, so the only move that succeeds is to where a replica is.

use kafka_protocol::ResponseError::{LogDirNotFound, ReplicaNotAvailable};
use kafka_protocol::messages::alter_replica_log_dirs_response::{
    AlterReplicaLogDirPartitionResult, AlterReplicaLogDirTopicResult,
};
use kafka_protocol::messages::{AlterReplicaLogDirsRequest, AlterReplicaLogDirsResponse};

use super::Call;
use super::describe_log_dirs::directory;
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AlterReplicaLogDirsRequest,
) -> AlterReplicaLogDirsResponse {
    let check = |path: &str, topic: &str, index| {
        call.require(state, Operation::Alter, Resource::Cluster)?;
        if path != directory(state) {
            return Err(LogDirNotFound);
        }
        let is_here = state.partition(topic, index)?.replicas.contains(&call.broker);
        if is_here { Ok(()) } else { Err(ReplicaNotAvailable) }
    };
    let moves = request.dirs.iter().flat_map(|dir| dir.topics.iter().map(move |topic| (&dir.path, topic)));
    let results = moves.map(|(path, topic)| {
        let partitions = topic.partitions.iter().map(|&index| {
            AlterReplicaLogDirPartitionResult::default()
                .with_partition_index(index)
                .with_error_code(check(path, &topic.name, index).code())
        });
        AlterReplicaLogDirTopicResult::default()
            .with_topic_name(topic.name.clone())
            .with_partitions(partitions.collect())
    });
    AlterReplicaLogDirsResponse::default().with_results(results.collect())
}
