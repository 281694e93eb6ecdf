//! What OffsetCommit and TxnOffsetCommit share.

use kafka_protocol::ResponseError::{self, *};
use uuid::Uuid;

use super::Call;
use super::call::Gate;
use super::subjects::named;
use crate::acl::{Operation, Resource};
use crate::group::{Claim, Commit, Membership};
use crate::state::State;

/// A commit whose sender has been checked against the group.
pub(super) struct Committer<'a> {
    call: &'a Call,
    group: &'a str,
    claim: Claim<'a>,
    producer_id: Option<i64>,
    /// Failing this fails every partition.
    permitted: Gate,
    /// Failing this fails the partitions that nothing else is wrong with.
    admitted: Gate,
}

impl<'a> Committer<'a> {
    /// `permitted` is the outcome of the checks that only one of the two APIs makes.
    pub fn new(
        state: &mut State,
        call: &'a Call,
        group: &'a str,
        claim: Claim<'a>,
        producer_id: Option<i64>,
        permitted: Gate,
    ) -> Self {
        let permitted = permitted.and_then(|()| call.require(state, Operation::Read, Resource::Group(group)));
        let admitted = permitted.and_then(|()| call.group(state, Operation::Read, group)).and_then(|()| {
            match state.groups.get_mut(group) {
                Some(group) => group.admit_commit(claim, producer_id.is_some(), state.now.timer),
                None if claim.generation < 0 => Ok(()),
                None => Err(GroupIdNotFound),
            }
        });
        Self { call, group, claim, producer_id, permitted, admitted }
    }

    /// Adds a check that comes after those of the partition, and before those of the member.
    pub fn provided(self, check: Gate) -> Self {
        Self { admitted: check.and(self.admitted), ..self }
    }

    pub fn commit(&self, state: &mut State, (name, id): (&str, Uuid), index: i32, commit: Commit) -> Gate {
        self.permitted?;
        if !id.is_nil() {
            state.topic_name(id)?;
        }
        let topic = named(state, name, id).to_owned();
        self.call.partition(state, Operation::Read, &topic, index)?;
        self.admitted
            .and_then(|()| self.admit_to(state, &topic, index))
            .map_err(|error| self.in_older_terms(error))?;
        if commit.metadata.chars().count() > state.configs.broker("offset.metadata.max.bytes") {
            return Err(OffsetMetadataTooLarge);
        }
        state.groups.entry(self.group.to_owned()).or_default().offsets.commit(
            (topic, index),
            commit,
            self.producer_id,
        );
        if let Some(producer_id) = self.producer_id {
            state.pending_groups.entry(producer_id).or_default().insert(self.group.to_owned());
        }
        Ok(())
    }

    fn admit_to(&self, state: &State, topic: &str, index: i32) -> Gate {
        let Some(Membership::Consumer(group)) = state.groups.get(self.group).map(|group| &group.membership)
        else {
            return Ok(());
        };
        if self.producer_id.is_none() && self.call.version < 9 && !group.members.is_empty() {
            return Err(UnsupportedVersion);
        }
        group.admit_commit_to(self.claim, (state.topic_id(topic), index))
    }

    /// Replaces the errors that came with member epochs, for the versions from before them.
    fn in_older_terms(&self, error: ResponseError) -> ResponseError {
        let is_older = self.call.version < if self.producer_id.is_some() { 6 } else { 9 };
        if is_older && matches!(error, GroupIdNotFound | StaleMemberEpoch) {
            IllegalGeneration
        } else {
            error
        }
    }
}
