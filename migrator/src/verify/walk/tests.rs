use cutover_wire::cluster::Fetched;
use cutover_wire::{BatchBuilder, Codec};

use super::super::live_keys::LiveKeys;
use super::*;

#[derive(Clone, Debug)]
struct Stored {
    offset: i64,
    timestamp: i64,
    key: Vec<u8>,
    value: Option<Vec<u8>>,
    header: Option<Vec<u8>>,
}

/// Two logs and the map between them.
#[derive(Clone)]
struct Pair {
    source: Vec<Stored>,
    target: Vec<Stored>,
    runs: Vec<Run>,
    rules: Rules,
}

impl Pair {
    /// 200 records with holes between some, copied with the holes closed.
    fn new(random: &mut fastrand::Rng) -> Self {
        let (mut source, mut target, mut runs, mut offset) = (Vec::new(), Vec::new(), Vec::<Run>::new(), 50);
        for copied in 0..200 {
            offset += if random.u8(..20) == 0 { 3 } else { 1 };
            let (key, value) = (vec![random.u8(..30)], Some(copied.to_string().into_bytes()));
            source.push(Stored { offset, timestamp: copied, key, value, header: None });
            target.push(Stored { offset: copied, ..source[copied as usize].clone() });
            match runs.last_mut().filter(|run| run.source_end().0 == offset) {
                Some(run) => run.len += 1,
                None => runs.push(Run { source: SourceOffset(offset), target: TargetOffset(copied), len: 1 }),
            }
        }
        Self { source, target, runs, rules: Rules::default() }
    }

    /// Compares them in batches and fetches of random sizes. Gives the records compared and the live orphans.
    fn walk(&self, random: &mut fastrand::Rng) -> Result<(u64, Vec<Orphan>), Halt> {
        let end = |log: &[Stored]| log.last().map_or(0, |last| last.offset + 1);
        let ranges = (
            SourceOffset(0)..SourceOffset(end(&self.source)),
            TargetOffset(0)..TargetOffset(end(&self.target)),
        );
        let mut walk = Walk::new(0, ranges.0, ranges.1, self.rules);
        // Under one seed both sides are cut into the same batches, which then pass unopened.
        let seed = random.u64(..);
        let mut logs = [batches(&self.source, seed), batches(&self.target, seed + random.u64(..2))];
        let (mut keys, mut ledger, mut orphans) = (Vec::new(), LiveKeys::new(1000), Vec::new());
        while !walk.is_done() {
            for (side, log) in [&mut walk.source, &mut walk.target].into_iter().zip(&mut logs) {
                let some = log.drain(..random.usize(..3).min(log.len())).flat_map(|batch| batch.to_bytes());
                side.take(&Fetched { records: some.collect(), ..Fetched::default() }).unwrap();
            }
            if let Some(after) = walk.wants_runs() {
                walk.take_runs(
                    self.runs.iter().filter(|run| run.source_end() > after).take(2).copied().collect(),
                );
            }
            walk.advance(&mut keys)?;
        }
        keys.into_iter().for_each(|sighting| ledger.note(sighting).unwrap());
        let mut keep = |_, orphan| {
            orphans.push(orphan);
            Ok(())
        };
        ledger.settle(&mut keep).unwrap();
        Ok((walk.compared, orphans))
    }
}

fn batches(mut log: &[Stored], seed: u64) -> Vec<Batch> {
    let (mut random, mut all) = (fastrand::Rng::with_seed(seed), Vec::new());
    while let Some(first) = log.first() {
        let some = log.split_off(..random.usize(1..12).min(log.len())).unwrap();
        let mut builder = BatchBuilder::new();
        for record in some {
            builder.skip_to((record.offset - first.offset) as i32);
            let headers = [(&b"h"[..], record.header.as_deref())];
            builder.push(record.timestamp, Some(&record.key), record.value.as_deref(), &headers);
        }
        let mut batch = builder.finish(*random.choice(&Codec::ALL).unwrap());
        batch.header.base_offset = first.offset;
        all.push(batch);
    }
    all
}

/// Removes some of the records that have a successor.
fn clean(log: &mut Vec<Stored>, random: &mut fastrand::Rng) {
    let whole = log.clone();
    let superseded = |old: &Stored| whole.iter().any(|new| new.key == old.key && new.offset > old.offset);
    log.retain(|record| random.bool() || !superseded(record));
}

fn each_seed(test: impl Fn(Pair, &mut fastrand::Rng)) {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        test(Pair::new(&mut random), &mut random);
    }
}

#[test]
fn a_true_copy_passes_however_it_is_batched() {
    each_seed(|pair, random| assert_eq!(pair.walk(random), Ok((200, Vec::new()))));
}

#[test]
fn the_first_difference_is_named() {
    type Damage = fn(&mut Pair, usize);
    let cases: [(DifferenceKind, Damage); 7] = [
        (DifferenceKind::Key, |pair, at| pair.target[at].key.push(1)),
        (DifferenceKind::Value, |pair, at| pair.target[at].value = None),
        (DifferenceKind::Headers, |pair, at| pair.target[at].header = Some(Vec::new())),
        (DifferenceKind::Timestamp, |pair, at| pair.target[at].timestamp += 1),
        (DifferenceKind::Timestamp, |pair, at| {
            pair.target[at..].iter_mut().for_each(|record| record.timestamp += 1)
        }),
        (DifferenceKind::Missing, |pair, at| _ = pair.target.remove(at)),
        (DifferenceKind::Extra, |pair, at| _ = pair.source.remove(at)),
    ];
    each_seed(|pair, random| {
        for (kind, damage) in cases {
            let (mut damaged, at) = (pair.clone(), random.usize(..200));
            damage(&mut damaged, at);
            let expected = Difference::new(kind, Some(pair.source[at].offset), Some(at as i64));
            assert_eq!(damaged.walk(random), Err(Halt::Differs(expected)));
        }
    });
}

#[test]
fn a_record_that_the_map_leaves_out_is_a_difference_even_under_compaction() {
    each_seed(|mut pair, random| {
        pair.rules.compacted = true;
        let skipped = pair.runs.pop().unwrap();
        let expected = Difference::new(DifferenceKind::Missing, Some(skipped.source.0), None);
        assert_eq!(pair.walk(random), Err(Halt::Differs(expected)));
    });
}

#[test]
fn only_a_merge_may_hold_records_of_others() {
    each_seed(|mut pair, random| {
        pair.target.push(Stored { offset: 200, ..pair.target[0].clone() });
        assert_eq!(
            pair.walk(random),
            Err(Halt::Differs(Difference::new(DifferenceKind::Extra, None, Some(200))))
        );
        pair.rules.merged = true;
        assert_eq!(pair.walk(random), Ok((200, Vec::new())));
    });
}

#[test]
fn cleaners_that_differ_leave_the_same_keys_live() {
    each_seed(|mut pair, random| {
        pair.rules.compacted = true;
        clean(&mut pair.source, random);
        clean(&mut pair.target, random);
        assert_eq!(pair.walk(random).unwrap().1, []);

        // The source has forgotten a key, tombstone and all, and the target never heard of the tombstone.
        let last = pair.target.last().unwrap().clone();
        pair.source.retain(|record| record.key != last.key);
        let orphans = pair.walk(random).unwrap().1;
        assert!(matches!(orphans[..], [Orphan { on_target: true, offset: 199, .. }]), "{orphans:?}");

        // Had the target copied the tombstone, the key would be dead on both.
        pair.target.last_mut().unwrap().value = None;
        assert_eq!(pair.walk(random).unwrap().1, []);
    });
}
