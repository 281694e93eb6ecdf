//! Groups whose partitions the coordinator assigns: consumer groups (KIP-848) and share groups (KIP-932).

mod assignors;
mod heartbeat;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use assignors::Assignor;
pub(crate) use heartbeat::{Heartbeat, LEAVE, LEAVE_FOR_NOW, Standing, Terms};
use kafka_protocol::ResponseError::{self, *};
use uuid::Uuid;

use super::{Claim, Client};
use crate::pattern::Pattern;

/// A topic's id and a partition's index.
pub(crate) type Unit = (Uuid, i32);

#[derive(Default)]
pub(crate) struct Member {
    pub epoch: i32,
    previous_epoch: i32,
    pub instance_id: Option<String>,
    pub rack: Option<String>,
    pub client: Client,
    pub names: BTreeSet<String>,
    pub pattern: Option<Pattern>,
    /// The topics that `pattern` matched at the last heartbeat of a member that has it.
    matched: BTreeSet<String>,
    assignor: Option<Assignor>,
    /// What it may read, and the epoch from which it may.
    pub assigned: BTreeMap<Unit, i32>,
    /// What it has been told to give up, and nobody else gets until it has.
    pub revoking: BTreeMap<Unit, i32>,
    pub target: BTreeSet<Unit>,
    rebalance_timeout: i64,
    revoke_by: i64,
    session_timeout: i64,
    heard_at: i64,
}

impl Member {
    pub fn topics(&self) -> impl Iterator<Item = &String> {
        self.names.union(&self.matched)
    }

    fn holds(&self, unit: &Unit) -> Option<i32> {
        self.assigned.get(unit).or(self.revoking.get(unit)).copied()
    }

    fn deadline(&self) -> i64 {
        let session_end = self.heard_at + self.session_timeout;
        if self.revoking.is_empty() { session_end } else { session_end.min(self.revoke_by) }
    }
}

pub(crate) struct AssignedGroup {
    pub epoch: i32,
    pub assignor: Assignor,
    pub members: BTreeMap<String, Member>,
    /// The id and partition count of each topic that is subscribed to and exists.
    topics: BTreeMap<String, (Uuid, i32)>,
}

impl AssignedGroup {
    /// [`Assignor::Simple`] makes it a share group.
    pub fn new(assignor: Assignor) -> Self {
        Self { epoch: 1, assignor, members: BTreeMap::new(), topics: BTreeMap::new() }
    }

    pub fn state_name(&self) -> &'static str {
        let is_settled =
            |member: &Member| member.epoch == self.epoch && member.assigned.keys().eq(&member.target);
        match () {
            () if self.members.is_empty() => "Empty",
            () if self.assignor == Assignor::Simple || self.members.values().all(is_settled) => "Stable",
            () => "Reconciling",
        }
    }

    /// Removes a member, named by its id or, by an administrator, its instance id alone.
    pub fn remove(&mut self, member_id: &str, instance_id: Option<&str>) -> Result<(), ResponseError> {
        let id = match instance_id {
            Some(instance_id) if member_id.is_empty() => {
                self.static_member(instance_id).ok_or(UnknownMemberId)?
            }
            _ => member_id.to_owned(),
        };
        self.member(&id, instance_id)?;
        self.members.remove(&id);
        self.reassign();
        Ok(())
    }

    /// An older epoch passes here, and is then judged partition by partition.
    pub fn admit_commit(&self, claim: Claim<'_>, transactional: bool) -> Result<(), ResponseError> {
        if (claim.generation < 0 && self.members.is_empty()) || (transactional && claim.is_anonymous()) {
            return Ok(());
        }
        let member = self.member(claim.member_id, None)?;
        if claim.generation <= member.epoch { Ok(()) } else { Err(StaleMemberEpoch) }
    }

    /// A member may commit under an older epoch for a partition that it has held since then.
    pub fn admit_commit_to(&self, claim: Claim<'_>, unit: Unit) -> Result<(), ResponseError> {
        let is_stale = |member: &Member| {
            claim.generation != member.epoch
                && member.holds(&unit).is_none_or(|since| since > claim.generation)
        };
        if self.members.get(claim.member_id).is_some_and(is_stale) { Err(StaleMemberEpoch) } else { Ok(()) }
    }

    pub fn admit_fetch(&self, member_id: Option<&str>, epoch: i32) -> Result<(), ResponseError> {
        if (member_id.is_none() && epoch < 0)
            || self.member(member_id.unwrap_or_default(), None)?.epoch == epoch
        {
            return Ok(());
        }
        Err(StaleMemberEpoch)
    }

    pub fn next_deadline(&self) -> Option<i64> {
        self.members.values().map(Member::deadline).min()
    }

    /// Removes the members that fell silent or did not give partitions up in time.
    pub fn expire(&mut self, now: i64) {
        if self.members.extract_if(.., |_, member| member.deadline() <= now).count() > 0 {
            self.reassign();
        }
    }

    pub fn change_coordinator(&mut self, now: i64) {
        self.members.values_mut().for_each(|member| member.heard_at = now);
    }

    fn reassign(&mut self) {
        self.epoch += 1;
        if self.assignor != Assignor::Simple {
            let votes =
                |assignor| self.members.values().filter(|member| member.assignor == Some(assignor)).count();
            self.assignor = if votes(Assignor::Range) > votes(Assignor::Uniform) {
                Assignor::Range
            } else {
                Assignor::Uniform
            };
        }
        self.assignor.assign(&mut self.members, &self.topics);
    }

    fn static_member(&self, instance_id: &str) -> Option<String> {
        self.members
            .iter()
            .find(|(_, member)| member.instance_id.as_deref() == Some(instance_id))
            .map(|(id, _)| id.clone())
    }

    fn member(&self, member_id: &str, instance_id: Option<&str>) -> Result<&Member, ResponseError> {
        if let Some(instance_id) = instance_id
            && self.static_member(instance_id).ok_or(UnknownMemberId)? != member_id
        {
            return Err(FencedInstanceId);
        }
        self.members.get(member_id).ok_or(UnknownMemberId)
    }
}
