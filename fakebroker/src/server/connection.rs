//! One client's connection. Like Kafka, it serves one request at a time, in order.

use std::io;
use std::sync::Arc;

use cutover_wire::frame::read_frame;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

use super::Shared;
use crate::api::{self, Peer};

/// What Kafka allows a client that has not logged in (`sasl.server.max.receive.size`).
const LOGIN_FRAME_LIMIT: usize = 512 << 10;

pub(super) async fn run(shared: Arc<Shared>, stream: impl AsyncRead + AsyncWrite + Unpin, mut peer: Peer) {
    if let Err(error) = serve(&shared, stream, &mut peer).await
        && error.kind() == io::ErrorKind::InvalidData
    {
        tracing::warn!(broker = peer.broker, client = peer.identity.host, %error, "closing a connection");
    }
    peer.disconnect(&shared);
}

#[cfg(feature = "tls")]
pub(super) async fn run_tls(
    shared: Arc<Shared>,
    tls: crate::Tls,
    stream: tokio::net::TcpStream,
    mut peer: Peer,
) {
    match tls.accept(stream).await {
        Ok((stream, subject)) => {
            if let Some(subject) = subject {
                peer.identity.principal = format!("User:{subject}");
            }
            run(shared, stream, peer).await;
        }
        Err(error) => {
            tracing::warn!(broker = peer.broker, client = peer.identity.host, %error, "a TLS handshake failed")
        }
    }
}

async fn serve(
    shared: &Shared,
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: &mut Peer,
) -> io::Result<()> {
    let mut stream = BufReader::with_capacity(4096, stream);
    let frame_limit = shared.lock().configs.broker("socket.request.max.bytes");
    loop {
        let limit = if peer.is_logged_in() { frame_limit } else { LOGIN_FRAME_LIMIT };
        let Some(frame) = read_frame(&mut stream, limit).await? else { return Ok(()) };
        let reply = api::serve(shared, peer, frame).await?;
        stream.write_all(&reply.frame).await?;
        stream.flush().await?;
        if reply.then_close {
            return stream.shutdown().await;
        }
        if !reply.throttle.is_zero() {
            tokio::time::sleep(reply.throttle).await;
        }
    }
}
