//! GetTelemetrySubscriptions, v0. It gives a client its instance id, and asks for no metrics.

use cutover_wire::Codec;
use kafka_protocol::messages::{GetTelemetrySubscriptionsRequest, GetTelemetrySubscriptionsResponse};
use uuid::Uuid;

use super::Call;
use crate::refusal::Outcome;
use crate::state::State;

pub(super) const MAX_BYTES: i32 = 1 << 20;
const PUSH_INTERVAL_MS: i32 = 300_000;

/// As in Kafka, each client has its own.
pub(super) fn subscription_id(client: Uuid) -> i32 {
    client.as_fields().0 as i32
}

pub(super) fn handle(
    _: &mut State,
    call: &Call,
    request: GetTelemetrySubscriptionsRequest,
) -> GetTelemetrySubscriptionsResponse {
    let id = if request.client_instance_id.is_nil() { Uuid::new_v4() } else { request.client_instance_id };
    GetTelemetrySubscriptionsResponse::default()
        .with_error_code(call.injected().code())
        .with_client_instance_id(id)
        .with_subscription_id(subscription_id(id))
        .with_accepted_compression_types(
            [Codec::Zstd, Codec::Lz4, Codec::Gzip, Codec::Snappy].map(|codec| codec as i8).into(),
        )
        .with_push_interval_ms(PUSH_INTERVAL_MS)
        .with_telemetry_max_bytes(MAX_BYTES)
        .with_delta_temporality(true)
}
