//! Measures the fake beside librdkafka's mock and any other fake, all with one client, librdkafka. Linux only.
//!
//! ```sh
//! cargo bench -p fakebroker --bench peers -- ["PROGRAM ARGUMENT..."]...
//! ```
//!
//! Each broker runs in a process of its own, so that its CPU is its own. A program must start one broker, print
//! its address, and then print `first answer after 1.2ms` on standard error, timed from inside. It may add
//! `, later 0.3ms` for further clusters in the same process.

use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, iter};

use fakebroker::Cluster;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const TOPIC: &str = "bench";
const PARTITIONS: i32 = 8;
const RECORD_BYTES: usize = 1000;
/// One gigabyte.
const RECORDS: i64 = 1_000_000;
const PATIENCE: Duration = Duration::from_secs(60);

fn main() -> Result {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some("--serve-fake") => return serve_fake(),
        Some("--serve-mock") => return serve_mock(),
        // `cargo test --benches` runs this program too.
        _ if !arguments.iter().any(|argument| argument == "--bench") => return Ok(()),
        _ => {}
    }
    let own = env::current_exe()?.display().to_string();
    let mut programs =
        vec![("fakebroker", vec![&*own, "--serve-fake"]), ("librdkafka's mock", vec![&*own, "--serve-mock"])];
    let others = arguments.iter().filter(|argument| *argument != "--bench");
    programs.extend(others.map(|line| (&**line, line.split_whitespace().collect())));

    println!(
        "| Broker | Start to first answer: first cluster, later ones | A new group's first record | Produce, CPU a GB | Fetch, CPU a GB |"
    );
    println!("|---|---|---|---|---|");
    for (name, program) in programs {
        let runs =
            (0..51).map(|_| Ok(Broker::start(&program)?.starts.clone())).collect::<Result<Vec<_>>>()?;
        let column = |index: usize| median(runs.iter().map(|run| Ok(run[index])));
        let start = (0..runs[0].len()).map(column).collect::<Result<Vec<_>>>()?;
        let broker = Broker::start(&program)?;
        broker.create_topic()?;
        let produce = broker.cpu_for(|| broker.produce())?;
        let fetch = broker.cpu_for(|| broker.fetch())?;
        let group = median((0..5).map(|index| broker.first_record(&format!("group-{index}"))))?;
        println!("| {name} | {start:.2?} | {group:.2?} | {produce:.2?} | {fetch:.2?} |");
    }
    leaks()
}

