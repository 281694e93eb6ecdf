//! Feeds walks from both clusters, many partitions to a fetch and in bounded memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cutover_wire::TopicPartition;
use tokio::sync::Semaphore;

use super::Difference;
use super::live_keys::LiveKeys;
use super::reader::{End, Reader};
use super::successors::{self, KEYS_IN_MEMORY, disk_error};
use super::walk::{Halt, Rules, Walk};
use crate::distance::Distance;
use crate::offset_map::OffsetMap;
use crate::state::StateLog;
use crate::{Link, Meter, Result, SourceOffset, TargetOffset};

/// Each worker has its own connections, so that one compares while another waits for a broker.
const MIN_WORKERS: usize = 4;
/// For the fetches of all workers from one cluster.
const ROOM: usize = 48 << 20;
/// How many walks a worker has under way.
const FIRST_WALKS: usize = 16;
const MAX_WALKS: usize = 512;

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

/// What the workers share. Each holds it until it is done.
struct Crew {
    size: usize,
    /// They take turns at comparing, which keeps them from all waiting for the network at the same time.
    turns: Semaphore,
}

/// A job under way, and its place among its worker's jobs.
pub(super) struct Active<'a> {
    index: usize,
    pub job: &'a Job,
    pub walk: Walk,
}

impl<'a> Active<'a> {
    fn new((index, job): (usize, &'a Job)) -> Self {
        let walk = Walk::new(index as u32, job.source_range.clone(), job.target_range.clone(), job.rules);
        Self { index, job, walk }
    }
}

/// Compares each job's ranges. The verdicts are by source partition.
pub(super) async fn compare(
    link: &Link,
    state: &StateLog,
    jobs: Vec<Job>,
    meter: &Meter,
) -> Result<BTreeMap<TopicPartition, Verdict>> {
    meter.expect(jobs.iter().map(|job| (job.source_range.end - job.source_range.start) as u64).sum());
    if jobs.is_empty() {
        return Ok(BTreeMap::new());
    }
    let (source, target) = tokio::try_join!(Distance::to(&link.source), Distance::to(&link.target))?;
    let room = if source.window(ROOM).readers.min(target.window(ROOM).readers) > 1 { ROOM / 2 } else { ROOM };
    let (source, target) = (source.window(room), target.window(room));
    let count = source.readers.max(target.readers).max(MIN_WORKERS).min(jobs.len());
    let mut shares = vec![Vec::new(); count];
    for (index, job) in jobs.into_iter().enumerate() {
        shares[index % count].push(job);
    }
    let turns = Semaphore::new(source.readers.min(target.readers).max(MIN_WORKERS));
    let crew = Arc::new(Crew { size: count, turns });
    let mut workers = tokio::task::JoinSet::new();
    for (jobs, crew) in shares.into_iter().zip(std::iter::repeat_n(crew, count)) {
        let (link, state) = (link.fork(), state.clone());
        let mut readers = [
            Reader::new(End::Target, &link.target, target, meter),
            Reader::new(End::Source, &link.source, source, meter),
        ];
        if source.readers > target.readers {
            readers.reverse();
        }
        workers.spawn(work(link, state, jobs, readers, crew));
    }
    let mut verdicts = BTreeMap::new();
    while let Some(done) = workers.join_next().await {
        verdicts.extend(done.expect("a comparison does not panic")?);
    }
    Ok(verdicts)
}

/// The farther cluster leads. The other is asked only for what the leader has brought, so neither runs ahead and
/// fills memory.
async fn work(
    link: Link,
    state: StateLog,
    jobs: Vec<Job>,
    [mut leader, mut follower]: [Reader; 2],
    crew: Arc<Crew>,
) -> Result<Vec<(TopicPartition, Verdict)>> {
    let (mut verdicts, mut ledger) = (vec![Verdict::default(); jobs.len()], LiveKeys::new(KEYS_IN_MEMORY));
    let mut follow = async |active: &mut Vec<Active<'_>>, parts| loop {
        for Active { index, job, walk } in active.iter_mut() {
            verdicts[*index].difference = advance(&link, &state, job, walk, &mut ledger).await?;
            verdicts[*index].compared = walk.compared;
        }
        active.retain(|at| verdicts[at.index].difference.is_none() && !at.walk.is_done());
        let behind = follower.wanted(active, |own, other| own.is_starved() && !other.is_starved());
        if behind.is_empty() {
            return Result::Ok(());
        }
        let round = follower.fetch(behind, parts).await?;
        follower.feed(round, active).await?;
    };
    let (mut waiting, mut active, mut width) = (jobs.iter().enumerate(), Vec::new(), FIRST_WALKS);
    while waiting.len() + active.len() > 0 {
        active.extend(waiting.by_ref().take(width.saturating_sub(active.len())).map(Active::new));
        // One that has too few others left to fill its waits fetches while it compares.
        let workers = Arc::strong_count(&crew);
        let (overlaps, from) = (workers < MIN_WORKERS, leader.wanted(&active, |_, _| true));
        let round = match overlaps {
            true => {
                tokio::try_join!(biased; leader.fetch(from, 4 * workers), follow(&mut active, workers))?.0
            }
            false => leader.fetch(from, crew.size).await?,
        };
        // A broker works on every partition that a fetch names, so it names few more than will fit.
        width = (2 * leader.feed(round, &mut active).await? + FIRST_WALKS).min(MAX_WALKS);
        if !overlaps {
            let _turn = crew.turns.acquire().await;
            follow(&mut active, crew.size).await?;
        }
    }
    for (index, difference) in successors::judge(&link, &jobs, ledger).await? {
        verdicts[index].difference.get_or_insert(difference);
    }
    Ok(jobs.into_iter().map(|job| job.source).zip(verdicts).collect())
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
