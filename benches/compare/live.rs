//! A mirror that is caught up, and several that share a link.

use std::time::{Duration, Instant};

use cutover_wire::cluster::{FetchFrom, FetchLimits, FetchSession};
use cutover_wire::{BatchBuilder, Call, Codec, Route, TopicPartition};

use crate::process::Process;
use crate::rig::Rig;
use crate::tools::cutover;
use crate::workloads::{self, Workload};
use crate::{Result, backlog, digest, measure};

pub async fn run(rig: &Rig, chosen: impl Fn(&str) -> bool) -> Result<()> {
    let plain = workloads::all().remove(0);
    if chosen("workers") {
        workers(rig, &Workload { name: "workers", megabytes: 600.0, ..plain.clone() }).await?;
    }
    if chosen("latency") {
        let workload = Workload { name: "latency", megabytes: 50.0, ..plain.clone() };
        let _mirror = caught_up(rig, &workload).await?;
        latency(rig, &workload).await?;
    }
    if chosen("idle") {
        let mirror =
            caught_up(rig, &Workload { name: "idle", partitions: 10_000, megabytes: 100.0, ..plain }).await?;
        tokio::time::sleep(Duration::from_secs(15)).await;
        let (since, before) = (Instant::now(), mirror.cpu()?);
        tokio::time::sleep(Duration::from_secs(60)).await;
        let share = (mirror.cpu()? - before) / since.elapsed().as_secs_f64() * 100.0;
        println!(
            "\nIdle at 10,000 partitions: {share:.2}% of a core, peak {:.0} MiB",
            mirror.memory().unwrap_or(0.0)
        );
    }
    Ok(())
}

async fn caught_up(rig: &Rig, workload: &Workload) -> Result<Process> {
    backlog::write(rig, workload).await?;
    backlog::create(&rig.target, workload).await?;
    let job = rig.job(workload, &digest::Digest::default(), 0);
    if !cutover("mirror", &job, rig.folder())?.arg("--until-caught-up").output()?.status.success() {
        return Err("the mirror did not catch up".into());
    }
    Process::start(cutover("mirror", &job, rig.folder())?)
}

/// From just before a record is sent to the source until a consumer has it from the target, at 500 records a second.
async fn latency(rig: &Rig, workload: &Workload) -> Result<()> {
    const RECORDS: usize = 15_000;
    const WARM_UP: usize = 5000;
    let topic = rig.target.describe_topics([workload.name]).await?.topics[workload.name].clone();
    let (mut session, origin) = (FetchSession::default(), Instant::now());
    for (name, end) in rig.target.epoch_ends(topic.topic_partitions().map(|name| (name, None))).await {
        session.want(
            &name,
            Some(FetchFrom { topic_id: topic.id, leader_epoch: -1, offset: end?, min_bytes: 0 }),
        );
    }
    let write = async {
        let mut pace = tokio::time::interval(Duration::from_millis(2));
        for index in 0..RECORDS as i32 {
            pace.tick().await;
            let (mut builder, sent) = (BatchBuilder::new(), origin.elapsed().as_secs_f64().to_be_bytes());
            builder.push(jiff::Timestamp::now().as_millisecond(), Some(&sent), Some(&[0; 1000]), &[]);
            rig.source
                .produce(
                    &TopicPartition::new(workload.name, index % workload.partitions),
                    &builder.finish(Codec::None),
                )
                .await?;
        }
        Result::Ok(())
    };
    let read = async {
        let (connection, wait) = (rig.target.connection(Route::Broker(0)).await?, Duration::from_millis(500));
        let (mut delays, mut scratch) = (Vec::new(), Vec::new());
        while delays.len() < RECORDS {
            let response =
                connection.send_with(&session.request(FetchLimits::default(), wait), Call::default()).await?;
            for (name, from, _, fetched) in session.receive(Some(response)) {
                for (batch, _) in fetched.batches().flatten() {
                    for record in batch.records(&mut scratch)? {
                        let sent = f64::from_be_bytes(record?.key.unwrap_or_default().try_into()?);
                        delays.push((origin.elapsed().as_secs_f64() - sent) * 1000.0);
                    }
                    session.want(&name, Some(FetchFrom { offset: batch.header.next_offset(), ..from }));
                }
            }
        }
        Result::Ok(delays.split_off(WARM_UP))
    };
    let ((), mut delays) = tokio::try_join!(write, read)?;
    delays.sort_by(f64::total_cmp);
    let [median, high] = [50, 99].map(|percent| delays[delays.len() * percent / 100]);
    println!(
        "\nFrom the source's producer to the target's consumer: median {median:.1} ms, 99th percentile {high:.1} ms"
    );
    Ok(())
}

async fn workers(rig: &Rig, workload: &Workload) -> Result<()> {
    backlog::write(rig, workload).await?;
    let expected = digest::read(&rig.source, workload.name).await?;
    let mut rates = Vec::new();
    for count in [1, 3] {
        backlog::create(&rig.target, workload).await?;
        let start = |_| {
            let mut command = cutover("mirror", &rig.job(workload, &expected, count), rig.folder())?;
            command.args(["--rate-limit", "20MB/s"]);
            Process::start(command)
        };
        let processes = (0..count).map(start).collect::<Result<Vec<_>>>()?;
        rates.push(measure::watch(rig, &processes, workload, &expected).await?.rate);
        if digest::read(&rig.target, workload.name).await?.contents() != expected.contents() {
            return Err(format!("the copy that {count} workers made differs").into());
        }
        drop(processes);
        rig.clear_target().await?;
    }
    let (one, three) = (rates[0], rates[1]);
    println!(
        "\nLimited to 20 MB/s each: one worker {one:.1} MB/s, three {three:.1} MB/s, {:.2} times",
        three / one
    );
    Ok(())
}
