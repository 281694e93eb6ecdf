//! AddOffsetsToTxn, v0-4.

use cutover_wire::Producer;
use kafka_protocol::messages::{AddOffsetsToTxnRequest, AddOffsetsToTxnResponse};

use super::Call;
use super::call::Gate;
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::{Coordinated, OFFSETS_TOPIC, State};

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AddOffsetsToTxnRequest,
) -> AddOffsetsToTxnResponse {
    AddOffsetsToTxnResponse::default()
        .with_error_code(add(state, call, &request).map_err(call.fenced_since(2)).code())
}

fn add(state: &mut State, call: &Call, request: &AddOffsetsToTxnRequest) -> Gate {
    call.transaction(state, Operation::Write, &request.transactional_id)?;
    call.require(state, Operation::Read, Resource::Group(&request.group_id))?;
    let home = (OFFSETS_TOPIC.to_owned(), state.home(Coordinated::Group(&request.group_id))?);
    let (producer, now) = (Producer { id: request.producer_id.0, epoch: request.producer_epoch }, state.now);
    state
        .update_transaction(&request.transactional_id, |transaction| transaction.add(producer, [home], now))
        .map(drop)
}
