//! Topics, records, ACLs and faults as the YAML file and the HTTP controls write them.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use fakebroker::{Acl, ApiKey, Cluster, Fault, Operation, Record, Resource, ResponseError, Topic};
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TopicShape {
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    pub config: BTreeMap<String, String>,
    /// Where every partition starts.
    pub start_offset: i64,
    pub records: Vec<RecordShape>,
}

impl TopicShape {
    pub fn create(&self, cluster: &Cluster, name: &str) -> Result<()> {
        let topic = Topic::new(name)
            .partitions(self.partitions.unwrap_or(-1))
            .replication_factor(self.replication_factor.unwrap_or(-1));
        cluster
            .create_topic(self.config.iter().fold(topic, |topic, (name, value)| topic.config(name, value)))?;
        for partition in 0..cluster.partition_count(name)? {
            cluster.start_at(name, partition, self.start_offset)?;
        }
        append(cluster, name, &self.records, Encoding::Text).map(drop)
    }
}

/// Appends each record to the partition that it names, and returns their offsets.
pub fn append(
    cluster: &Cluster,
    topic: &str,
    records: &[RecordShape],
    encoding: Encoding,
) -> Result<Vec<i64>> {
    let mut offsets = Vec::new();
    for run in records.chunk_by(|a, b| a.partition == b.partition) {
        let records = run.iter().map(|record| record.to_record(encoding)).collect::<Result<Vec<_>>>()?;
        offsets.extend(cluster.append(topic, run[0].partition, records)?);
    }
    Ok(offsets)
}

/// How keys, values and header values are written as strings.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    #[default]
    Text,
    Base64,
}

impl Encoding {
    pub fn decode(self, text: &str) -> Result<Bytes> {
        Ok(match self {
            Self::Text => text.to_owned().into(),
            Self::Base64 => {
                BASE64_STANDARD.decode(text).map_err(|error| format!("invalid base64: {error}"))?.into()
            }
        })
    }

    fn encode(self, bytes: Bytes) -> Result<String> {
        Ok(match self {
            Self::Text => String::from_utf8(bytes.into())
                .or(Err(r#"a record is not UTF-8; ask for "encoding": "base64""#))?,
            Self::Base64 => BASE64_STANDARD.encode(bytes),
        })
    }
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordShape {
    partition: i32,
    /// Ignored on the way in, so that what was read can be appended elsewhere.
    offset: Option<i64>,
    timestamp: Option<i64>,
    key: Option<String>,
    value: Option<String>,
    headers: Vec<(String, Option<String>)>,
}

impl RecordShape {
    pub fn of(record: Record, partition: i32, encoding: Encoding) -> Result<Self> {
        let encode = |bytes: Option<Bytes>| bytes.map(|bytes| encoding.encode(bytes)).transpose();
        Ok(Self {
            partition,
            offset: Some(record.offset),
            timestamp: record.timestamp,
            key: encode(record.key)?,
            value: encode(record.value)?,
            headers: record
                .headers
                .into_iter()
                .map(|(name, value)| Ok((name, encode(value)?)))
                .collect::<Result<_>>()?,
        })
    }

    fn to_record(&self, encoding: Encoding) -> Result<Record> {
        let decode = |text: &Option<String>| text.as_deref().map(|text| encoding.decode(text)).transpose();
        let mut record = Record::new("");
        (record.timestamp, record.key, record.value) =
            (self.timestamp, decode(&self.key)?, decode(&self.value)?);
        record.headers = self
            .headers
            .iter()
            .map(|(name, value)| Ok((name.clone(), decode(value)?)))
            .collect::<Result<_>>()?;
        Ok(record)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AclShape {
    principal: String,
    operation: Operation,
    resource: ResourceShape,
    #[serde(default)]
    prefixed: bool,
    #[serde(default)]
    deny: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ResourceShape {
    Topic(String),
    Group(String),
    TransactionalId(String),
    Cluster,
}

impl AclShape {
    pub fn to_acl(&self) -> Acl {
        let resource = match &self.resource {
            ResourceShape::Topic(name) => Resource::Topic(name),
            ResourceShape::Group(id) => Resource::Group(id),
            ResourceShape::TransactionalId(id) => Resource::TransactionalId(id),
            ResourceShape::Cluster => Resource::Cluster,
        };
        let acl = if self.deny { Acl::deny } else { Acl::allow }(&self.principal, self.operation, resource);
        if self.prefixed { acl.prefixed() } else { acl }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FaultShape {
    effect: EffectShape,
    api: Option<String>,
    broker: Option<i32>,
    client_id: Option<String>,
    topic: Option<String>,
    partition: Option<i32>,
    group: Option<String>,
    after: Option<u64>,
    times: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum EffectShape {
    Error(String),
    DelayMs(u64),
    ThrottleMs(u64),
    Disconnect,
    LoseReply,
}

impl FaultShape {
    pub fn into_fault(self) -> Result<Fault> {
        let mut fault = match self.effect {
            EffectShape::Error(name) => {
                let errors = (-1..=200).filter_map(ResponseError::try_from_code);
                Fault::error(
                    by_name(errors, &name)
                        .ok_or(format!("no Kafka error is called {name:?}; one is NOT_ENOUGH_REPLICAS"))?,
                )
            }
            EffectShape::DelayMs(ms) => Fault::delay(Duration::from_millis(ms)),
            EffectShape::ThrottleMs(ms) => Fault::throttle(Duration::from_millis(ms)),
            EffectShape::Disconnect => Fault::disconnect(),
            EffectShape::LoseReply => Fault::lose_reply(),
        };
        if let Some(name) = self.api {
            fault = fault.api(
                by_name(ApiKey::iter(), &name)
                    .ok_or(format!("no Kafka API is called {name:?}; one is OffsetCommit"))?,
            );
        }
        fault = match (self.topic, self.partition) {
            (Some(topic), Some(partition)) => fault.partition(topic, partition),
            (Some(topic), None) => fault.topic(topic),
            (None, Some(_)) => return Err("a fault that names a partition must name its topic".into()),
            (None, None) => fault,
        };
        fault = self.broker.into_iter().fold(fault, Fault::broker);
        fault = self.client_id.into_iter().fold(fault, Fault::client_id);
        fault = self.group.into_iter().fold(fault, Fault::group);
        Ok(fault.after(self.after.unwrap_or(0)).times(self.times.unwrap_or(u64::MAX)))
    }
}

/// Takes `NOT_COORDINATOR` and `NotCoordinator` alike.
fn by_name<T: std::fmt::Debug>(mut choices: impl Iterator<Item = T>, name: &str) -> Option<T> {
    let name = name.replace('_', "");
    choices.find(|choice| format!("{choice:?}").eq_ignore_ascii_case(&name))
}
