//! Everything that a cluster knows. Nothing here does I/O or reads a clock: `now` is set from outside.

mod brokers;
mod coordinators;
mod partition;
mod placement;
mod timers;
mod topics;
mod transactions;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use brokers::{Address, Broker};
pub(crate) use coordinators::{Coordinated, OFFSETS_TOPIC};
use kafka_protocol::ResponseError::PolicyViolation;
pub(crate) use partition::{Partition, PartitionId};
pub(crate) use timers::Sweep;
pub(crate) use topics::{METADATA_TOPIC, NewTopic, Topic, check_topic_name, is_internal};
use uuid::Uuid;

use crate::acl::Authorizer;
use crate::clock::Now;
use crate::config::{Configs, Owner, Values};
use crate::credentials::Credentials;
use crate::fault::Faults;
use crate::group::Group;
use crate::log::Settings;
use crate::quota::Quotas;
use crate::refusal::{Verdict, refuse};
use crate::release::Release;
use crate::transaction::Transaction;

#[derive(Default)]
pub(crate) struct State {
    pub now: Now,
    pub cluster_id: String,
    pub release: Release,
    pub brokers: BTreeMap<i32, Broker>,
    pub topics: BTreeMap<String, Topic>,
    topic_names: HashMap<Uuid, String>,
    metric_names: HashMap<String, String>,
    partition_count: usize,
    pub configs: Configs,
    pub authorizer: Authorizer,
    pub credentials: Credentials,
    pub quotas: Quotas,
    pub groups: BTreeMap<String, Group>,
    pub transactions: BTreeMap<String, Transaction>,
    /// The groups in which each producer id has offsets that wait for its transaction.
    pub pending_groups: HashMap<i64, BTreeSet<String>>,
    next_producer_id: i64,
    pub faults: Faults,
    pub unsupported: BTreeSet<String>,
    pub memory_limit: usize,
    /// Never less than the bytes in all logs.
    stored_estimate: usize,
    /// When each [`Sweep`] last ran.
    swept_at: [i64; Sweep::ALL.len()],
    /// Nothing is due before this time on the timer clock.
    pub alarm: i64,
    /// Set when something changed that a parked fetch may be waiting for.
    pub stirred: bool,
}

impl State {
    pub fn new_producer_id(&mut self) -> i64 {
        self.next_producer_id += 1;
        self.next_producer_id - 1
    }

    pub fn set_configs(&mut self, owner: Owner, values: Values) {
        self.configs.replace(owner.clone(), values);
        let concerned = match owner {
            Owner::Topic(name) => vec![name],
            Owner::Broker(_) | Owner::AllBrokers => self.topics.keys().cloned().collect(),
            Owner::Group(_) | Owner::ClientMetrics(_) => return,
        };
        let mut may_elect = false;
        for name in concerned {
            if let Some(topic) = self.topics.get_mut(&name) {
                topic.settings = Settings::of(&name, &self.configs);
                may_elect |= topic.partitions.iter().any(|partition| partition.leader.is_none());
            }
        }
        if may_elect {
            self.elect_missing_leaders();
        }
        self.wake_at(self.next_sweep());
    }

    pub fn stored_bytes(&self) -> usize {
        self.partitions().map(|(_, partition)| partition.log.size()).sum()
    }

    /// Counts `bytes` more of records against the memory limit.
    pub fn reserve(&mut self, bytes: usize) -> Verdict {
        if self.stored_estimate + bytes > self.memory_limit {
            self.stored_estimate = self.stored_bytes();
        }
        if self.stored_estimate + bytes > self.memory_limit {
            let cause = format!(
                "fakebroker holds {} bytes of records, and its memory limit is {}. Raise the limit or delete records.",
                self.stored_estimate, self.memory_limit
            );
            tracing::warn!("{cause}");
            return refuse(PolicyViolation, cause);
        }
        self.stored_estimate += bytes;
        Ok(())
    }
}
