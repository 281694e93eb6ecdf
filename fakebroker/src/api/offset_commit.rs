//! OffsetCommit, v2-10. The retention time of v2-4 is ignored.

use kafka_protocol::messages::offset_commit_response::{
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use kafka_protocol::messages::{OffsetCommitRequest, OffsetCommitResponse};

use super::Call;
use super::commits::Committer;
use crate::group::{Claim, Commit};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: OffsetCommitRequest) -> OffsetCommitResponse {
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id_or_member_epoch,
    };
    let committer = Committer::new(state, call, &request.group_id, claim, None, Ok(()));
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let metadata = asked.committed_metadata.as_deref().unwrap_or_default();
            let commit =
                Commit::new(asked.committed_offset, asked.committed_leader_epoch, metadata, state.now.log);
            let outcome =
                committer.commit(state, (&topic.name, topic.topic_id), asked.partition_index, commit);
            OffsetCommitResponsePartition::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(outcome.code())
        });
        OffsetCommitResponseTopic::default()
            .with_name(topic.name.clone())
            .with_topic_id(topic.topic_id)
            .with_partitions(partitions.collect())
    });
    OffsetCommitResponse::default().with_topics(topics.collect())
}
