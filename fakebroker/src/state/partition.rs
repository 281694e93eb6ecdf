//! A partition: its log, and the brokers that hold and lead it.

use std::cmp::Ordering;

use kafka_protocol::ResponseError::{self, FencedLeaderEpoch, NotLeaderOrFollower, UnknownLeaderEpoch};

use crate::log::Log;

/// A topic's name and a partition's index.
pub(crate) type PartitionId = (String, i32);

pub(crate) struct Partition {
    pub replicas: Vec<i32>,
    /// The running replicas or, when there is none, the one that stopped last.
    pub in_sync: Vec<i32>,
    pub leader: Option<i32>,
    pub log: Log,
}

impl Partition {
    pub fn new(replicas: Vec<i32>, running: &[i32]) -> Self {
        let mut partition = Self { in_sync: replicas.clone(), replicas, leader: None, log: Log::default() };
        partition.follow(running, false);
        partition
    }

    pub fn epoch(&self) -> i32 {
        self.log.leader_epoch()
    }

    pub fn elect(&mut self, leader: Option<i32>) {
        self.leader = leader;
        self.log.begin_epoch(self.epoch() + 1);
    }

    /// Brings the leader and the in-sync replicas in line with the brokers that are running.
    pub fn follow(&mut self, running: &[i32], allow_unclean: bool) {
        let live: Vec<_> = self.replicas.iter().copied().filter(|id| running.contains(id)).collect();
        if self.leader.is_none_or(|leader| !live.contains(&leader)) {
            let clean = live.iter().find(|id| self.in_sync.contains(id));
            let successor = clean.or(live.first().filter(|_| allow_unclean)).copied();
            if successor != self.leader {
                self.elect(successor);
            }
        }
        if self.leader.is_some() {
            self.in_sync = live;
        }
    }

    /// Whether `broker` may serve a client that believes the leader epoch to be `epoch` (-1 if it does not say).
    pub fn check_leader(&self, broker: i32, epoch: i32) -> Result<(), ResponseError> {
        self.check_replica(broker, epoch)?;
        if self.leader == Some(broker) { Ok(()) } else { Err(NotLeaderOrFollower) }
    }

    /// The same, for a read that a follower may serve.
    pub fn check_replica(&self, broker: i32, epoch: i32) -> Result<(), ResponseError> {
        match epoch.cmp(&self.epoch()) {
            _ if !self.replicas.contains(&broker) => Err(NotLeaderOrFollower),
            Ordering::Less if epoch != -1 => Err(FencedLeaderEpoch),
            Ordering::Greater => Err(UnknownLeaderEpoch),
            _ if !self.in_sync.contains(&broker) => Err(NotLeaderOrFollower),
            _ => Ok(()),
        }
    }
}
