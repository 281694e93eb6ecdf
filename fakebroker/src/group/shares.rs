//! What a share group keeps beside its members: its progress on each partition, and its members' sessions.

use std::collections::{BTreeMap, HashMap};

use kafka_protocol::ResponseError::{self, InvalidShareSessionEpoch, ShareSessionNotFound};

use super::assigned::Unit;
use super::deliveries::{Deliveries, Rules};

pub(crate) const OPEN_SESSION: i32 = 0;
pub(crate) const CLOSE_SESSION: i32 = -1;

pub(crate) struct Session {
    next_epoch: i32,
    /// The connection that opened it, and without which it ends.
    connection: u64,
    rules: Rules,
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
    pub fn enter(
        &mut self,
        member: &str,
        broker: i32,
        connection: u64,
        epoch: i32,
        rules: Rules,
    ) -> Result<&mut Session, ResponseError> {
        let key = (member.to_owned(), broker);
        if epoch == OPEN_SESSION {
            self.sessions.insert(
                key.clone(),
                Session { next_epoch: OPEN_SESSION, connection, rules, units: Vec::new() },
            );
        }
        let session = self.sessions.get_mut(&key).ok_or(ShareSessionNotFound)?;
        if epoch != CLOSE_SESSION && epoch != session.next_epoch {
            return Err(InvalidShareSessionEpoch);
        }
        session.next_epoch = epoch.checked_add(1).unwrap_or(1);
        Ok(session)
    }

    pub fn close(&mut self, member: &str, broker: i32) {
        self.close_where(|key, _| (key.0.as_str(), key.1) == (member, broker));
    }

    pub fn disconnect(&mut self, connection: u64) {
        self.close_where(|_, session| session.connection == connection);
    }

    /// Ends sessions, and frees what their members still hold there.
    fn close_where(&mut self, is_over: impl Fn(&(String, i32), &Session) -> bool) {
        for ((member, _), session) in self.sessions.extract_if(|key, session| is_over(key, session)) {
            for unit in &session.units {
                if let Some(deliveries) = self.partitions.get_mut(unit) {
                    deliveries.unlock(session.rules, |holder, _| holder == member);
                }
            }
        }
    }
}
