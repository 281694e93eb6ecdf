//! Bad input ends its own connection and nothing else.

use std::io::Write;

use cutover_wire::{Batch, BatchBuilder, Codec};
use fakebroker::ResponseError::{PolicyViolation, UnsupportedVersion};
use fakebroker::{Cluster, Release};
use kafka_protocol::messages::{
    AddRaftVoterRequest, DeleteGroupsRequest, GroupId, MetadataRequest, ProduceRequest,
};

use crate::raw::{Raw, batch, produce_request};

fn closes_only_its_connection(send: impl FnOnce(&mut Raw)) {
    let cluster = Cluster::start().unwrap();
    cluster.create_topic("t").unwrap();
    let (mut bystander, mut offender) = (Raw::connect(&cluster), Raw::connect(&cluster));
    send(&mut offender);
    assert!(offender.read::<MetadataRequest>(0).is_none());
    assert_eq!(bystander.produce(&[0], b"v"), Some(vec![0]));
    assert_eq!(cluster.offsets("t", 0).unwrap(), 0..1);
}

#[test]
fn malformed_frames() {
    let metadata_with_a_huge_array = b"\0\x03\0\x01\0\0\0\0\xff\xff\x7f\xff\xff\xff";
    for frame in
        [&b""[..], b"\0\x03\0", b"\x7f\0\0\0\0\0\0\0", b"\0\x03\0\x63\0\0\0\0", metadata_with_a_huge_array]
    {
        closes_only_its_connection(|raw| raw.write_frame(frame));
    }
}

#[test]
fn an_oversized_frame() {
    closes_only_its_connection(|raw| raw.0.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap());
}

#[test]
fn a_request_of_millions_of_tiny_fields() {
    let request = DeleteGroupsRequest::default().with_groups_names(vec![GroupId::default(); 2_100_000]);
    closes_only_its_connection(|raw| raw.write(&request, 2));
}

#[test]
fn a_compression_bomb() {
    let mut builder = BatchBuilder::new();
    builder.push(-1, None, None, &[]);
    let mut bomb = builder.finish(Codec::Zstd);
    bomb.payload = Codec::Zstd.compress(vec![0; 1 << 20]).repeat((Batch::MAX_OPENED_SIZE >> 20) + 1).into();
    bomb.seal();
    closes_only_its_connection(|raw| raw.write(&produce_request(&[0], bomb.to_bytes()), 9));
}

#[test]
fn a_request_before_the_login_is_not_served() {
    let cluster = Cluster::builder().user("app", "secret").start().unwrap();
    cluster.create_topic("t").unwrap();
    assert_eq!((Raw::connect(&cluster).produce(&[0], b"v"), cluster.offsets("t", 0).unwrap()), (None, 0..0));
}

#[test]
fn an_unsupported_request_is_answered_and_noted() {
    let cluster = Cluster::builder().release(Release::V2_1).start().unwrap();
    cluster.create_topic("t").unwrap();
    let mut raw = Raw::connect(&cluster);
    assert_eq!(raw.call(&AddRaftVoterRequest::default(), 0).unwrap().error_code, UnsupportedVersion.code());
    assert_eq!(raw.produce(&[0], b"v"), Some(vec![UnsupportedVersion.code()]));
    assert_eq!(cluster.unsupported_requests(), ["AddRaftVoter v0", "Produce v9"]);
}

#[test]
fn past_the_memory_limit_writes_fail_until_records_are_deleted() {
    let cluster = Cluster::builder().memory_limit(1500).start().unwrap();
    cluster.create_topic("t").unwrap();
    let (mut raw, request): (_, ProduceRequest) =
        (Raw::connect(&cluster), produce_request(&[0], batch(&[0; 1000])));
    let mut write = || raw.call(&request, 9).unwrap().responses.remove(0).partition_responses.remove(0);
    assert_eq!(write().error_code, 0);
    let refused = write();
    assert_eq!(refused.error_code, PolicyViolation.code());
    assert!(refused.error_message.unwrap().contains("memory limit is 1500"));
    cluster.start_at("t", 0, 1).unwrap();
    assert_eq!(write().base_offset, 1);
}
