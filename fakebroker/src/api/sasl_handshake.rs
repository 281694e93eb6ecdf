//! SaslHandshake, v0-1. A client may log in again, to prolong its session.

use kafka_protocol::ResponseError::{IllegalSaslState, UnsupportedSaslMechanism};
use kafka_protocol::messages::{SaslHandshakeRequest, SaslHandshakeResponse};

use super::peer::Login;
use super::{Call, Peer, text};
use crate::config::items;
use crate::refusal::Outcome;
use crate::sasl::Exchange;
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    peer: &mut Peer,
    call: &Call,
    request: SaslHandshakeRequest,
) -> SaslHandshakeResponse {
    let response = SaslHandshakeResponse::default();
    if !matches!(peer.login, Login::Awaited | Login::Done) {
        return response.with_error_code(IllegalSaslState.code());
    }
    let enabled: String = state.configs.broker("sasl.enabled.mechanisms");
    let exchange = Exchange::start(&request.mechanism)
        .filter(|_| items(&enabled).any(|name| request.mechanism == *name));
    let outcome = call.injected().and(exchange.ok_or(UnsupportedSaslMechanism));
    let response =
        response.with_error_code(outcome.code()).with_mechanisms(items(&enabled).map(text).collect());
    peer.login =
        outcome.map_or(Login::Failed, |exchange| Login::Exchanging { exchange, bare: call.version == 0 });
    response
}
