//! Each check is shown to fail: a faultless history gets one fault, and exactly the right checks find it.

use super::Check::*;
use super::*;
use crate::history::*;
use crate::scenario::Side;

const ALL: [Check; 5] = [ZeroLoss, NoDuplicates, Ordering, OffsetParity, GroupsResumeExactly];

fn orders() -> TopicPartition {
    TopicPartition::new("orders", 0)
}

/// Source offsets 100 to 109 are copied, 110 and 111 are written to the target, and a group resumes at 106.
fn faultless() -> History {
    let mut history = History::default();
    history.destinations.insert("orders".into(), "orders".into());
    history.source_starts.insert(orders(), 100);
    for id in 0..12 {
        let (offset, side) = (100 + id as i64, if id < 10 { Side::Source } else { Side::Target });
        let content =
            Content { key: Some(id as u64 % 4), value: Some(id as u64), headers: 0, timestamp: offset };
        let (answer, standing) = (Answer::Unknown, Standing::Committed);
        history.writes.push(Write { side, partition: orders(), content, answer, standing });
        history.acknowledge(id, offset);
        history.target.entry(orders()).or_default().push(Read { offset, id: Some(id), content });
    }
    history.ends.insert(orders(), Ends { source: 100..110, target: Some(100..110) });
    history.commits.insert((Side::Source, "billing".into(), orders()), 106);
    history.positions.push(Position {
        group: "billing".into(),
        occasion: "after its move",
        partition: orders(),
        offset: Some(106),
        epoch_is_ahead: false,
        log: 100..110,
        due: history.due("billing", &orders()).unwrap(),
    });
    history
}

fn log(history: &mut History) -> &mut Vec<Read> {
    history.target.get_mut(&orders()).unwrap()
}

fn failures_among(checks: &[Check], fault: impl FnOnce(&mut History)) -> Vec<Finding> {
    let mut history = faultless();
    fault(&mut history);
    judge(&history, Some(checks), &IndexMap::new()).into_iter().filter(|finding| !finding.holds()).collect()
}

fn failed(fault: impl FnOnce(&mut History)) -> Vec<Check> {
    failures_among(&ALL, fault).iter().map(|finding| finding.check).collect()
}

fn detail(fault: impl FnOnce(&mut History)) -> String {
    failures_among(&ALL, fault).remove(0).examples.remove(0).detail
}

#[test]
fn a_faultless_history_passes() {
    assert_eq!(failed(|_| {}), []);
}

#[test]
fn a_lost_record_is_found() {
    assert_eq!(failed(|history| _ = log(history).remove(3)), [ZeroLoss]);
    assert_eq!(failed(|history| _ = log(history).remove(11)), [ZeroLoss]);
    let said = detail(|history| _ = log(history).remove(3));
    assert_eq!(said, "the record acknowledged at source offset 103 is not on the target");
}

#[test]
fn a_record_that_committed_readers_never_get_is_lost() {
    let hide = |history: &mut History| {
        history.target_committed = Some([(orders(), log(history)[..9].to_vec())].into())
    };
    assert_eq!(failed(hide), [ZeroLoss]);
}

#[test]
fn a_record_that_retention_removed_or_that_was_never_acknowledged_is_not_lost() {
    let found = failed(|history| {
        history.source_starts.insert(orders(), 101);
        history.writes[1].answer = Answer::Unknown;
        log(history).drain(..2);
    });
    assert_eq!(found, []);
}

#[test]
fn compaction_may_remove_all_but_the_latest_record_of_a_key() {
    let without = |id| {
        failed(|history| {
            history.compacted.insert("orders".into());
            log(history).remove(id);
        })
    };
    assert_eq!(without(7), []);
    assert_eq!(without(8), [ZeroLoss]);
}

#[test]
fn a_missing_tombstone_is_a_loss_only_while_its_key_lives_on() {
    let without = |ids: &'static [usize]| {
        failed(|history| {
            history.compacted.insert("orders".into());
            history.writes[8].content.value = None;
            log(history).retain(|read| !ids.contains(&read.id.unwrap()));
        })
    };
    assert_eq!(without(&[0, 4, 8]), []);
    assert_eq!(without(&[0, 8]), [ZeroLoss]);
}

#[test]
fn a_repeated_record_is_found() {
    let repeat = |history: &mut History| {
        let again = Read { offset: 112, ..log(history)[9] };
        log(history).push(again);
    };
    assert_eq!(failed(repeat), [NoDuplicates, OffsetParity]);
}

