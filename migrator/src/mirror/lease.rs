//! The right to write: membership of a Kafka group on the target. Its members share the link's partitions.

use std::time::Duration;

use bytes::Buf;
use cutover_wire::{Call, Cluster, Route, TopicPartition};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::leave_group_request::MemberIdentity;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{
    GroupId, HeartbeatRequest, JoinGroupRequest, LeaveGroupRequest, SyncGroupRequest,
};
use kafka_protocol::protocol::StrBytes;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Error, Result};

const PROTOCOL_TYPE: &str = "cutover";
/// Each member is told only its rank and the group's size, so new topics need no rebalance.
const PROTOCOL: &str = "ranks-v1";

pub struct Lease {
    target: Cluster,
    group: String,
    length: Duration,
    member: StrBytes,
}

/// Which partitions are a worker's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub rank: u32,
    pub workers: u32,
}

/// One generation of the group. Heartbeats go on until it is dropped.
pub struct Tenure {
    pub member: String,
    pub share: Share,
    /// No other worker is given our partitions before this time.
    pub valid_until: watch::Receiver<Instant>,
    /// Cancelled when the group rebalances, or has dropped us.
    pub over: CancellationToken,
    _heartbeats: DropGuard,
}

impl Share {
    pub fn owns(&self, partition: &TopicPartition) -> bool {
        let start = twox_hash::XxHash32::oneshot(0, partition.topic.as_bytes());
        (u64::from(start) + partition.partition as u64) % u64::from(self.workers) == u64::from(self.rank)
    }
}

impl Lease {
    pub fn new(target: &Cluster, group: String, length: Duration) -> Self {
        Self { target: target.fork(), group, length, member: StrBytes::default() }
    }

    /// Joins the group. After a worker was killed, this takes until its lease has run out.
    pub async fn join(&mut self) -> Result<Tenure> {
        use ResponseError::*;
        let mut retry = self.target.retry();
        loop {
            let error = match self.try_join().await {
                Ok(tenure) => return Ok(tenure),
                Err(error) => error,
            };
            match error.code() {
                Some(MemberIdRequired | RebalanceInProgress | IllegalGeneration) => {}
                Some(UnknownMemberId) => self.member = StrBytes::default(),
                Some(InvalidSessionTimeout) => {
                    return Err(Error::Input(format!(
                        "target cluster: a lease of {:?} is outside its group.min.session.timeout.ms and \
                         group.max.session.timeout.ms. Change `lease` in the link file",
                        self.length
                    )));
                }
                _ => {
                    self.target.forget(Route::Coordinator(&self.group)).await;
                    retry.after(error).await?;
                }
            }
        }
    }

    /// Leaves at once, so that the others need not wait for the lease to run out.
    pub async fn leave(&self) -> Result<()> {
        let request = |version| {
            let request = LeaveGroupRequest::default().with_group_id(self.group_id());
            match version {
                ..3 => request.with_member_id(self.member.clone()),
                _ => {
                    request.with_members(vec![MemberIdentity::default().with_member_id(self.member.clone())])
                }
            }
        };
        // Not over our own connection, where a join may be waiting.
        let target = self.target.fork();
        Ok(target
            .call(Route::Coordinator(&self.group), request, |response| response.error_code)
            .await
            .map(drop)?)
    }

    /// How long a worker has to hand its partitions over.
    pub fn handover(&self) -> Duration {
        self.length + self.target.config().request_timeout
    }

    async fn try_join(&mut self) -> cutover_wire::Result<Tenure> {
        let rebalance_timeout = self.handover() + self.length;
        let waits = || Call { wait: rebalance_timeout, ..Call::default() };
        let subject = format!("group {}", self.group);
        let coordinator = self.target.connection(Route::Coordinator(&self.group)).await?;
        let join = JoinGroupRequest::default()
            .with_group_id(self.group_id())
            .with_member_id(self.member.clone())
            .with_session_timeout_ms(self.length.as_millis() as i32)
            .with_rebalance_timeout_ms(rebalance_timeout.as_millis() as i32)
            .with_protocol_type(PROTOCOL_TYPE.into())
            .with_protocols(vec![JoinGroupRequestProtocol::default().with_name(PROTOCOL.into())]);
        let mut joined = coordinator.send_with(&join, waits()).await?;
        if !joined.member_id.is_empty() {
            self.member = joined.member_id;
        }
        self.target.check(&subject, joined.error_code, None)?;

        joined.members.sort_unstable_by(|a, b| a.member_id.cmp(&b.member_id));
        let workers = joined.members.len() as u32;
        let assignments = joined.members.into_iter().zip(0u32..).map(|(member, rank)| {
            let share = [rank.to_be_bytes(), workers.to_be_bytes()].concat();
            SyncGroupRequestAssignment::default()
                .with_member_id(member.member_id)
                .with_assignment(share.into())
        });
        let sync = SyncGroupRequest::default()
            .with_group_id(self.group_id())
            .with_generation_id(joined.generation_id)
            .with_member_id(self.member.clone())
            .with_protocol_type(Some(PROTOCOL_TYPE.into()))
            .with_protocol_name(Some(PROTOCOL.into()))
            .with_assignments(assignments.collect());
        let asked_at = Instant::now();
        let mut synced = coordinator.send_with(&sync, waits()).await?;
        self.target.check(&subject, synced.error_code, None)?;
        let share = match (synced.assignment.try_get_u32(), synced.assignment.try_get_u32()) {
            (Ok(rank), Ok(workers)) if rank < workers => Share { rank, workers },
            _ => {
                return Err(self
                    .target
                    .check(&subject, ResponseError::InconsistentGroupProtocol.code(), None)
                    .unwrap_err());
            }
        };

        let heartbeat = HeartbeatRequest::default()
            .with_group_id(self.group_id())
            .with_generation_id(joined.generation_id)
            .with_member_id(self.member.clone());
        let (extend, valid_until) = watch::channel(expiry(asked_at, self.length));
        let (over, dropped) = (CancellationToken::new(), CancellationToken::new());
        let beats = beat(self.target.clone(), heartbeat, self.length, extend, over.clone());
        tokio::spawn(dropped.clone().run_until_cancelled_owned(beats));
        Ok(Tenure {
            member: self.member.to_string(),
            share,
            valid_until,
            over,
            _heartbeats: dropped.drop_guard(),
        })
    }

    fn group_id(&self) -> GroupId {
        GroupId(self.group.clone().into())
    }
}

/// The coordinator counts from when a request arrives, which is later. The margin is for clocks that run apart.
fn expiry(asked_at: Instant, length: Duration) -> Instant {
    asked_at + length.mul_f32(0.9)
}

async fn beat(
    target: Cluster,
    heartbeat: HeartbeatRequest,
    length: Duration,
    valid_until: watch::Sender<Instant>,
    over: CancellationToken,
) {
    let route = Route::Coordinator(&heartbeat.group_id);
    loop {
        tokio::time::sleep((length / 8).min(Duration::from_millis(500))).await;
        let asked_at = Instant::now();
        let answer = async { target.connection(route).await?.send(&heartbeat).await };
        match answer.await.map(|response| ResponseError::try_from_code(response.error_code)) {
            Ok(None) => _ = valid_until.send_replace(expiry(asked_at, length)),
            // We stay a member while we hand over, and what is queued may still leave.
            Ok(Some(code)) if !code.is_retriable() => over.cancel(),
            _ => target.forget(route).await,
        }
    }
}
