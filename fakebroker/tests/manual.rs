//! The manual shows the example that `cargo test` runs. It is outside the crate, so this file is not packaged.

#[test]
fn the_manual_shows_the_example() {
    let (manual, example) = (include_str!("../../docs/fakebroker.md"), include_str!("../examples/orders.rs"));
    let shown = manual.split("```rust\n").nth(1).and_then(|rest| rest.split("```").next());
    assert_eq!(shown, example.split_once("\n\n").and_then(|(_summary, rest)| rest.split("\n#[test]").next()));
}
