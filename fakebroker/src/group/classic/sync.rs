//! The sync phase: handing out the leader's assignment.

use std::collections::HashMap;

use bytes::Bytes;
use kafka_protocol::ResponseError::{self, InconsistentGroupProtocol, RebalanceInProgress};

use super::{ClassicGroup, Parked, Phase, answer};
use crate::group::Claim;

#[derive(Debug)]
pub(crate) struct Synced {
    pub protocol_type: Option<String>,
    pub protocol: Option<String>,
    pub assignment: Bytes,
}

impl ClassicGroup {
    /// `expected` is the protocol type and name that the member believes in, where it says so.
    pub fn sync(
        &mut self,
        claim: Claim<'_>,
        expected: [Option<&str>; 2],
        mut assignments: HashMap<&str, Bytes>,
        parked: Parked<Synced>,
        now: i64,
    ) {
        let admitted = self.admit_sync(claim, expected);
        match admitted.and_then(|()| self.current_member(claim)) {
            Ok(member) => {
                member.owes_sync = false;
                answer(member.syncing.replace(parked), Err(RebalanceInProgress));
            }
            Err(error) => return answer(Some(parked), Err(error)),
        }
        if self.phase == Phase::CompletingRebalance && self.leader == claim.member_id {
            self.phase = Phase::Stable;
            for (id, member) in &mut self.members {
                member.assignment = assignments.remove(id.as_str()).unwrap_or_default();
            }
        }
        if self.phase != Phase::Stable {
            return;
        }
        for member in self.members.values_mut().filter(|member| member.syncing.is_some()) {
            member.heard_at = now;
            let synced = Synced {
                protocol_type: self.protocol_type.clone(),
                protocol: self.protocol.clone(),
                assignment: member.assignment.clone(),
            };
            answer(member.syncing.take(), Ok(synced));
        }
        if !self.members.values().any(|member| member.owes_sync) {
            self.deadline = None;
        }
    }

    fn admit_sync(&mut self, claim: Claim<'_>, expected: [Option<&str>; 2]) -> Result<(), ResponseError> {
        self.current_member(claim)?;
        let actual = [self.protocol_type.as_deref(), self.protocol.as_deref()];
        if expected.into_iter().zip(actual).any(|(expected, actual)| expected.is_some() && expected != actual)
        {
            return Err(InconsistentGroupProtocol);
        }
        if self.phase == Phase::PreparingRebalance { Err(RebalanceInProgress) } else { Ok(()) }
    }
}
