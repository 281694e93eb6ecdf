//! Counts what the process holds, so it has a process to itself.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use fakebroker::{Cluster, Record};

const API_VERSIONS_V0: &[u8] = b"\0\0\0\x0a\0\x12\0\0\0\0\0\0\xff\xff";

fn use_a_cluster() {
    let cluster = Cluster::builder().brokers(3).start().unwrap();
    cluster.append("t", 0, [Record::new(vec![1; 100_000])]).unwrap();
    let mut client = TcpStream::connect(cluster.endpoints()[0].address).unwrap();
    client.write_all(API_VERSIONS_V0).and_then(|()| client.read_exact(&mut [0; 4])).unwrap();
    drop(cluster);
}

fn descriptors_and_threads() -> [usize; 2] {
    ["/proc/self/fd", "/proc/self/task"].map(|path| fs::read_dir(path).unwrap().count())
}

fn resident_pages() -> usize {
    fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_thousand_clusters_leave_no_descriptor_thread_or_memory_behind() {
    (0..20).for_each(|_| use_a_cluster());
    let (held, pages) = (descriptors_and_threads(), resident_pages());
    (0..1000).for_each(|_| use_a_cluster());
    // The kernel lists a joined thread for a moment longer.
    let started = Instant::now();
    while descriptors_and_threads().iter().zip(held).any(|(now, before)| *now > before) {
        assert!(
            started.elapsed() < Duration::from_secs(30),
            "{held:?} became {:?}",
            descriptors_and_threads()
        );
        std::thread::yield_now();
    }
    assert!(resident_pages() < pages + 1000, "{pages} pages became {}", resident_pages());
}
