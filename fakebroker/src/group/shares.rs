//! What a share group keeps beside its members: its progress on each partition, and its members' sessions.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::ResponseError::{self, InvalidShareSessionEpoch, ShareSessionNotFound};

use super::assigned::Unit;
use super::deliveries::{Deliveries, Rules};

pub(crate) const OPEN_SESSION: i32 = 0;
pub(crate) const CLOSE_SESSION: i32 = -1;

pub(crate) struct Session {
    next_epoch: i32,
    pub units: Vec<Unit>,
}

#[derive(Default)]
pub(crate) struct Shares {
    pub partitions: BTreeMap<Unit, Deliveries>,
    /// By member id and broker.
    sessions: HashMap<(String, i32), Session>,
}

impl Shares {
    /// Checks a request's place in its session.
    pub fn enter(&mut self, member: &str, broker: i32, epoch: i32) -> Result<&mut Session, ResponseError> {
        let key = (member.to_owned(), broker);
        if epoch == OPEN_SESSION {
            self.sessions.insert(key.clone(), Session { next_epoch: OPEN_SESSION, units: Vec::new() });
        }
        let session = self.sessions.get_mut(&key).ok_or(ShareSessionNotFound)?;
        if epoch != CLOSE_SESSION && epoch != session.next_epoch {
            return Err(InvalidShareSessionEpoch);
        }
        session.next_epoch = epoch.checked_add(1).unwrap_or(1);
        Ok(session)
    }

    /// Ends a session, and frees what its member still holds there.
    pub fn close(&mut self, member: &str, broker: i32, rules: Rules) {
        for unit in
            self.sessions.remove(&(member.to_owned(), broker)).into_iter().flat_map(|session| session.units)
        {
            if let Some(deliveries) = self.partitions.get_mut(&unit) {
                deliveries.unlock(rules, |holder, _| holder == member);
            }
        }
    }

    pub fn forget(&mut self, members: &[String]) {
        self.sessions.retain(|(member, _), _| !members.contains(member));
    }
}
