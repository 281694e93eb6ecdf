//! DeleteTopics, v1-6.

use kafka_protocol::ResponseError::{InvalidRequest, TopicDeletionDisabled};
use kafka_protocol::messages::delete_topics_response::DeletableTopicResult;
use kafka_protocol::messages::{DeleteTopicsRequest, DeleteTopicsResponse, TopicName};
use uuid::Uuid;

use super::{Call, distinct_by, repeated, text};
use crate::acl::Operation;
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: DeleteTopicsRequest) -> DeleteTopicsResponse {
    let by_name = request.topic_names.into_iter().map(|name| (Some(name), Uuid::nil()));
    let asked: Vec<_> =
        by_name.chain(request.topics.into_iter().map(|topic| (topic.name, topic.topic_id))).collect();
    let twice = repeated(&asked);
    let results = distinct_by(&asked, |topic| *topic).map(|topic @ (name, id)| {
        let verdict = match twice.contains(topic) {
            true => refuse(InvalidRequest, "Duplicate topic."),
            false => delete(state, call, name.as_ref(), *id),
        };
        let result = DeletableTopicResult::default()
            .with_error_code(verdict.code())
            .with_error_message(verdict.message());
        let (name, id) = verdict.map_or((name.clone(), *id), |(name, id)| (Some(text(&name)), id));
        result.with_name(name).with_topic_id(id)
    });
    DeleteTopicsResponse::default().with_responses(results.collect())
}

fn delete(state: &mut State, call: &Call, name: Option<&TopicName>, id: Uuid) -> Verdict<(String, Uuid)> {
    if !state.configs.broker::<bool>("delete.topic.enable") {
        return Err(if call.version < 3 { InvalidRequest } else { TopicDeletionDisabled }.into());
    }
    let name = match (name, id.is_nil()) {
        (Some(name), true) => name.to_string(),
        (None, false) => state.topic_name(id)?.to_owned(),
        _ => return refuse(InvalidRequest, "A topic is named by exactly one of its name and its id."),
    };
    call.partition(state, Operation::Describe, &name, 0)?;
    call.require_on_topic_or_cluster(state, Operation::Delete, &name)?;
    let id = state.topic_id(&name);
    state.delete_topic(&name);
    Ok((name, id))
}
