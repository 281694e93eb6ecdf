//! Gives a group a member that reads nothing.

use cutover_wire::Route;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::{GroupId, JoinGroupRequest, SyncGroupRequest};
use kafka_protocol::protocol::StrBytes;

use super::admin::Admin;
use crate::Result;

/// The longest session that a broker allows by default. The member sends no heartbeat.
const SESSION_MS: i32 = 1_800_000;
/// A consumer's subscription to no topic, in version 0.
const NO_TOPICS: [u8; 10] = [0; 10];

impl Admin {
    pub(super) async fn join(&self, group: &str) -> Result<()> {
        let (route, id) = (Route::Coordinator(group), GroupId(group.to_owned().into()));
        let (kind, assignor) = (StrBytes::from("consumer"), StrBytes::from("range"));
        // A static member needs no first round to be given its id.
        let instance = Some(StrBytes::from("rehearsal"));
        let protocol = JoinGroupRequestProtocol::default()
            .with_name(assignor.clone())
            .with_metadata(NO_TOPICS[..].into());
        let join = JoinGroupRequest::default()
            .with_group_id(id.clone())
            .with_group_instance_id(instance.clone())
            .with_session_timeout_ms(SESSION_MS)
            .with_rebalance_timeout_ms(SESSION_MS)
            .with_protocol_type(kind.clone())
            .with_protocols(vec![protocol]);
        let joined = self.cluster.call(route, |_| join.clone(), |reply| reply.error_code).await?;
        let sync = SyncGroupRequest::default()
            .with_group_id(id)
            .with_group_instance_id(instance)
            .with_member_id(joined.member_id)
            .with_generation_id(joined.generation_id)
            .with_protocol_type(Some(kind))
            .with_protocol_name(Some(assignor));
        self.cluster.call(route, |_| sync.clone(), |reply| reply.error_code).await?;
        Ok(())
    }
}
