//! A running process of the subject.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;

use crate::Result;
use crate::subject::Reply;

/// Dropping it kills it, and all that it started.
pub(super) struct Process {
    child: Mutex<Child>,
    output: tokio::sync::Mutex<(ChildStdout, Vec<u8>)>,
    /// The scenario has told it to end.
    is_doomed: AtomicBool,
}

impl Process {
    pub(super) fn spawn(mut command: Command, log: &Path) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log)?;
        let spawned =
            command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn();
        let mut child =
            spawned.map_err(|cause| format!("cannot run {}: {cause}", command.get_program().display()))?;
        let output = ChildStdout::from_std(child.stdout.take().expect("it is piped"))?;
        Ok(Self { child: child.into(), output: (output, Vec::new()).into(), is_doomed: false.into() })
    }

    /// False if it had ended already.
    pub(super) fn signal(&self, signal: Signal) -> bool {
        // Under the lock nobody reaps it, so its id cannot have passed to another process.
        let mut child = self.child.lock().unwrap();
        if !matches!(child.try_wait(), Ok(None)) {
            return false;
        }
        if matches!(signal, Signal::SIGKILL | Signal::SIGTERM) {
            self.is_doomed.store(true, Ordering::Relaxed);
        }
        killpg(Pid::from_raw(child.id() as i32), signal).is_ok()
    }

    pub(super) fn is_doomed(&self) -> bool {
        self.is_doomed.load(Ordering::Relaxed)
    }

    pub(super) fn status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().ok().flatten()
    }

    /// Waits for its end, and gives what it said.
    pub(super) async fn ended(&self) -> Result<(ExitStatus, Reply)> {
        let (pipe, output) = &mut *self.output.lock().await;
        pipe.read_to_end(output).await?;
        let reply = serde_json::from_slice(output)
            .unwrap_or_else(|_| Reply { report: String::from_utf8_lossy(output).into(), ..Reply::default() });
        loop {
            match self.status() {
                Some(status) => return Ok((status, reply)),
                None => tokio::time::sleep(Duration::from_millis(2)).await,
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.signal(Signal::SIGKILL) {
            let _ = self.child.lock().unwrap().wait();
        }
    }
}
