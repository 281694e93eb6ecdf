//! Scenario files as `cargo test` tests.

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion, Trial};
use tokio::runtime::{Handle, Runtime};

use crate::backend::{Fake, Local};
use crate::local::Distribution;
use crate::{Rehearsal, Result, Scenario, Verdict, hook, report};

/// The whole `main` of a test target with `harness = false`.
///
/// Each scenario file below `folder` becomes two tests: `fake::NAME`, and `local::NAME` on real Kafka, which is
/// ignored unless `KAFKA_HOME` is set. `SOURCE_KAFKA_HOME` gives the source another release.
pub fn test_main(folder: impl AsRef<Path>) -> ExitCode {
    hook();
    run_tests(folder.as_ref()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run_tests(folder: &Path) -> Result<ExitCode> {
    let (mut arguments, runtime) = (Arguments::from_args(), Runtime::new()?);
    let fake = Rehearsal::on(Fake);
    // A scenario mostly waits, so one thread for each core would be far too few.
    arguments.test_threads.get_or_insert(fake.jobs);

    let has_kafka = std::env::var_os("KAFKA_HOME").is_some();
    let local = Distribution::from_env().and_then(|target| {
        let source = std::env::var_os("SOURCE_KAFKA_HOME").map_or(Ok(target.clone()), Distribution::at)?;
        Ok(Rehearsal::on(Local::between(source, target)))
    });
    let local = local.map_err(crate::Error::from);

    let (mut on_fake, mut on_local) = (Vec::new(), Vec::new());
    for file in Scenario::files(folder)? {
        let name = file.strip_prefix(folder).unwrap_or(&file).with_extension("");
        let name = name.to_string_lossy().replace('/', "::");
        on_fake.push(trial(format!("fake::{name}"), &file, Ok(fake.clone()), runtime.handle()));
        // With Kafka at hand they run with or without `--ignored`, which other real-Kafka tests need.
        let real = trial(format!("local::{name}"), &file, local.clone(), runtime.handle());
        on_local.push(real.with_ignored_flag(!has_kafka || arguments.ignored));
    }
    on_fake.extend(on_local);
    Ok(libtest_mimic::run(&arguments, on_fake).exit_code())
}

fn trial(name: String, file: &Path, rehearsal: Result<Rehearsal>, runtime: &Handle) -> Trial {
    let (file, runtime) = (file.to_owned(), runtime.clone());
    Trial::ignorable_test(name, move || {
        let outcome = runtime.block_on(rehearsal?.run(&Scenario::load(&file)?));
        match outcome.verdict {
            Verdict::Passed => Ok(Completion::Completed),
            Verdict::Skipped => Ok(Completion::ignored_with(outcome.cause.unwrap_or_default())),
            Verdict::Failed => Err(report::terminal::outcome(&outcome).into()),
        }
    })
}
