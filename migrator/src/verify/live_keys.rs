//! Finds the keys whose last record is on one side only, in bounded memory.
//!
//! Two cleaners run at different times, so a compacted topic and its copy hold different records.
//! That is harmless exactly when a later record of the same key exists. The ledger remembers each
//! one-sided record until such a successor comes by. When it outgrows memory it deals what follows
//! into temporary files by hash, and settles each file by itself.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use twox_hash::XxHash3_128;

const BUCKETS: usize = 64;
const ENCODED: usize = 16 + 1 + 4 + 8 + 8;

/// A key of one compared partition, as a hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct KeyHash([u8; 16]);

impl KeyHash {
    pub(super) fn new(partition: u32, key: &[u8]) -> Self {
        Self(XxHash3_128::oneshot_with_seed(partition.into(), key).to_le_bytes())
    }
}

/// A record with a value that only one side holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Orphan {
    /// The index of the compared partition.
    pub partition: u32,
    /// Whether the target holds it, rather than the source.
    pub on_target: bool,
    /// Its offset on the side that holds it.
    pub offset: i64,
    /// The offset that it has, or had, on the source.
    pub source_offset: i64,
}

/// The next record of a key: an orphan, or anything else, which clears the key.
pub(super) type Sighting = (KeyHash, Option<Orphan>);

pub(super) struct LiveKeys {
    orphans: HashMap<KeyHash, Orphan>,
    capacity: usize,
    /// Which byte of the hash picks the bucket.
    depth: usize,
    buckets: Vec<BufWriter<File>>,
}

impl LiveKeys {
    /// A ledger that keeps at most `capacity` keys in memory.
    pub(super) fn new(capacity: usize) -> Self {
        Self { orphans: HashMap::new(), capacity, depth: 0, buckets: Vec::new() }
    }

    /// Notes a record. The records of one key must come in log order.
    pub(super) fn note(&mut self, (key, orphan): Sighting) -> io::Result<()> {
        if !self.buckets.is_empty() {
            return self.buckets[usize::from(key.0[self.depth]) % BUCKETS].write_all(&encode((key, orphan)));
        }
        match orphan {
            Some(orphan) => self.orphans.insert(key, orphan),
            None => self.orphans.remove(&key),
        };
        if self.orphans.len() > self.capacity {
            let bucket = |_| tempfile::tempfile().map(BufWriter::new);
            self.buckets = (0..BUCKETS).map(bucket).collect::<io::Result<_>>()?;
            for (key, orphan) in std::mem::take(&mut self.orphans) {
                self.note((key, Some(orphan)))?;
            }
        }
        Ok(())
    }

    /// Hands over each orphan that is the last record of its key, in no order.
    pub(super) fn settle(self, found: &mut dyn FnMut(KeyHash, Orphan) -> io::Result<()>) -> io::Result<()> {
        self.orphans.into_iter().try_for_each(|(key, orphan)| found(key, orphan))?;
        for bucket in self.buckets {
            let mut file = bucket.into_inner()?;
            file.rewind()?;
            let mut file = BufReader::new(file);
            let mut part = Self { depth: self.depth + 1, ..Self::new(self.capacity) };
            while !file.fill_buf()?.is_empty() {
                part.note(decode(&mut file)?)?;
            }
            part.settle(found)?;
        }
        Ok(())
    }
}

fn encode((key, orphan): Sighting) -> [u8; ENCODED] {
    let mut bytes = [0; ENCODED];
    bytes[..16].copy_from_slice(&key.0);
    if let Some(orphan) = orphan {
        bytes[16] = 1 + u8::from(orphan.on_target);
        bytes[17..21].copy_from_slice(&orphan.partition.to_le_bytes());
        bytes[21..29].copy_from_slice(&orphan.offset.to_le_bytes());
        bytes[29..].copy_from_slice(&orphan.source_offset.to_le_bytes());
    }
    bytes
}

fn decode(file: &mut impl Read) -> io::Result<Sighting> {
    fn take<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        file.read_exact(&mut bytes).map(|()| bytes)
    }
    let (key, [side]) = (KeyHash(take(file)?), take(file)?);
    let (partition, offset) = (u32::from_le_bytes(take(file)?), i64::from_le_bytes(take(file)?));
    let source_offset = i64::from_le_bytes(take(file)?);
    Ok((key, (side > 0).then_some(Orphan { partition, on_target: side == 2, offset, source_offset })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilling_changes_nothing() {
        let mut random = fastrand::Rng::with_seed(7);
        let sightings: Vec<Sighting> = (0..20_000)
            .map(|offset| {
                let partition = random.u32(..3);
                let orphan =
                    Orphan { partition, on_target: random.bool(), offset, source_offset: offset + 9 };
                (KeyHash::new(partition, &random.u16(..2000).to_le_bytes()), random.bool().then_some(orphan))
            })
            .collect();
        let last: HashMap<_, _> = sightings.iter().copied().collect();
        let expected: HashMap<_, _> = last.into_iter().filter_map(|(key, last)| Some((key, last?))).collect();
        assert!(expected.len() > 2000);

        // In memory, spilled once, and spilled again while a bucket is settled.
        for capacity in [100_000, 500, 45] {
            let mut ledger = LiveKeys::new(capacity);
            for sighting in &sightings {
                ledger.note(*sighting).unwrap();
                assert!(ledger.orphans.len() <= capacity);
            }
            let mut found = HashMap::new();
            let mut keep = |key, orphan| {
                assert_eq!(found.insert(key, orphan), None);
                Ok(())
            };
            ledger.settle(&mut keep).unwrap();
            assert_eq!(found, expected, "capacity {capacity}");
        }
    }
}
