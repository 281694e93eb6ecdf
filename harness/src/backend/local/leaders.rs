//! Moves leaders between real brokers, as an operator would.

use cutover_wire::cluster::topic_name;
use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::elect_leaders_request::TopicPartitions;
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, ElectLeadersRequest, MetadataRequest,
};

use crate::Result;
use crate::error::ensure;

/// Prefers each partition's next replica, and holds elections until it leads.
pub(super) async fn rotate(admin: &Cluster, topic: &str) -> Result<()> {
    let describe = async || {
        let found = admin.describe_topics([topic]).await?.topics.get(topic).cloned();
        found.ok_or_else(|| crate::Error(format!("topic {topic} does not exist, so its leaders cannot move")))
    };
    let before = describe().await?;
    let rotated = before.partitions.iter().zip(0..).map(|(partition, index)| {
        let mut replicas: Vec<_> = partition.replicas.iter().copied().map(BrokerId).collect();
        let leader = replicas.iter().position(|replica| replica.0 == partition.leader).unwrap_or(0);
        replicas.rotate_left(leader + 1);
        ReassignablePartition::default().with_partition_index(index).with_replicas(Some(replicas))
    });
    let rotated =
        ReassignableTopic::default().with_name(topic_name(topic)).with_partitions(rotated.collect());
    let reassign = AlterPartitionReassignmentsRequest::default().with_topics(vec![rotated]);
    admin.call(Route::Controller, |_| reassign.clone(), |reply| reply.error_code).await?;

    let all = (0..before.partitions.len() as i32).collect();
    let all = TopicPartitions::default().with_topic(topic_name(topic)).with_partitions(all);
    let elect = ElectLeadersRequest::default().with_topic_partitions(Some(vec![all]));
    let mut retry = admin.retry();
    loop {
        admin.send(Route::Controller, &elect).await?;
        let after = describe().await?;
        if before
            .partitions
            .iter()
            .zip(&after.partitions)
            .all(|(before, after)| before.leader != after.leader)
        {
            return Ok(());
        }
        ensure!(
            retry.pause().await,
            "the leaders of topic {topic} did not move. It needs three brokers, all up"
        );
    }
}

/// Waits until a broker is in sync wherever it has a replica, so that another may crash.
pub(super) async fn await_in_sync(admin: &Cluster, broker: i32) -> Result<()> {
    let mut retry = admin.retry();
    loop {
        let metadata = admin.send(Route::Any, &MetadataRequest::default().with_topics(None)).await?;
        let mut partitions = metadata.topics.iter().flat_map(|topic| &topic.partitions);
        let id = BrokerId(broker);
        if partitions
            .all(|it| it.leader_id.0 >= 0 && it.replica_nodes.contains(&id) == it.isr_nodes.contains(&id))
        {
            return Ok(());
        }
        ensure!(retry.pause().await, "broker {broker} did not catch up after its restart");
    }
}
