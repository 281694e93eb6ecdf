//! ShareFetch, v1-2. It answers as soon as it has one record, whatever `min_bytes` says.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::share_fetch_response::{
    AcquiredRecords, LeaderIdAndEpoch, NodeEndpoint, PartitionData, ShareFetchableTopicResponse,
};
use kafka_protocol::messages::{ShareFetchRequest, ShareFetchResponse};

use super::call::Gate;
use super::call::located;
use super::share_sessions::{Sharer, redirection};
use super::{Call, distinct_by, runs};
use crate::clock::duration;
use crate::group::assigned::Unit;
use crate::group::deliveries::Appetite;
use crate::group::shares::{CLOSE_SESSION, OPEN_SESSION};
use crate::refusal::Outcome;
use crate::server::Shared;
use crate::state::State;

const RECORD_LIMIT: i8 = 1;

type Answers = BTreeMap<Unit, PartitionData>;

pub(super) async fn handle(shared: &Shared, call: &Call, request: ShareFetchRequest) -> ShareFetchResponse {
    let begun = begin(&mut shared.lock(), call, &request);
    let (sharer, units, mut answers) = match begun {
        Ok(begun) => begun,
        Err(error) => return ShareFetchResponse::default().with_error_code(error.code()),
    };
    let attempt = |state: &mut State, time_is_up: bool| {
        let has_news = acquire(state, &sharer, &request, &units, &mut answers);
        (has_news || time_is_up || units.is_empty()).then(|| {
            sharer.leave(state);
            respond(state, call, std::mem::take(&mut answers))
                .with_acquisition_lock_timeout_ms(sharer.rules.lock_ms as i32)
        })
    };
    shared.poll(duration(request.max_wait_ms), attempt).await
}

/// Updates the session and applies the acknowledgements. Gives the partitions to read, and the answers so far.
fn begin<'a>(
    state: &mut State,
    call: &'a Call,
    request: &'a ShareFetchRequest,
) -> Gate<(Sharer<'a>, Vec<Unit>, Answers)> {
    let epoch = request.share_session_epoch;
    let sharer = Sharer::new(state, call, request.group_id.as_ref(), request.member_id.as_deref(), epoch)?;
    let named = || {
        request.topics.iter().flat_map(|topic| {
            topic.partitions.iter().map(|asked| ((topic.topic_id, asked.partition_index), asked))
        })
    };
    if epoch == OPEN_SESSION && named().any(|(_, asked)| !asked.acknowledgement_batches.is_empty()) {
        return Err(InvalidRequest);
    }
    let forgotten = request
        .forgotten_topics_data
        .iter()
        .flat_map(|topic| topic.partitions.iter().map(|index| (topic.topic_id, *index)));
    let forgotten: HashSet<_> = forgotten.filter(|_| epoch != CLOSE_SESSION).collect();
    let session = sharer.enter(state)?;
    let all = session.units.iter().copied().chain(named().map(|(unit, _)| unit));
    session.units = distinct_by(all, |unit| *unit).filter(|unit| !forgotten.contains(unit)).collect();
    // Each request starts at another partition, so that none starves.
    let turn = session.units.len().min(1);
    session.units.rotate_left(turn);
    let only_acknowledges = epoch == CLOSE_SESSION || request.is_renew_ack || request.max_records == 0;
    let units = if only_acknowledges { Vec::new() } else { session.units.clone() };

    // After a session's first answer, a partition is mentioned only when there is something to say.
    let due = named().filter(|(_, asked)| epoch == OPEN_SESSION || !asked.acknowledgement_batches.is_empty());
    let answers = due.map(|(unit, asked)| {
        let batches = asked.acknowledgement_batches.iter();
        let acks: Vec<_> = batches
            .map(|batch| (batch.first_offset..=batch.last_offset, &batch.acknowledge_types[..]))
            .collect();
        let outcome = if acks.is_empty() {
            Ok(())
        } else {
            sharer.acknowledge(state, unit, &acks, request.is_renew_ack)
        };
        (unit, PartitionData::default().with_acknowledge_error_code(outcome.code()))
    });
    let answers = answers.collect();
    Ok((sharer, units, answers))
}

/// Says whether there is a record or an error to report.
fn acquire(
    state: &mut State,
    sharer: &Sharer<'_>,
    request: &ShareFetchRequest,
    units: &[Unit],
    answers: &mut Answers,
) -> bool {
    let mut appetite = Appetite {
        records: request.max_records.max(1) as usize,
        bytes: request.max_bytes.max(0) as usize,
        has_batch: false,
        is_exact: request.share_acquire_mode == RECORD_LIMIT,
    };
    let mut has_news = false;
    for unit in units {
        match sharer.acquire(state, *unit, &mut appetite) {
            Ok(acquired) if acquired.ranges.is_empty() => continue,
            Ok(acquired) => {
                let ranges = acquired.ranges.into_iter().map(|(range, count)| {
                    AcquiredRecords::default()
                        .with_first_offset(*range.start())
                        .with_last_offset(*range.end())
                        .with_delivery_count(count)
                });
                let data = answers.entry(*unit).or_default();
                (data.records, data.acquired_records) = (Some(acquired.records.into()), ranges.collect());
            }
            Err(error) => answers.entry(*unit).or_default().error_code = error.code(),
        }
        has_news = true;
    }
    has_news
}

fn respond(state: &State, call: &Call, answers: Answers) -> ShareFetchResponse {
    let mut leaders = BTreeSet::new();
    let partitions = answers.into_iter().map(|(unit, mut data)| {
        let mut codes = [data.error_code, data.acknowledge_error_code].into_iter();
        if let Some((leader, epoch)) = codes.find_map(|code| redirection(state, unit, code)) {
            data.current_leader = LeaderIdAndEpoch::default().with_leader_id(leader).with_leader_epoch(epoch);
            leaders.insert(leader);
        }
        (unit.0, data.with_partition_index(unit.1))
    });
    let topics = runs(partitions).map(|(id, partitions)| {
        ShareFetchableTopicResponse::default().with_topic_id(id).with_partitions(partitions)
    });
    let response = ShareFetchResponse::default().with_responses(topics.collect());
    let endpoints =
        leaders.into_iter().map(|id| located!(NodeEndpoint, call, state, id).with_node_id(id.into()));
    response.with_node_endpoints(endpoints.collect())
}
