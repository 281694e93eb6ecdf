//! TxnOffsetCommit, v0-6. From version 5 it adds the group to the transaction by itself.

use cutover_wire::Producer;
use kafka_protocol::ResponseError::{
    ConcurrentTransactions, CoordinatorLoadInProgress, InvalidTxnState, TransactionAbortable,
};
use kafka_protocol::messages::txn_offset_commit_response::{
    TxnOffsetCommitResponsePartition, TxnOffsetCommitResponseTopic,
};
use kafka_protocol::messages::{TxnOffsetCommitRequest, TxnOffsetCommitResponse};

use super::Call;
use super::call::Gate;
use super::commits::Committer;
use crate::acl::{Operation, Resource};
use crate::group::{Claim, Commit};
use crate::refusal::Outcome;
use crate::state::{Coordinated, OFFSETS_TOPIC, State};

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: TxnOffsetCommitRequest,
) -> TxnOffsetCommitResponse {
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id_or_member_epoch,
    };
    let permitted =
        call.require(state, Operation::Write, Resource::TransactionalId(&request.transactional_id));
    let enlisted = permitted.and_then(|()| enlist(state, call, &request));
    let committer =
        Committer::new(state, call, &request.group_id, claim, Some(request.producer_id.0), permitted)
            .provided(enlisted);
    let topics = request.topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let metadata = asked.committed_metadata.as_deref().unwrap_or_default();
            let commit =
                Commit::new(asked.committed_offset, asked.committed_leader_epoch, metadata, state.now.log);
            let outcome =
                committer.commit(state, (&topic.name, topic.topic_id), asked.partition_index, commit);
            TxnOffsetCommitResponsePartition::default()
                .with_partition_index(asked.partition_index)
                .with_error_code(outcome.code())
        });
        TxnOffsetCommitResponseTopic::default()
            .with_name(topic.name.clone())
            .with_topic_id(topic.topic_id)
            .with_partitions(partitions.collect())
    });
    TxnOffsetCommitResponse::default().with_topics(topics.collect())
}

fn enlist(state: &mut State, call: &Call, request: &TxnOffsetCommitRequest) -> Gate {
    call.group(state, Operation::Read, &request.group_id)?;
    let home = (OFFSETS_TOPIC.to_owned(), state.home(Coordinated::Group(&request.group_id))?);
    let producer = Producer { id: request.producer_id.0, epoch: request.producer_epoch };
    match state.enlist(&request.transactional_id, producer, home, call.version >= 5) {
        Err(TransactionAbortable) if call.version < 4 => Err(InvalidTxnState),
        Err(ConcurrentTransactions) if call.version < 5 => Err(CoordinatorLoadInProgress),
        outcome => outcome,
    }
}
