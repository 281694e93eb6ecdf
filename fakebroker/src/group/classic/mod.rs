//! The classic group protocol: members join, the leader assigns, everyone syncs.

mod join;
mod sync;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};
use tokio::sync::oneshot;

pub(crate) use join::{Join, JoinLimits, Joined};
pub(crate) use sync::Synced;

use super::{Claim, Client};

/// Where the answer to a parked request goes. Dropping it means that the coordinator moved.
pub(crate) type Parked<T> = oneshot::Sender<Result<T, ResponseError>>;

fn answer<T>(parked: Option<Parked<T>>, outcome: Result<T, ResponseError>) {
    if let Some(parked) = parked {
        // The client may have hung up, which Kafka does not notice either.
        let _ = parked.send(outcome);
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Empty,
    PreparingRebalance,
    CompletingRebalance,
    Stable,
}

pub(crate) struct Member {
    pub instance_id: Option<String>,
    pub client: Client,
    pub assignment: Bytes,
    protocols: Vec<(String, Bytes)>,
    session_timeout: i64,
    rebalance_timeout: i64,
    heard_at: i64,
    joining: Option<Parked<Joined>>,
    syncing: Option<Parked<Synced>>,
    owes_sync: bool,
}

impl Member {
    pub fn metadata(&self, protocol: &str) -> Option<&Bytes> {
        self.protocols.iter().find(|(name, _)| name == protocol).map(|(_, metadata)| metadata)
    }

    /// A member that waits for the coordinator owes it no heartbeat.
    fn expires_at(&self) -> Option<i64> {
        (self.joining.is_none() && self.syncing.is_none()).then_some(self.heard_at + self.session_timeout)
    }

    fn turn_away(&mut self, error: ResponseError) {
        answer(self.joining.take(), Err(error));
        answer(self.syncing.take(), Err(error));
    }
}

#[derive(Default)]
pub(crate) struct ClassicGroup {
    pub phase: Phase,
    pub generation: i32,
    pub protocol_type: Option<String>,
    pub protocol: Option<String>,
    pub members: BTreeMap<String, Member>,
    leader: String,
    /// Ids that were handed out and not yet used to join, and when each lapses.
    invited: BTreeMap<String, i64>,
    /// When the join or sync phase gives up on stragglers.
    deadline: Option<i64>,
    /// Set while a new group waits for more members: the latest that the wait may end.
    gathering_until: Option<i64>,
}

impl ClassicGroup {
    pub fn heartbeat(&mut self, claim: Claim<'_>, now: i64) -> Result<(), ResponseError> {
        self.current_member(claim)?.heard_at = now;
        if self.phase == Phase::PreparingRebalance { Err(RebalanceInProgress) } else { Ok(()) }
    }

    pub fn leave(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
        now: i64,
    ) -> Result<(), ResponseError> {
        if self.invited.remove(member_id).is_some() {
            self.complete_join_if_ready(now);
            return Ok(());
        }
        // An administrator removes a static member by its instance id alone.
        let member_id = match instance_id {
            Some(instance_id) if member_id.is_empty() => {
                self.static_member(instance_id).ok_or(UnknownMemberId)?
            }
            _ => member_id,
        }
        .to_owned();
        self.member(&member_id, instance_id)?;
        self.evict(&[member_id], now);
        Ok(())
    }

    pub fn admit_commit(
        &mut self,
        claim: Claim<'_>,
        transactional: bool,
        now: i64,
    ) -> Result<(), ResponseError> {
        if (claim.generation < 0 && self.phase == Phase::Empty) || (transactional && claim.is_anonymous()) {
            return Ok(());
        }
        let phase = self.phase;
        let member = self.current_member(claim)?;
        match phase {
            _ if transactional => {}
            Phase::CompletingRebalance => return Err(RebalanceInProgress),
            _ => member.heard_at = now,
        }
        Ok(())
    }

    pub fn next_deadline(&self) -> Option<i64> {
        let sessions = self.members.values().filter_map(Member::expires_at);
        sessions.chain(self.invited.values().copied()).chain(self.deadline).min()
    }

    pub fn expire(&mut self, now: i64) {
        self.invited.retain(|_, lapses| *lapses > now);
        self.evict(&self.ids_where(|member| member.expires_at().is_some_and(|at| at <= now)), now);
        if self.deadline.take_if(|deadline| *deadline <= now).is_some() {
            match self.phase {
                Phase::PreparingRebalance => self.complete_join(now),
                _ => self.evict(&self.ids_where(|member| member.owes_sync), now),
            }
        }
        self.complete_join_if_ready(now);
    }

    /// A new coordinator knows the members, but not their parked requests, and times them afresh.
    pub fn change_coordinator(&mut self, now: i64) {
        for member in self.members.values_mut() {
            member.turn_away(NotCoordinator);
            member.heard_at = now;
        }
    }

    fn ids_where(&self, wanted: impl Fn(&Member) -> bool) -> Vec<String> {
        self.members.iter().filter(|(_, member)| wanted(member)).map(|(id, _)| id.clone()).collect()
    }

    fn evict(&mut self, member_ids: &[String], now: i64) {
        for mut member in member_ids.iter().filter_map(|id| self.members.remove(id)) {
            member.turn_away(UnknownMemberId);
        }
        if !member_ids.is_empty() {
            self.rebalance(now);
        }
    }

    fn static_member(&self, instance_id: &str) -> Option<&str> {
        let mut members = self.members.iter();
        members
            .find(|(_, member)| member.instance_id.as_deref() == Some(instance_id))
            .map(|(id, _)| id.as_str())
    }

    fn member(&mut self, member_id: &str, instance_id: Option<&str>) -> Result<&mut Member, ResponseError> {
        if let Some(instance_id) = instance_id
            && self.static_member(instance_id).ok_or(UnknownMemberId)? != member_id
        {
            return Err(FencedInstanceId);
        }
        self.members.get_mut(member_id).ok_or(UnknownMemberId)
    }

    fn current_member(&mut self, claim: Claim<'_>) -> Result<&mut Member, ResponseError> {
        let generation = self.generation;
        let member = self.member(claim.member_id, claim.instance_id)?;
        if claim.generation == generation { Ok(member) } else { Err(IllegalGeneration) }
    }

    fn rebalance_timeout(&self) -> i64 {
        self.members.values().map(|member| member.rebalance_timeout).max().unwrap_or(0)
    }
}
