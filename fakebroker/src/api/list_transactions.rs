//! ListTransactions, v0-2: the transactional ids that this broker coordinates.

use kafka_protocol::messages::list_transactions_response::TransactionState;
use kafka_protocol::messages::{ListTransactionsRequest, ListTransactionsResponse};

use super::{Call, text};
use crate::acl::{Operation, Resource};
use crate::pattern::Pattern;
use crate::state::{Coordinated, State};
use crate::transaction::Transaction;

const STATES: [&str; 8] = [
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: ListTransactionsRequest,
) -> ListTransactionsResponse {
    let pattern = request
        .transactional_id_pattern
        .as_deref()
        .filter(|pattern| !pattern.is_empty())
        .map(Pattern::new)
        .transpose();
    let pattern = match call.injected().and(pattern.map_err(|refusal| refusal.error)) {
        Ok(pattern) => pattern,
        Err(error) => return ListTransactionsResponse::default().with_error_code(error.code()),
    };
    let is_wanted = |transaction: &Transaction| {
        let age = transaction.started.map_or(i64::MAX, |started| state.now.timer - started.timer);
        (request.state_filters.is_empty() || request.state_filters.contains(&transaction.stage.name().into()))
            && (request.producer_id_filters.is_empty()
                || request.producer_id_filters.contains(&transaction.producer.id.into()))
            && age > request.duration_filter
    };
    let states = state
        .transactions
        .iter()
        .filter(|(id, _)| state.known_coordinator(Coordinated::Transaction(id)) == Some(call.broker))
        .filter(|(id, _)| call.may(state, Operation::Describe, Resource::TransactionalId(id)))
        .filter(|(id, transaction)| {
            is_wanted(transaction) && pattern.as_ref().is_none_or(|pattern| pattern.matches(id))
        })
        .map(|(id, transaction)| {
            TransactionState::default()
                .with_transactional_id(text(id))
                .with_producer_id(transaction.producer.id.into())
                .with_transaction_state(transaction.stage.name().into())
        });
    let unknown = request.state_filters.iter().filter(|name| !STATES.contains(&name.as_str()));
    ListTransactionsResponse::default()
        .with_transaction_states(states.collect())
        .with_unknown_state_filters(unknown.cloned().collect())
}
