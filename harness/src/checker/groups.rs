//! Groups that would skip records or read them again.

use std::collections::HashSet;
use std::sync::Arc;

use super::Tally;
use crate::history::{Due, History, Position, Read, TopicPartition};
use crate::scenario::Side;

pub(super) fn misplaced(history: &History, tally: &mut Tally<'_>) {
    for position in &history.positions {
        let log = history.target.get(&position.partition).map_or(&[][..], Vec::as_slice);
        let anomaly = misplacement(history, position, log)
            .map(|wrong| format!("{}, {}, {wrong}", position.group, position.occasion));
        tally.count(&position.partition, anomaly);
    }
}

/// What is wrong with a position in a target partition that holds `log`.
pub(crate) fn misplacement(history: &History, position: &Position, log: &[Read]) -> Option<String> {
    let Some(offset) = position.offset else { return Some("has no offset on the target".into()) };
    let (again, skipped) = match &position.due {
        Due::At(own) => {
            return (offset != *own).then(|| format!("is at {offset}, but had committed {own} itself"));
        }
        Due::After(commits) => miscounted(log, offset, |read| is_consumed(history, commits, read)),
        Due::NotPast(commits) => (0, miscounted(log, offset, |read| is_consumed(history, commits, read)).1),
        Due::Time(time) => {
            let first =
                log.iter().find(|read| read.offset >= position.log.end || read.content.timestamp >= *time);
            miscounted(log, offset, |read| first.is_none_or(|first| read.offset < first.offset))
        }
    };
    let wrong = if skipped > 0 {
        format!("skips {skipped} records")
    } else if again > 0 {
        format!("reads {again} records again")
    } else if offset > position.log.end {
        format!("lies past the log's end at {}", position.log.end)
    } else if offset < position.log.start && !was_behind_retention(history, position) {
        format!("lies before the log's start at {}", position.log.start)
    } else if position.epoch_is_ahead {
        "names a leader epoch that the target has not reached".to_owned()
    } else {
        return None;
    };
    Some(format!("is at target offset {offset}, where it {wrong}"))
}

/// How many records a reader from `offset` on would get a second time, and how many it would never get.
fn miscounted(log: &[Read], offset: i64, is_consumed: impl Fn(&Read) -> bool) -> (usize, usize) {
    let (behind, ahead) = log.split_at(log.partition_point(|read| read.offset < offset));
    // A record that was copied twice is not skipped if its second copy is still to come.
    let coming: HashSet<_> = ahead.iter().filter_map(|read| read.id).collect();
    let is_skipped = |read: &&Read| !is_consumed(read) && !read.id.is_some_and(|id| coming.contains(&id));
    (ahead.iter().filter(|read| is_consumed(read)).count(), behind.iter().filter(is_skipped).count())
}

fn is_consumed(history: &History, commits: &[(Arc<str>, i64)], read: &Read) -> bool {
    let Some(write) = history.write_of(read).filter(|write| write.side == Side::Source) else { return false };
    let commit = commits.iter().find(|(topic, _)| *topic == write.partition.topic);
    commit.zip(write.offset()).is_some_and(|((_, commit), offset)| offset < *commit)
}

/// A group that had fallen off the source's log cannot do better on the target.
fn was_behind_retention(history: &History, position: &Position) -> bool {
    let (Due::After(commits) | Due::NotPast(commits)) = &position.due else { return false };
    commits.iter().any(|(topic, commit)| {
        *commit < history.source_start(&TopicPartition::new(topic.clone(), position.partition.partition))
    })
}
