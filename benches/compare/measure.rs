//! Watches a tool's process and the target's ends.

use std::process::Command;
use std::time::{Duration, Instant};

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Isolation, OffsetAt};

use crate::Result;
use crate::digest::Digest;
use crate::process::Process;
use crate::rig::Rig;
use crate::workloads::Workload;

/// The clock starts when this much is copied, which leaves out start-up, and a JVM's worst moments.
const WARM_UP: f64 = 0.2;
const STALLED: Duration = Duration::from_secs(90);

#[derive(Clone, Copy)]
pub struct Figures {
    /// MB of keys and values a second.
    pub rate: f64,
    /// The tool's CPU-seconds for each GB of them.
    pub cpu: f64,
    /// Its peak resident memory, in MiB.
    pub memory: f64,
}

pub async fn copy(rig: &Rig, command: Command, workload: &Workload, expected: &Digest) -> Result<Figures> {
    watch(rig, &[Process::start(command)?], workload, expected).await
}

/// Measures a copy that `processes` make together.
pub async fn watch(
    rig: &Rig,
    processes: &[Process],
    workload: &Workload,
    expected: &Digest,
) -> Result<Figures> {
    let partitions =
        Vec::from_iter((0..workload.partitions).map(|index| TopicPartition::new(workload.name, index)));
    let total = if workload.identical { expected.offsets } else { expected.records() } as f64;
    let (mut first, mut last, mut memory) = (None, (Instant::now(), 0.0), 0.0);
    loop {
        // Asking costs the brokers time for each partition.
        tokio::time::sleep(Duration::from_millis(10) + Duration::from_micros(50) * partitions.len() as u32)
            .await;
        memory = processes.iter().filter_map(Process::memory).fold(memory, f64::max);
        let ends = rig.target.offsets(partitions.clone(), OffsetAt::Latest, Isolation::Uncommitted).await;
        let (now, done) = (Instant::now(), ends.into_values().flatten().sum::<i64>() as f64 / total);
        let cpu = processes.iter().map(Process::cpu).sum::<Result<f64>>()?;
        match first {
            None if done >= 1.0 => return Err("the copy was too quick to measure: raise --scale".into()),
            None if done >= WARM_UP => first = Some((now, done, cpu)),
            Some((since, before, cpu_before)) if done >= 1.0 => {
                let megabytes = expected.bytes as f64 * (1.0 - before) / 1e6;
                let rate = megabytes / (now - since).as_secs_f64();
                return Ok(Figures { rate, cpu: (cpu - cpu_before) / megabytes * 1000.0, memory });
            }
            _ if done > last.1 => last = (now, done),
            _ if now > last.0 + STALLED => {
                return Err(format!("{}: stalled at {done:.2}", workload.name).into());
            }
            _ => {}
        }
    }
}

/// Measures a verification, which must pass. Its start-up is what a run that compares no records takes.
pub fn verification(command: impl Fn() -> Result<Command>, expected: &Digest) -> Result<Figures> {
    let run = |flags: &[&str]| -> Result<_> {
        let (mut command, started) = (command()?, Instant::now());
        command.args(flags);
        let (cpu, memory) = Process::start(command)?.finish()?;
        Ok((started.elapsed().as_secs_f64(), cpu, memory))
    };
    let ((time, cpu, memory), start_up) = (run(&[])?, run(&["--offsets-only"])?);
    let megabytes = expected.bytes as f64 / 1e6;
    Ok(Figures {
        rate: megabytes / (time - start_up.0),
        cpu: (cpu - start_up.1) / megabytes * 1000.0,
        memory,
    })
}
