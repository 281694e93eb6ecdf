//! Groups of every type, and their committed offsets.

pub(crate) mod assigned;
pub(crate) mod classic;
pub(crate) mod deliveries;
mod offsets;
pub(crate) mod shares;

use std::collections::BTreeSet;

use Membership::{Classic, Consumer, Share};
use assigned::{AssignedGroup, Assignor};
use bytes::Buf;
use classic::{ClassicGroup, Phase};
use kafka_protocol::ResponseError::{self, GroupIdNotFound, UnknownMemberId};
pub(crate) use offsets::{Commit, Offsets};
use shares::Shares;

/// Who a request says it is from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    /// The generation, or the member epoch.
    pub generation: i32,
}

impl Claim<'_> {
    fn is_anonymous(&self) -> bool {
        self.generation < 0 && self.member_id.is_empty() && self.instance_id.is_none()
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Client {
    pub id: String,
    pub host: String,
}

pub(crate) enum Membership {
    Classic(ClassicGroup),
    Consumer(AssignedGroup),
    Share(AssignedGroup, Shares),
}

pub(crate) struct Group {
    pub membership: Membership,
    pub offsets: Offsets,
    /// When, on the log clock, it lost its last member.
    pub emptied_at: Option<i64>,
}

impl Default for Group {
    fn default() -> Self {
        Self {
            membership: Membership::Classic(ClassicGroup::default()),
            offsets: Offsets::default(),
            emptied_at: None,
        }
    }
}

impl Group {
    pub fn new_share() -> Self {
        Self {
            membership: Membership::Share(AssignedGroup::new(Assignor::Simple), Shares::default()),
            ..Self::default()
        }
    }

    pub fn classic(&mut self) -> Option<&mut ClassicGroup> {
        if let Classic(group) = &mut self.membership { Some(group) } else { None }
    }

    pub fn shares(&mut self) -> Option<&mut Shares> {
        if let Share(_, shares) = &mut self.membership { Some(shares) } else { None }
    }

    /// An empty group keeps its offsets, and takes the protocol of whoever joins it.
    pub fn become_classic(&mut self) {
        if self.is_empty() && matches!(self.membership, Consumer(_)) {
            self.membership = Classic(ClassicGroup::default());
        }
    }

    pub fn become_consumer(&mut self) {
        if self.is_empty() && matches!(self.membership, Classic(_)) {
            self.membership = Consumer(AssignedGroup::new(Assignor::Uniform));
        }
    }

    pub fn remove_member(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
        now: i64,
    ) -> Result<(), ResponseError> {
        match &mut self.membership {
            Classic(group) => group.leave(member_id, instance_id, now),
            Consumer(group) => group.remove(member_id, instance_id),
            Share(..) => Err(UnknownMemberId),
        }
    }

    pub fn member_ids(&self) -> Vec<String> {
        match &self.membership {
            Classic(group) => group.members.keys().cloned().collect(),
            Consumer(group) | Share(group, _) => group.members.keys().cloned().collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        match &self.membership {
            Classic(group) => group.phase == Phase::Empty,
            Consumer(group) | Share(group, _) => group.members.is_empty(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match &self.membership {
            Classic(_) => "classic",
            Consumer(_) => "consumer",
            Share(..) => "share",
        }
    }

    pub fn protocol_type(&self) -> &str {
        match &self.membership {
            Classic(group) => group.protocol_type.as_deref().unwrap_or_default(),
            _ => self.type_name(),
        }
    }

    pub fn state_name(&self) -> &'static str {
        match &self.membership {
            Classic(group) => match group.phase {
                Phase::Empty => "Empty",
                Phase::PreparingRebalance => "PreparingRebalance",
                Phase::CompletingRebalance => "CompletingRebalance",
                Phase::Stable => "Stable",
            },
            Consumer(group) | Share(group, _) => group.state_name(),
        }
    }

    /// The topics that its members read, or `None` if their protocol does not say.
    pub fn subscriptions(&self) -> Option<BTreeSet<String>> {
        match &self.membership {
            _ if self.is_empty() => Some(BTreeSet::new()),
            Classic(group) => {
                let protocol = group.protocol.as_deref().filter(|_| self.protocol_type() == "consumer")?;
                let each = group.members.values().map(|member| subscribed_topics(member.metadata(protocol)?));
                Some(each.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
            }
            Consumer(group) | Share(group, _) => {
                Some(group.members.values().flat_map(|member| member.topics()).cloned().collect())
            }
        }
    }

    pub fn admit_commit(
        &mut self,
        claim: Claim<'_>,
        transactional: bool,
        now: i64,
    ) -> Result<(), ResponseError> {
        match &mut self.membership {
            Classic(group) => group.admit_commit(claim, transactional, now),
            Consumer(group) => group.admit_commit(claim, transactional),
            Share(..) => Err(GroupIdNotFound),
        }
    }

    pub fn admit_fetch(&self, member_id: Option<&str>, epoch: i32) -> Result<(), ResponseError> {
        if let Consumer(group) = &self.membership { group.admit_fetch(member_id, epoch) } else { Ok(()) }
    }

    pub fn next_deadline(&self) -> Option<i64> {
        match &self.membership {
            Classic(group) => group.next_deadline(),
            Consumer(group) | Share(group, _) => group.next_deadline(),
        }
    }

    pub fn expire_members(&mut self, now: i64) {
        match &mut self.membership {
            Classic(group) => group.expire(now),
            Consumer(group) | Share(group, _) => group.expire(now),
        }
    }

    pub fn change_coordinator(&mut self, now: i64) {
        match &mut self.membership {
            Classic(group) => group.change_coordinator(now),
            Consumer(group) | Share(group, _) => group.change_coordinator(now),
        }
    }

    /// Drops old offsets of topics that no member reads. Returns whether nothing is left of the group.
    pub fn expire_offsets(&mut self, retention: i64, now: i64) -> bool {
        let Some(subscribed) = self.subscriptions() else { return false };
        // A classic group that once had members counts from when it emptied, so recommitting does not help.
        let had_members = matches!(self.membership, Classic(_)) && !self.protocol_type().is_empty();
        let since = self.emptied_at.filter(|_| had_members);
        self.offsets.committed.retain(|(topic, _), commit| {
            subscribed.contains(topic) || now - since.unwrap_or(commit.committed_at) < retention
        });
        self.is_empty() && self.offsets.is_empty() && self.shares().is_none()
    }
}

/// Reads the topics from a classic consumer's subscription, whose every version starts with them.
fn subscribed_topics(mut metadata: &[u8]) -> Option<Vec<String>> {
    metadata.try_get_i16().ok()?;
    (0..metadata.try_get_i32().ok()?)
        .map(|_| {
            let length = metadata.try_get_u16().ok()?.into();
            String::from_utf8(metadata.split_off(..length)?.to_vec()).ok()
        })
        .collect()
}
