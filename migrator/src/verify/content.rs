//! Feeds walks from both clusters, many partitions to a fetch and in bounded memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use cutover_wire::cluster::{FetchLimits, Fetched, Isolation, OffsetAt, PerPartition};
use cutover_wire::{Cluster, TopicPartition};
use kafka_protocol::ResponseError;

use super::Difference;
use super::live_keys::LiveKeys;
use super::side::Side;
use super::successors::{self, KEYS_IN_MEMORY, disk_error};
use super::walk::{Halt, Rules, Walk};
use crate::offset_map::OffsetMap;
use crate::scan::{no_records, offsets};
use crate::state::StateLog;
use crate::{Link, Meter, Result, SourceOffset, TargetOffset, distance};

/// Each worker has its own connections, so that one compares while another waits for a broker.
const WORKERS: usize = 4;
const WALKS_PER_WORKER: usize = 256;

/// One source partition to compare with its copy.
#[derive(Clone, Debug)]
pub(super) struct Job {
    pub source: TopicPartition,
    pub target: TopicPartition,
    pub source_range: Range<SourceOffset>,
    pub target_range: Range<TargetOffset>,
    pub map: OffsetMap,
    pub rules: Rules,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Verdict {
    pub compared: u64,
    pub difference: Option<Difference>,
}

/// Compares each job's ranges. The verdicts are by source partition.
pub(super) async fn compare(
    link: &Link,
    state: &StateLog,
    jobs: Vec<Job>,
    meter: &Meter,
) -> Result<BTreeMap<TopicPartition, Verdict>> {
    meter.expect(jobs.iter().map(|job| (job.source_range.end - job.source_range.start) as u64).sum());
    let mut shares = vec![Vec::new(); WORKERS.min(jobs.len())];
    for (index, job) in jobs.into_iter().enumerate() {
        shares[index % WORKERS].push(job);
    }
    if shares.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (source, target) =
        tokio::try_join!(distance::round_trip(&link.source), distance::round_trip(&link.target))?;
    let (bytes, mut workers) =
        (distance::fetch_bytes(source.max(target), shares.len()), tokio::task::JoinSet::new());
    for jobs in shares {
        workers.spawn(work(link.fork(), state.clone(), jobs, bytes, meter.clone()));
    }
    let mut verdicts = BTreeMap::new();
    while let Some(done) = workers.join_next().await {
        verdicts.extend(done.expect("a comparison does not panic")?);
    }
    Ok(verdicts)
}

/// `bytes` is what it asks of one cluster at a time, and about what it holds of it.
async fn work(
    link: Link,
    state: StateLog,
    jobs: Vec<Job>,
    bytes: usize,
    meter: Meter,
) -> Result<Vec<(TopicPartition, Verdict)>> {
    let (mut verdicts, mut ledger) = (vec![Verdict::default(); jobs.len()], LiveKeys::new(KEYS_IN_MEMORY));
    let (mut waiting, mut active) = (VecDeque::from_iter(0..jobs.len()), Vec::<(usize, Walk)>::new());
    let mut retry = link.source.retry();
    while !(waiting.is_empty() && active.is_empty()) {
        while active.len() < WALKS_PER_WORKER {
            let Some(index) = waiting.pop_front() else { break };
            let job = &jobs[index];
            active.push((
                index,
                Walk::new(index as u32, job.source_range.clone(), job.target_range.clone(), job.rules),
            ));
        }
        let from_source = wanted(
            bytes,
            active.iter().map(|(index, walk)| (&jobs[*index].source, &walk.source, &walk.target)),
        );
        let from_target = wanted(
            bytes,
            active.iter().map(|(index, walk)| (&jobs[*index].target, &walk.target, &walk.source)),
        );
        let stalled = match (from_source.first_key_value(), from_target.first_key_value()) {
            (Some((name, &offset)), _) => Some((&link.source, name.clone(), offset)),
            (_, first) => first.map(|(name, &offset)| (&link.target, name.clone(), offset)),
        };
        // What the last round fetched is compared while this round's requests are out.
        let compare = async {
            tokio::task::yield_now().await;
            for (index, walk) in &mut active {
                verdicts[*index].difference =
                    advance(&link, &state, &jobs[*index], walk, &mut ledger).await?;
            }
            Ok(())
        };
        let (source, target, ()) = tokio::try_join!(
            fetch(&link.source, &from_source, bytes),
            fetch(&link.target, &from_target, bytes),
            compare
        )?;

        let mut moved = false;
        for (index, walk) in &mut active {
            let (job, before) = (&jobs[*index], (walk.source.next, walk.target.next));
            source.feed(&link.source, &job.source, &mut walk.source)?;
            target.feed(&link.target, &job.target, &mut walk.target)?;
            let end = walk.source.range.end;
            meter.advance((walk.source.next.min(end) - before.0.min(end)) as u64);
            moved |= before != (walk.source.next, walk.target.next);
        }
        active.retain(|(index, walk)| {
            verdicts[*index].compared = walk.compared;
            verdicts[*index].difference.is_none() && !walk.is_done()
        });
        match stalled.filter(|_| !moved) {
            Some((cluster, name, offset)) if !retry.pause().await => {
                return Err(no_records(cluster, &name, offset));
            }
            Some(_) => {}
            None => retry = link.source.retry(),
        }
    }
    for (index, difference) in successors::judge(&link, &jobs, ledger).await? {
        verdicts[index].difference.get_or_insert(difference);
    }
    Ok(jobs.into_iter().map(|job| job.source).zip(verdicts).collect())
}

/// Where to fetch from on one cluster, given each walk's side there and its other side.
fn wanted<'a>(
    bytes: usize,
    sides: impl Iterator<Item = (&'a TopicPartition, &'a Side, &'a Side)> + Clone,
) -> BTreeMap<TopicPartition, i64> {
    let has_room = sides.clone().map(|(_, side, _)| side.buffered).sum::<usize>() < bytes + bytes / 2;
    let holds_up = |side: &Side, other: &Side| side.is_starved() && !other.is_starved();
    // Without room, only what holds a comparison up is fetched, so that a faster cluster cannot fill memory.
    let asked = sides.filter(|(_, side, other)| !side.is_fetched() && (has_room || holds_up(side, other)));
    let mut from = BTreeMap::new();
    for (name, side, _) in asked {
        // The sources of a merge share a target partition, and take turns at it.
        from.entry(name.clone()).or_insert(side.next);
    }
    from
}

async fn advance(
    link: &Link,
    state: &StateLog,
    job: &Job,
    walk: &mut Walk,
    ledger: &mut LiveKeys,
) -> Result<Option<Difference>> {
    let mut keys = Vec::new();
    loop {
        let outcome = walk.advance(&mut keys);
        keys.drain(..).try_for_each(|sighting| ledger.note(sighting)).map_err(disk_error)?;
        match (outcome, walk.wants_runs()) {
            (Err(Halt::Differs(difference)), _) => return Ok(Some(difference)),
            (Err(Halt::SourceCorrupt(cause)), _) => {
                return Err(link.source.corrupt(&job.source, cause).into());
            }
            (Err(Halt::TargetCorrupt(cause)), _) => {
                return Err(link.target.corrupt(&job.target, cause).into());
            }
            (Ok(()), Some(after)) => walk.take_runs(state.maps().runs_after(&job.map, after).await?),
            (Ok(()), None) => return Ok(None),
        }
    }
}

/// One round's answers from one cluster.
struct Round<'a> {
    from: &'a BTreeMap<TopicPartition, i64>,
    fetched: PerPartition<Fetched>,
    /// The new starts of the logs that retention has cut ahead of us.
    starts: BTreeMap<TopicPartition, i64>,
}

