//! The join phase: admitting members and starting a generation.

use bytes::Bytes;
use kafka_protocol::ResponseError::{self, *};

use super::{ClassicGroup, Member, Parked, Phase, answer};
use crate::group::Client;

pub(crate) struct Join {
    /// The member's id, or the one that it is to be given.
    pub member_id: String,
    pub is_new: bool,
    /// Whether a new member must come back with its id before it counts (JoinGroup v4).
    pub must_confirm_id: bool,
    /// Whether a returning static leader can be told that it leads but must not assign (JoinGroup v9).
    pub can_skip_assignment: bool,
    pub instance_id: Option<String>,
    pub client: Client,
    pub protocol_type: String,
    pub protocols: Vec<(String, Bytes)>,
    pub session_timeout: i64,
    pub rebalance_timeout: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct JoinLimits {
    pub max_size: usize,
    pub initial_delay: i64,
}

#[derive(Debug)]
pub(crate) struct Joined {
    pub generation: i32,
    pub protocol_type: Option<String>,
    pub protocol: Option<String>,
    pub leader: String,
    pub skip_assignment: bool,
    /// Each member's id, instance id and metadata. Only the leader gets them.
    pub members: Vec<(String, Option<String>, Bytes)>,
}

impl ClassicGroup {
    pub fn join(&mut self, join: Join, limits: JoinLimits, parked: Parked<Joined>, now: i64) {
        let predecessor = match self.admit(&join, limits, now) {
            Ok(predecessor) => predecessor,
            Err(error) => return answer(Some(parked), Err(error)),
        };
        let id = join.member_id;
        let mut previous = self.members.remove(predecessor.as_ref().unwrap_or(&id));
        let unchanged = previous.as_ref().is_some_and(|member| member.protocols == join.protocols);
        if let Some(previous) = &mut previous {
            previous.turn_away(if predecessor.is_some() { FencedInstanceId } else { RebalanceInProgress });
        }
        let former_leader = self.leader.clone();
        if self.members.is_empty() || predecessor.as_ref() == Some(&self.leader) {
            self.leader = id.clone();
            self.protocol_type = Some(join.protocol_type);
        }
        let member = Member {
            instance_id: join.instance_id,
            client: join.client,
            owes_sync: previous.as_ref().is_some_and(|member| member.owes_sync),
            assignment: previous.as_ref().map(|member| member.assignment.clone()).unwrap_or_default(),
            protocols: join.protocols,
            session_timeout: join.session_timeout,
            rebalance_timeout: join.rebalance_timeout,
            heard_at: now,
            joining: Some(parked),
            syncing: None,
        };
        self.members.insert(id.clone(), member);

        let joined = match (self.phase, predecessor.is_some()) {
            (Phase::Stable, true) if self.choose_protocol() == self.protocol => {
                let joined = self.joined(&id);
                if join.can_skip_assignment {
                    Joined { skip_assignment: self.leader == id, ..joined }
                } else {
                    // Naming the former leader keeps an older client from assigning.
                    Joined { leader: former_leader, members: Vec::new(), ..joined }
                }
            }
            (Phase::Stable, false) if unchanged && self.leader != id => self.joined(&id),
            (Phase::CompletingRebalance, false) if unchanged => self.joined(&id),
            _ => {
                if previous.is_none() {
                    self.gather(limits.initial_delay, now);
                }
                return self.rebalance(now);
            }
        };
        answer(self.members.get_mut(&id).and_then(|member| member.joining.take()), Ok(joined));
    }

    /// Decides whether the member may join. Returns the id that a restarted static member had before.
    fn admit(&mut self, join: &Join, limits: JoinLimits, now: i64) -> Result<Option<String>, ResponseError> {
        let instance_id = join.instance_id.as_deref();
        let predecessor = instance_id.and_then(|id| self.static_member(id)).filter(|_| join.is_new);
        let is_known = predecessor.is_some() || self.members.contains_key(&join.member_id);
        if !is_known && self.members.len() >= limits.max_size {
            return Err(GroupMaxSizeReached);
        }
        let same_type = match self.phase {
            Phase::Empty => !join.protocol_type.is_empty(),
            _ => self.protocol_type.as_ref() == Some(&join.protocol_type),
        };
        if !same_type || !join.protocols.iter().any(|(name, _)| self.all_support(name)) {
            return Err(InconsistentGroupProtocol);
        }
        let predecessor = predecessor.map(str::to_owned);
        if join.is_new && join.must_confirm_id && instance_id.is_none() {
            self.invited.insert(join.member_id.clone(), now + join.session_timeout);
            return Err(MemberIdRequired);
        }
        if !join.is_new && self.invited.remove(&join.member_id).is_none() {
            self.member(&join.member_id, instance_id)?;
        }
        Ok(predecessor)
    }