fn median(times: impl Iterator<Item = Result<Duration>>) -> Result<Duration> {
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

fn parse_duration(text: &str) -> Result<Duration> {
    let (number, unit) =
        text.strip_suffix("µs").map_or((text.trim_end_matches("ms"), 1e-3), |number| (number, 1e-6));
    Ok(Duration::from_secs_f64(number.parse::<f64>()? * unit))
}

fn ask_for_versions(address: &str) -> Result {
    let mut socket = TcpStream::connect(address)?;
    socket.write_all(b"\0\0\0\x0a\0\x12\0\0\0\0\0\x01\0\0")?;
    let mut size = [0; 4];
    socket.read_exact(&mut size)?;
    Ok(socket.read_exact(&mut vec![0; u32::from_be_bytes(size) as usize])?)
}

fn serve_fake() -> Result {
    let _cluster = announce(|| Ok(Cluster::start()?), Cluster::bootstrap)?;
    stay()
}

fn serve_mock() -> Result {
    let cluster = announce(|| Ok(MockCluster::new(1)?), MockCluster::bootstrap_servers)?;
    // It has no CreateTopics.
    cluster.create_topic(TOPIC, PARTITIONS, 1)?;
    stay()
}

/// Times the process's first cluster, which also pays for loading the code, and then some more.
fn announce<C>(start: impl Fn() -> Result<C>, address: impl Fn(&C) -> String) -> Result<C> {
    let timed = || -> Result<_> {
        let started = Instant::now();
        let cluster = start()?;
        ask_for_versions(&address(&cluster))?;
        Ok((started.elapsed(), cluster))
    };
    let (first, cluster) = timed()?;
    let later = median((0..5).map(|_| Ok(timed()?.0)))?;
    println!("{}", address(&cluster));
    eprintln!("first answer after {first:?}, later {later:?}");
    Ok(cluster)
}

/// Returns when the benchmark has gone.
fn stay() -> Result {
    std::io::stdin().read_to_end(&mut Vec::new())?;
    Ok(())
}

struct Broker {
    process: Child,
    config: ClientConfig,
    /// The time to the first answer of the first cluster and, if the program says, of later ones.
    starts: Vec<Duration>,
}

impl Broker {
    fn start(program: &[&str]) -> Result<Self> {
        let mut command = Command::new(program[0]);
        command.args(&program[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut broker = Self { process: command.spawn()?, config: ClientConfig::new(), starts: Vec::new() };
        let (mut address, mut timing) = (String::new(), String::new());
        BufReader::new(broker.process.stdout.as_mut().ok_or("no output")?).read_line(&mut address)?;
        BufReader::new(broker.process.stderr.as_mut().ok_or("no output")?).read_line(&mut timing)?;
        let timing = timing.trim().trim_start_matches("first answer after ");
        broker.starts = timing.split(", later ").map(parse_duration).collect::<Result<_>>()?;
        broker.config.set("bootstrap.servers", address.trim());
        Ok(broker)
    }

    fn create_topic(&self) -> Result {
        let admin: AdminClient<_> = self.config.create()?;
        let topics = [NewTopic::new(TOPIC, PARTITIONS, TopicReplication::Fixed(1))];
        let options = AdminOptions::new().request_timeout(Some(Duration::from_secs(2)));
        // A broker that cannot do this has made the topic itself. If not, producing fails.
        let _ = tokio::runtime::Runtime::new()?.block_on(admin.create_topics(&topics, &options));
        Ok(())
    }

    fn cpu_for(&self, work: impl FnOnce() -> Result) -> Result<Duration> {
        let used = || -> Result<Duration> {
            let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
            let times = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
            Ok(Duration::from_millis(10 * times.map(str::parse::<u64>).sum::<std::result::Result<u64, _>>()?))
        };
        let before = used()?;
        work()?;
        Ok(used()? - before)
    }

    fn produce(&self) -> Result {
        let producer: BaseProducer = self.config.create()?;
        let value: Vec<u8> = iter::repeat_with(|| fastrand::u8(..)).take(RECORD_BYTES).collect();
        for index in 0..RECORDS {
            let record = BaseRecord::<(), _>::to(TOPIC).payload(&value).partition(index as i32 % PARTITIONS);
            producer.send(record).map_err(|(error, _)| error)?;
            if index % 50_000 == 49_999 {
                producer.flush(PATIENCE)?;
            }
        }
        let end = |partition| Ok(producer.client().fetch_watermarks(TOPIC, partition, PATIENCE)?.1);
        assert_eq!((0..PARTITIONS).map(end).sum::<Result<i64>>()?, RECORDS, "not every record was stored");
        Ok(())
    }

    fn consumer(&self, group: &str) -> Result<BaseConsumer> {
        let mut config = self.config.clone();
        config.set("group.id", group).set("auto.offset.reset", "earliest").set("enable.auto.commit", "false");
        Ok(config.set("fetch.queue.backoff.ms", "10").create()?)
    }

    /// The mock keeps only the end of each log, so what is there is read again until a gigabyte has passed.
    fn fetch(&self) -> Result {
        let mut left = RECORDS;
        while left > 0 {
            let (consumer, mut partitions, mut held) =
                (self.consumer("fetch")?, TopicPartitionList::new(), 0);
            for partition in 0..PARTITIONS {
                let (start, end) = consumer.fetch_watermarks(TOPIC, partition, PATIENCE)?;
                partitions.add_partition_offset(TOPIC, partition, Offset::Offset(start))?;
                held += end - start;
            }
            consumer.assign(&partitions)?;
            for _ in 0..held.min(left) {
                receive(&consumer)?;
            }
            left -= held;
        }
        Ok(())
    }

    fn first_record(&self, group: &str) -> Result<Duration> {
        let started = Instant::now();
        let consumer = self.consumer(group)?;
        consumer.subscribe(&[TOPIC])?;
        receive(&consumer)?;
        Ok(started.elapsed())
    }
}

/// A poll also returns, empty-handed, after an event such as a rebalance.
fn receive(consumer: &BaseConsumer) -> Result {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if consumer.poll(PATIENCE).transpose()?.is_some() {
            return Ok(());
        }
    }
    Err("no record came".into())
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Starts, uses and drops clusters. The first hundred let the allocator settle.
fn leaks() -> Result {
    for count in [100, 1000] {
        for _ in 0..count {
            let cluster = Cluster::start()?;
            cluster.create_topic(fakebroker::Topic::new(TOPIC))?;
            cluster.append(TOPIC, 0, [fakebroker::Record::new(vec![1; 100_000])])?;
            ask_for_versions(&cluster.bootstrap())?;
        }
        let entries = |folder| fs::read_dir(folder).map(Iterator::count);
        let (files, threads) = (entries("/proc/self/fd")?, entries("/proc/self/task")?);
        let status = fs::read_to_string("/proc/self/status")?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default().trim();
        println!("After {count} more clusters: {files} open files, {threads} threads, {resident} resident");
    }
    Ok(())
}
