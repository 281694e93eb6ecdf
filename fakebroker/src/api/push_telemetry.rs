//! PushTelemetry, v0. The metrics are checked for size and dropped.

use cutover_wire::Codec;
use kafka_protocol::ResponseError::{
    InvalidRequest, TelemetryTooLarge, UnknownSubscriptionId, UnsupportedCompressionType,
};
use kafka_protocol::messages::{PushTelemetryRequest, PushTelemetryResponse};

use super::Call;
use super::get_telemetry_subscriptions::{MAX_BYTES, subscription_id};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(_: &mut State, call: &Call, request: PushTelemetryRequest) -> PushTelemetryResponse {
    let outcome = if request.client_instance_id.is_nil() {
        Err(InvalidRequest)
    } else if request.subscription_id != subscription_id(request.client_instance_id) {
        Err(UnknownSubscriptionId)
    } else if request.compression_type as usize >= Codec::ALL.len() {
        Err(UnsupportedCompressionType)
    } else if request.metrics.len() > MAX_BYTES as usize {
        Err(TelemetryTooLarge)
    } else {
        Ok(())
    };
    PushTelemetryResponse::default().with_error_code(call.injected().and(outcome).code())
}
