//! What every request goes through: its header, the login check, faults, and the framing of its answer.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::{Buf, Bytes};
use kafka_protocol::ResponseError::UnsupportedVersion;
use kafka_protocol::messages::{ApiKey, RequestHeader};
use kafka_protocol::protocol::{Encodable, HeaderVersion};

use super::codec::{Frame, encode, malformed};
use super::peer::{Login, Peer};
use super::subjects::Subjects;
use super::{Call, api_versions, routes};
use crate::clock::{duration, millis};
use crate::fault::{Effect, Fault};
use crate::server::Shared;

/// What the connection does next.
#[derive(Default)]
pub(crate) struct Reply {
    pub frame: Vec<u8>,
    pub throttle: Duration,
    pub then_close: bool,
}

/// A request whose header has been read.
pub(super) struct Incoming {
    pub key: ApiKey,
    pub call: Call,
    pub body: Frame,
    correlation_id: i32,
}

/// Serves one frame. An error closes the connection.
pub(crate) async fn serve(shared: &Shared, peer: &mut Peer, frame: Bytes) -> io::Result<Reply> {
    if matches!(peer.login, Login::Exchanging { bare: true, .. }) {
        let token =
            peer.authenticate(&frame, &mut shared.lock()).ok_or_else(|| malformed("a SASL login failed"))?;
        let frame = [&(token.len() as u32).to_be_bytes(), token.as_bytes()].concat();
        return Ok(Reply { frame, ..Reply::default() });
    }
    let mut start = &frame[..frame.len().min(8)];
    if start.len() < 8 {
        return Err(malformed("a frame is too short for a request header"));
    }
    let (code, version, correlation_id) = (start.get_i16(), start.get_i16(), start.get_i32());
    let Ok(key) = ApiKey::try_from(code) else {
        return Err(malformed(note_unsupported(shared, format!("API key {code}"))));
    };
    if !peer.is_logged_in()
        && !matches!(key, ApiKey::ApiVersions | ApiKey::SaslHandshake | ApiKey::SaslAuthenticate)
    {
        return Err(malformed(format!("a client sent {key:?} before it logged in with SASL")));
    }
    let (release, now) = {
        let state = shared.lock();
        (state.release, state.now.timer)
    };
    if peer.is_logged_in() && key != ApiKey::SaslHandshake && peer.session_end.is_some_and(|end| end < now) {
        return Err(malformed(format!("a client sent {key:?} after its SASL session had expired")));
    }
    let mut faults = Vec::new();
    if !routes::versions(key, release).is_some_and(|versions| versions.contains(&version)) {
        if key == ApiKey::ApiVersions {
            return Ok(Reply {
                frame: encode(&api_versions::refusal(release), 0, correlation_id)?,
                ..Reply::default()
            });
        }
        let complaint = note_unsupported(shared, format!("{key:?} v{version}"));
        let known = key.valid_versions();
        if !(known.min..=known.max).contains(&version) {
            return Err(malformed(complaint));
        }
        faults.push(Fault::error(UnsupportedVersion));
    }
    peer.has_shared |= key == ApiKey::ShareFetch;
    let mut body = Frame::new(frame);
    let header: RequestHeader = body.decode(key.request_header_version(version))?;
    let call = Call {
        version,
        broker: peer.broker,
        listener: peer.listener,
        connection: peer.connection,
        identity: peer.identity.clone(),
        client_id: header.client_id.unwrap_or_default(),
        faults,
        throttle_ms: 0.into(),
        hangs_up: false.into(),
        is_silent: false.into(),
    };
    let reply = routes::route(shared, peer, Incoming { key, call, body, correlation_id }).await?;
    Ok(Reply { then_close: reply.then_close || matches!(peer.login, Login::Failed), ..reply })
}

fn note_unsupported(shared: &Shared, what: String) -> String {
    /// A client that tries every key and version must not fill the memory.
    const REMEMBERED: usize = 1000;
    let complaint = format!("{what} is not supported");
    tracing::warn!("{complaint}");
    let mut state = shared.lock();
    if state.unsupported.len() < REMEMBERED {
        state.unsupported.insert(what);
    }
    complaint
}

impl Incoming {
    /// Fires the faults that match the request. Returns how long it is held back.
    pub fn meet_faults(&mut self, shared: &Shared, request: &dyn Subjects) -> io::Result<Duration> {
        let (state, call) = (shared.lock(), &mut self.call);
        if state.faults.any_live() {
            call.faults.extend(state.faults.fire(
                self.key,
                call.broker,
                &call.client_id,
                &request.subjects(&state),
            ));
        }
        let mut delay = Duration::ZERO;
        for fault in &call.faults {
            match fault.effect {
                Effect::Delay(more) => delay = delay.saturating_add(more),
                Effect::Throttle(throttle) => drop(call.throttle_ms.fetch_max(millis(throttle), Relaxed)),
                Effect::Disconnect => return Err(io::ErrorKind::ConnectionAborted.into()),
                Effect::LoseReply => call.hang_up(),
                Effect::Error(_) => {}
            }
        }
        Ok(delay)
    }

    pub fn throttle_ms(&self) -> i32 {
        self.call.throttle_ms.load(Relaxed).try_into().unwrap_or(i32::MAX)
    }

    pub fn reply(&self, response: &(impl Encodable + HeaderVersion)) -> io::Result<Reply> {
        let then_close = self.call.hangs_up.load(Relaxed);
        let frame = match then_close || self.call.is_silent.load(Relaxed) {
            true => Vec::new(),
            false => encode(response, self.call.version, self.correlation_id)?,
        };
        Ok(Reply { frame, throttle: duration(self.throttle_ms()), then_close })
    }
}
