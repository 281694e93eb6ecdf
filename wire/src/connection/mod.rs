//! One connection to one broker. Requests are pipelined, and answered in the order of the calls.

mod socket;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use bytes::{BufMut, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes, VersionRange};
use tokio::net::TcpStream;
use tokio::time::Instant;

use crate::security::{sasl, tls};
use crate::{ClientConfig, Error, Result};
use socket::Socket;
pub(crate) use socket::Stream;

/// Later versions name topics by id only, or change what the request means.
const HIGHEST_USED: [(ApiKey, i16); 5] = [
    (ApiKey::ApiVersions, 2),
    (ApiKey::DeleteTopics, 5),
    (ApiKey::OffsetCommit, 9),
    (ApiKey::OffsetFetch, 9),
    (ApiKey::WriteTxnMarkers, 1),
];

/// Limits on one request.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// How long the broker may hold the request on purpose, as in a long poll. It adds to the request time-out.
    pub wait: Duration,
    /// If the request has not left by then, it never does, and the connection closes. A lease moves the time on.
    pub not_after: Option<tokio::sync::watch::Receiver<Instant>>,
}

/// An open, logged-in connection. Clones share it, and it closes with the last of them.
///
/// Dropping a request's future never leaves half a frame on the socket: a task of its own does the writing.
#[derive(Clone, Debug)]
pub struct Connection {
    peer: Arc<Peer>,
    socket: Socket,
    versions: Arc<HashMap<i16, VersionRange>>,
    renew_at: Option<Instant>,
}

#[derive(Debug)]
struct Peer {
    cluster: String,
    address: String,
    client_id: StrBytes,
    next_id: AtomicI32,
}

impl Peer {
    fn unreachable(&self, cause: String) -> Error {
        Error::Unreachable { cluster: self.cluster.clone(), address: self.address.clone(), cause }
    }

    fn protocol<R: Request>(&self, cause: impl ToString) -> Error {
        let (cluster, address) = (self.cluster.clone(), self.address.clone());
        Error::Protocol { cluster, address, api: api_name::<R>(), cause: cause.to_string() }
    }
}

impl Connection {
    /// Connects to `address`, agrees on versions and logs in.
    pub async fn open(address: &str, config: &ClientConfig) -> Result<Self> {
        let peer = Arc::new(Peer {
            cluster: config.label.clone(),
            address: address.to_owned(),
            client_id: config.client_id.clone().into(),
            next_id: AtomicI32::new(0),
        });
        let limit = config.request_timeout.clamp(Duration::from_secs(3), Duration::from_secs(10));
        tokio::time::timeout(limit, Self::establish(peer.clone(), config)).await.unwrap_or_else(|_| {
            let fix = "Check the address, the firewall and security.protocol";
            Err(peer.unreachable(format!("no answer within {limit:?}. {fix}")))
        })
    }

    async fn establish(peer: Arc<Peer>, config: &ClientConfig) -> Result<Self> {
        let connect = async {
            let socket = TcpStream::connect(&peer.address).await?;
            socket.set_nodelay(true)?;
            // What a killed or timed-out process left in its send buffer must not arrive minutes later.
            socket.set_zero_linger()?;
            Ok::<_, std::io::Error>(socket)
        };
        let socket = connect.await.map_err(|cause| {
            peer.unreachable(format!("cannot connect: {cause}. Check the address and that the broker runs"))
        })?;
        let socket = Socket::start(tls::secure(socket, &peer.address, config).await?, config.request_timeout);
        let first = HashMap::from([(ApiKey::ApiVersions as i16, VersionRange { min: 0, max: 2 })]);
        let mut connection = Self { peer, socket, versions: first.into(), renew_at: None };

        let served = connection.send(&ApiVersionsRequest::default()).await.map_err(|error| match error {
            Error::Unreachable { cause, .. } => connection
                .peer
                .unreachable(format!("{cause}. Check that it is a Kafka listener, and security.protocol")),
            other => other,
        })?;
        if served.error_code == ResponseError::UnsupportedVersion.code() {
            return Err(connection.unsupported::<ApiVersionsRequest>());
        }
        let ranges = served.api_keys.iter();
        connection.versions = Arc::new(
            ranges
                .map(|api| (api.api_key, VersionRange { min: api.min_version, max: api.max_version }))
                .collect(),
        );
        let started = Instant::now();
        let lifetime = sasl::log_in(&connection, config).await?;
        connection.renew_at = lifetime.map(|lifetime| started + lifetime.mul_f32(0.7));
        Ok(connection)
    }

