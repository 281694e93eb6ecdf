//! Carrying out what the transaction coordinator decides: markers in logs, and offsets in groups.

use cutover_wire::Producer;
use kafka_protocol::ResponseError::{self, *};

use super::{Coordinated, OFFSETS_TOPIC, PartitionId, State};
use crate::log::Marker;
use crate::refusal::Verdict;
use crate::transaction::{Stage, Transaction};

impl State {
    /// Changes a transaction, and writes its markers if the change ended it.
    pub fn update_transaction(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut Transaction) -> Result<(), ResponseError>,
    ) -> Result<&Transaction, ResponseError> {
        let transaction = self.transactions.get_mut(id).ok_or(InvalidProducerIdMapping)?;
        let was_ending = matches!(transaction.stage, Stage::Ending { .. });
        let outcome = change(transaction);
        transaction.updated_at = self.now.log;
        if let Some(deadline) = transaction.deadline() {
            self.wake_at(deadline);
        }
        if !was_ending {
            self.settle_transaction(id);
        }
        outcome.map(|()| &self.transactions[id])
    }

    /// What a leader asks the coordinator before a transaction's first write: to add the partition, or to confirm it.
    pub fn enlist(
        &mut self,
        id: &str,
        producer: Producer,
        partition: PartitionId,
        add: bool,
    ) -> Result<(), ResponseError> {
        if !add && !self.configs.broker::<bool>("transaction.partition.verification.enable") {
            return Ok(());
        }
        let now = self.now;
        let outcome = self.update_transaction(id, |transaction| match transaction.check(producer) {
            Ok(()) if add => transaction.add(producer, [partition], now),
            Ok(()) if !transaction.partitions.contains(&partition) => Err(TransactionAbortable),
            Err(ProducerFenced) => Err(InvalidProducerEpoch),
            checked => checked,
        });
        outcome.map(drop)
    }

    /// A marker that its topic refuses leaves the transaction stuck until its coordinator changes, as in Kafka.
    pub(super) fn settle_transaction(&mut self, id: &str) {
        let Some((id, mut transaction)) = self.transactions.remove_entry(id) else { return };
        if let Stage::Ending { commit } = transaction.stage {
            let key = Coordinated::Transaction(&id);
            let home = self.home(key).and_then(|home| self.partition(key.topic(), home));
            let coordinator_epoch = home.map_or(0, |partition| partition.epoch());
            let marker = Marker { producer: transaction.producer, commit, coordinator_epoch };
            transaction.partitions.retain(|(topic, index)| {
                self.write_marker(topic, *index, marker, false).is_err_and(|why| why.error == MessageTooLarge)
            });
            if transaction.partitions.is_empty() {
                transaction.stage = Stage::Ended { commit };
            }
        }
        transaction.renew_id(|| self.new_producer_id());
        self.transactions.insert(id, transaction);
    }

    pub fn write_marker(&mut self, topic: &str, index: i32, marker: Marker, new_epoch: bool) -> Verdict {
        if topic == OFFSETS_TOPIC {
            self.end_offset_commits(index, marker);
            return Ok(());
        }
        let now = self.now.log;
        let (partition, settings) = self.partition_mut(topic, index)?;
        partition.log.write_marker(marker, new_epoch, settings, now)?;
        self.stored_estimate += Marker::SIZE;
        self.stirred = true;
        Ok(())
    }

    fn end_offset_commits(&mut self, home: i32, marker: Marker) {
        let producer_id = marker.producer.id;
        for id in self.pending_groups.remove(&producer_id).unwrap_or_default() {
            if self.home(Coordinated::Group(&id)) == Ok(home) {
                self.update_group(&id, |group| group.offsets.end_transaction(producer_id, marker.commit));
            } else {
                self.pending_groups.entry(producer_id).or_default().insert(id);
            }
        }
    }
}
