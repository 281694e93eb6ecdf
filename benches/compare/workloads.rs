//! The backlogs that are compared.

use cutover_wire::Codec;

#[derive(Clone, Debug)]
pub struct Workload {
    /// Also the topic's name.
    pub name: &'static str,
    pub partitions: i32,
    /// The size of all values together.
    pub megabytes: f64,
    pub value: Value,
    pub codec: Codec,
    pub shape: Shape,
    pub week_old: bool,
    pub identical: bool,
    pub source: Path,
    pub target: Path,
    /// In each cluster. Three means three replicas.
    pub brokers: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Random(usize),
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Batches of about this many stored bytes, as a producer's `batch.size` makes them.
    Batches(usize),
    /// One transaction of this many records to a batch.
    Transactions(usize),
    /// Batches of 16 KB from which the broker's cleaner has removed about a third of the records.
    Compacted,
}

/// How a tool reaches a cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Path {
    Near,
    Tls,
    /// With a round trip of 50 ms.
    Far,
}

impl Workload {
    pub fn scaled(&self, scale: f64) -> Self {
        Self { megabytes: self.megabytes * scale, ..self.clone() }
    }
}

pub fn all() -> Vec<Workload> {
    let plain = || Workload {
        name: "1kb",
        partitions: 12,
        megabytes: 2000.0,
        value: Value::Random(1000),
        codec: Codec::None,
        shape: Shape::Batches(16_384),
        week_old: false,
        identical: false,
        source: Path::Near,
        target: Path::Near,
        brokers: 1,
    };
    let json = |name, codec| Workload { name, value: Value::Json, codec, ..plain() };
    let transactions = |name| Workload { name, shape: Shape::Transactions(10), megabytes: 1000.0, ..plain() };
    let far = |name| Workload { name, target: Path::Far, megabytes: 1000.0, ..plain() };
    vec![
        plain(),
        json("json-lz4", Codec::Lz4),
        json("json-zstd", Codec::Zstd),
        Workload {
            name: "one-record-batches",
            value: Value::Random(100),
            shape: Shape::Batches(1),
            megabytes: 300.0,
            ..plain()
        },
        Workload { name: "1000-partitions", partitions: 1000, ..plain() },
        Workload { name: "1-partition", partitions: 1, ..plain() },
        transactions("transactions"),
        Workload { identical: true, megabytes: 300.0, ..transactions("transactions-identical") },
        Workload { name: "compacted", shape: Shape::Compacted, megabytes: 1500.0, ..plain() },
        Workload { name: "tls", source: Path::Tls, target: Path::Tls, megabytes: 1000.0, ..plain() },
        Workload { source: Path::Far, target: Path::Near, ..far("far-source") },
        far("far-target"),
        Workload { week_old: true, ..far("far-target-week-old") },
        Workload { target: Path::Far, megabytes: 1000.0, ..json("far-target-lz4", Codec::Lz4) },
        Workload {
            target: Path::Far,
            identical: true,
            megabytes: 12.0,
            ..transactions("far-target-identical")
        },
        Workload { name: "10000-partitions", partitions: 10_000, ..plain() },
        Workload { name: "3-replicas", brokers: 3, megabytes: 1000.0, ..plain() },
    ]
}