async fn fetch<'a>(
    cluster: &Cluster,
    from: &'a BTreeMap<TopicPartition, i64>,
    bytes: usize,
) -> Result<Round<'a>> {
    let max_bytes = (bytes / cluster.cached().brokers.len().max(1)).max(1 << 20);
    let limits = FetchLimits { isolation: Isolation::Committed, max_bytes, partition_max_bytes: max_bytes };
    let mut fetched = cluster.fetch(from.clone(), limits).await;
    let outside = fetched.extract_if(.., |_, answer| {
        answer.as_ref().is_err_and(|error| error.code() == Some(ResponseError::OffsetOutOfRange))
    });
    let outside = outside.map(|(name, _)| name).collect();
    let starts = offsets(cluster, outside, OffsetAt::Earliest, Isolation::Uncommitted).await?;
    Ok(Round { from, fetched, starts })
}

impl Round<'_> {
    fn feed(&self, cluster: &Cluster, name: &TopicPartition, side: &mut Side) -> Result<()> {
        if self.from.get(name) != Some(&side.next) {
            return Ok(());
        }
        if let Some(&start) = self.starts.get(name) {
            side.deleted_below(start);
        } else if let Some(fetched) = self.fetched.get(name) {
            side.take(fetched.as_ref().map_err(Clone::clone)?)
                .map_err(|cause| cluster.corrupt(name, cause))?;
        }
        Ok(())
    }
}
