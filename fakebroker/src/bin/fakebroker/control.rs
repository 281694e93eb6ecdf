//! The library's controls, by name, with JSON in and out.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use fakebroker::{Cluster, FaultHandle};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::shapes::{AclShape, Encoding, FaultShape, RecordShape, TopicShape, append};

const LONGEST_WAIT: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Control {
    Cluster {},
    Topic {
        topic: String,
    },
    Group {
        group: String,
    },
    CreateTopic {
        topic: String,
        partitions: Option<i32>,
        replication_factor: Option<i16>,
        #[serde(default)]
        config: BTreeMap<String, Value>,
    },
    DeleteTopic {
        topic: String,
    },
    SetTopicConfig {
        topic: String,
        name: String,
        value: Value,
    },
    Append {
        topic: String,
        records: Vec<RecordShape>,
        #[serde(default)]
        encoding: Encoding,
    },
    AppendStored {
        topic: String,
        partition: i32,
        base64: String,
    },
    Records {
        topic: String,
        partition: Option<i32>,
        #[serde(default)]
        encoding: Encoding,
    },
    StartAt {
        topic: String,
        partition: i32,
        offset: i64,
    },
    Truncate {
        topic: String,
        partition: i32,
        offset: i64,
    },
    CommitOffset {
        group: String,
        topic: String,
        partition: i32,
        offset: i64,
    },
    Wait {
        topic: String,
        partition: i32,
        offset: i64,
        group: Option<String>,
        timeout_ms: u64,
    },
    AdvanceLogClock {
        ms: u64,
    },
    AdvanceTimeouts {
        ms: u64,
    },
    RunRetention {},
    RunCleaner {},
    ExpireProducers {},
    RollSegments {
        topic: String,
    },
    StopBroker {
        broker: i32,
    },
    StartBroker {
        broker: i32,
    },
    MoveLeader {
        topic: String,
        partition: i32,
        broker: i32,
    },
    MoveGroupCoordinator {
        group: String,
        broker: i32,
    },
    MoveTransactionCoordinator {
        transactional_id: String,
        broker: i32,
    },
    MoveCoordinators {},
    Advertise {
        address: SocketAddr,
        host: String,
        port: u16,
    },
    AddAcl(AclShape),
    RemoveAcl(AclShape),
    Inject(FaultShape),
    Fault {
        id: usize,
    },
    RemoveFault {
        id: usize,
    },
    ClearFaults {},
}

pub struct Controls {
    cluster: Arc<Cluster>,
    /// A fault's id is its place here.
    faults: Mutex<Vec<FaultHandle>>,
}

