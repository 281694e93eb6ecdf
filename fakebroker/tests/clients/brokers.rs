//! What tells one broker from another: its id, its addresses and its rack.

use fakebroker::ResponseError::NotLeaderOrFollower;
use fakebroker::{Builder, Cluster, Listener, Record};
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::{DescribeConfigsRequest, FetchRequest, MetadataRequest};

use crate::raw::{Raw, topic};

#[test]
fn a_broker_reports_its_own_id_addresses_and_rack_as_static_settings() {
    const BROKER: i8 = 4;
    const STATIC: i8 = 4;
    let listener = Listener::named("APPS").advertised_host("kafka").advertised_port(7000);
    let builder = Cluster::builder().brokers(2).racks(["east", "west"]).listener(listener);
    let cluster = builder.start().unwrap();
    let resource =
        DescribeConfigsResource::default().with_resource_type(BROKER).with_resource_name("2".into());
    let request = DescribeConfigsRequest::default().with_resources(vec![resource]);
    let configs = Raw::connect_to(&cluster, 2).call(&request, 4).unwrap().results.remove(0).configs;
    for (name, value) in [
        ("node.id", "2"),
        ("broker.rack", "west"),
        ("listeners", &format!("APPS://{}", cluster.endpoints()[1].address)),
        ("advertised.listeners", "APPS://kafka:7001"),
    ] {
        let config = configs.iter().find(|config| config.name == *name).unwrap();
        assert_eq!((config.value.as_deref(), config.config_source), (Some(value), STATIC));
    }
}

#[test]
fn ids_count_from_the_node_id_and_racks_are_dealt_in_turn() {
    let cluster = Cluster::builder().brokers(3).config("node.id", "0").racks(["a", "b"]).start().unwrap();
    let mut raw = Raw::connect(&cluster);
    let brokers = raw.call(&MetadataRequest::default(), 12).unwrap().brokers;
    let racks: Vec<_> = brokers.iter().map(|broker| (broker.node_id.0, broker.rack.as_deref())).collect();
    assert_eq!(racks, [(0, Some("a")), (1, Some("b")), (2, Some("a"))]);

    cluster.create_topic("t").unwrap();
    cluster.move_leader("t", 0, 0).unwrap();
    assert_eq!(raw.produce(&[0], b"v"), Some(vec![0]));
}

/// Three racks, and one record that broker 1 leads.
fn spread(builder: Builder) -> Cluster {
    let cluster = builder.brokers(3).racks(["a", "b", "c"]).start().unwrap();
    cluster.create_topic("t").unwrap();
    cluster.move_leader("t", 0, 1).unwrap();
    cluster.append("t", 0, [Record::new("v")]).unwrap();
    cluster
}

/// The error code, the preferred replica, and whether records came.
fn fetch(cluster: &Cluster, broker: i32, rack: &'static str) -> (i16, i32, bool) {
    let partition = FetchPartition::default().with_partition_max_bytes(1000);
    let topic = FetchTopic::default().with_topic(topic()).with_partitions(vec![partition]);
    let request = FetchRequest::default().with_rack_id(rack.into()).with_topics(vec![topic]);
    let data =
        Raw::connect_to(cluster, broker).call(&request, 12).unwrap().responses.remove(0).partitions.remove(0);
    (data.error_code, data.preferred_read_replica.0, !data.records.unwrap_or_default().is_empty())
}

#[test]
fn with_a_selector_the_leader_sends_a_consumer_to_the_running_replica_in_its_rack() {
    let selector = "org.apache.kafka.common.replica.RackAwareReplicaSelector";
    let cluster = spread(Cluster::builder().config("replica.selector.class", selector));
    assert_eq!(fetch(&cluster, 1, "c"), (0, 3, false));
    assert_eq!(fetch(&cluster, 3, "c"), (0, -1, true));
    cluster.stop_broker(3).unwrap();
    for rack in ["a", "c", "elsewhere", ""] {
        assert_eq!(fetch(&cluster, 1, rack), (0, -1, true));
    }
}

#[test]
fn without_a_selector_only_the_leader_serves() {
    let cluster = spread(Cluster::builder());
    assert_eq!(fetch(&cluster, 1, "c"), (0, -1, true));
    assert_eq!(fetch(&cluster, 3, "c"), (NotLeaderOrFollower.code(), -1, false));
}
