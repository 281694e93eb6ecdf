//! How a command ends.

use std::process::ExitCode;

use tokio_util::sync::CancellationToken;

use super::Output;

pub const EXIT_CODES: &str = "Exit codes: 0 done; 1 a check failed or an action was refused; 2 bad usage or a \
                              bad file; 3 a cluster is unreachable or refused the login.";

/// What a subcommand's `run` gives. An error has its own exit code, and is printed for it.
pub type Outcome = cutover_migrator::Result<Exit>;

/// The exit code of a command that has printed its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Unreachable = 3,
}

impl Exit {
    pub fn done_if(passed: bool) -> Self {
        if passed { Self::Done } else { Self::Failed }
    }
}

pub fn conclude(outcome: Outcome, out: Output) -> ExitCode {
    ExitCode::from(match outcome {
        Ok(exit) => exit as u8,
        Err(error) => {
            eprintln!("error: {error}");
            if out.is_json() {
                out.json(&serde_json::json!({ "error": error.to_string(), "exit_code": error.exit_code() }));
            }
            error.exit_code()
        }
    })
}

/// A token that the first Ctrl-C or SIGTERM cancels, for a command that stops in good order. The second ends
/// the process.
pub fn interrupted() -> CancellationToken {
    let token = CancellationToken::new();
    let cancel = token.clone();
    let mut signals = Signals::listen();
    tokio::spawn(async move {
        signals.next().await;
        cancel.cancel();
        signals.next().await;
        std::process::exit(130);
    });
    token
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
        Self(kinds.map(|kind| signal(kind).expect("these two signals can be caught")))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    }
}

#[cfg(not(unix))]
struct Signals;

#[cfg(not(unix))]
impl Signals {
    fn listen() -> Self {
        Self
    }

    async fn next(&mut self) {
        let _ = tokio::signal::ctrl_c().await;
    }
}
