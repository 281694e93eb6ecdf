//! The one request by which a member joins, subscribes, hands partitions over and leaves.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError::{self, *};
use uuid::Uuid;

use super::{AssignedGroup, Assignor, Member, Unit};
use crate::group::Client;
use crate::pattern::Pattern;

pub(crate) const LEAVE: i32 = -1;
/// A static member's way to leave: its partitions wait for its successor until its session ends.
pub(crate) const LEAVE_FOR_NOW: i32 = -2;

/// A field that is `None` has not changed since the member's last heartbeat.
#[derive(Default)]
pub(crate) struct Heartbeat {
    pub member_id: String,
    pub epoch: i32,
    pub instance_id: Option<String>,
    pub rack: Option<String>,
    pub client: Client,
    pub rebalance_timeout: Option<i64>,
    pub names: Option<BTreeSet<String>>,
    pub pattern: Option<Option<Pattern>>,
    pub assignor: Option<Assignor>,
    pub owned: Option<BTreeSet<Unit>>,
}

/// What the cluster brings to a heartbeat.
pub(crate) struct Terms<'a> {
    pub session_timeout: i64,
    pub max_size: usize,
    /// A topic's id and partition count.
    pub look_up: &'a dyn Fn(&str) -> Option<(Uuid, i32)>,
    /// The topics that match a pattern, among those that the member may see.
    pub search: &'a dyn Fn(&Pattern) -> BTreeSet<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Standing {
    pub epoch: i32,
    /// Given only when it is news to the member.
    pub assignment: Option<Vec<Unit>>,
}

impl AssignedGroup {
    pub fn heartbeat(
        &mut self,
        beat: Heartbeat,
        terms: &Terms<'_>,
        now: i64,
    ) -> Result<Standing, ResponseError> {
        if beat.epoch < 0 {
            return self.leave(&beat).map(|()| Standing { epoch: beat.epoch, assignment: None });
        }
        let is_exclusive = self.assignor != Assignor::Simple;
        let says_everything = beat.epoch == 0
            || ((beat.names.is_some() || beat.pattern.is_some())
                && (!is_exclusive || (beat.rebalance_timeout.is_some() && beat.owned.is_some())));
        let known = self.take_member(&beat, terms.max_size)?;
        let is_new = known.is_none();
        let mut member = known.unwrap_or_default();
        let (topics, assignor): (Vec<_>, _) = (member.topics().cloned().collect(), member.assignor);

        member.instance_id = beat.instance_id.or(member.instance_id);
        member.rack = beat.rack.or(member.rack);
        member.assignor = beat.assignor.or(member.assignor);
        member.rebalance_timeout = beat.rebalance_timeout.unwrap_or(member.rebalance_timeout);
        member.names = beat.names.unwrap_or(member.names);
        // Kafka resolves a pattern that is new to the group only after it has answered.
        let is_resolved = beat.pattern.iter().flatten().all(|new| {
            let mut known = self.members.values().chain([&member]).flat_map(|member| &member.pattern);
            known.any(|pattern| pattern.source == new.source)
        });
        member.pattern = beat.pattern.unwrap_or(member.pattern);
        member.matched =
            member.pattern.as_ref().filter(|_| is_resolved).map(terms.search).unwrap_or_default();
        if is_resolved {
            self.share_matches(&member);
        }
        (member.client, member.session_timeout, member.heard_at) = (beat.client, terms.session_timeout, now);

        let has_changed = is_new || assignor != member.assignor || !member.topics().eq(&topics);
        let before: Vec<_> = member.assigned.keys().copied().collect();
        self.members.insert(beat.member_id.clone(), member);
        if self.refresh_topics(terms) || has_changed {
            self.reassign();
        }

        let mut member = self.members.remove(&beat.member_id).ok_or(UnknownMemberId)?;
        // Share group members hand nothing over, since they all may read the same partition.
        self.reconcile(&mut member, if is_exclusive { beat.owned } else { Some(BTreeSet::new()) }, now);
        let after: Vec<_> = member.assigned.keys().copied().collect();
        let standing = Standing {
            epoch: member.epoch,
            assignment: (says_everything || after != before).then_some(after),
        };
        self.members.insert(beat.member_id, member);
        Ok(standing)
    }

