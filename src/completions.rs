//! `cutover completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{Exit, Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub fn run(args: Args, out: Output) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "cutover", &mut script);
    out.text(String::from_utf8_lossy(&script));
    Ok(Exit::Done)
}
