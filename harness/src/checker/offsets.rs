//! Offsets that differ between the clusters, and lost offsets that the migrator misstates.

use std::collections::BTreeSet;

use super::Tally;
use super::records::known;
use crate::history::{Ends, History};
use crate::scenario::Side;

pub(super) fn shifted(history: &History, tally: &mut Tally<'_>) {
    for (partition, Ends { source, target }) in &history.ends {
        let anomaly = match target {
            Some(target) if target == source => None,
            Some(target) => {
                Some(format!("the log spans {source:?} on the source and {target:?} on the target"))
            }
            None => Some("the target lacks this partition".to_owned()),
        };
        tally.count(partition, anomaly);
    }
    for (partition, read, write) in known(history) {
        if let (Side::Source, Some(offset)) = (write.side, write.offset()) {
            let anomaly = (offset != read.offset)
                .then(|| format!("the record of source offset {offset} is at target offset {}", read.offset));
            tally.count(partition, anomaly);
        }
    }
}

pub(super) fn misreported(history: &History, tally: &mut Tally<'_>) {
    let partitions: BTreeSet<_> = history.overtaken.keys().chain(history.reported_lost.keys()).collect();
    for partition in partitions {
        let lost: Vec<_> = history.overtaken.get(partition).cloned().into_iter().collect();
        let reported = history.reported_lost.get(partition).cloned().unwrap_or_default();
        let anomaly =
            (lost != reported).then(|| format!("offsets {lost:?} were lost, and `status` says {reported:?}"));
        tally.count(partition, anomaly);
    }
}
