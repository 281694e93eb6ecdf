//! CreatePartitions, v0-3.

use kafka_protocol::ResponseError::{InvalidPartitions, InvalidReplicaAssignment, InvalidRequest};
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::{CreatePartitionsRequest, CreatePartitionsResponse};

use super::{Call, distinct_by, repeated};
use crate::acl::Operation;
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: CreatePartitionsRequest,
) -> CreatePartitionsResponse {
    let twice = repeated(request.topics.iter().map(|topic| &topic.name));
    let results = distinct_by(&request.topics, |topic| topic.name.clone()).map(|topic| {
        let verdict = match twice.contains(&topic.name) {
            true => refuse(InvalidRequest, "Duplicate topic name."),
            false => plan(state, call, topic),
        };
        let result = CreatePartitionsTopicResult::default()
            .with_error_code(verdict.code())
            .with_error_message(verdict.message());
        if let (Ok(assignment), false) = (verdict, request.validate_only) {
            state.add_partitions(&topic.name, assignment);
        }
        result.with_name(topic.name.clone())
    });
    CreatePartitionsResponse::default().with_results(results.collect())
}

fn plan(state: &State, call: &Call, topic: &CreatePartitionsTopic) -> Verdict<Vec<Vec<i32>>> {
    let replication = call.partition(state, Operation::Alter, &topic.name, 0)?.replicas.len();
    let (existing, count) = (state.topics[topic.name.as_str()].partitions.len(), topic.count);
    let added = count.saturating_sub(existing as i32);
    if added == 0 {
        return refuse(InvalidPartitions, format!("Topic already has {existing} partition(s)."));
    }
    if added < 0 {
        return refuse(
            InvalidPartitions,
            format!("The topic has {existing} partition(s); {count} would not be an increase."),
        );
    }
    let Some(assignments) = &topic.assignments else {
        return state.place(existing, added, replication as i32);
    };
    if assignments.len() != added as usize {
        let cause = format!(
            "{added} partition(s) are to be added, but {} assignment(s) were given.",
            assignments.len()
        );
        return refuse(InvalidReplicaAssignment, cause);
    }
    let assignment: Vec<_> =
        assignments.iter().map(|one| one.broker_ids.iter().map(|id| id.0).collect()).collect();
    state.check_room(assignment.len())?;
    state.check_assignment(&assignment, replication).map(|()| assignment)
}
