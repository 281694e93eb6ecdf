//! `cutover schema`.

use cutover_migrator::LinkConfig;

use crate::cli::{Exit, Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The kind of file
    #[arg(value_enum, default_value = "link")]
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    Link,
    #[cfg(feature = "rehearse")]
    Scenario,
}

pub fn run(args: Args, out: Output) -> Outcome {
    out.json(&match args.file {
        File::Link => schemars::schema_for!(LinkConfig),
        #[cfg(feature = "rehearse")]
        File::Scenario => schemars::schema_for!(cutover_harness::Scenario),
    });
    Ok(Exit::Done)
}
