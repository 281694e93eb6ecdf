//! A TCP relay that delays both directions without limiting their rate, as a long link does.

use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

const ONE_WAY: Duration = Duration::from_millis(25);

pub async fn relay(listener: TcpListener, broker: String) -> std::io::Result<()> {
    loop {
        let (near, far) = (listener.accept().await?.0, TcpStream::connect(&broker).await?);
        near.set_nodelay(true)?;
        far.set_nodelay(true)?;
        let ((from_near, to_near), (from_far, to_far)) = (near.into_split(), far.into_split());
        tokio::spawn(carry(from_near, to_far));
        tokio::spawn(carry(from_far, to_near));
    }
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) {
    let (line, mut arrivals) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = BytesMut::with_capacity(1 << 20);
        while from.read_buf(&mut buffer).await.is_ok_and(|read| read > 0) {
            let _ = line.send((Instant::now() + ONE_WAY, buffer.split()));
            if buffer.capacity() < 64 << 10 {
                buffer = BytesMut::with_capacity(1 << 20);
            }
        }
    };
    let write = async move {
        while let Some((due, bytes)) = arrivals.recv().await {
            sleep_until(due).await;
            if to.write_all(&bytes).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(read, write);
}
