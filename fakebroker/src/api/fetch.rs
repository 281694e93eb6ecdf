//! Fetch, v4-18. Followers serve it only with a replica selector. A replica's fetch is treated as a consumer's.

use std::collections::BTreeSet;

use cutover_wire::Codec;
use kafka_protocol::ResponseError::{
    self, BrokerNotAvailable, FencedLeaderEpoch, NotLeaderOrFollower, OffsetOutOfRange,
    TopicAuthorizationFailed, UnknownTopicId, UnknownTopicOrPartition, UnsupportedCompressionType,
};
use kafka_protocol::messages::fetch_response::{
    AbortedTransaction, EpochEndOffset, FetchableTopicResponse, NodeEndpoint, PartitionData,
};
use kafka_protocol::messages::{FetchRequest, FetchResponse};

use super::call::Gate;
use super::call::located;
use super::subjects::named;
use super::{Call, distinct_by, runs};
use crate::Release;
use crate::acl::Operation;
use crate::clock::duration;
use crate::fetch_session::{Named, Wanted};
use crate::log::Slice;
use crate::quota::CONSUMER_RATE;
use crate::server::Shared;
use crate::state::State;

pub(super) async fn handle(shared: &Shared, call: &Call, request: FetchRequest) -> FetchResponse {
    let entered = enter_session(&mut shared.lock(), call, &request);
    let (session_id, mut wanted) = match entered {
        Ok(entered) => entered,
        Err(error) => return FetchResponse::default().with_error_code(error.code()),
    };
    let attempt = |state: &mut State, time_is_up: bool| {
        let reads = read_all(state, call, &request, &wanted);
        let size: usize = reads.iter().map(|read| read.slice.size).sum();
        let is_enough = size as i64 >= request.min_bytes.into() || reads.is_empty();
        if !(time_is_up || is_enough || reads.iter().any(|read| read.cannot_wait)) {
            return None;
        }
        let answers =
            reads.into_iter().map(|read| read.data.with_records(Some(read.slice.to_bytes()))).collect();
        call.charge(state, CONSUMER_RATE, size);
        Some(respond(state, call, &request, session_id, std::mem::take(&mut wanted), answers))
    };
    shared.poll(duration(request.max_wait_ms), attempt).await
}

fn enter_session(state: &mut State, call: &Call, request: &FetchRequest) -> Gate<(i32, Vec<Wanted>)> {
    let wanted = request.topics.iter().flat_map(|topic| {
        topic.partitions.iter().map(|partition| Wanted {
            named: Named {
                topic: topic.topic.0.clone(),
                topic_id: topic.topic_id,
                index: partition.partition,
            },
            offset: partition.fetch_offset,
            max_bytes: partition.partition_max_bytes.max(0) as usize,
            leader_epoch: partition.current_leader_epoch,
            last_fetched_epoch: partition.last_fetched_epoch,
            reported: None,
        })
    });
    let forgotten = request.forgotten_topics_data.iter().flat_map(|topic| {
        topic.partitions.iter().map(|&index| Named {
            topic: topic.topic.0.clone(),
            topic_id: topic.topic_id,
            index,
        })
    });
    let (slots, now) = (state.configs.broker("max.incremental.fetch.session.cache.slots"), state.now.timer);
    let sessions = &mut state.brokers.get_mut(&call.broker).ok_or(BrokerNotAvailable)?.fetch_sessions;
    let wanted = distinct_by(wanted, |wanted| wanted.named.clone()).collect();
    sessions.enter((request.session_id, request.session_epoch), wanted, &forgotten.collect(), slots, now)
}

struct Read<'a> {
    data: PartitionData,
    slice: Slice<'a>,
    /// Waiting would not make this partition's answer any better.
    cannot_wait: bool,
}

fn read_all<'a>(state: &'a State, call: &Call, request: &FetchRequest, wanted: &[Wanted]) -> Vec<Read<'a>> {
    let budget = (request.max_bytes.max(0) as usize).min(state.configs.broker("fetch.max.bytes"));
    let mut spent = 0;
    let each = wanted.iter().map(|wanted| {
        let limit = wanted.max_bytes.min(budget.saturating_sub(spent));
        let read = read(state, call, request, wanted, limit, spent == 0).unwrap_or_else(|error| Read {
            data: failed(state, call, wanted, error),
            slice: Slice::default(),
            cannot_wait: true,
        });
        spent += read.slice.size;
        read
    });
    each.collect()
}

