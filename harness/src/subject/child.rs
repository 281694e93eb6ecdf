//! Runs Cutover as a process without a `cutover` binary: the current executable runs itself again.

use std::io::{self, Read};
use std::process::{Command, exit};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fmt};

use cutover_migrator::LinkConfig;
use nix::sys::signal::{Signal, raise};
use serde::{Deserialize, Serialize};
use tracing::field::Field;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use super::{Job, Operation, Reply, Subject, operations};
use crate::Result;
use crate::error::ensure;

/// Names the file that holds a child's orders.
const ORDERS: &str = "CUTOVER_REHEARSAL_JOB";

static IS_HOOKED: AtomicBool = AtomicBool::new(false);

/// Cutover's own migrator. `main` must call [`hook`] first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cutover;

#[derive(Serialize, Deserialize)]
struct Orders {
    operation: Operation,
    link: LinkConfig,
    die_at: Option<String>,
    patience: Duration,
}

impl Subject for Cutover {
    fn name(&self) -> &str {
        "cutover"
    }

    fn command(&self, job: &Job<'_>) -> Result<Command> {
        ensure!(IS_HOOKED.load(Ordering::Relaxed), "call `cutover_harness::hook()` at the start of `main`");
        let orders = Orders {
            operation: job.operation.clone(),
            link: job.link.clone(),
            die_at: job.die_at.map(str::to_owned),
            patience: job.patience,
        };
        let file = job.folder.join(format!("{}.json", uuid::Uuid::new_v4()));
        std::fs::write(&file, serde_json::to_vec(&orders)?)?;
        // On Linux this is still our own code after a rebuild has replaced the file.
        let executable =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
        let mut command = Command::new(executable);
        command.env(ORDERS, file);
        Ok(command)
    }
}

/// Lets this executable act as the migrator's processes. Call it at the start of `main`, outside any runtime.
///
/// In a process that a rehearsal started, it does that process's job and exits. In any other it returns.
pub fn hook() {
    IS_HOOKED.store(true, Ordering::Relaxed);
    let Some(file) = env::var_os(ORDERS) else { return };
    std::thread::spawn(|| {
        let _ = io::stdin().read_to_end(&mut Vec::new());
        exit(130);
    });
    let obey = || -> Result<_> { obey(serde_json::from_slice(&std::fs::read(file)?)?) };
    let (code, reply) =
        obey().unwrap_or_else(|error| (2, Reply { error: Some(error.0), ..Reply::default() }));
    let _ = serde_json::to_writer(io::stdout(), &reply);
    println!();
    exit(code.into());
}

fn obey(Orders { operation, link, die_at, patience }: Orders) -> Result<(u8, Reply)> {
    let level = env::var("CUTOVER_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::registry()
        .with(Targets::new().with_target("cutover", level.unwrap_or(tracing::Level::INFO)))
        .with(tracing_subscriber::fmt::layer().with_ansi(false).with_target(false).with_writer(io::stderr))
        .with(die_at.map(DieAt))
        .init();
    // The mirror's tasks race each other as they do in production. A command needs no second thread.
    let mut runtime = match operation {
        Operation::Mirror | Operation::CatchUp => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.worker_threads(2).enable_all().build()?;
    let done = runtime.block_on(operations::perform(operation, link, patience));
    runtime.shutdown_background();
    Ok(match done {
        Ok((passed, reply)) => (u8::from(!passed), reply),
        Err(error) => (error.exit_code(), Reply { error: Some(error.to_string()), ..Reply::default() }),
    })
}

/// Kills this process the moment that it logs a step. A kill from outside would land some steps later.
struct DieAt(String);

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for DieAt {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "step" && format!("{value:?}").trim_matches('"') == self.0 {
                let _ = raise(Signal::SIGKILL);
            }
        });
    }
}
