//! The task behind a connection: it writes whole frames, and matches each answer to its request.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, ReadBuf};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::Call;
use crate::frame::read_frame;

/// Above any batch that a broker stores, and below what the bytes of a TLS alert or an HTTP reply spell.
const MAX_RESPONSE: usize = 320 << 20;
const WITHDRAWN: &str = "a request could not leave in time, and was withdrawn";

/// A socket, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[derive(Clone, Debug)]
pub struct Socket {
    queue: mpsc::UnboundedSender<(Vec<Bytes>, Awaited)>,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    request_timeout: Duration,
    held_until: Mutex<Instant>,
    failure: OnceLock<String>,
}

#[derive(Debug)]
struct Awaited {
    correlation_id: i32,
    call: Call,
    reply: oneshot::Sender<Bytes>,
}

impl Socket {
    pub fn start(stream: Box<dyn Stream>, request_timeout: Duration) -> Self {
        let (queue, mut queued) = mpsc::unbounded_channel();
        let shared = Arc::new(Shared {
            request_timeout,
            held_until: Mutex::new(Instant::now()),
            failure: OnceLock::new(),
        });
        let socket = Self { queue, shared: shared.clone() };
        tokio::spawn(async move {
            let (reader, writer) = tokio::io::split(stream);
            let (sent, mut awaited) = mpsc::unbounded_channel();
            let _ =
                tokio::try_join!(shared.write(writer, &mut queued, sent), shared.read(reader, &mut awaited));
        });
        socket
    }

    pub fn is_open(&self) -> bool {
        self.shared.failure.get().is_none() && !self.queue.is_closed()
    }

    pub fn hold(&self, time: Duration) {
        *self.shared.held_until.lock().unwrap() = Instant::now() + time;
    }

    /// Queues a frame. The future gives the answer, or why the connection closed.
    pub fn exchange(
        &self,
        correlation_id: i32,
        frame: Vec<Bytes>,
        call: Call,
    ) -> impl Future<Output = Result<Bytes, String>> + use<> {
        let (reply, answer) = oneshot::channel();
        // If the task is gone, `reply` is dropped here and the future reports the failure.
        let _ = self.queue.send((frame, Awaited { correlation_id, call, reply }));
        let shared = self.shared.clone();
        async move {
            answer.await.map_err(|_| shared.failure.get().cloned().unwrap_or("the connection closed".into()))
        }
    }
}

impl Shared {
    /// Records the cause before any waiting request is dropped, so that each can report it.
    fn fail(&self, cause: impl ToString) {
        let _ = self.failure.set(cause.to_string());
    }

    fn held_until(&self) -> Instant {
        *self.held_until.lock().unwrap()
    }

    async fn write(
        &self,
        mut writer: impl AsyncWrite + Unpin,
        queued: &mut mpsc::UnboundedReceiver<(Vec<Bytes>, Awaited)>,
        sent: mpsc::UnboundedSender<Awaited>,
    ) -> Result<(), ()> {
        while let Some((frame, awaited)) = queued.recv().await {
            if self.held_until() > Instant::now() {
                sleep_until(self.held_until()).await;
            }
            self.write_frame(&mut writer, &frame, &awaited.call).await.map_err(|cause| self.fail(cause))?;
            let _ = sent.send(awaited);
        }
        Ok(())
    }

    async fn write_frame(
        &self,
        writer: &mut (impl AsyncWrite + Unpin),
        frame: &[Bytes],
        call: &Call,
    ) -> io::Result<()> {
        let mut slices: Vec<_> = frame.iter().map(|piece| IoSlice::new(piece)).collect();
        let mut unwritten = &mut slices[..];
        let stalled = |_| io::Error::other(format!("it took no data for {:?}", self.request_timeout));
        while !unwritten.is_empty() {
            // Before every attempt: a process that was frozen while it waited for room must not finish the frame.
            let write = poll_fn(|cx| {
                if call.not_after.as_ref().is_some_and(|limit| Instant::now() >= *limit.borrow()) {
                    return Poll::Ready(Err(io::Error::other(WITHDRAWN)));
                }
                Pin::new(&mut *writer).poll_write_vectored(cx, unwritten)
            });
            let deadline = self.held_until().max(Instant::now()) + self.request_timeout;
            match timeout_at(deadline, write).await.map_err(stalled)?? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => IoSlice::advance_slices(&mut unwritten, written),
            }
        }
        timeout(self.request_timeout, writer.flush()).await.map_err(stalled)?
    }

    async fn read(
        &self,
        reader: impl AsyncRead + Unpin,
        awaited: &mut mpsc::UnboundedReceiver<Awaited>,
    ) -> Result<(), ()> {
        let received = AtomicU64::new(0);
        let mut reader = BufReader::new(Counted { reader, count: &received });
        loop {
            // An idle connection is watched too, so that one the broker closed is not used again.
            let next = tokio::select! {
                biased;
                next = awaited.recv() => next,
                early = reader.fill_buf() => match early {
                    Ok([_, ..]) => awaited.recv().await,
                    _ => {
                        self.fail("it closed the connection");
                        return Err(());
                    }
                },
            };
            let Some(request) = next else { return Ok(()) };
            let frame = self.read_answer(&mut reader, &received, &request).await;
            let frame = frame.map_err(|cause| self.fail(cause))?;
            let _ = request.reply.send(frame);
        }
    }

    /// The time-out counts from the last byte received, so a large answer on a slow link is not a failure.
    async fn read_answer(
        &self,
        reader: &mut (impl AsyncRead + Unpin),
        received: &AtomicU64,
        request: &Awaited,
    ) -> io::Result<Bytes> {
        let limit = self.request_timeout + request.call.wait;
        let mut reading = pin!(read_frame(reader, MAX_RESPONSE));
        let frame = loop {
            let before = received.load(Ordering::Relaxed);
            match timeout(limit, &mut reading).await {
                Ok(frame) => break frame?.ok_or_else(|| io::Error::other("it closed the connection"))?,
                Err(_) if received.load(Ordering::Relaxed) > before => {}
                Err(_) if self.held_until() + limit > Instant::now() => {}
                Err(_) => return Err(io::Error::other(format!("no answer within {limit:?}"))),
            }
        };
        if frame.starts_with(&request.correlation_id.to_be_bytes()) {
            Ok(frame)
        } else {
            Err(io::Error::other("its answer belongs to no request of ours"))
        }
    }
}

/// Counts the reads that brought data.
struct Counted<'a, R> {
    reader: R,
    count: &'a AtomicU64,
}

impl<R: AsyncRead + Unpin> AsyncRead for Counted<'_, R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.reader).poll_read(cx, buf);
        if poll.is_ready() {
            self.count.fetch_add(1, Ordering::Relaxed);
        }
        poll
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::sync::watch;

    use super::*;

    #[tokio::test]
    async fn a_frame_is_not_finished_once_its_lease_has_run_out() {
        let (ours, mut broker) = tokio::io::duplex(16);
        let hour = Duration::from_secs(3600);
        let (socket, began) = (Socket::start(Box::new(ours), hour), Instant::now());
        let (lease, not_after) = watch::channel(began + hour);
        let call = Call { not_after: Some(not_after), ..Call::default() };
        let answer = socket.exchange(1, vec![vec![0; 20].into()], call);

        broker.read_exact(&mut [0; 16]).await.unwrap();
        lease.send_replace(began);
        assert_eq!(broker.read(&mut [0; 4]).await.unwrap(), 0, "the last bytes were sent");
        assert_eq!(answer.await.unwrap_err(), WITHDRAWN);
    }
}
