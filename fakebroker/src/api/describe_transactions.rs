//! DescribeTransactions, v0.

use kafka_protocol::ResponseError::TransactionalIdNotFound;
use kafka_protocol::messages::describe_transactions_response::{TopicData, TransactionState};
use kafka_protocol::messages::{DescribeTransactionsRequest, DescribeTransactionsResponse};

use super::call::Gate;
use super::{Call, runs, text};
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeTransactionsRequest,
) -> DescribeTransactionsResponse {
    let states = request.transactional_ids.into_iter().map(|id| {
        let outcome = describe(state, call, &id);
        let code = outcome.code();
        outcome.unwrap_or_default().with_error_code(code).with_transactional_id(id)
    });
    DescribeTransactionsResponse::default().with_transaction_states(states.collect())
}

fn describe(state: &mut State, call: &Call, id: &str) -> Gate<TransactionState> {
    call.transaction(state, Operation::Describe, id)?;
    let transaction = state.transactions.get(id).ok_or(TransactionalIdNotFound)?;
    let topics = runs(transaction.partitions.iter().cloned())
        .filter(|(topic, _)| call.may(state, Operation::Describe, Resource::Topic(topic)))
        .map(|(topic, partitions)| TopicData::default().with_topic(text(&topic)).with_partitions(partitions));
    Ok(TransactionState::default()
        .with_transaction_state(transaction.stage.name().into())
        .with_transaction_timeout_ms(transaction.timeout)
        .with_transaction_start_time_ms(transaction.started.map_or(-1, |started| started.log))
        .with_producer_id(transaction.producer.id.into())
        .with_producer_epoch(transaction.producer.epoch)
        .with_topics(topics.collect()))
}