#[test]
fn reordered_records_are_found() {
    let swap = |a: usize, b: usize| {
        move |history: &mut History| {
            log(history).swap(a, b);
            log(history).iter_mut().zip(100..).for_each(|(read, offset)| read.offset = offset);
        }
    };
    assert_eq!(failed(swap(2, 3)), [Ordering, OffsetParity]);
    assert_eq!(failed(swap(9, 10)), [Ordering, OffsetParity], "across promotion");
}

#[test]
fn every_altered_part_is_found_and_named() {
    let alter = |change: fn(&mut Content)| detail(|history| change(&mut log(history)[4].content));
    assert!(alter(|content| content.key = None).contains("its key"));
    assert!(alter(|content| content.value = Some(99)).contains("its value"));
    assert!(alter(|content| content.headers = 1).contains("its headers"));
    assert!(alter(|content| content.timestamp += 1).contains("its timestamp"));
    assert_eq!(failed(|history| log(history)[4].content.headers = 1), [SameContent]);
}

#[test]
fn a_record_in_another_partition_is_found() {
    let found = failed(|history| {
        let moved = log(history).remove(0);
        history.target.insert(TopicPartition::new("orders", 1), vec![moved]);
    });
    assert_eq!(found, [SameContent]);
}

#[test]
fn a_shifted_record_and_unequal_ends_are_found() {
    assert_eq!(failed(|history| log(history)[0].offset = 99), [OffsetParity]);
    for target in [Some(0..110), Some(100..111), None] {
        assert_eq!(
            failed(|history| history.ends.get_mut(&orders()).unwrap().target = target),
            [OffsetParity]
        );
    }
}

#[test]
fn records_that_the_source_did_not_commit_are_found() {
    assert_eq!(failed(|history| history.writes[2].standing = Standing::Aborted), [CommittedOnly]);
    assert_eq!(failed(|history| history.writes[2].standing = Standing::Open), [CommittedOnly]);
    let filler = Read { offset: 112, id: None, content: Content::default() };
    assert_eq!(failed(|history| log(history).push(filler)), [CommittedOnly]);
}

#[test]
fn a_group_one_record_off_either_way_is_found() {
    let at = |offset| move |history: &mut History| history.positions[0].offset = offset;
    assert_eq!(failed(at(Some(107))), [GroupsResumeExactly]);
    assert_eq!(
        detail(at(Some(107))),
        "billing, after its move, is at target offset 107, where it skips 1 records"
    );
    assert!(detail(at(Some(105))).contains("reads 1 records again"));
    assert!(detail(at(None)).contains("has no offset"));
}

#[test]
fn a_group_outside_the_log_or_with_a_foreign_epoch_is_found() {
    assert!(detail(|history| history.positions[0].log = 100..105).contains("past the log's end"));
    assert!(detail(|history| history.positions[0].log = 107..110).contains("before the log's start"));
    assert!(detail(|history| history.positions[0].epoch_is_ahead = true).contains("leader epoch"));
}

#[test]
fn a_rewound_group_and_a_wrong_reset_are_found() {
    assert_eq!(failed(|history| history.positions[0].due = Due::At(112)), [GroupsResumeExactly]);
    assert_eq!(failed(|history| history.positions[0].due = Due::Time(106)), []);
    assert_eq!(failed(|history| history.positions[0].due = Due::Time(500)), [GroupsResumeExactly]);
}

#[test]
fn a_sync_in_passing_may_trail_but_never_skip() {
    let due =
        |commit| failed(|history| history.positions[0].due = Due::NotPast(vec![("orders".into(), commit)]));
    assert_eq!(due(108), []);
    assert_eq!(due(105), [GroupsResumeExactly]);
}

#[test]
fn a_lost_range_must_be_reported_exactly() {
    let reporting = |reported| {
        failures_among(&[LostRangeReported], |history| {
            history.overtaken.insert(orders(), 90..100);
            history.reported_lost.insert(orders(), Vec::from_iter(reported));
        })
    };
    assert_eq!(reporting(Some(90..100)), []);
    assert_eq!(reporting(Some(91..100)).len(), 1);
    assert_eq!(reporting(None).len(), 1);
}

#[test]
fn an_expectation_with_nothing_to_look_at_fails() {
    assert_eq!(failed(|history| history.positions.clear()), [GroupsResumeExactly]);
}

#[test]
fn a_spared_topic_is_spared_only_the_named_checks() {
    let mut history = faultless();
    log(&mut history).remove(3);
    log(&mut history)[0].content.headers = 1;
    let findings = judge(&history, None, &[("orders".to_owned(), vec![ZeroLoss])].into());
    assert!(findings.iter().all(|finding| finding.check != ZeroLoss));
    assert!(findings.iter().any(|finding| finding.check == SameContent && !finding.holds()));
}
