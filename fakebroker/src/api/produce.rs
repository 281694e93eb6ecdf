//! Produce, v3-13.
//!
//! Replication takes no time, so `acks=all` differs from `acks=1` only by `min.insync.replicas`.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use cutover_wire::BatchHeader;
use cutover_wire::{Attributes, Batch, Codec};
use kafka_protocol::ResponseError::{
    ConcurrentTransactions, CorruptMessage, InvalidRequiredAcks, InvalidTopicException, InvalidTxnState,
    MessageTooLarge, NotEnoughReplicas, NotLeaderOrFollower, OutOfOrderSequenceNumber, RecordListTooLarge,
    TransactionAbortable, TransactionalIdAuthorizationFailed, UnknownTopicId, UnsupportedCompressionType,
};
use kafka_protocol::messages::produce_request::PartitionProduceData;
use kafka_protocol::messages::produce_response::{
    BatchIndexAndErrorMessage, NodeEndpoint, PartitionProduceResponse, TopicProduceResponse,
};
use kafka_protocol::messages::{ProduceRequest, ProduceResponse};

use super::call::located;
use super::subjects::named;
use super::{Call, distinct_by};
use crate::acl::{Operation, Resource};
use crate::log::Appended;
use crate::log::{Rejection, parse_produced};
use crate::quota::PRODUCER_RATE;
use crate::refusal::{Outcome, Refusal, Verdict, refuse};
use crate::state::{PartitionId, State, is_internal};

pub(super) fn handle(state: &mut State, call: &Call, request: ProduceRequest) -> ProduceResponse {
    let mut response = ProduceResponse::default();
    for topic in &request.topic_data {
        let name = named(state, &topic.name, topic.topic_id).to_owned();
        // Kafka puts the partitions in a map, so of two entries for one it keeps the last.
        let mut partitions: Vec<_> =
            distinct_by(topic.partition_data.iter().rev(), |data| data.index).collect();
        partitions.reverse();
        let answers = partitions.into_iter().map(|data| {
            let admitted = match call.version {
                13.. if name.is_empty() => Err(UnknownTopicId.into()),
                _ => admit(state, call, &request, &name, data),
            };
            let was_admitted = admitted.is_ok();
            let outcome = admitted.and_then(|batch| append(state, request.acks, &name, data.index, batch));
            answer(state, call, (&name, data.index), outcome, was_admitted)
        });
        let entry =
            TopicProduceResponse::default().with_name(topic.name.clone()).with_topic_id(topic.topic_id);
        response.responses.push(entry.with_partition_responses(answers.collect()));
    }
    let answers = || response.responses.iter().flat_map(|topic| &topic.partition_responses);
    if request.acks == 0 {
        call.is_silent.store(true, Relaxed);
        // Closing the connection is the only way to make such a producer refresh its metadata.
        if answers().any(|answer| answer.error_code != 0) {
            call.hang_up();
        }
    }
    let leaders: BTreeSet<_> =
        answers().map(|answer| answer.current_leader.leader_id).filter(|id| id.0 >= 0).collect();
    let endpoints = leaders.into_iter().map(|id| located!(NodeEndpoint, call, state, id.0).with_node_id(id));
    response.with_node_endpoints(endpoints.collect())
}

/// The checks that come before a batch reaches the log.
fn admit(
    state: &mut State,
    call: &Call,
    request: &ProduceRequest,
    topic: &str,
    data: &PartitionProduceData,
) -> Result<Batch, Rejection> {
    call.partition(state, Operation::Write, topic, data.index)?;
    let batch = parse_produced(data.records.clone().unwrap_or_default())?;
    if call.version < 7 && batch.header.attributes.codec() == Ok(Codec::Zstd) {
        return Err(UnsupportedCompressionType.into());
    }
    if !(-1..=1).contains(&request.acks) {
        return Err(InvalidRequiredAcks.into());
    }
    if is_internal(topic) {
        return Err(
            Refusal::new(InvalidTopicException, format!("Cannot append to internal topic {topic}")).into()
        );
    }
    state.partition(topic, data.index)?.check_leader(call.broker, -1)?;
    if batch.header.attributes.has(Attributes::TRANSACTIONAL) {
        let id = request.transactional_id.as_ref().ok_or(TransactionalIdAuthorizationFailed)?;
        call.require(state, Operation::Write, Resource::TransactionalId(id))?;
        enlist(state, call, id, &batch.header, (topic.to_owned(), data.index))?;
    }
    call.charge(state, PRODUCER_RATE, batch.size());
    Ok(batch)
}

