//! What the heartbeats and descriptions of consumer groups and share groups have in common.

use kafka_protocol::ResponseError::{GroupIdNotFound, InvalidGroupId};
use kafka_protocol::messages::TopicName;
use uuid::Uuid;

use super::{Call, runs, text};
use crate::acl::{Operation, Resource};
use crate::config::Owner;
use crate::group::assigned::{AssignedGroup, Heartbeat, Standing, Terms, Unit};
use crate::group::{Group, Membership};
use crate::pattern::Pattern;
use crate::refusal::{Refusal, Verdict};
use crate::state::State;

/// The two kinds differ in their settings' names by this word.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Consumer,
    Share,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Consumer => "consumer",
            Self::Share => "share",
        }
    }

    fn not_found(self, id: &str) -> Refusal {
        Refusal::new(GroupIdNotFound, format!("Group {id} does not exist or is not a {} group.", self.word()))
    }

    pub fn heartbeat_interval(self, state: &State, id: &str) -> i32 {
        state.configs.get(&Owner::Group(id.to_owned()), &format!("{}.heartbeat.interval.ms", self.word()))
    }
}

pub(super) fn heartbeat(
    state: &mut State,
    call: &Call,
    kind: Kind,
    id: &str,
    beat: Heartbeat,
) -> Verdict<Standing> {
    for name in beat.names.iter().flatten() {
        call.require(state, Operation::Describe, Resource::Topic(name))?;
    }
    call.group(state, Operation::Read, id)?;
    // Taken out while it changes, since it looks at the rest of the state.
    let mut group = match (state.groups.remove(id), kind, beat.epoch) {
        (None, Kind::Share, 0) => Group::new_share(),
        (group, Kind::Consumer, 0) => {
            let mut group = group.unwrap_or_default();
            group.become_consumer();
            group
        }
        (group, ..) => group.ok_or_else(|| kind.not_found(id))?,
    };
    let is_visible = |name: &&String| call.may(state, Operation::Describe, Resource::Topic(name));
    let terms = Terms {
        session_timeout: state
            .configs
            .get(&Owner::Group(id.to_owned()), &format!("{}.session.timeout.ms", kind.word())),
        max_size: state.configs.broker(&format!("group.{}.max.size", kind.word())),
        look_up: &|name| state.topics.get(name).map(|topic| (topic.id, topic.partitions.len() as i32)),
        search: &|pattern: &Pattern| {
            state.topics.keys().filter(|name| pattern.matches(name)).filter(is_visible).cloned().collect()
        },
    };
    let verdict = match (&mut group.membership, kind) {
        (Membership::Consumer(members), Kind::Consumer) | (Membership::Share(members, _), Kind::Share) => {
            members.heartbeat(beat, &terms, state.now.timer).map_err(Refusal::from)
        }
        _ => Err(kind.not_found(id)),
    };
    state.groups.insert(id.to_owned(), group);
    state.update_group(id, |_| ());
    verdict
}

/// The group, if the client may see it and every topic that it reads.
pub(super) fn describable<'a>(
    state: &'a mut State,
    call: &Call,
    kind: Kind,
    id: &str,
) -> Verdict<(&'a State, &'a AssignedGroup)> {
    call.group(state, Operation::Describe, id)?;
    let group = match (state.groups.get(id).map(|group| &group.membership), kind) {
        (Some(Membership::Consumer(group)), Kind::Consumer)
        | (Some(Membership::Share(group, _)), Kind::Share) => group,
        _ if id.is_empty() => return Err(InvalidGroupId.into()),
        _ => return Err(kind.not_found(id)),
    };
    let units = group.members.values().flat_map(|member| member.assigned.keys().chain(&member.target));
    for (_, name, _) in by_topic(state, units) {
        call.require(state, Operation::Describe, Resource::Topic(&name))?;
    }
    Ok((state, group))
}

/// Each topic's id, name and partitions, leaving out topics that are gone.
pub(super) fn by_topic<'a>(
    state: &State,
    units: impl IntoIterator<Item = &'a Unit>,
) -> impl Iterator<Item = (Uuid, TopicName, Vec<i32>)> {
    runs(units.into_iter().copied())
        .filter_map(|(id, indexes)| Some((id, text(state.topic_name(id).ok()?), indexes)))
}
