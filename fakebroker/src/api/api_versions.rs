//! ApiVersions, v0-5.

use kafka_protocol::ResponseError::{InvalidRequest, RebootstrapRequired, UnsupportedVersion};
use kafka_protocol::messages::api_versions_response::{ApiVersion, FinalizedFeatureKey, SupportedFeatureKey};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};
use kafka_protocol::protocol::StrBytes;

use super::call::Gate;
use super::routes;
use super::{Call, text};
use crate::Release;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: ApiVersionsRequest) -> ApiVersionsResponse {
    let response = ApiVersionsResponse::default();
    if let Err(error) = call.injected().and_then(|()| check(state, call, &request)) {
        return response.with_error_code(error.code());
    }
    let features = state.release.features().iter();
    // Before version 4 a client cannot read a feature whose lowest level is 0.
    let supported =
        features.clone().filter(|(_, min, _)| *min > 0 || call.version >= 4).map(|&(name, min, max)| {
            SupportedFeatureKey::default().with_name(text(name)).with_min_version(min).with_max_version(max)
        });
    let finalized = features.map(|&(name, _, level)| {
        FinalizedFeatureKey::default()
            .with_name(text(name))
            .with_min_version_level(level)
            .with_max_version_level(level)
    });
    response
        .with_api_keys(ApiKey::iter().filter_map(|key| advertised(key, state.release)).collect())
        .with_supported_features(supported.collect())
        .with_finalized_features_epoch(if finalized.len() == 0 { -1 } else { 1 })
        .with_finalized_features(finalized.collect())
}

/// The answer to a version that is too new. It goes out as version 0, which every client can read.
pub(super) fn refusal(release: Release) -> ApiVersionsResponse {
    ApiVersionsResponse::default()
        .with_error_code(UnsupportedVersion.code())
        .with_api_keys(advertised(ApiKey::ApiVersions, release).into_iter().collect())
}

fn advertised(key: ApiKey, release: Release) -> Option<ApiVersion> {
    let (min, max) = routes::versions(key, release)?.into_inner();
    // Like Kafka, it claims Produce v0: without that, older librdkafka turns compression off.
    let min = if key == ApiKey::Produce { 0 } else { min };
    Some(ApiVersion::default().with_api_key(key as i16).with_min_version(min).with_max_version(max))
}

fn check(state: &State, call: &Call, request: &ApiVersionsRequest) -> Gate {
    let is_label = |label: &StrBytes| {
        !label.is_empty()
            && label.trim_matches(['-', '.']) == label.as_str()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
    };
    if call.version >= 3
        && !(is_label(&request.client_software_name) && is_label(&request.client_software_version))
    {
        return Err(InvalidRequest);
    }
    match (request.cluster_id.as_deref(), request.node_id) {
        (None, -1) => Ok(()),
        (None, _) | (_, -1) => Err(InvalidRequest),
        (Some(cluster), node) if cluster == state.cluster_id && node == call.broker => Ok(()),
        _ => Err(RebootstrapRequired),
    }
}