    /// The broker's `HOST:PORT`.
    pub fn address(&self) -> &str {
        &self.peer.address
    }

    /// False once it has failed, or its login is about to run out. Open a new one then.
    pub fn is_usable(&self) -> bool {
        self.socket.is_open() && self.renew_at.is_none_or(|at| Instant::now() < at)
    }

    /// The version of `R` that [`Connection::send`] uses: the highest that both sides speak.
    pub fn version<R: Request>(&self) -> Result<i16> {
        let cap =
            HIGHEST_USED.iter().find(|(key, _)| *key as i16 == R::KEY).map_or(i16::MAX, |&(_, max)| max);
        let ours = R::VERSIONS.intersect(&VersionRange { min: 0, max: cap });
        let common = self.versions.get(&R::KEY).map(|theirs| theirs.intersect(&ours));
        common.filter(|range| !range.is_empty()).map(|range| range.max).ok_or_else(|| self.unsupported::<R>())
    }

    /// Holds further requests back for as long as a response's `throttle_time_ms` asks.
    pub fn throttle(&self, milliseconds: i32) {
        if milliseconds > 0 {
            self.socket.hold(Duration::from_millis(milliseconds as u64));
        }
    }

    /// Queues `request` at once, and gives a future for its response.
    pub fn send<R: Request>(&self, request: &R) -> impl Future<Output = Result<R::Response>> + Send + use<R> {
        self.send_with(request, Call::default())
    }

    /// Like [`Connection::send`], with limits.
    pub fn send_with<R: Request>(
        &self,
        request: &R,
        call: Call,
    ) -> impl Future<Output = Result<R::Response>> + Send + use<R> {
        self.send_encoded::<R>(self.version::<R>().and_then(|version| self.encode(request, version)), call)
    }

    /// Like [`Connection::send`], in a version of the caller's choice.
    pub fn send_as<R: Request>(
        &self,
        request: &R,
        version: i16,
    ) -> impl Future<Output = Result<R::Response>> + Send + use<R> {
        self.send_encoded::<R>(self.encode(request, version), Call::default())
    }

    fn encode<R: Request>(&self, request: &R, version: i16) -> Result<(i16, Vec<Bytes>)> {
        let mut body = Vec::new();
        request.encode(&mut body, version).map_err(|cause| self.peer.protocol::<R>(cause))?;
        Ok((version, vec![body.into()]))
    }

    /// Sends a request that is already encoded, in pieces that are written without being joined.
    pub(crate) fn send_encoded<R: Request>(
        &self,
        body: Result<(i16, Vec<Bytes>)>,
        call: Call,
    ) -> impl Future<Output = Result<R::Response>> + Send + use<R> {
        let peer = self.peer.clone();
        let queued = body.and_then(|(version, mut pieces)| {
            let id = peer.next_id.fetch_add(1, Ordering::Relaxed);
            let header = RequestHeader::default()
                .with_request_api_key(R::KEY)
                .with_request_api_version(version)
                .with_correlation_id(id)
                .with_client_id(Some(peer.client_id.clone()));
            let mut head = vec![0; 4];
            header
                .encode(&mut head, R::header_version(version))
                .map_err(|cause| peer.protocol::<R>(cause))?;
            let size = head.len() - 4 + pieces.iter().map(Bytes::len).sum::<usize>();
            (&mut head[..4]).put_u32(size as u32);
            pieces.insert(0, head.into());
            Ok((version, self.socket.exchange(id, pieces, call)))
        });
        async move {
            let (version, reply) = queued?;
            let mut frame = reply.await.map_err(|cause| peer.unreachable(cause))?;
            ResponseHeader::decode(&mut frame, R::Response::header_version(version))
                .and_then(|_| R::Response::decode(&mut frame, version))
                .map_err(|cause| peer.protocol::<R>(cause))
        }
    }

    fn unsupported<R: Request>(&self) -> Error {
        Error::Unsupported { cluster: self.peer.cluster.clone(), api: api_name::<R>() }
    }
}

pub(crate) fn api_name<R: Request>() -> String {
    ApiKey::try_from(R::KEY).map_or_else(|()| format!("API {}", R::KEY), |key| format!("{key:?}"))
}
