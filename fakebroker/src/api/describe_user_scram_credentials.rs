//! DescribeUserScramCredentials, v0. The users that the cluster was started with are not listed.

use kafka_protocol::ResponseError::{DuplicateResource, ResourceNotFound};
use kafka_protocol::messages::describe_user_scram_credentials_response::{
    CredentialInfo, DescribeUserScramCredentialsResult,
};
use kafka_protocol::messages::{DescribeUserScramCredentialsRequest, DescribeUserScramCredentialsResponse};

use super::{Call, distinct_by, repeated, text};
use crate::acl::{Operation, Resource};
use crate::refusal::{Outcome, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: DescribeUserScramCredentialsRequest,
) -> DescribeUserScramCredentialsResponse {
    let response = DescribeUserScramCredentialsResponse::default();
    if let Err(error) = call.require(state, Operation::Describe, Resource::Cluster) {
        let refused = DescribeUserScramCredentialsResult::default().with_error_code(error.code());
        let asked = request.users.map_or(0, |users| users.len());
        return response.with_error_code(error.code()).with_results(vec![refused; asked]);
    }
    let stored = &state.credentials.scram;
    let mut users: Vec<_> = request.users.iter().flatten().map(|user| user.name.as_str()).collect();
    if users.is_empty() {
        users.extend(stored.keys().map(String::as_str));
    }
    let twice = repeated(users.iter().copied());
    let results = distinct_by(users, |user| *user).map(|user| {
        let verdict = match stored.get(user) {
            _ if twice.contains(user) => {
                refuse(DuplicateResource, format!("User {user} is asked for twice."))
            }
            Some(credentials) => Ok(credentials),
            None => refuse(ResourceNotFound, format!("User {user} has no SCRAM credential.")),
        };
        let result = DescribeUserScramCredentialsResult::default()
            .with_user(text(user))
            .with_error_code(verdict.code());
        let infos = verdict.iter().copied().flatten().map(|(mechanism, credential)| {
            CredentialInfo::default().with_mechanism(*mechanism as i8).with_iterations(credential.iterations)
        });
        result.with_error_message(verdict.message()).with_credential_infos(infos.collect())
    });
    response.with_results(results.collect())
}
