//! The mirror's memory, and how much of its map is read, with ten million holes in a link.
//!
//! It runs on the fake, which can be handed a thinned log and can count the fetches of one topic.

use std::process::Command;
use std::time::{Duration, Instant};

use cutover_wire::{BatchBuilder, Codec};
use fakebroker::{ApiKey, Cluster, Fault, Topic};

use crate::Result;
use crate::process::Process;

const PARTITIONS: i32 = 10;
const HOLES_EACH: i64 = 1_000_000;

pub fn run() -> Result<()> {
    let (source, target) = (Cluster::start()?, Cluster::start()?);
    source.create_topic(Topic::new("holes").partitions(PARTITIONS))?;
    let mut builder = BatchBuilder::new();
    for delta in (1..2000).step_by(2) {
        builder.skip_to(delta);
        builder.push(source.log_time(), None, Some(b"ten bytes."), &[]);
    }
    let mut batch = builder.finish(Codec::None);
    while batch.header.base_offset < 2 * HOLES_EACH {
        (0..PARTITIONS)
            .try_for_each(|partition| source.append_stored("holes", partition, batch.to_bytes()))?;
        batch.header.base_offset = batch.header.next_offset();
    }
    let cutover = |words: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cutover"));
        command.args(words).args([
            "--source",
            &source.bootstrap(),
            "--target",
            &target.bootstrap(),
            "--log-level",
            "warn",
        ]);
        Process::start(command)?.finish()
    };

    let started = Instant::now();
    let (_, memory) = cutover(&["mirror", "--until-caught-up"])?;
    let chunks = target.offsets("_cutover-default-map", 0)?.end;
    println!(
        "\nTen million holes: mirrored in {:.1?}, peak {memory:.0} MiB, {chunks} chunks",
        started.elapsed()
    );
    let reads = target.inject(Fault::delay(Duration::ZERO).api(ApiKey::Fetch).topic("_cutover-default-map"));
    cutover(&["mirror", "--until-caught-up"])?;
    let by_restart = reads.fired();
    (0..PARTITIONS).try_for_each(|partition| source.commit_offset("group", "holes", partition, 700_000))?;
    cutover(&["groups", "sync", "--execute"])?;
    if target.committed_offset("group", "holes", 0) != Some(350_000) {
        return Err("the group was not translated exactly".into());
    }
    println!(
        "Chunks read: {by_restart} by a restart, {} by syncing a group on {PARTITIONS} partitions",
        reads.fired() - by_restart
    );
    Ok(())
}
