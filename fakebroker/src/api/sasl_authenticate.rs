//! SaslAuthenticate, v0-2.

use kafka_protocol::ResponseError::{IllegalSaslState, SaslAuthenticationFailed};
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslAuthenticateResponse};

use super::peer::Login;
use super::{Call, Peer};
use crate::refusal::{Outcome, Refusal, refuse};
use crate::sasl::{Exchange, INVALID_TOKEN};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    peer: &mut Peer,
    call: &Call,
    request: SaslAuthenticateRequest,
) -> SaslAuthenticateResponse {
    let verdict = match (&peer.login, call.injected()) {
        (_, Err(error)) => Err(error.into()),
        // Clients show this text, and some look for the status in it.
        (Login::Exchanging { exchange: Exchange::BearerRefused, .. }, _) => {
            refuse(SaslAuthenticationFailed, INVALID_TOKEN)
        }
        (Login::Exchanging { .. }, _) => peer.authenticate(&request.auth_bytes, state).ok_or_else(|| {
            Refusal::new(SaslAuthenticationFailed, "Authentication failed: Invalid username or password")
        }),
        _ => refuse(IllegalSaslState, "SaslAuthenticate must follow a successful SaslHandshake."),
    };
    if verdict.is_err() && !peer.is_logged_in() {
        peer.login = Login::Failed;
    }
    let response = SaslAuthenticateResponse::default().with_error_code(verdict.code());
    match verdict {
        Ok(token) => {
            let end = peer.session_end.filter(|_| peer.is_logged_in());
            response
                .with_auth_bytes(token.into())
                .with_session_lifetime_ms(end.map_or(0, |end| end - state.now.timer))
        }
        Err(refusal) => response.with_error_message(refusal.message()),
    }
}
