//! AlterUserScramCredentials, v0. A request may change one credential of each user.

use kafka_protocol::ResponseError::{
    DuplicateResource, ResourceNotFound, UnacceptableCredential, UnsupportedSaslMechanism,
};
use kafka_protocol::messages::alter_user_scram_credentials_response::AlterUserScramCredentialsResult;
use kafka_protocol::messages::{AlterUserScramCredentialsRequest, AlterUserScramCredentialsResponse};

use super::{Call, distinct_by, repeated};
use crate::acl::{Operation, Resource};
use crate::credentials::{MIN_ITERATIONS, Scram, ScramCredential};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

const MAX_ITERATIONS: i32 = 16_384;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: AlterUserScramCredentialsRequest,
) -> AlterUserScramCredentialsResponse {
    let deletions = request.deletions.into_iter().map(|deletion| (deletion.name, deletion.mechanism, None));
    let upsertions = request.upsertions.into_iter().map(|new| {
        (
            new.name,
            new.mechanism,
            Some(ScramCredential {
                salt: new.salt,
                salted_password: new.salted_password,
                iterations: new.iterations,
            }),
        )
    });
    let changes: Vec<_> = deletions.chain(upsertions).collect();
    let twice = repeated(changes.iter().map(|(user, ..)| user.clone()));
    let results = distinct_by(changes, |(user, ..)| user.clone()).map(|(user, mechanism, credential)| {
        let verdict = match call.require(state, Operation::Alter, Resource::Cluster) {
            Err(error) => Err(error.into()),
            Ok(()) if twice.contains(&user) => {
                refuse(DuplicateResource, "A user's credentials cannot be altered twice in one request.")
            }
            Ok(()) => alter(state, &user, mechanism, credential),
        };
        AlterUserScramCredentialsResult::default()
            .with_user(user)
            .with_error_code(verdict.code())
            .with_error_message(verdict.message())
    });
    AlterUserScramCredentialsResponse::default().with_results(results.collect())
}

fn alter(state: &mut State, user: &str, mechanism: i8, credential: Option<ScramCredential>) -> Verdict {
    if user.is_empty() {
        return refuse(UnacceptableCredential, "Username must not be empty");
    }
    let Some(mechanism) = [Scram::Sha256, Scram::Sha512].into_iter().find(|known| *known as i8 == mechanism)
    else {
        return refuse(UnsupportedSaslMechanism, "Unknown SCRAM mechanism");
    };
    let stored = &mut state.credentials.scram;
    match credential {
        Some(credential) if !(MIN_ITERATIONS..=MAX_ITERATIONS).contains(&credential.iterations) => {
            return refuse(
                UnacceptableCredential,
                format!("Iterations must be between {MIN_ITERATIONS} and {MAX_ITERATIONS}."),
            );
        }
        Some(credential) => drop(stored.entry(user.to_owned()).or_default().insert(mechanism, credential)),
        None => {
            if stored.get_mut(user).and_then(|credentials| credentials.remove(&mechanism)).is_none() {
                return refuse(ResourceNotFound, format!("User {user} has no such credential."));
            }
            stored.retain(|_, credentials| !credentials.is_empty());
        }
    }
    Ok(())
}
