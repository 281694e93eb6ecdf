//! Each kind of injected fault, and how far it reaches.

use std::time::Duration;

use fakebroker::ResponseError::{CoordinatorLoadInProgress, NotEnoughReplicas, UnknownMemberId};
use fakebroker::{ApiKey, Cluster, Fault, Topic};
use kafka_protocol::messages::{GroupId, HeartbeatRequest, ProduceRequest};

use crate::raw::{PATIENCE, Raw, batch, produce_request};

fn cluster() -> Cluster {
    let cluster = Cluster::start().unwrap();
    cluster.create_topic(Topic::new("t").partitions(2)).unwrap();
    cluster
}

fn ends(cluster: &Cluster) -> [i64; 2] {
    [0, 1].map(|partition| cluster.offsets("t", partition).unwrap().end)
}

#[test]
fn an_error_hits_only_its_partition_and_only_its_turn() {
    let cluster = cluster();
    let fault = cluster.inject(Fault::error(NotEnoughReplicas).partition("t", 1).after(1).times(1));
    let mut raw = Raw::connect(&cluster);
    let codes = [(); 3].map(|()| raw.produce(&[0, 1], b"v").unwrap());
    assert_eq!(codes, [[0, 0], [0, NotEnoughReplicas.code()], [0, 0]]);
    assert_eq!((fault.fired(), ends(&cluster)), (1, [3, 2]));
}

#[test]
fn an_error_for_one_group_spares_the_others_and_ends_when_removed() {
    let cluster = cluster();
    let fault = cluster.inject(Fault::error(CoordinatorLoadInProgress).group("a"));
    let mut raw = Raw::connect(&cluster);
    let mut beat = |id: &'static str| {
        raw.call(&HeartbeatRequest::default().with_group_id(GroupId(id.into())), 4).unwrap().error_code
    };
    assert_eq!([beat("a"), beat("b")], [CoordinatorLoadInProgress.code(), UnknownMemberId.code()]);
    fault.remove();
    assert_eq!(beat("a"), UnknownMemberId.code());
}

#[test]
fn a_disconnect_loses_the_write_and_a_lost_reply_does_not() {
    for (fault, end) in [(Fault::disconnect(), 0), (Fault::lose_reply(), 1)] {
        let cluster = cluster();
        cluster.inject(fault.api(ApiKey::Produce));
        assert_eq!((Raw::connect(&cluster).produce(&[0], b"v"), ends(&cluster)), (None, [end, 0]));
    }
}

#[test]
fn a_delay_holds_up_its_own_connection_only() {
    let cluster = cluster();
    let fault = cluster.inject(Fault::delay(Duration::from_secs(3600)).partition("t", 0));
    let mut held = Raw::connect(&cluster);
    held.write(&produce_request(&[0], batch(b"v")), 9);
    cluster.wait_until(PATIENCE, |_| fault.fired() == 1).unwrap();
    assert_eq!((Raw::connect(&cluster).produce(&[1], b"v"), ends(&cluster)), (Some(vec![0]), [0, 1]));
    drop(cluster);
    assert!(held.read::<ProduceRequest>(9).is_none());
}

#[test]
fn a_throttle_is_reported_and_the_write_lands() {
    let cluster = cluster();
    cluster.inject(Fault::throttle(Duration::from_secs(7)).topic("t"));
    let response = Raw::connect(&cluster).call(&produce_request(&[0], batch(b"v")), 9).unwrap();
    assert_eq!((response.throttle_time_ms, ends(&cluster)), (7000, [1, 0]));
}
