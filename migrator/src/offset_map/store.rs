//! Reads and writes the chunks of offset maps.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::chunk::{Chunk, Pointer};
use super::{OffsetMap, Run, runs_after};
use crate::state::{Entry, Journal};
use crate::{Result, SourceOffset, TargetOffset};

/// A checkpoint hands its runs over to chunks once it holds more than this.
const RUNS_IN_CHECKPOINT: usize = 64;
const RUNS_IN_CHUNK: usize = 2048;
const CHUNKS_IN_INDEX: usize = 16;
/// At most 12 MiB.
const CHUNKS_CACHED: usize = 256;

/// The map topic of one link.
#[derive(Debug)]
pub struct MapStore {
    journal: Journal,
    cache: Mutex<HashMap<u64, Arc<Chunk>>>,
}

/// What [`MapStore::tidy`] did to a copy of a map, to do to the original, which may have grown since.
#[derive(Debug, Default)]
pub(crate) struct MapEdit {
    chunks: Vec<Pointer>,
    runs_removed: usize,
    /// Chunks to delete once a checkpoint without them is stored.
    pruned: Vec<Pointer>,
}

impl MapEdit {
    pub(crate) fn prunes(&self) -> bool {
        !self.pruned.is_empty()
    }
}

impl OffsetMap {
    pub(crate) fn needs_tidying(&self, log_start: TargetOffset) -> bool {
        self.runs.len() > RUNS_IN_CHECKPOINT
            || self.chunks.first().is_some_and(|old| old.target_end <= log_start)
    }

    pub(crate) fn apply(&mut self, edit: &MapEdit) {
        self.chunks.clone_from(&edit.chunks);
        self.runs.drain(..edit.runs_removed);
        self.runs.shrink_to(RUNS_IN_CHECKPOINT);
    }
}

impl MapStore {
    pub(crate) fn new(journal: Journal) -> Self {
        Self { journal, cache: Mutex::default() }
    }

    pub(crate) fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The next runs of `map` that end after `offset`: one chunk's worth, or none at the map's end.
    pub async fn runs_after(&self, map: &OffsetMap, offset: SourceOffset) -> Result<Vec<Run>> {
        self.find(map, offset, <[Run]>::to_vec).await
    }

    /// Where the first record in `map` at or after `offset` stands, if it has one.
    pub async fn translate(&self, map: &OffsetMap, offset: SourceOffset) -> Result<Option<TargetOffset>> {
        self.find(map, offset, |runs| runs.first().map(|run| run.translate(offset))).await
    }

    async fn find<T>(
        &self,
        map: &OffsetMap,
        offset: SourceOffset,
        take: impl FnOnce(&[Run]) -> T,
    ) -> Result<T> {
        let covering =
            |pointers: &[Pointer]| pointers.iter().find(|pointer| pointer.source_end > offset).copied();
        let mut next = covering(&map.chunks);
        while let Some(pointer) = next {
            match &*self.load(pointer).await? {
                Chunk::Runs(runs) => return Ok(take(runs_after(runs, offset))),
                Chunk::Index(children) => next = covering(children),
            }
        }
        Ok(take(runs_after(&map.runs, offset)))
    }

    /// Moves the closed runs of each map into chunks, and drops what lies below its target's log start.
    pub(crate) async fn tidy(&self, maps: &[(OffsetMap, TargetOffset)]) -> Result<Vec<MapEdit>> {
        let (mut edits, mut new) = (Vec::new(), Vec::new());
        for (index, &(ref map, log_start)) in maps.iter().enumerate() {
            let (pruned, kept) =
                map.chunks.split_at(map.chunks.partition_point(|old| old.target_end <= log_start));
            let closed =
                if map.runs.len() > RUNS_IN_CHECKPOINT { &map.runs[..map.runs.len() - 1] } else { &[] };
            let live = &closed[closed.partition_point(|run| run.target_end() <= log_start)..];
            new.extend(
                live.chunks(RUNS_IN_CHUNK).map(|runs| (index, usize::MAX, Chunk::Runs(runs.to_vec()))),
            );
            edits.push(MapEdit {
                chunks: kept.to_vec(),
                runs_removed: closed.len(),
                pruned: pruned.to_vec(),
            });
        }
        // Each pass writes one level of every map's tree, in one append.
        while !new.is_empty() {
            let ids: Vec<_> =
                new.iter().map(|_| uuid::Uuid::new_v4().as_u64_pair()).map(|(a, b)| a ^ b).collect();
            let entries = new.iter().zip(&ids).map(|((.., chunk), &id)| Entry::binary(key(id), chunk));
            let offsets = self.journal.append(&entries.collect::<Vec<_>>()).await?;
            for (((index, at, chunk), offset), id) in new.drain(..).zip(offsets).zip(ids) {
                let chunks = &mut edits[index].chunks;
                chunks.insert(at.min(chunks.len()), chunk.pointer(offset, id));
            }
            for (index, edit) in edits.iter_mut().enumerate() {
                let full =
                    |pointers: &[Pointer]| pointers.iter().all(|pointer| pointer.level == pointers[0].level);
                if let Some(at) = edit.chunks.windows(CHUNKS_IN_INDEX).position(full) {
                    new.push((
                        index,
                        at,
                        Chunk::Index(edit.chunks.drain(at..at + CHUNKS_IN_INDEX).collect()),
                    ));
                }
            }
        }
        Ok(edits)
    }

    /// Deletes the chunks that `edits` pruned, with all that they list.
    pub(crate) async fn delete_pruned(&self, edits: &[MapEdit]) -> Result<()> {
        let mut open: Vec<_> = edits.iter().flat_map(|edit| edit.pruned.iter().copied()).collect();
        let mut tombstones = Vec::new();
        while let Some(pointer) = open.pop() {
            if pointer.level > 0
                && let Chunk::Index(children) = &*self.load(pointer).await?
            {
                open.extend(children);
            }
            tombstones.push(Entry::tombstone(key(pointer.id)));
        }
        self.journal.append(&tombstones).await.map(drop)
    }

    async fn load(&self, pointer: Pointer) -> Result<Arc<Chunk>> {
        if let Some(chunk) = self.cache.lock().unwrap().get(&pointer.id) {
            return Ok(chunk.clone());
        }
        let stored =
            self.journal.read_one(pointer.offset).await?.filter(|entry| entry.key == key(pointer.id));
        let Some(value) = stored.and_then(|entry| entry.value) else {
            let fix = "If retention was pruning it just now, try again; otherwise run `cutover resync`";
            return Err(self
                .journal
                .unusable(format!("the map's chunk at offset {} is gone. {fix}", pointer.offset)));
        };
        let chunk: Arc<Chunk> =
            postcard::from_bytes(&value).map_err(|cause| self.journal.unreadable("a chunk", cause))?;
        let mut cache = self.cache.lock().unwrap();
        if cache.len() >= CHUNKS_CACHED {
            cache.clear();
        }
        cache.insert(pointer.id, chunk.clone());
        Ok(chunk)
    }
}

fn key(id: u64) -> String {
    format!("chunk/{id:016x}")
}
