//! JoinGroup, v0-9.

use kafka_protocol::ResponseError::{
    InconsistentGroupProtocol, InvalidSessionTimeout, MemberIdRequired, NotCoordinator, UnknownMemberId,
};
use kafka_protocol::messages::join_group_response::JoinGroupResponseMember;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse};
use kafka_protocol::protocol::StrBytes;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::Call;
use super::call::Gate;
use crate::group::Group;
use crate::group::classic::{Join, JoinLimits, Joined, Parked};
use crate::refusal::Outcome;
use crate::server::Shared;
use crate::state::State;

pub(super) async fn handle(shared: &Shared, call: &Call, request: JoinGroupRequest) -> JoinGroupResponse {
    let member_id = match request.member_id.as_str() {
        "" => format!("{}-{}", request.group_instance_id.as_ref().unwrap_or(&call.client_id), Uuid::new_v4()),
        known => known.to_owned(),
    };
    let (parked, answer) = oneshot::channel();
    let admitted = join(&mut shared.lock(), call, &request, member_id.clone(), parked);
    let outcome = async {
        admitted?;
        answer.await.unwrap_or(Err(NotCoordinator))
    }
    .await;

    let response = JoinGroupResponse::default().with_error_code(outcome.code());
    let Ok(joined) = outcome else {
        let is_invited = response.error_code == MemberIdRequired.code();
        return response
            .with_member_id(if is_invited { member_id.into() } else { request.member_id })
            .with_protocol_name((call.version < 7).then(StrBytes::new));
    };
    let members = joined.members.into_iter().map(|(id, instance_id, metadata)| {
        JoinGroupResponseMember::default()
            .with_member_id(id.into())
            .with_group_instance_id(instance_id.map(StrBytes::from))
            .with_metadata(metadata)
    });
    response
        .with_generation_id(joined.generation)
        .with_protocol_type(joined.protocol_type.map(StrBytes::from))
        .with_protocol_name(Some(joined.protocol.unwrap_or_default().into()))
        .with_leader(joined.leader.into())
        .with_skip_assignment(joined.skip_assignment)
        .with_member_id(member_id.into())
        .with_members(members.collect())
}

fn join(
    state: &mut State,
    call: &Call,
    request: &JoinGroupRequest,
    member_id: String,
    parked: Parked<Joined>,
) -> Gate {
    let (id, session_timeout) = (request.group_id.as_str(), i64::from(request.session_timeout_ms));
    call.membership(state, id)?;
    let setting = |name| state.configs.broker::<i64>(name);
    if !(setting("group.min.session.timeout.ms")..=setting("group.max.session.timeout.ms"))
        .contains(&session_timeout)
    {
        return Err(InvalidSessionTimeout);
    }
    let limits = JoinLimits {
        max_size: setting("group.max.size") as usize,
        initial_delay: setting("group.initial.rebalance.delay.ms"),
    };
    let join = Join {
        member_id,
        is_new: request.member_id.is_empty(),
        must_confirm_id: call.version >= 4,
        can_skip_assignment: call.version >= 9,
        instance_id: request.group_instance_id.as_ref().map(StrBytes::to_string),
        client: call.client(),
        protocol_type: request.protocol_type.to_string(),
        protocols: request
            .protocols
            .iter()
            .map(|protocol| (protocol.name.to_string(), protocol.metadata.clone()))
            .collect(),
        session_timeout,
        rebalance_timeout: if call.version == 0 {
            session_timeout
        } else {
            request.rebalance_timeout_ms.into()
        },
    };
    if join.is_new {
        state.groups.entry(id.to_owned()).or_default().become_classic();
    }
    let now = state.now.timer;
    let joining = |group: &mut Group| group.classic().map(|group| group.join(join, limits, parked, now));
    state.update_group(id, joining).ok_or(UnknownMemberId)?.ok_or(InconsistentGroupProtocol)
}
