//! The transaction coordinator's record of one transactional id, under both protocols.

use std::collections::BTreeSet;

use cutover_wire::Producer;
use kafka_protocol::ResponseError::{self, *};

use crate::clock::Now;
use crate::state::PartitionId;

/// The last epoch that a producer is given. The one above is kept for fencing it.
const LAST_EPOCH: i16 = i16::MAX - 1;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Empty,
    Ongoing,
    /// Decided, with markers still to write.
    Ending {
        commit: bool,
    },
    Ended {
        commit: bool,
    },
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "Empty",
            Self::Ongoing => "Ongoing",
            Self::Ending { commit: true } => "PrepareCommit",
            Self::Ending { commit: false } => "PrepareAbort",
            Self::Ended { commit: true } => "CompleteCommit",
            Self::Ended { commit: false } => "CompleteAbort",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Transaction {
    pub producer: Producer,
    /// What `producer` was before its last step, by which a retry is recognised.
    previous: Option<Producer>,
    pub stage: Stage,
    pub timeout: i32,
    pub partitions: BTreeSet<PartitionId>,
    pub started: Option<Now>,
    /// On the log clock.
    pub updated_at: i64,
}

impl Transaction {
    pub fn new(id: i64, timeout: i32, now: Now) -> Self {
        Self {
            producer: Producer { id, epoch: 0 },
            previous: None,
            stage: Stage::Empty,
            timeout,
            partitions: BTreeSet::new(),
            started: None,
            updated_at: now.log,
        }
    }

    pub fn deadline(&self) -> Option<i64> {
        self.started
            .filter(|_| self.stage == Stage::Ongoing)
            .map(|started| started.timer + i64::from(self.timeout))
    }

    /// Starts a new epoch. An open transaction is aborted first, and the caller told to try again.
    pub fn init(&mut self, expected: Option<Producer>, timeout: i32) -> Result<(), ResponseError> {
        let is_retry = expected.is_some() && expected == self.previous;
        if expected.is_some_and(|expected| expected.id != self.producer.id) && !is_retry {
            return Err(ProducerFenced);
        }
        match self.stage {
            Stage::Ending { .. } => return Err(ConcurrentTransactions),
            Stage::Ongoing => {
                self.fence();
                return Err(ConcurrentTransactions);
            }
            _ if is_retry => {}
            _ if expected.is_some_and(|expected| expected != self.producer) => return Err(ProducerFenced),
            _ => {
                self.bump();
                self.previous = expected;
            }
        }
        (self.stage, self.timeout, self.started) = (Stage::Empty, timeout, None);
        Ok(())
    }

    /// Aborts under a higher epoch, which shuts the current producer out.
    pub fn fence(&mut self) {
        self.bump();
        self.stage = Stage::Ending { commit: false };
    }

    /// Replaces the producer id once its epochs are used up.
    pub fn renew_id(&mut self, next_id: impl FnOnce() -> i64) {
        if self.producer.epoch > LAST_EPOCH && !matches!(self.stage, Stage::Ending { .. }) {
            self.producer = Producer { id: next_id(), epoch: 0 };
        }
    }

    pub fn check(&self, producer: Producer) -> Result<(), ResponseError> {
        match self.stage {
            _ if producer.id != self.producer.id => Err(InvalidProducerIdMapping),
            _ if producer.epoch != self.producer.epoch => Err(ProducerFenced),
            Stage::Ending { .. } => Err(ConcurrentTransactions),
            _ => Ok(()),
        }
    }

    pub fn add(
        &mut self,
        producer: Producer,
        partitions: impl IntoIterator<Item = PartitionId>,
        now: Now,
    ) -> Result<(), ResponseError> {
        self.check(producer)?;
        if self.stage != Stage::Ongoing {
            (self.stage, self.started) = (Stage::Ongoing, Some(now));
        }
        self.partitions.extend(partitions);
        Ok(())
    }

    /// The first protocol: the epoch stays.
    pub fn end_v1(&mut self, producer: Producer, commit: bool) -> Result<(), ResponseError> {
        if self.stage == (Stage::Ending { commit: !commit }) && producer == self.producer {
            return Err(InvalidTxnState);
        }
        self.check(producer)?;
        match self.stage {
            Stage::Ongoing => self.stage = Stage::Ending { commit },
            stage if stage == (Stage::Ended { commit }) => {}
            _ => return Err(InvalidTxnState),
        }
        Ok(())
    }

    /// The second protocol: every end raises the epoch, and an abort needs no open transaction.
    pub fn end_v2(&mut self, producer: Producer, commit: bool, now: Now) -> Result<(), ResponseError> {
        let one_behind = Producer { epoch: producer.epoch.saturating_add(1), ..producer } == self.producer;
        if one_behind || Some(producer) == self.previous {
            match self.stage {
                Stage::Ended { commit: done } if done == commit => return Ok(()),
                Stage::Ending { commit: doing } if doing == commit => return Err(ConcurrentTransactions),
                Stage::Ended { .. } | Stage::Ending { .. } => return Err(InvalidTxnState),
                Stage::Empty | Stage::Ongoing => {}
            }
        }
        self.check(producer)?;
        match self.stage {
            Stage::Ongoing => {}
            _ if commit => return Err(InvalidTxnState),
            // An abort of nothing counts as a transaction that started just now.
            _ => self.started = Some(now),
        }
        self.bump();
        self.stage = Stage::Ending { commit };
        Ok(())
    }

    fn bump(&mut self) {
        self.previous = Some(self.producer);
        self.producer.epoch = self.producer.epoch.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(epoch: i16) -> Producer {
        Producer { id: 7, epoch }
    }

    fn ongoing(epoch: i16) -> Transaction {
        let mut transaction =
            Transaction { producer: at(epoch), ..Transaction::new(7, 1000, Now::default()) };
        transaction.add(at(epoch), [("t".into(), 0)], Now::default()).unwrap();
        transaction
    }

    #[test]
    fn a_successor_aborts_the_open_transaction_and_fences_its_owner() {
        let mut transaction = ongoing(0);
        assert_eq!(transaction.init(None, 1000), Err(ConcurrentTransactions));
        assert_eq!(transaction.stage, Stage::Ending { commit: false });
        transaction.stage = Stage::Ended { commit: false };
        transaction.init(None, 1000).unwrap();
        assert_eq!(transaction.end_v1(at(0), true), Err(ProducerFenced));
    }

    #[test]
    fn a_commit_that_used_up_the_epochs_can_be_repeated_under_the_old_id() {
        let mut transaction = ongoing(LAST_EPOCH);
        transaction.end_v2(at(LAST_EPOCH), true, Now::default()).unwrap();
        transaction.stage = Stage::Ended { commit: true };
        transaction.renew_id(|| 8);
        assert_eq!(transaction.end_v2(at(LAST_EPOCH), true, Now::default()), Ok(()));
        assert_eq!(transaction.producer, Producer { id: 8, epoch: 0 });
    }
}
