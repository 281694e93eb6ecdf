//! Every file in `scenarios/` as a test of its own, on the fake and on real Kafka.

fn main() -> std::process::ExitCode {
    cutover_harness::test_main(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios"))
}
