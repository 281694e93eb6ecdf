//! One listening socket and the connections that it accepted.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use super::{Shared, Switch, connection};
use crate::api::Peer;
use crate::{Endpoint, Error, Listener, Result};

pub(crate) struct Port {
    pub broker: i32,
    pub address: SocketAddr,
    index: usize,
    listener: Listener,
    /// Listening already, so that a client can connect before the thread runs.
    opened: Option<std::net::TcpListener>,
}

impl Port {
    pub fn open(broker: i32, index: usize, listener: Listener, address: SocketAddr) -> Result<Self> {
        let open = || {
            let socket = listen(address)?;
            Ok(Self { broker, address: socket.local_addr()?, index, listener, opened: Some(socket) })
        };
        open().map_err(|source| Error::Listen { address, source })
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint { listener: self.listener.name.clone(), broker: self.broker, address: self.address }
    }

    pub(super) async fn run(mut self, shared: Arc<Shared>, mut switched: UnboundedReceiver<Switch>) {
        let mut socket = self.opened.take().and_then(|opened| TcpListener::from_std(opened).ok());
        let (mut connections, mut reservation) = (JoinSet::new(), None);
        loop {
            tokio::select! {
                Some((stream, address)) = accept(socket.as_ref()) => {
                    let peer = Peer::new(self.broker, self.index, address.ip(), self.listener.sasl);
                    #[cfg(feature = "tls")]
                    if let Some(tls) = self.listener.tls.clone() {
                        connections.spawn(connection::run_tls(shared.clone(), tls, stream, peer));
                        continue;
                    }
                    connections.spawn(connection::run(shared.clone(), stream, peer));
                }
                Some(_) = connections.join_next() => {}
                switch = switched.recv() => {
                    let Some((open, done)) = switch else { return };
                    let mut outcome = Ok(());
                    if open && socket.is_none() {
                        drop(reservation.take());
                        outcome = listen(self.address).and_then(TcpListener::from_std).map(|new| socket = Some(new));
                    } else if !open && socket.take().is_some() {
                        reservation = reserve(self.address).ok();
                        connections.shutdown().await;
                    }
                    let _ = done.send(outcome.map_err(|source| Error::Listen { address: self.address, source }));
                }
            }
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = std::net::TcpListener::bind(address)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Holds a stopped broker's port without listening: clients are refused, and nobody else is given the port.
fn reserve(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

async fn accept(socket: Option<&TcpListener>) -> Option<(TcpStream, SocketAddr)> {
    loop {
        match socket?.accept().await.and_then(|accepted| accepted.0.set_nodelay(true).map(|()| accepted)) {
            Ok(accepted) => return Some(accepted),
            Err(error) => {
                // Usually the process is out of file descriptors, which trying again at once would not mend.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
    }
}
