//! Choosing, and checking, the brokers that hold new partitions.

use std::collections::BTreeSet;

use kafka_protocol::ResponseError::*;

use super::State;
use crate::refusal::{Verdict, refuse};

/// Kafka's controller refuses to create more in one request.
const MAX_PARTITIONS: usize = 10_000;
const MAX_PARTITIONS_IN_ALL: usize = 500_000;

impl State {
    /// Spreads `count` partitions over the brokers, with the running ones leading, starting `skip` brokers on.
    pub fn place(&self, skip: usize, count: i32, replication: i32) -> Verdict<Vec<Vec<i32>>> {
        let (running, total) = (self.running_brokers(), self.brokers.len());
        if replication < 1 {
            return refuse(
                InvalidReplicationFactor,
                "Replication factor must be larger than 0, or -1 for the default.",
            );
        }
        if count < 1 {
            return refuse(
                InvalidPartitions,
                "Number of partitions must be larger than 0, or -1 for the default.",
            );
        }
        self.check_room(count as usize)?;
        if replication as usize > total || running.is_empty() {
            let cause =
                format!("Cannot replicate {replication} time(s): only {total} broker(s) are registered.");
            return refuse(InvalidReplicationFactor, cause);
        }
        let stopped = || self.brokers.keys().filter(|id| !running.contains(id));
        let replicas = |index: usize| {
            let rotated = running.iter().cycle().skip((skip + index) % running.len()).take(running.len());
            rotated.chain(stopped()).take(replication as usize).copied().collect()
        };
        Ok((0..count as usize).map(replicas).collect())
    }

    pub fn check_room(&self, added: usize) -> Verdict {
        if added > MAX_PARTITIONS {
            return refuse(
                PolicyViolation,
                format!("At most {MAX_PARTITIONS} partitions can be created at once."),
            );
        }
        if self.partition_count + added > MAX_PARTITIONS_IN_ALL {
            return refuse(
                PolicyViolation,
                format!("fakebroker holds at most {MAX_PARTITIONS_IN_ALL} partitions."),
            );
        }
        Ok(())
    }

    pub fn check_assignment(&self, assignment: &[Vec<i32>], replication: usize) -> Verdict {
        for replicas in assignment {
            let problem = if replicas.is_empty() {
                "is empty"
            } else if replicas.iter().any(|id| !self.brokers.contains_key(id)) {
                "names a broker that is not registered"
            } else if replicas.iter().collect::<BTreeSet<_>>().len() < replicas.len() {
                "names a broker twice"
            } else if replicas.len() != replication {
                "differs in length from those of the other partitions"
            } else if !replicas.iter().any(|id| self.brokers[id].running) {
                "names no running broker"
            } else {
                continue;
            };
            return refuse(InvalidReplicaAssignment, format!("The replica list {replicas:?} {problem}."));
        }
        Ok(())
    }
}
