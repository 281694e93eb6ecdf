//! Tests of the harness through its public API.

mod local;
mod scenario;
