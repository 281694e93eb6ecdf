//! AddPartitionsToTxn, v0-5. Versions 4 and 5 are what brokers send one another.

use cutover_wire::Producer;
use kafka_protocol::ResponseError::{OperationNotAttempted, TransactionAbortable};
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTransaction;
use kafka_protocol::messages::add_partitions_to_txn_response::{
    AddPartitionsToTxnPartitionResult, AddPartitionsToTxnResult, AddPartitionsToTxnTopicResult,
};
use kafka_protocol::messages::{AddPartitionsToTxnRequest, AddPartitionsToTxnResponse};

use super::Call;
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;
use crate::transaction::Transaction;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AddPartitionsToTxnRequest,
) -> AddPartitionsToTxnResponse {
    let response = AddPartitionsToTxnResponse::default();
    if call.version < 4 {
        let asked = AddPartitionsToTxnTransaction::default()
            .with_transactional_id(request.v3_and_below_transactional_id)
            .with_producer_id(request.v3_and_below_producer_id)
            .with_producer_epoch(request.v3_and_below_producer_epoch)
            .with_topics(request.v3_and_below_topics);
        return response.with_results_by_topic_v3_and_below(add(state, call, &asked));
    }
    if let Err(error) = call.require(state, Operation::ClusterAction, Resource::Cluster) {
        return response.with_error_code(error.code());
    }
    let results = request.transactions.into_iter().map(|asked| {
        AddPartitionsToTxnResult::default()
            .with_topic_results(add(state, call, &asked))
            .with_transactional_id(asked.transactional_id)
    });
    response.with_results_by_transaction(results.collect())
}

/// Adds all of the partitions or none.
fn add(
    state: &mut State,
    call: &Call,
    asked: &AddPartitionsToTxnTransaction,
) -> Vec<AddPartitionsToTxnTopicResult> {
    let (id, now) = (asked.transactional_id.as_str(), state.now);
    let producer = Producer { id: asked.producer_id.0, epoch: asked.producer_epoch };
    let partitions = asked
        .topics
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|index| (topic.name.to_string(), *index)));
    let check = |state: &State, topic: &str, index| {
        call.require(state, Operation::Write, Resource::TransactionalId(id))?;
        call.partition(state, Operation::Write, topic, index).map(drop)
    };
    let outcome = match partitions.clone().all(|(topic, index)| check(state, &topic, index).is_ok()) {
        false => Err(OperationNotAttempted),
        true => call.transaction(state, Operation::Write, id).and_then(|()| {
            let change = |transaction: &mut Transaction| match asked.verify_only {
                true => transaction.check(producer),
                false => transaction.add(producer, partitions, now),
            };
            state.update_transaction(id, change).map(|transaction| transaction.partitions.clone())
        }),
    };
    let topics = asked.topics.iter().map(|topic| {
        let results = topic.partitions.iter().map(|&index| {
            let outcome = check(state, &topic.name, index).and_then(|()| match &outcome {
                Ok(added) if added.contains(&(topic.name.to_string(), index)) => Ok(()),
                Ok(_) => Err(TransactionAbortable),
                Err(error) => Err(call.fenced_since(2)(*error)),
            });
            AddPartitionsToTxnPartitionResult::default()
                .with_partition_index(index)
                .with_partition_error_code(outcome.code())
        });
        AddPartitionsToTxnTopicResult::default()
            .with_name(topic.name.clone())
            .with_results_by_partition(results.collect())
    });
    topics.collect()
}