    fn leave(&mut self, beat: &Heartbeat) -> Result<(), ResponseError> {
        self.member(&beat.member_id, beat.instance_id.as_deref())?;
        match self.members.get_mut(&beat.member_id) {
            Some(member) if beat.epoch == LEAVE_FOR_NOW => {
                member.epoch = LEAVE_FOR_NOW;
                member.revoking.clear();
                Ok(())
            }
            _ => self.remove(&beat.member_id, None),
        }
    }

    /// Checks the sender, and takes out of the group the member that it is or succeeds.
    fn take_member(&mut self, beat: &Heartbeat, max_size: usize) -> Result<Option<Member>, ResponseError> {
        if beat.epoch > 0 {
            let member = self.member(&beat.member_id, beat.instance_id.as_deref())?;
            let owns_no_more = beat.owned.as_ref().map_or(self.assignor == Assignor::Simple, |owned| {
                owned.iter().all(|unit| member.assigned.contains_key(unit))
            });
            let missed_a_reply =
                beat.epoch == member.previous_epoch && beat.epoch < member.epoch && owns_no_more;
            if beat.epoch != member.epoch && !missed_a_reply {
                return Err(FencedMemberEpoch);
            }
            return Ok(self.members.remove(&beat.member_id));
        }
        let predecessor = beat.instance_id.as_deref().and_then(|instance_id| self.static_member(instance_id));
        match predecessor {
            Some(id) if id != beat.member_id && self.members[&id].epoch != LEAVE_FOR_NOW => {
                Err(UnreleasedInstanceId)
            }
            Some(id) => Ok(self.members.remove(&id).map(|member| Member { epoch: 0, ..member })),
            None if !self.members.contains_key(&beat.member_id) && self.members.len() >= max_size => {
                Err(GroupMaxSizeReached)
            }
            None => Ok(self.members.remove(&beat.member_id)),
        }
    }

    /// A pattern matches the same topics for the whole group, or its first member would briefly get all of them.
    fn share_matches(&mut self, from: &Member) {
        let Some(pattern) = &from.pattern else { return };
        for member in self.members.values_mut() {
            if member.pattern.as_ref().is_some_and(|own| own.source == pattern.source) {
                member.matched.clone_from(&from.matched);
            }
        }
    }

    /// Says whether a subscribed topic has appeared, grown or gone.
    fn refresh_topics(&mut self, terms: &Terms<'_>) -> bool {
        let names: BTreeSet<_> = self.members.values().flat_map(Member::topics).collect();
        let topics: BTreeMap<_, _> =
            names.into_iter().filter_map(|name| Some((name.clone(), (terms.look_up)(name)?))).collect();
        std::mem::replace(&mut self.topics, topics) != self.topics
    }

    /// Moves a member one step towards its target. It gives partitions up before it enters the group's epoch.
    fn reconcile(&self, member: &mut Member, owned: Option<BTreeSet<Unit>>, now: i64) {
        let still_owns = |units: &BTreeMap<Unit, i32>| {
            units.keys().any(|unit| owned.as_ref().is_none_or(|owned| owned.contains(unit)))
        };
        if still_owns(&member.revoking) {
            return;
        }
        member.revoking = member.assigned.extract_if(.., |unit, _| !member.target.contains(unit)).collect();
        if still_owns(&member.revoking) {
            member.revoke_by = now + member.rebalance_timeout;
            return;
        }
        member.revoking.clear();
        if member.epoch != self.epoch {
            (member.previous_epoch, member.epoch) = (member.epoch, self.epoch);
        }
        let is_free = |unit: &Unit| {
            self.assignor == Assignor::Simple
                || self.members.values().all(|other| other.holds(unit).is_none())
        };
        for unit in &member.target {
            if !member.assigned.contains_key(unit) && is_free(unit) {
                member.assigned.insert(*unit, self.epoch);
            }
        }
    }
}
