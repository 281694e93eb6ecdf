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
}

pub fn run(args: Args, out: Output) -> Outcome {
    out.json(&match args.file {
        File::Link => schemars::schema_for!(LinkConfig),
    });
    Ok(Exit::Done)
}
