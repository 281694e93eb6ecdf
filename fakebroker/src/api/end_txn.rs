//! EndTxn, v0-5.
//!
//! Version 5 selects the second protocol. The markers are in the logs before the answer is sent.

use cutover_wire::Producer;
use kafka_protocol::messages::{EndTxnRequest, EndTxnResponse};

use super::Call;
use crate::acl::Operation;
use crate::refusal::Outcome;
use crate::state::State;
use crate::transaction::Transaction;

pub(super) fn handle(state: &mut State, call: &Call, request: EndTxnRequest) -> EndTxnResponse {
    let producer = Producer { id: request.producer_id.0, epoch: request.producer_epoch };
    let now = state.now;
    let end = |open: &mut Transaction| match call.version {
        5.. => open.end_v2(producer, request.committed, now),
        _ => open.end_v1(producer, request.committed),
    };
    let outcome = call.transaction(state, Operation::Write, &request.transactional_id).and_then(|()| {
        let ended = state.update_transaction(&request.transactional_id, end);
        ended.map(|transaction| transaction.producer).map_err(call.fenced_since(2))
    });
    let next = outcome.unwrap_or(Producer::NONE);
    EndTxnResponse::default()
        .with_error_code(outcome.code())
        .with_producer_id(next.id.into())
        .with_producer_epoch(next.epoch)
}
