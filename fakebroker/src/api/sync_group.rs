//! SyncGroup, v0-5.

use kafka_protocol::ResponseError::{InconsistentGroupProtocol, NotCoordinator, UnknownMemberId};
use kafka_protocol::messages::{SyncGroupRequest, SyncGroupResponse};
use kafka_protocol::protocol::StrBytes;
use tokio::sync::oneshot;

use super::Call;
use super::call::Gate;
use crate::group::classic::{Parked, Synced};
use crate::group::{Claim, Group};
use crate::server::Shared;
use crate::state::State;

pub(super) async fn handle(shared: &Shared, call: &Call, request: SyncGroupRequest) -> SyncGroupResponse {
    let (parked, answer) = oneshot::channel();
    let admitted = sync(&mut shared.lock(), call, &request, parked);
    match async {
        admitted?;
        answer.await.unwrap_or(Err(NotCoordinator))
    }
    .await
    {
        Ok(synced) => SyncGroupResponse::default()
            .with_protocol_type(synced.protocol_type.map(StrBytes::from))
            .with_protocol_name(synced.protocol.map(StrBytes::from))
            .with_assignment(synced.assignment),
        Err(error) => SyncGroupResponse::default().with_error_code(error.code()),
    }
}

fn sync(state: &mut State, call: &Call, request: &SyncGroupRequest, parked: Parked<Synced>) -> Gate {
    let expected = [request.protocol_type.as_deref(), request.protocol_name.as_deref()];
    if call.version >= 5 && expected.contains(&None) {
        return Err(InconsistentGroupProtocol);
    }
    call.membership(state, &request.group_id)?;
    let claim = Claim {
        member_id: &request.member_id,
        instance_id: request.group_instance_id.as_deref(),
        generation: request.generation_id,
    };
    let assignments =
        request.assignments.iter().map(|one| (one.member_id.as_str(), one.assignment.clone())).collect();
    let now = state.now.timer;
    let syncing = |group: &mut Group| {
        group.classic().map(|group| group.sync(claim, expected, assignments, parked, now))
    };
    state.update_group(&request.group_id, syncing).flatten().ok_or(UnknownMemberId)
}
