//! The records of the map topic. They are never changed, only added and deleted.

use serde::{Deserialize, Serialize};

use super::Run;
use crate::{SourceOffset, TargetOffset};

/// Where a chunk is stored, and how far its runs reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    /// 0 for a chunk of runs; an index is one above the chunks that it lists.
    pub level: u8,
    pub source_end: SourceOffset,
    pub target_end: TargetOffset,
    /// The chunk's offset in the map topic, which compaction keeps.
    pub offset: i64,
    /// The chunk's key. It is random, so that no other writer's chunk replaces it.
    pub id: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chunk {
    Runs(#[serde(with = "deltas")] Vec<Run>),
    Index(Vec<Pointer>),
}

impl Chunk {
    /// A pointer to this chunk, which must not be empty.
    pub fn pointer(&self, offset: i64, id: u64) -> Pointer {
        match self {
            Self::Runs(runs) => {
                let last = runs[runs.len() - 1];
                Pointer { level: 0, source_end: last.source_end(), target_end: last.target_end(), offset, id }
            }
            Self::Index(children) => {
                Pointer { level: children[0].level + 1, offset, id, ..children[children.len() - 1] }
            }
        }
    }
}

/// Stores each run as the holes before it and its length: usually three bytes.
pub mod deltas {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Run;

    pub fn serialize<S: Serializer>(runs: &[Run], serializer: S) -> Result<S::Ok, S::Error> {
        let mut last = Run::default();
        serializer.collect_seq(runs.iter().map(|&run| {
            let before = std::mem::replace(&mut last, run);
            (run.source - before.source_end(), run.target - before.target_end(), run.len)
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Run>, D::Error> {
        let mut last = Run::default();
        let runs =
            Vec::<(i64, i64, i64)>::deserialize(deserializer)?.into_iter().map(|(source, target, len)| {
                last = Run { source: last.source_end() + source, target: last.target_end() + target, len };
                last
            });
        Ok(runs.collect())
    }
}