fn append(
    state: &mut State,
    acks: i16,
    topic: &str,
    index: i32,
    batch: Batch,
) -> Result<Appended, Rejection> {
    state.reserve(batch.size())?;
    state.stirred = true;
    let now = state.now.log;
    let (partition, settings) = state.partition_mut(topic, index)?;
    if acks == -1 && partition.in_sync.len() < settings.min_in_sync.min(partition.replicas.len()) {
        return Err(NotEnoughReplicas.into());
    }
    partition.log.produce(batch, settings, now)
}

/// Makes sure that the partition is part of the transaction. From version 12, producing is what adds it.
fn enlist(state: &mut State, call: &Call, id: &str, header: &BatchHeader, partition: PartitionId) -> Verdict {
    let (producer, adds) = (header.producer, call.version >= 12);
    let known = state.partition(&partition.0, partition.1)?.log.producers.states.get(&producer.id);
    let is_open = known.is_some_and(|known| known.open_since.is_some() && known.epoch == producer.epoch);
    if is_open {
        return Ok(());
    }
    let starts_anywhere = known.is_none() && header.base_sequence != 0;
    match state.enlist(id, producer, partition, adds) {
        Ok(()) if adds && starts_anywhere => {
            refuse(OutOfOrderSequenceNumber, "A transactional producer must start at sequence 0.")
        }
        Ok(()) => Ok(()),
        Err(TransactionAbortable) if call.version < 11 => {
            refuse(InvalidTxnState, "Partition was not added to the transaction")
        }
        Err(ConcurrentTransactions) if !adds => {
            refuse(NotEnoughReplicas, "The previous transaction is still ending.")
        }
        Err(error) => Err(error.into()),
    }
}

fn answer(
    state: &State,
    call: &Call,
    (topic, index): (&str, i32),
    outcome: Result<Appended, Rejection>,
    was_admitted: bool,
) -> PartitionProduceResponse {
    let partition = state.partition(topic, index).ok();
    let mut answer = PartitionProduceResponse::default().with_index(index);
    let log_start = partition.map_or(-1, |partition| partition.log.start());
    let Rejection { refusal, records, is_bomb } = match outcome {
        Ok(Appended { base_offset, append_time }) => {
            return answer
                .with_base_offset(base_offset)
                .with_log_append_time_ms(append_time)
                .with_log_start_offset(log_start);
        }
        Err(rejection) => rejection,
    };
    if is_bomb {
        tracing::warn!(topic, index, cause = refusal.message, "closing a connection");
        call.hang_up();
    }
    match (refusal.error, partition) {
        (NotLeaderOrFollower, Some(partition)) if call.version >= 10 => {
            answer.current_leader.leader_id = partition.leader.unwrap_or(-1).into();
            answer.current_leader.leader_epoch = partition.epoch();
        }
        (CorruptMessage | MessageTooLarge | RecordListTooLarge, _) => {}
        (error, _) if was_admitted || error == OutOfOrderSequenceNumber => {
            answer.log_start_offset = log_start
        }
        _ => {}
    }
    let culprits = records.into_iter().map(|(index, why)| {
        BatchIndexAndErrorMessage::default()
            .with_batch_index(index)
            .with_batch_index_error_message(Some(why.into()))
    });
    answer
        .with_base_offset(-1)
        .with_error_code(refusal.code())
        .with_error_message(refusal.message())
        .with_record_errors(culprits.collect())
}
