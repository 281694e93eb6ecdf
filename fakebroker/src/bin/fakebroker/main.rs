//! A fake Kafka cluster as a program, for tests in other languages.

mod control;
mod flags;
mod http;
mod setup;
mod shapes;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use tokio::signal;

use flags::Flags;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .with_target(false)
        .init();
    match run(Flags::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn run(flags: Flags) -> Result<()> {
    // As the first process of a container it gets no default handling of signals.
    #[cfg(unix)]
    let mut terminate = signal::unix::signal(signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = signal::windows::ctrl_close()?;

    let json = flags.json;
    let setup = flags.into_setup()?;
    let cluster = setup.start()?;
    let bootstrap = cluster.bootstrap();
    let url = setup.http_address().map(|address| http::serve(cluster.clone(), address)).transpose()?;
    let lines = match json {
        true => vec![
            json!({ "bootstrap": bootstrap, "http": url, "endpoints": control::endpoints(&cluster) })
                .to_string(),
        ],
        false => [bootstrap].into_iter().chain(url).collect(),
    };
    // One write, so that a reader who takes the first line and closes the pipe does not fail the second.
    io::stdout().write_all(format!("{}\n", lines.join("\n")).as_bytes())?;
    tokio::select! {
        interrupted = signal::ctrl_c() => interrupted?,
        _ = terminate.recv() => {}
    }
    Ok(())
}
