//! The cluster's one thread, which runs every listener, connection and timer.

mod connection;
mod port;
mod shared;

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

pub(crate) use port::Port;
pub(crate) use shared::{Locked, Shared};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::state::State;
use crate::{Error, Result};

/// Tells a port to open or close, and where to say that it has.
type Switch = (bool, mpsc::Sender<Result<()>>);

pub(crate) struct Server {
    pub shared: Arc<Shared>,
    /// Each port's broker, and the way to its task.
    switches: Vec<(i32, UnboundedSender<Switch>)>,
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(state: State, ports: Vec<Port>) -> Result<Self> {
        let shared = Arc::new(Shared::new(state));
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::Thread)?;
        let mut switches = Vec::new();
        for port in ports {
            let (switch, switched) = unbounded_channel();
            switches.push((port.broker, switch));
            runtime.spawn(port.run(shared.clone(), switched));
        }
        runtime.spawn(shared.clone().keep_time());
        let (stop, stopped) = oneshot::channel();
        let run = move || drop(runtime.block_on(stopped));
        let thread = thread::Builder::new().name("fakebroker".into()).spawn(run).map_err(Error::Thread)?;
        Ok(Self { shared, switches, thread: Some((stop, thread)) })
    }

    /// Opens or closes a broker's ports, and returns once that is done.
    pub fn switch(&self, broker: i32, open: bool) -> Result<()> {
        let (done, outcomes) = mpsc::channel();
        for (_, switch) in self.switches.iter().filter(|(id, _)| *id == broker) {
            let _ = switch.send((open, done.clone()));
        }
        drop(done);
        outcomes.into_iter().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
