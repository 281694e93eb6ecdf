//! DescribeClientQuotas, v0-1.

use kafka_protocol::ResponseError::{InvalidRequest, UnsupportedVersion};
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::describe_client_quotas_response::{EntityData, EntryData, ValueData};
use kafka_protocol::messages::{DescribeClientQuotasRequest, DescribeClientQuotasResponse};

use super::{Call, optional, repeated, text};
use crate::acl::{Operation, Resource};
use crate::quota::{ENTITY_TYPES, Entity, IP};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

const EXACT: i8 = 0;
const DEFAULT: i8 = 1;
const SPECIFIED: i8 = 2;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeClientQuotasRequest,
) -> DescribeClientQuotasResponse {
    let verdict = check(state, call, &request.components);
    let response = DescribeClientQuotasResponse::default().with_error_code(verdict.code());
    if verdict.is_err() {
        return response.with_error_message(verdict.message()).with_entries(None);
    }
    let matches = |entity: &Entity| {
        let has = |component: &ComponentData| {
            let name = entity.get(component.entity_type.as_str());
            name.is_some_and(|name| {
                component.match_type == SPECIFIED || name.as_deref() == component._match.as_deref()
            })
        };
        request.components.iter().all(has) && (!request.strict || entity.len() == request.components.len())
    };
    let entries = state.quotas.limits.iter().filter(|(entity, _)| matches(entity)).map(|(entity, values)| {
        let entity = entity.iter().map(|(kind, name)| {
            EntityData::default().with_entity_type(text(kind)).with_entity_name(optional(name.as_deref()))
        });
        let values =
            values.iter().map(|(key, value)| ValueData::default().with_key(text(key)).with_value(*value));
        EntryData::default().with_entity(entity.collect()).with_values(values.collect())
    });
    response.with_entries(Some(entries.collect()))
}

fn check(state: &State, call: &Call, components: &[ComponentData]) -> Verdict {
    call.require(state, Operation::DescribeConfigs, Resource::Cluster)?;
    let kinds = || components.iter().map(|component| component.entity_type.as_str());
    if let Some(kind) = kinds().find(|kind| !kind.is_empty() && !ENTITY_TYPES.contains(kind)) {
        return refuse(UnsupportedVersion, format!("Unsupported entity type {kind}"));
    }
    let is_sound = |component: &ComponentData| {
        matches!((component.match_type, &component._match), (EXACT, Some(_)) | (DEFAULT | SPECIFIED, None))
    };
    if !components.iter().all(is_sound) {
        return refuse(InvalidRequest, "An exact match needs a name, and no other match type takes one.");
    }
    if kinds().any(str::is_empty)
        || !repeated(kinds()).is_empty()
        || (kinds().len() > 1 && kinds().any(|kind| kind == IP))
    {
        return refuse(
            InvalidRequest,
            "A filter names each entity type at most once, and an IP only by itself.",
        );
    }
    Ok(())
}
