//! AlterClientQuotas, v0-1. Byte rates are enforced; the other quotas are only stored.

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::alter_client_quotas_request as asked;
use kafka_protocol::messages::alter_client_quotas_response::{EntityData, EntryData};
use kafka_protocol::messages::{AlterClientQuotasRequest, AlterClientQuotasResponse};
use kafka_protocol::protocol::StrBytes;

use super::{Call, repeated};
use crate::acl::{Operation, Resource};
use crate::quota::Entity;
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AlterClientQuotasRequest,
) -> AlterClientQuotasResponse {
    let entries = request.entries.into_iter().map(|entry| {
        let verdict = alter(state, call, &entry, request.validate_only);
        let entity = entry.entity.into_iter().map(|part| {
            EntityData::default().with_entity_type(part.entity_type).with_entity_name(part.entity_name)
        });
        EntryData::default()
            .with_error_code(verdict.code())
            .with_error_message(verdict.message())
            .with_entity(entity.collect())
    });
    AlterClientQuotasResponse::default().with_entries(entries.collect())
}

fn alter(state: &mut State, call: &Call, entry: &asked::EntryData, validate_only: bool) -> Verdict {
    call.require(state, Operation::AlterConfigs, Resource::Cluster)?;
    let entity: Entity = entry
        .entity
        .iter()
        .map(|part| (part.entity_type.to_string(), part.entity_name.as_ref().map(StrBytes::to_string)))
        .collect();
    if !repeated(entry.ops.iter().map(|op| &op.key)).is_empty() {
        return refuse(InvalidRequest, "A quota key is given twice.");
    }
    let changes: Vec<_> =
        entry.ops.iter().map(|op| (op.key.as_str(), (!op.remove).then_some(op.value))).collect();
    crate::quota::check(&entity, &changes)?;
    if !validate_only {
        state.quotas.alter(entity, &changes);
    }
    Ok(())
}