fn read<'a>(
    state: &'a State,
    call: &Call,
    request: &FetchRequest,
    wanted: &Wanted,
    limit: usize,
    is_first: bool,
) -> Gate<Read<'a>> {
    let Named { topic, topic_id, index } = &wanted.named;
    let topic = if call.version >= 13 { state.topic_name(*topic_id)? } else { topic };
    let partition = call.partition(state, Operation::Read, topic, *index)?;
    let may_follow = call.version >= 11 && state.selects_replicas();
    if may_follow {
        partition.check_replica(call.broker, wanted.leader_epoch)?;
    } else {
        partition.check_leader(call.broker, wanted.leader_epoch)?;
    }
    let (log, committed_only) = (&partition.log, request.isolation_level == 1);
    let is_zstd = state.topics[topic].settings.codec == Some(Codec::Zstd);
    if is_zstd && call.version < 10 && state.release < Release::V4_4 {
        return Err(UnsupportedCompressionType);
    }
    let mut data = PartitionData::default()
        .with_partition_index(*index)
        .with_high_watermark(log.end())
        .with_last_stable_offset(log.stable_end())
        .with_log_start_offset(log.start())
        .with_aborted_transactions(None);
    if wanted.offset < log.start() {
        return Err(OffsetOutOfRange);
    }
    if wanted.last_fetched_epoch != -1 {
        let (epoch, end) = log.end_of_epoch(wanted.last_fetched_epoch).ok_or(OffsetOutOfRange)?;
        if epoch < wanted.last_fetched_epoch || end < wanted.offset {
            data.diverging_epoch = EpochEndOffset::default().with_epoch(epoch).with_end_offset(end);
            return Ok(Read { data, slice: Slice::default(), cannot_wait: true });
        }
    }
    if wanted.offset > log.end() {
        return Err(OffsetOutOfRange);
    }
    if may_follow
        && partition.leader == Some(call.broker)
        && let Some(replica) = state.nearer_replica(partition, &request.rack_id)
    {
        data.preferred_read_replica = replica.into();
        return Ok(Read { data, slice: Slice::default(), cannot_wait: true });
    }
    let slice = log.read(wanted.offset, log.visible_end(committed_only), limit, is_first);
    if committed_only {
        let until = slice.entries().last().map_or(i64::MIN, |entry| entry.next_offset());
        let aborted = log.producers.aborted_in(wanted.offset, until).map(|aborted| {
            AbortedTransaction::default()
                .with_producer_id(aborted.producer_id.into())
                .with_first_offset(aborted.first_offset)
        });
        data.aborted_transactions = Some(aborted.collect());
    }
    Ok(Read { data, cannot_wait: slice.size > 0 && log.is_in_old_segment(wanted.offset), slice })
}

fn failed(state: &State, call: &Call, wanted: &Wanted, error: ResponseError) -> PartitionData {
    let Named { topic, topic_id, index } = &wanted.named;
    let mut data = PartitionData::default()
        .with_partition_index(*index)
        .with_error_code(error.code())
        .with_high_watermark(-1);
    if let (16.., NotLeaderOrFollower | FencedLeaderEpoch, Ok(partition)) =
        (call.version, error, state.partition(named(state, topic, *topic_id), *index))
    {
        data.current_leader.leader_id = partition.leader.unwrap_or(-1).into();
        data.current_leader.leader_epoch = partition.epoch();
    }
    let reached_the_log =
        !matches!(error, UnknownTopicId | UnknownTopicOrPartition | TopicAuthorizationFailed);
    if reached_the_log { data.with_aborted_transactions(None) } else { data }
}

fn respond(
    state: &mut State,
    call: &Call,
    request: &FetchRequest,
    session_id: i32,
    wanted: Vec<Wanted>,
    answers: Vec<PartitionData>,
) -> FetchResponse {
    let leaders: BTreeSet<_> =
        answers.iter().map(|data| data.current_leader.leader_id).filter(|id| id.0 >= 0).collect();
    let endpoints = leaders.into_iter().map(|id| located!(NodeEndpoint, call, state, id.0).with_node_id(id));
    let response =
        FetchResponse::default().with_session_id(session_id).with_node_endpoints(endpoints.collect());

    let (mut starved, mut served, mut news) = (Vec::new(), Vec::new(), Vec::new());
    for (wanted, data) in wanted.into_iter().zip(answers) {
        let has_records = data.records.as_ref().is_some_and(|records| !records.is_empty());
        let is_plain =
            data.error_code == 0 && data.diverging_epoch.epoch == -1 && data.preferred_read_replica == -1;
        let reported =
            is_plain.then_some([data.log_start_offset, data.last_stable_offset, data.high_watermark]);
        if request.session_epoch <= 0 || has_records || !is_plain || reported != wanted.reported {
            news.push(((wanted.named.topic.clone(), wanted.named.topic_id), data));
        }
        // A partition that had its turn goes to the back, so that none starves.
        if has_records { &mut served } else { &mut starved }.push(Wanted { reported, ..wanted });
    }
    starved.append(&mut served);
    if let Some(broker) = state.brokers.get_mut(&call.broker) {
        broker.fetch_sessions.leave(session_id, starved);
    }
    let topics = runs(news).map(|((name, id), partitions)| {
        FetchableTopicResponse::default()
            .with_topic(name.into())
            .with_topic_id(id)
            .with_partitions(partitions)
    });
    response.with_responses(topics.collect())
}
