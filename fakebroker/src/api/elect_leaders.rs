//! ElectLeaders, v0-2.
//!
//! Replicas share one log, so an unclean election loses nothing; `Cluster::truncate` does.

use kafka_protocol::ResponseError::{
    ElectionNotNeeded, EligibleLeadersNotAvailable, PreferredLeaderNotAvailable,
};
use kafka_protocol::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use kafka_protocol::messages::{ElectLeadersRequest, ElectLeadersResponse};

use super::call::Gate;
use super::{Call, text};
use crate::acl::{Operation, Resource};
use crate::refusal::Outcome;
use crate::state::State;

const UNCLEAN: i8 = 1;

pub(super) fn handle(state: &mut State, call: &Call, request: ElectLeadersRequest) -> ElectLeadersResponse {
    let gate = call.require(state, Operation::Alter, Resource::Cluster);
    let everything = request.topic_partitions.is_none();
    let asked: Vec<(String, Vec<i32>)> = match request.topic_partitions {
        Some(topics) => topics.into_iter().map(|topic| (topic.topic.to_string(), topic.partitions)).collect(),
        None if gate.is_err() => Vec::new(),
        None => state
            .topics
            .iter()
            .map(|(name, topic)| (name.clone(), (0..topic.partitions.len() as i32).collect()))
            .collect(),
    };
    let results = asked.into_iter().map(|(topic, indexes)| {
        let results = indexes.into_iter().filter_map(|index| {
            let outcome = gate.and_then(|()| elect(state, &topic, index, request.election_type == UNCLEAN));
            let result = PartitionResult::default()
                .with_partition_id(index)
                .with_error_code(outcome.code())
                .with_error_message(None);
            (!everything || outcome != Err(ElectionNotNeeded)).then_some(result)
        });
        ReplicaElectionResult::default().with_partition_result(results.collect()).with_topic(text(&topic))
    });
    ElectLeadersResponse::default()
        .with_replica_election_results(results.collect())
        .with_error_code(if call.version == 0 { 0 } else { gate.code() })
}

fn elect(state: &mut State, topic: &str, index: i32, unclean: bool) -> Gate {
    let (partition, running) = (state.partition(topic, index)?, state.running_brokers());
    let preferred = partition.replicas[0];
    let leader = match partition.leader {
        Some(leader) if unclean || leader == preferred => return Err(ElectionNotNeeded),
        _ if unclean => {
            *partition.replicas.iter().find(|id| running.contains(id)).ok_or(EligibleLeadersNotAvailable)?
        }
        _ if running.contains(&preferred) && partition.in_sync.contains(&preferred) => preferred,
        _ => return Err(PreferredLeaderNotAvailable),
    };
    state.move_leader(topic, index, leader);
    Ok(())
}
