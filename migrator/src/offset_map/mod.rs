//! Where each copied record of one source partition stands on the target.
//!
//! The map is a list of runs. The newest stay in the partition's checkpoint. Older ones are appended to the map
//! topic in chunks, under a tree of indexes whose top also stays in the checkpoint, so a lookup reads a few chunks
//! however long the map is.

mod chunk;
mod store;

use serde::{Deserialize, Serialize};

use crate::{SourceOffset, TargetOffset};
use chunk::Pointer;
pub(crate) use store::MapEdit;
pub use store::MapStore;

/// Records that follow each other on both clusters. With identical offsets a run also spans its markers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Run {
    /// The first record's offset on the source.
    pub source: SourceOffset,
    /// The first record's offset on the target.
    pub target: TargetOffset,
    /// How many offsets it spans.
    pub len: i64,
}

impl Run {
    /// The source offset after it.
    pub fn source_end(&self) -> SourceOffset {
        self.source + self.len
    }

    /// The target offset after it.
    pub fn target_end(&self) -> TargetOffset {
        self.target + self.len
    }

    /// Where its first record at or after `offset` stands.
    pub fn translate(&self, offset: SourceOffset) -> TargetOffset {
        self.target + (offset - self.source).max(0)
    }
}

/// The part of a map that a checkpoint holds. [`MapStore`] reads the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OffsetMap {
    /// Oldest first, and so from the highest level down.
    chunks: Vec<Pointer>,
    #[serde(with = "chunk::deltas")]
    runs: Vec<Run>,
}

impl OffsetMap {
    /// Adds a run, joined to the last if there is no hole between them on either side.
    pub(crate) fn push(&mut self, run: Run) {
        match self.runs.last_mut() {
            Some(last) if (last.source_end(), last.target_end()) == (run.source, run.target) => {
                last.len += run.len
            }
            _ => self.runs.push(run),
        }
    }

    /// The runs that no chunk holds yet.
    pub(crate) fn recent(&self) -> &[Run] {
        &self.runs
    }
}

fn runs_after(runs: &[Run], offset: SourceOffset) -> &[Run] {
    &runs[runs.partition_point(|run| run.source_end() <= offset)..]
}
