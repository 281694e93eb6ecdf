//! Rehearse a Kafka migration from scenario files, with faults.
//!
//! A [`Scenario`] states two clusters, a link, steps and expectations. A [`Rehearsal`] runs it on a
//! [backend](backend::Backend) with a [subject](subject::Subject), keeps its own history of what was
//! written, and has the checker judge that. The result is an [`Outcome`].
//!
//! To run a folder of scenario files under `cargo test`, give a test target `harness = false` and this `main`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     cutover_harness::test_main("scenarios")
//! }
//! ```
#![allow(clippy::needless_doctest_main, reason = "the example is a whole `main`")]

pub mod backend;
mod checker;
mod error;
pub mod explore;
mod history;
pub mod local;
pub mod outcome;
mod proxy;
mod rehearsal;
pub mod report;
mod run;
pub mod scenario;
pub mod snapshot;
pub mod subject;
mod suite;
mod workload;

pub use error::{Error, Result};
pub use outcome::{Outcome, Verdict};
pub use rehearsal::Rehearsal;
pub use scenario::Scenario;
pub use subject::hook;
pub use suite::test_main;