    /// Keeps a new group's first join phase open while members go on arriving.
    fn gather(&mut self, delay: i64, now: i64) {
        if self.phase == Phase::Empty && delay > 0 {
            self.phase = Phase::PreparingRebalance;
            self.gathering_until = Some(now + self.rebalance_timeout().max(delay));
        }
        if let Some(latest) = self.gathering_until {
            self.deadline = Some(latest.min(now + delay));
        }
    }

    pub(super) fn rebalance(&mut self, now: i64) {
        if self.phase != Phase::PreparingRebalance {
            for member in self.members.values_mut() {
                if let Some(parked) = member.syncing.take() {
                    member.heard_at = now;
                    answer(Some(parked), Err(RebalanceInProgress));
                }
            }
            self.phase = Phase::PreparingRebalance;
            self.deadline = Some(now + self.rebalance_timeout());
        }
        self.complete_join_if_ready(now);
    }

    pub(super) fn complete_join_if_ready(&mut self, now: i64) {
        let all_joined =
            self.invited.is_empty() && self.members.values().all(|member| member.joining.is_some());
        if self.phase == Phase::PreparingRebalance && self.gathering_until.is_none() && all_joined {
            self.complete_join(now);
        }
    }

    pub(super) fn complete_join(&mut self, now: i64) {
        self.gathering_until = None;
        // A static member keeps its place until its session ends.
        self.members.retain(|_, member| member.joining.is_some() || member.instance_id.is_some());
        if self.members.is_empty() {
            self.generation += 1;
            (self.phase, self.protocol, self.deadline) = (Phase::Empty, None, None);
            return;
        }
        self.deadline = Some(now + self.rebalance_timeout().max(1));
        let present = self.ids_where(|member| member.joining.is_some());
        let Some(first) = present.first() else { return };
        if !present.contains(&self.leader) {
            self.leader = first.clone();
        }
        self.generation += 1;
        self.protocol = self.choose_protocol();
        self.phase = Phase::CompletingRebalance;
        let answers: Vec<_> = self.members.keys().map(|id| self.joined(id)).collect();
        for (member, joined) in self.members.values_mut().zip(answers) {
            if member.joining.is_some() {
                member.heard_at = now;
            }
            member.owes_sync = true;
            answer(member.joining.take(), Ok(joined));
        }
    }

    fn joined(&self, member_id: &str) -> Joined {
        let protocol = self.protocol.as_deref().unwrap_or_default();
        let describe = |(id, member): (&String, &Member)| {
            (id.clone(), member.instance_id.clone(), member.metadata(protocol).cloned().unwrap_or_default())
        };
        Joined {
            generation: self.generation,
            protocol_type: self.protocol_type.clone(),
            protocol: self.protocol.clone(),
            leader: self.leader.clone(),
            skip_assignment: false,
            members: if self.leader == member_id {
                self.members.iter().map(describe).collect()
            } else {
                Vec::new()
            },
        }
    }

    fn all_support(&self, protocol: &str) -> bool {
        self.members.values().all(|member| member.metadata(protocol).is_some())
    }

    /// Each member votes for the first of its protocols that all of them support.
    fn choose_protocol(&self) -> Option<String> {
        let (_, first) = self.members.first_key_value()?;
        let shared: Vec<_> =
            first.protocols.iter().map(|(name, _)| name).filter(|name| self.all_support(name)).collect();
        let vote = |member: &'_ Member, candidate: &String| {
            member.protocols.iter().map(|(name, _)| name).find(|name| shared.contains(name))
                == Some(candidate)
        };
        let votes =
            |candidate: &&&String| self.members.values().filter(|member| vote(member, candidate)).count();
        shared.iter().rev().max_by_key(votes).map(|name| (*name).clone())
    }
}
