//! What ShareFetch and ShareAcknowledge have in common.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use kafka_protocol::ResponseError::{
    GroupIdNotFound, InvalidRequest, NotLeaderOrFollower, UnknownTopicOrPartition,
};
use kafka_protocol::messages::GroupId;

use super::Call;
use super::call::Gate;
use crate::acl::{Operation, Resource};
use crate::config::Owner;
use crate::config::reset_duration_ms;
use crate::group::Group;
use crate::group::assigned::Unit;
use crate::group::deliveries::{Acquired, Appetite, Deliveries, Rules, ack};
use crate::group::shares::{CLOSE_SESSION, Session, Shares};
use crate::state::State;

/// A share consumer whose request has a group and a member id, and may read that group.
pub(super) struct Sharer<'a> {
    call: &'a Call,
    group: &'a str,
    member: Arc<str>,
    epoch: i32,
    pub rules: Rules,
}

impl<'a> Sharer<'a> {
    pub fn new(
        state: &State,
        call: &'a Call,
        group: Option<&'a GroupId>,
        member: Option<&str>,
        epoch: i32,
    ) -> Gate<Self> {
        let group = group.filter(|id| !id.is_empty()).ok_or(InvalidRequest)?.as_str();
        call.require(state, Operation::Read, Resource::Group(group))?;
        let owner = &Owner::Group(group.to_owned());
        let rules = Rules {
            lock_ms: state.configs.get(owner, "share.record.lock.duration.ms"),
            max_deliveries: state.configs.get(owner, "share.delivery.count.limit"),
            max_locks: state.configs.get(owner, "share.partition.max.record.locks"),
            committed_only: state.configs.get::<String>(owner, "share.isolation.level") == "read_committed",
        };
        Ok(Self {
            call,
            group,
            member: member.filter(|id| !id.is_empty()).ok_or(InvalidRequest)?.into(),
            epoch,
            rules,
        })
    }

    pub fn enter<'s>(&self, state: &'s mut State) -> Gate<&'s mut Session> {
        self.shares(&mut state.groups)?.enter(
            &self.member,
            self.call.broker,
            self.call.connection,
            self.epoch,
            self.rules,
        )
    }

    /// Ends the session if the request asks for that.
    pub fn leave(&self, state: &mut State) {
        if let (CLOSE_SESSION, Ok(shares)) = (self.epoch, self.shares(&mut state.groups)) {
            shares.close(&self.member, self.call.broker);
            state.stirred = true;
        }
    }

    pub fn acquire(&self, state: &mut State, unit: Unit, appetite: &mut Appetite) -> Gate<Acquired> {
        let topic = self.led_topic(state, unit)?;
        let (log, now) = (&state.topics[&topic].partitions[unit.1 as usize].log, state.now);
        let start = || match state
            .configs
            .get::<String>(&Owner::Group(self.group.to_owned()), "share.auto.offset.reset")
            .as_str()
        {
            "earliest" => log.start(),
            strategy => {
                let found = reset_duration_ms(strategy)
                    .and_then(|span| log.find_time(now.log.saturating_sub(span).max(0)));
                found.map_or(log.end(), |found| found.offset)
            }
        };
        let deliveries = self
            .shares(&mut state.groups)?
            .partitions
            .entry(unit)
            .or_insert_with(|| Deliveries::starting_at(start()));
        Ok(deliveries.acquire(log, &self.member, appetite, self.rules, now.timer))
    }

    pub fn acknowledge(
        &self,
        state: &mut State,
        unit: Unit,
        acks: &[(RangeInclusive<i64>, &[i8])],
        may_renew: bool,
    ) -> Gate {
        let highest = if may_renew { ack::RENEW } else { ack::RENEW - 1 };
        let is_sound = |(range, types): &(RangeInclusive<i64>, &[i8])| {
            !range.is_empty()
                && (types.len() == 1
                    || types.len().checked_sub(1).map(|gaps| gaps as u64)
                        == Some(range.end().abs_diff(*range.start())))
                && types.iter().all(|kind| (ack::GAP..=highest).contains(kind))
        };
        if !acks.iter().all(is_sound)
            || !acks.is_sorted_by(|(earlier, _), (later, _)| earlier.end() < later.start())
        {
            return Err(InvalidRequest);
        }
        self.led_topic(state, unit)?;
        state.stirred = true;
        let deliveries =
            self.shares(&mut state.groups)?.partitions.get_mut(&unit).ok_or(UnknownTopicOrPartition)?;
        deliveries.acknowledge(&self.member, acks, self.rules, state.now.timer)
    }

    fn led_topic(&self, state: &State, (id, index): Unit) -> Gate<String> {
        let topic = state.topic_name(id)?;
        self.call.led(state, Operation::Read, topic, index, -1).map(|_| topic.to_owned())
    }

    fn shares<'s>(&self, groups: &'s mut BTreeMap<String, Group>) -> Gate<&'s mut Shares> {
        groups.entry(self.group.to_owned()).or_insert_with(Group::new_share).shares().ok_or(GroupIdNotFound)
    }
}

/// The leader and epoch to send a client to, if it went to the wrong broker.
pub(super) fn redirection(state: &State, (id, index): Unit, error_code: i16) -> Option<(i32, i32)> {
    let partition = state.partition(state.topic_name(id).ok()?, index).ok()?;
    (error_code == NotLeaderOrFollower.code()).then_some((partition.leader?, partition.epoch()))
}
