//! Fetch sessions, which let a client name only the partitions that changed.

use std::collections::{HashMap, HashSet};

use kafka_protocol::ResponseError::{self, FetchSessionIdNotFound, InvalidFetchSessionEpoch};
use kafka_protocol::protocol::StrBytes;
use uuid::Uuid;

/// A partition as a fetch names it: by its topic's name or, from version 13, its id.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Named {
    pub topic: StrBytes,
    pub topic_id: Uuid,
    pub index: i32,
}

#[derive(Debug, Clone)]
pub(crate) struct Wanted {
    pub named: Named,
    pub offset: i64,
    pub max_bytes: usize,
    pub leader_epoch: i32,
    pub last_fetched_epoch: i32,
    /// The log start, stable end and end that the client last heard.
    pub reported: Option<[i64; 3]>,
}

struct Session {
    next_epoch: i32,
    used_at: i64,
    partitions: Vec<Wanted>,
}

#[derive(Default)]
pub(crate) struct FetchSessions(HashMap<i32, Session>);

impl FetchSessions {
    /// Returns the session's id, or 0 for a fetch without one, and every partition that the fetch is for.
    pub fn enter(
        &mut self,
        (id, epoch): (i32, i32),
        named: Vec<Wanted>,
        forgotten: &HashSet<Named>,
        slots: usize,
        now: i64,
    ) -> Result<(i32, Vec<Wanted>), ResponseError> {
        if matches!(epoch, 0 | -1) {
            self.0.remove(&id);
            let keeps = epoch == 0 && !named.is_empty() && slots > 0;
            return Ok((if keeps { self.open(slots, now) } else { 0 }, named));
        }
        let session = self.0.get_mut(&id).ok_or(FetchSessionIdNotFound)?;
        if epoch != session.next_epoch {
            return Err(InvalidFetchSessionEpoch);
        }
        (session.next_epoch, session.used_at) = (epoch.checked_add(1).unwrap_or(1), now);
        let mut places: HashMap<_, _> =
            session.partitions.iter().map(|known| known.named.clone()).zip(0..).collect();
        for wanted in named {
            let place = *places.entry(wanted.named.clone()).or_insert(session.partitions.len());
            match session.partitions.get_mut(place) {
                Some(known) => *known = Wanted { reported: known.reported, ..wanted },
                None => session.partitions.push(wanted),
            }
        }
        session.partitions.retain(|known| !forgotten.contains(&known.named));
        if session.partitions.is_empty() {
            self.0.remove(&id);
            return Ok((0, Vec::new()));
        }
        Ok((id, session.partitions.clone()))
    }

    pub fn partitions(&self, id: i32) -> impl Iterator<Item = &Named> {
        self.0.get(&id).into_iter().flat_map(|session| &session.partitions).map(|wanted| &wanted.named)
    }

    /// Stores what the client was told, and the order in which to read next time.
    pub fn leave(&mut self, id: i32, partitions: Vec<Wanted>) {
        if let Some(session) = self.0.get_mut(&id) {
            session.partitions = partitions;
        }
    }

    fn open(&mut self, slots: usize, now: i64) -> i32 {
        if self.0.len() >= slots {
            let oldest = self.0.iter().min_by_key(|(_, session)| session.used_at).map(|(id, _)| *id);
            self.0.retain(|id, _| Some(*id) != oldest);
        }
        let id = fastrand::i32(1..);
        self.0.insert(id, Session { next_epoch: 1, used_at: now, partitions: Vec::new() });
        id
    }
}
