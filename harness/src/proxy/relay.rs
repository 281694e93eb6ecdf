//! One connection through the proxy.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use cutover_wire::frame::read_frame;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use super::request::Head;
use super::rules::Path;
use super::{Shared, addresses};
use crate::scenario::{Effect, Fault};

const FRAME_LIMIT: usize = 512 << 20;
/// How long the broker gets to finish the requests of a client that has gone.
const LINGER: Duration = Duration::from_secs(2);

/// A request that awaits its reply.
struct Pending {
    head: Head,
    came: Instant,
    strike: Option<Strike>,
}

/// A fault that has chosen its request.
struct Strike {
    proxy: Arc<Shared>,
    number: usize,
    fault: Fault,
    fired: bool,
}

impl Strike {
    /// Gives its effect, unless the fault has lapsed while the request was on its way.
    fn fire(mut self, client: &str) -> Option<Effect> {
        let rules = self.proxy.rules.lock().unwrap();
        if rules.is_retired(self.number) {
            return None;
        }
        (self.proxy.on_fault)(&self.fault, client);
        drop(rules);
        self.fired = true;
        Some(self.fault.effect)
    }
}

impl Drop for Strike {
    fn drop(&mut self) {
        self.proxy.rules.lock().unwrap().settle(self.number, self.fired);
    }
}

struct Relay {
    proxy: Arc<Shared>,
    client: String,
}

pub(super) async fn run(
    proxy: Arc<Shared>,
    client: String,
    socket: TcpStream,
    broker: String,
) -> io::Result<()> {
    let upstream = TcpStream::connect(broker).await?;
    socket.set_nodelay(true)?;
    upstream.set_nodelay(true)?;
    let ((from_client, to_client), (from_broker, mut to_broker)) =
        (socket.into_split(), upstream.into_split());
    let (pending, awaited) = mpsc::unbounded_channel();
    let relay = Relay { proxy, client };

    // The replies may end long before the requests do: a held request outlives the client that sent it.
    let requests = relay.requests(BufReader::new(from_client), &mut to_broker, pending);
    let replies = relay.replies(BufReader::new(from_broker), to_client, awaited);
    tokio::pin!(requests, replies);
    tokio::select! {
        ended = &mut requests => {
            ended?;
            tokio::time::timeout(LINGER, replies).await?
        }
        _ = &mut replies => requests.await,
    }
}

impl Relay {
    async fn requests(
        &self,
        mut client: BufReader<OwnedReadHalf>,
        broker: &mut OwnedWriteHalf,
        pending: mpsc::UnboundedSender<Pending>,
    ) -> io::Result<()> {
        while let Some(frame) = read_frame(&mut client, FRAME_LIMIT).await? {
            let (head, came) = (Head::of(&frame)?, Instant::now());
            self.travel(frame.len()).await?;
            let mut strike = self.strike(head, &frame);
            let is_now =
                |it: &mut Strike| matches!(it.fault.effect, Effect::LoseRequest | Effect::HoldRequest);
            if let Some(strike) = strike.take_if(is_now) {
                let let_go = self.let_go();
                match strike.fire(&self.client) {
                    Some(Effect::LoseRequest) => return Err(io::ErrorKind::ConnectionAborted.into()),
                    Some(_) => let_go.await,
                    None => {}
                }
            }
            let _ = pending.send(Pending { head, came, strike });
            write_frame(broker, frame.len(), frame).await?;
        }
        Ok(())
    }

    /// Dropping `client` at the end closes our side, which makes the client close its own.
    async fn replies(
        &self,
        mut broker: BufReader<OwnedReadHalf>,
        mut client: OwnedWriteHalf,
        mut awaited: mpsc::UnboundedReceiver<Pending>,
    ) -> io::Result<()> {
        while !(awaited.is_closed() && awaited.is_empty())
            && let Some(frame) = read_frame(&mut broker, FRAME_LIMIT).await?
        {
            let correlation = (&frame[..]).try_get_i32()?;
            // A write with acks=0 is never answered.
            let mut requests = std::iter::from_fn(|| awaited.try_recv().ok());
            let request = requests.find(|request| request.head.correlation == correlation);
            let Pending { head, came, strike } = request.ok_or(io::ErrorKind::InvalidData)?;
            let frame = addresses::rewrite(&self.proxy, &self.client, head, frame)?;

            if let Some(strike) = strike {
                let let_go = self.let_go();
                match strike.fire(&self.client) {
                    Some(Effect::CutReply) => {
                        return write_frame(&mut client, frame.len(), frame.slice(..frame.len() / 2)).await;
                    }
                    Some(Effect::HoldReply) => let_go.await,
                    Some(Effect::LateReply(delay)) => sleep(delay.0).await,
                    Some(_) => return Ok(()),
                    None => {}
                }
            }
            let Path { latency, .. } = self.travel(frame.len()).await?;
            if !latency.is_zero() {
                sleep_until(came + latency).await;
            }
            write_frame(&mut client, frame.len(), frame).await?;
        }
        Ok(())
    }

    /// Takes the time that a frame needs. A partition swallows it, and the connection is dead once that heals.
    async fn travel(&self, bytes: usize) -> io::Result<Path> {
        let mut healed = self.proxy.healed.subscribe();
        let path = self.proxy.rules.lock().unwrap().path(&self.client);
        if path.partitioned {
            let _ = healed.changed().await;
            return Err(io::ErrorKind::TimedOut.into());
        }
        let time = path.transfer_time(bytes);
        if !time.is_zero() {
            let _ = tokio::time::timeout(time, healed.changed()).await;
        }
        Ok(path)
    }

    /// Ends at the first healing or release after this call.
    fn let_go(&self) -> impl Future<Output = ()> {
        let (mut healed, mut released) = (self.proxy.healed.subscribe(), self.proxy.released.subscribe());
        async move {
            let is_released =
                async { while released.changed().await.is_ok() && *released.borrow() != self.client {} };
            tokio::select! { _ = healed.changed() => {}, () = is_released => {} }
        }
    }

    fn strike(&self, head: Head, frame: &Bytes) -> Option<Strike> {
        let mut rules = self.proxy.rules.lock().unwrap();
        let (kind, topics) = rules.is_armed().then(|| head.classify(frame, &self.proxy))??;
        let (number, fault) = rules.strike(&self.client, kind, &topics)?;
        Some(Strike { proxy: self.proxy.clone(), number, fault, fired: false })
    }
}

async fn write_frame(socket: &mut OwnedWriteHalf, claimed: usize, body: Bytes) -> io::Result<()> {
    let length = (claimed as u32).to_be_bytes();
    socket.write_all_buf(&mut Buf::chain(&length[..], body)).await
}
