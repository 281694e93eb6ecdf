//! What OffsetCommit and TxnOffsetCommit share.

use kafka_protocol::ResponseError::{self, GroupIdNotFound, OffsetMetadataTooLarge};
use uuid::Uuid;

use super::Call;
use super::call::Gate;
use super::subjects::named;
use crate::acl::{Operation, Resource};
use crate::group::{Claim, Commit};
use crate::state::State;

/// A commit whose sender has been checked against the group.
pub(super) struct Committer<'a> {
    call: &'a Call,
    group: &'a str,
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
        claim: Claim<'_>,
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
        Self { call, group, producer_id, permitted, admitted }
    }

    /// Lets an API replace the errors that its older versions do not know.
    pub fn map_refusal(self, change: impl FnOnce(ResponseError) -> ResponseError) -> Self {
        Self { admitted: self.admitted.map_err(change), ..self }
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
        self.admitted?;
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
}