impl Controls {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        Self { cluster, faults: Mutex::default() }
    }

    pub fn apply(&self, control: Control) -> Result<Value> {
        let cluster = &*self.cluster;
        match control {
            Control::Cluster {} => return Ok(describe_cluster(cluster)),
            Control::Topic { topic } => return describe_topic(cluster, &topic),
            Control::Group { group } => return describe_group(cluster, &group),
            Control::Records { topic, partition, encoding } => {
                return read(cluster, &topic, partition, encoding);
            }
            Control::Append { topic, records, encoding } => {
                return Ok(json!({ "offsets": append(cluster, &topic, &records, encoding)? }));
            }
            Control::RemoveAcl(acl) => return Ok(json!({ "removed": cluster.remove_acl(&acl.to_acl()) })),
            Control::Fault { id } => return Ok(json!({ "fired": self.fault(id)?.fired() })),
            Control::Inject(fault) => {
                let mut faults = self.faults.lock().unwrap_or_else(PoisonError::into_inner);
                faults.push(cluster.inject(fault.into_fault()?));
                return Ok(json!({ "id": faults.len() - 1 }));
            }
            Control::CreateTopic { topic, partitions, replication_factor, config } => {
                let config = config.into_iter().map(|(name, value)| (name, setting(value))).collect();
                TopicShape { partitions, replication_factor, config, ..TopicShape::default() }
                    .create(cluster, &topic)?;
            }
            Control::Wait { topic, partition, offset, group, timeout_ms } => {
                let reached = |cluster: &Cluster| match &group {
                    Some(group) => cluster.committed_offset(group, &topic, partition),
                    None => cluster.offsets(&topic, partition).ok().map(|offsets| offsets.end),
                };
                cluster.wait_until(Duration::from_millis(timeout_ms).min(LONGEST_WAIT), |cluster| {
                    reached(cluster) >= Some(offset)
                })?;
            }
            Control::DeleteTopic { topic } => cluster.delete_topic(&topic)?,
            Control::SetTopicConfig { topic, name, value } => {
                cluster.set_topic_config(&topic, &name, &setting(value))?
            }
            Control::AppendStored { topic, partition, base64 } => {
                cluster.append_stored(&topic, partition, Encoding::Base64.decode(&base64)?)?
            }
            Control::StartAt { topic, partition, offset } => cluster.start_at(&topic, partition, offset)?,
            Control::Truncate { topic, partition, offset } => cluster.truncate(&topic, partition, offset)?,
            Control::CommitOffset { group, topic, partition, offset } => {
                cluster.commit_offset(&group, &topic, partition, offset)?
            }
            Control::AdvanceLogClock { ms } => cluster.advance_log_clock(Duration::from_millis(ms)),
            Control::AdvanceTimeouts { ms } => cluster.advance_timeouts(Duration::from_millis(ms)),
            Control::RunRetention {} => cluster.run_retention(),
            Control::RunCleaner {} => cluster.run_cleaner(),
            Control::ExpireProducers {} => cluster.expire_producers(),
            Control::RollSegments { topic } => cluster.roll_segments(&topic)?,
            Control::StopBroker { broker } => cluster.stop_broker(broker)?,
            Control::StartBroker { broker } => cluster.start_broker(broker)?,
            Control::MoveLeader { topic, partition, broker } => {
                cluster.move_leader(&topic, partition, broker)?
            }
            Control::MoveGroupCoordinator { group, broker } => {
                cluster.move_group_coordinator(&group, broker)?
            }
            Control::MoveTransactionCoordinator { transactional_id, broker } => {
                cluster.move_transaction_coordinator(&transactional_id, broker)?
            }
            Control::MoveCoordinators {} => cluster.move_coordinators(),
            Control::Advertise { address, host, port } => cluster.advertise(address, host, port)?,
            Control::AddAcl(acl) => cluster.add_acl(acl.to_acl()),
            Control::RemoveFault { id } => self.fault(id)?.remove(),
            Control::ClearFaults {} => cluster.clear_faults(),
        }
        Ok(json!({}))
    }

    fn fault(&self, id: usize) -> Result<FaultHandle> {
        let faults = self.faults.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(faults.get(id).ok_or(format!("no fault has id {id}"))?.clone())
    }
}

/// A setting may be given as a JSON number or boolean as well as a string.
fn setting(value: Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn endpoints(cluster: &Cluster) -> Value {
    let each = cluster.endpoints().into_iter();
    each.map(|endpoint| json!({ "listener": endpoint.listener, "broker": endpoint.broker, "address": endpoint.address })).collect()
}

fn describe_cluster(cluster: &Cluster) -> Value {
    json!({
        "id": cluster.id(),
        "bootstrap": cluster.bootstrap(),
        "endpoints": endpoints(cluster),
        "topics": cluster.topics(),
        "groups": cluster.groups(),
        "log_time": cluster.log_time(),
        "unsupported_requests": cluster.unsupported_requests(),
    })
}

fn describe_topic(cluster: &Cluster, topic: &str) -> Result<Value> {
    let partitions = (0..cluster.partition_count(topic)?).map(|partition| {
        let (offsets, leader) = (cluster.offsets(topic, partition)?, cluster.leader(topic, partition)?);
        Ok(json!({ "partition": partition, "leader": leader, "start_offset": offsets.start, "end_offset": offsets.end }))
    });
    Ok(json!({ "partitions": partitions.collect::<Result<Value>>()? }))
}

fn describe_group(cluster: &Cluster, group: &str) -> Result<Value> {
    let state = cluster.group_state(group).ok_or(format!("the cluster has no group {group:?}"))?;
    let mut offsets = BTreeMap::<_, BTreeMap<_, _>>::new();
    for topic in cluster.topics() {
        for partition in 0..cluster.partition_count(&topic)? {
            if let Some(offset) = cluster.committed_offset(group, &topic, partition) {
                offsets.entry(topic.clone()).or_default().insert(partition, offset);
            }
        }
    }
    let (members, coordinator) = (cluster.group_members(group), cluster.group_coordinator(group));
    Ok(json!({ "state": state, "coordinator": coordinator, "members": members, "offsets": offsets }))
}

fn read(cluster: &Cluster, topic: &str, partition: Option<i32>, encoding: Encoding) -> Result<Value> {
    let mut records = Vec::new();
    for partition in partition.map_or(0..=cluster.partition_count(topic)? - 1, |only| only..=only) {
        for record in cluster.records(topic, partition)? {
            records.push(RecordShape::of(record, partition, encoding)?);
        }
    }
    Ok(json!({ "records": records }))
}
