//! Writes a workload's backlog, in the batches that a producer would have made of it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use cutover_wire::cluster::{FetchLimits, Markers, NewTopic, Outgoing, topic_name};
use cutover_wire::{Attributes, Batch, BatchBuilder, Call, Cluster, Route, TopicPartition};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, TransactionalId};

use crate::Result;
use crate::rig::Rig;
use crate::workloads::{Shape, Value, Workload};

const WEEK_MS: i64 = 7 * 86_400_000;

pub async fn write(rig: &Rig, workload: &Workload) -> Result<()> {
    let cluster = &rig.source;
    create(cluster, workload).await?;
    let topic = cluster.describe_topics([workload.name]).await?.topics[workload.name].clone();
    let mut maker = Maker::new(workload);
    let producer = cluster.new_producer().await?;
    let mut leaders = BTreeMap::<_, Vec<_>>::new();
    topic
        .topic_partitions()
        .zip(&topic.partitions)
        .for_each(|(name, at)| leaders.entry(at.leader).or_default().push(name));
    let (mut replies, mut sequence) = (VecDeque::new(), 0);
    while maker.made < workload.megabytes * 1e6 {
        for (&leader, partitions) in
            leaders.iter().flat_map(|(leader, all)| all.chunks(500).map(move |some| (leader, some)))
        {
            let connection = cluster.connection(Route::Broker(leader)).await?;
            let Shape::Transactions(_) = workload.shape else {
                let outgoing = |name: &TopicPartition| Outgoing {
                    partition: name.clone(),
                    topic_id: topic.id,
                    batch: maker.batch(),
                };
                replies.push_back(cluster.produce_on(
                    &connection,
                    partitions.iter().map(outgoing).collect(),
                    Call::default(),
                ));
                continue;
            };
            // A coordinator would take minutes over this many transactions. The log is the same without one.
            let data = partitions.iter().map(|name| {
                let mut batch = maker.batch();
                (batch.header.producer, batch.header.base_sequence) = (producer, sequence);
                batch.header.attributes = batch.header.attributes.with(Attributes::TRANSACTIONAL);
                batch.seal();
                PartitionProduceData::default()
                    .with_index(name.partition)
                    .with_records(Some(batch.to_bytes()))
            });
            let data = TopicProduceData::default()
                .with_name(topic_name(&topic.name))
                .with_partition_data(data.collect());
            let request = ProduceRequest::default().with_acks(-1).with_timeout_ms(30_000);
            let request = request
                .with_transactional_id(Some(TransactionalId("backlog".into())))
                .with_topic_data(vec![data]);
            let written = connection.send_as(&request, 9);
            let commit = |name: &TopicPartition| Markers {
                partition: name.clone(),
                leader_epoch: 0,
                producer,
                count: 1,
            };
            cluster
                .write_markers_on(&connection, partitions.iter().map(commit).collect(), Call::default())
                .await?;
            cluster.check(
                "a transaction",
                written.await?.responses[0].partition_responses[0].error_code,
                None,
            )?;
        }
        sequence += maker.records as i32;
        while replies.len() > 4 || (maker.made >= workload.megabytes * 1e6 && !replies.is_empty()) {
            let reply = replies.pop_front().ok_or("no reply is awaited")?;
            reply.await?.into_iter().try_for_each(|appended| appended.map(drop))?;
        }
    }
    if workload.shape == Shape::Compacted {
        compact(cluster, workload).await?;
    }
    Ok(())
}

pub async fn create(cluster: &Cluster, workload: &Workload) -> Result<()> {
    let configs = [("retention.ms".to_owned(), "-1".to_owned())].into();
    let topic = NewTopic {
        name: workload.name.into(),
        partitions: workload.partitions.min(4000),
        replication_factor: -1,
        configs,
    };
    let mut outcomes = cluster.create_topics(&[topic], false).await?;
    // A controller takes fewer than 10,000 new partitions at a time.
    for count in [8000, workload.partitions].into_iter().filter(|_| workload.partitions > 8000) {
        outcomes.extend(cluster.grow_topics(&[(workload.name.into(), count)].into(), false).await?);
    }
    outcomes.into_values().try_for_each(|outcome| outcome)?;
    // A broker lists a partition before it has opened the log.
    let partitions = (0..workload.partitions).map(|index| (TopicPartition::new(workload.name, index), None));
    Ok(cluster.epoch_ends(partitions).await.into_values().try_for_each(|end| end.map(drop))?)
}

