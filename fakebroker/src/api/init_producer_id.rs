//! InitProducerId, v0-5.

use cutover_wire::Producer;
use kafka_protocol::ResponseError::{InvalidRequest, InvalidTransactionTimeout};
use kafka_protocol::messages::{InitProducerIdRequest, InitProducerIdResponse};

use super::Call;
use super::call::Gate;
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;
use crate::transaction::Transaction;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: InitProducerIdRequest,
) -> InitProducerIdResponse {
    let outcome = init(state, call, &request).map_err(call.fenced_since(4));
    let producer = outcome.unwrap_or(Producer::NONE);
    InitProducerIdResponse::default()
        .with_error_code(outcome.code())
        .with_producer_id(producer.id.into())
        .with_producer_epoch(producer.epoch)
}

fn init(state: &mut State, call: &Call, request: &InitProducerIdRequest) -> Gate<Producer> {
    let expected = match (request.producer_id.0, request.producer_epoch) {
        (-1, -1) => None,
        (-1, _) | (_, -1) => return Err(InvalidRequest),
        (id, epoch) => Some(Producer { id, epoch }),
    };
    let Some(id) = &request.transactional_id else {
        call.injected()?;
        if !state.authorizer.allows_some_write(&call.identity) {
            call.require(state, Operation::IdempotentWrite, Resource::Cluster)?;
        }
        return Ok(Producer { id: state.new_producer_id(), epoch: 0 });
    };
    call.transaction(state, Operation::Write, id)?;
    let timeout = request.transaction_timeout_ms;
    if !(1..=state.configs.broker("transaction.max.timeout.ms")).contains(&timeout) {
        return Err(InvalidTransactionTimeout);
    }
    if state.transactions.contains_key(id.as_str()) {
        return Ok(state.update_transaction(id, |transaction| transaction.init(expected, timeout))?.producer);
    }
    let transaction = Transaction::new(state.new_producer_id(), timeout, state.now);
    Ok(state.transactions.entry(id.to_string()).or_insert(transaction).producer)
}
