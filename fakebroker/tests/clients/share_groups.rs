//! What becomes of the records that a share consumer holds when it goes away.

use std::time::Duration;

use fakebroker::{Cluster, Record};
use kafka_protocol::messages::share_fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::{GroupId, MetadataRequest, ShareFetchRequest};

use crate::raw::{PATIENCE, Raw};

/// Opens a session, and gives the delivery count of each run of records that it locks.
fn take(raw: &mut Raw, member: &'static str, wait: Duration) -> Vec<i16> {
    let topics = raw.call(&MetadataRequest::default().with_topics(None), 12).unwrap().topics;
    let topic = FetchTopic::default().with_topic_id(topics[0].topic_id);
    let request = ShareFetchRequest::default()
        .with_group_id(Some(GroupId("g".into())))
        .with_member_id(Some(member.into()))
        .with_max_wait_ms(wait.as_millis() as i32)
        .with_max_records(10)
        .with_topics(vec![topic.with_partitions(vec![FetchPartition::default()])]);
    let response = raw.call(&request, 2).unwrap();
    response.responses[0].partitions[0].acquired_records.iter().map(|run| run.delivery_count).collect()
}

#[test]
fn a_record_comes_again_when_its_holder_disconnects_and_when_its_lock_runs_out() {
    let cluster = Cluster::builder().config("group.share.record.lock.duration.ms", "600000").start().unwrap();
    cluster.create_topic("t").unwrap();
    let [mut first, mut second, mut third] = [(); 3].map(|()| Raw::connect(&cluster));
    assert_eq!(take(&mut first, "a", Duration::ZERO), [0; 0]);
    cluster.append("t", 0, [Record::new("v")]).unwrap();
    assert_eq!(take(&mut first, "a", Duration::ZERO), [1]);
    assert_eq!(take(&mut second, "b", Duration::ZERO), [0; 0]);

    drop(first);
    assert_eq!(take(&mut second, "b", PATIENCE), [2]);
    cluster.advance_timeouts(Duration::from_secs(600));
    assert_eq!(take(&mut third, "c", Duration::ZERO), [3]);
}