/// Has the broker's cleaner thin every partition once, and then leave it alone.
async fn compact(cluster: &Cluster, workload: &Workload) -> Result<()> {
    let set = async |settings: &[(&str, &str)]| {
        let settings =
            settings.iter().map(|&(key, value)| (key.to_owned(), Some(value.to_owned()))).collect();
        cluster.alter_topic_configs(&[(workload.name.to_owned(), settings)].into(), false).await
    };
    set(&[("cleanup.policy", "compact"), ("max.compaction.lag.ms", "1000")]).await?;
    let partitions =
        Vec::from_iter((0..workload.partitions).map(|index| TopicPartition::new(workload.name, index)));
    let mut maker = Maker::new(workload);
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let mut thinned = true;
        for (name, fetched) in cluster
            .fetch(
                partitions.iter().map(|name| (name.clone(), 0)),
                FetchLimits { partition_max_bytes: 100_000, ..FetchLimits::default() },
            )
            .await
        {
            if fetched?.batches().flatten().all(|(batch, _)| batch.header.is_dense()) {
                // Only an append closes the active segment, which the cleaner does not touch.
                cluster.produce(&name, &maker.batch()).await?;
                thinned = false;
            }
        }
        if thinned {
            set(&[("max.compaction.lag.ms", "9000000000"), ("min.compaction.lag.ms", "86400000")]).await?;
            return Ok(());
        }
    }
}

struct Maker<'a> {
    workload: &'a Workload,
    random: fastrand::Rng,
    values: Vec<Vec<u8>>,
    /// In each batch.
    records: usize,
    /// The size of the values so far.
    made: f64,
}

impl<'a> Maker<'a> {
    fn new(workload: &'a Workload) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        // More than any codec's window, so that merging batches finds no repeats.
        let values = std::iter::repeat_with(|| value(workload.value, &mut random)).take(200_000).collect();
        let mut maker = Self { workload, random, values, records: 64, made: 0.0 };
        let stored = |maker: &mut Self| maker.batch().size() / maker.records;
        maker.records = match workload.shape {
            Shape::Batches(bytes) => (bytes / stored(&mut maker)).max(1),
            Shape::Compacted => 16_384 / stored(&mut maker),
            Shape::Transactions(records) => records,
        };
        maker
    }

    fn batch(&mut self) -> Batch {
        let mut builder = BatchBuilder::new();
        let time = jiff::Timestamp::now().as_millisecond() - if self.workload.week_old { WEEK_MS } else { 0 };
        for _ in 0..self.records {
            let key = if self.random.u8(..3) == 0 { self.random.u64(..100) } else { self.random.u64(..) }
                .to_be_bytes();
            let value = &self.values[self.random.usize(..self.values.len())];
            builder.push(time, (self.workload.shape == Shape::Compacted).then_some(&key), Some(value), &[]);
            self.made += value.len() as f64;
        }
        builder.finish(self.workload.codec)
    }
}

fn value(kind: Value, random: &mut fastrand::Rng) -> Vec<u8> {
    let Value::Random(size) = kind else {
        let item = |random: &mut fastrand::Rng| serde_json::json!({ "sku": format!("SKU-{:06}", random.u32(..50_000)), "quantity": random.u8(1..9), "price_cents": random.u32(99..20_000) });
        let items: Vec<_> = (0..random.usize(1..8)).map(|_| item(random)).collect();
        let order = serde_json::json!({
            "order_id": format!("{:016x}", random.u64(..)),
            "customer_id": random.u32(..1_000_000),
            "status": random.choice(["created", "paid", "packed", "shipped", "delivered"]),
            "currency": random.choice(["EUR", "USD", "GBP"]),
            "created_at": 1_700_000_000_000 + random.u64(..86_400_000),
            "shipping": { "method": random.choice(["standard", "express"]), "postcode": random.u32(10_000..99_999) },
            "items": items,
        });
        return order.to_string().into_bytes();
    };
    std::iter::repeat_with(|| random.u8(b'A'..=b'Z')).take(size).collect()
}
