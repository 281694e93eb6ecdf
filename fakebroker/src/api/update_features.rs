//! UpdateFeatures, v0-2. Every feature is at its release's highest level, and cannot be lowered.

use kafka_protocol::ResponseError::InvalidUpdateVersion;
use kafka_protocol::messages::update_features_request::FeatureUpdateKey;
use kafka_protocol::messages::update_features_response::UpdatableFeatureResult;
use kafka_protocol::messages::{UpdateFeaturesRequest, UpdateFeaturesResponse};

use super::Call;
use crate::acl::{Operation, Resource};
use crate::refusal::{Outcome, Refusal, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(
    state: &mut State,
    call: &Call,
    request: UpdateFeaturesRequest,
) -> UpdateFeaturesResponse {
    let gate = call.require(state, Operation::Alter, Resource::Cluster).map_err(Refusal::from);
    let verdict =
        gate.and_then(|()| request.feature_updates.iter().try_for_each(|update| check(state, update)));
    let applied = request.feature_updates.into_iter().filter(|_| verdict.is_ok() && call.version < 2);
    let results = applied.map(|update| {
        UpdatableFeatureResult::default().with_feature(update.feature).with_error_message(None)
    });
    UpdateFeaturesResponse::default()
        .with_error_code(verdict.code())
        .with_error_message(verdict.message())
        .with_results(results.collect())
}

fn check(state: &State, update: &FeatureUpdateKey) -> Verdict {
    let feature = state.release.features().iter().find(|(name, ..)| update.feature == **name);
    let level = feature.map_or(0, |(_, _, level)| *level);
    if update.max_version_level == level {
        return Ok(());
    }
    let (name, asked) = (&update.feature, update.max_version_level);
    refuse(
        InvalidUpdateVersion,
        format!("Invalid update version {asked} for feature {name}: it is fixed at {level}."),
    )
}
