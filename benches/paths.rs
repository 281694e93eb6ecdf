//! The paths that a record takes, each alone: batches, the fake broker, mirroring, verifying and translating.

use std::hint::black_box;

use criterion::{BatchSize, Criterion, Throughput};
use cutover_migrator::mirror::{self, MirrorOptions};
use cutover_migrator::translation::translate;
use cutover_migrator::verify::{VerifyOptions, verify};
use cutover_migrator::{Link, LinkConfig, SourceOffset};
use cutover_wire::cluster::FetchLimits;
use cutover_wire::{Batch, BatchBuilder, Batches, ClientConfig, Codec, TopicPartition};
use fakebroker::{Cluster, Topic};
use tokio::runtime::Runtime;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `records` values of `size` bytes, at every `stride`-th offset.
fn batch(records: i32, size: usize, stride: i32, codec: Codec) -> Batch {
    let (mut builder, mut random) = (BatchBuilder::new(), fastrand::Rng::with_seed(1));
    let now = jiff::Timestamp::now().as_millisecond();
    for index in 0..records {
        builder.skip_to(index * stride);
        let value: Vec<_> = std::iter::repeat_with(|| random.u8(b'a'..b'e')).take(size).collect();
        builder.push(now, None, Some(&value), &[]);
    }
    builder.finish(codec)
}

/// A cluster whose topic `t` holds `batch` that many times in each partition.
fn source(partitions: i32, times: i64, mut batch: Batch) -> Cluster {
    let cluster = Cluster::start().unwrap();
    cluster.create_topic(Topic::new("t").partitions(partitions)).unwrap();
    for _ in 0..times {
        (0..partitions)
            .for_each(|partition| cluster.append_stored("t", partition, batch.to_bytes()).unwrap());
        batch.header.base_offset = batch.header.next_offset();
    }
    cluster
}

fn copy(runtime: &Runtime, source: &Cluster, target: &Cluster) -> Link {
    runtime.block_on(async {
        let link = Link::connect(LinkConfig::between(source.bootstrap(), target.bootstrap())).await.unwrap();
        let options = MirrorOptions { until_caught_up: true, ..MirrorOptions::default() };
        assert!(mirror::run(&link, options, Default::default()).await.unwrap().caught_up);
        link
    })
}

fn batches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("batch");
    group.throughput(Throughput::BytesDecimal(16_000));
    for codec in Codec::ALL {
        let (stored, mut scratch) = (batch(16, 1000, 1, codec), Vec::new());
        let bytes = stored.to_bytes();
        group.bench_function(format!("pass-through/{}", codec.name()), |bencher| {
            bencher.iter(|| {
                let mut batch = Batches::new(bytes.clone()).next().unwrap().unwrap();
                batch.check().unwrap();
                batch.header.base_sequence = black_box(7);
                batch.seal();
                batch.head()
            });
        });
        group.bench_function(format!("open-and-pack/{}", codec.name()), |bencher| {
            bencher.iter(|| {
                let mut builder = BatchBuilder::with_capacity(17_000);
                stored
                    .records(&mut scratch)
                    .unwrap()
                    .for_each(|record| builder.push_record(&record.unwrap()));
                builder.finish(codec)
            });
        });
    }
}

fn fake(criterion: &mut Criterion, runtime: &Runtime) {
    let mut group = criterion.benchmark_group("fake");
    let connect = |cluster: &Cluster| {
        runtime
            .block_on(cutover_wire::Cluster::connect(ClientConfig::new("fake", &cluster.bootstrap())))
            .unwrap()
    };
    group.bench_function("start-answer-drop", |bencher| bencher.iter(|| connect(&Cluster::start().unwrap())));
    let (stored, partition) = (batch(1000, 1000, 1, Codec::None), TopicPartition::new("t", 0));
    let cluster = source(1, 1, stored.clone());
    let client = connect(&cluster);
    group.throughput(Throughput::BytesDecimal(1_000_000));
    group.bench_function("produce-fetch-delete", |bencher| {
        bencher.iter(|| {
            runtime.block_on(async {
                let offset = client.produce(&partition, &stored).await.unwrap();
                client.delete_records([(partition.clone(), offset)]).await;
                client.fetch([(partition.clone(), offset)], FetchLimits::default()).await
            })
        });
    });
}

fn end_to_end(criterion: &mut Criterion, runtime: &Runtime) {
    let shapes = [
        ("1kb", 16, 1000, Codec::None),
        ("lz4", 32, 1000, Codec::Lz4),
        ("one-record-batches", 1, 100, Codec::None),
    ];
    for (name, records, size, codec) in shapes {
        let (partitions, bytes) = (12, if records == 1 { 20_000_000 } else { 200_000_000 });
        let times = bytes / (i64::from(partitions * records) * size as i64);
        let source = source(partitions, times, batch(records, size, 1, codec));
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).throughput(Throughput::BytesDecimal(bytes as u64));
        group.bench_function("mirror", |bencher| {
            let run = |target: &mut Cluster| copy(runtime, &source, target);
            bencher.iter_batched_ref(|| Cluster::start().unwrap(), run, BatchSize::PerIteration);
        });
        group.bench_function("verify", |bencher| {
            let target = Cluster::start().unwrap();
            let link = copy(runtime, &source, &target);
            bencher
                .iter(|| assert!(runtime.block_on(verify(&link, &VerifyOptions::default())).unwrap().passed));
        });
    }
}

fn offset_map(criterion: &mut Criterion, runtime: &Runtime) {
    let (source, target) = (source(1, 1000, batch(1000, 1, 2, Codec::None)), Cluster::start().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    criterion.bench_function("offset-map/open-state-and-translate-among-a-million-holes", |bencher| {
        let link = copy(runtime, &source, &target);
        bencher.iter(|| {
            runtime.block_on(translate(&link, "t", 0, SourceOffset(random.i64(0..1_999_000)))).unwrap()
        });
    });
}

fn main() {
    let (mut criterion, runtime) = (Criterion::default().configure_from_args(), Runtime::new().unwrap());
    batches(&mut criterion);
    fake(&mut criterion, &runtime);
    end_to_end(&mut criterion, &runtime);
    offset_map(&mut criterion, &runtime);
    criterion.final_summary();
}
