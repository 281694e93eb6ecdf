//! An outcome's offsets and groups, as the rows that the page shows.

use super::{grouped, terminal};
use crate::outcome::{GroupPosition, Outcome, PartitionEnds};

/// More rows than this in one table are left to the JSON file, so that a browser still opens the page at once.
const MOST_ROWS: usize = 5000;

/// One table, folded by topic or by group.
pub(super) struct Table {
    pub title: &'static str,
    pub class: &'static str,
    pub header: &'static [&'static str],
    pub summary: String,
    /// Those that differ come first.
    pub folds: Vec<Fold>,
    pub left_out: usize,
}

pub(super) struct Fold {
    pub name: String,
    pub summary: String,
    pub differs: bool,
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub cells: Vec<String>,
    pub differs: bool,
}

/// Why a scenario did not pass, in one line.
pub(super) fn gist(outcome: &Outcome) -> String {
    let broken = outcome.findings.iter().filter(|finding| !finding.holds());
    let broken = broken.map(|finding| format!("{}: {}", finding.check, terminal::count_of(finding)));
    let cause = outcome
        .cause
        .iter()
        .map(|cause| cause.lines().next().unwrap_or_default().chars().take(300).collect());
    Vec::from_iter(cause.chain(broken)).join("; ")
}

pub(super) fn of(outcome: &Outcome) -> Vec<Table> {
    let offset = |offset: Option<i64>| offset.map_or("none".to_owned(), grouped);
    let ends = outcome.partitions.iter().map(|PartitionEnds { topic, partition, source, target }| {
        let (start, end) = target.as_ref().map(|span| (span.start, span.end)).unzip();
        let cells = [Some((*partition).into()), Some(source.start), start, Some(source.end), end].map(offset);
        (topic, Row { cells: cells.into(), differs: target.as_ref() != Some(source) })
    });
    let positions = outcome.groups.iter().map(|GroupPosition { group, topic, partition, source, target }| {
        let cells = vec![topic.clone(), partition.to_string(), offset(*source), offset(*target)];
        (group, Row { cells, differs: source != target })
    });
    let of_ends = &["Partition", "Earliest on source", "on target", "Latest on source", "on target"];
    let of_positions = &["Topic", "Partition", "Committed on source", "Resumed on target"];
    let tables = [
        table("Offsets by partition", "offsets", of_ends, ends.collect()),
        table("Where each group resumed", "groups", of_positions, positions.collect()),
    ];
    tables.into_iter().filter(|table| !table.folds.is_empty()).collect()
}

fn table(
    title: &'static str,
    class: &'static str,
    header: &'static [&'static str],
    rows: Vec<(&String, Row)>,
) -> Table {
    let summary = summary_of(rows.iter().map(|(_, row)| row));
    let mut by_name = indexmap::IndexMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|(name, row)| by_name.entry(name).or_default().push(row));
    let mut folds = Vec::from_iter(by_name.into_iter().map(|(name, rows)| Fold {
        name: name.clone(),
        summary: summary_of(rows.iter()),
        differs: rows.iter().any(|row| row.differs),
        rows,
    }));
    folds.sort_by_key(|fold| !fold.differs);

    let (mut room, mut left_out) = (MOST_ROWS, 0);
    folds.retain_mut(|fold| {
        left_out += fold.rows.len().saturating_sub(room);
        fold.rows.truncate(room);
        room -= fold.rows.len();
        !fold.rows.is_empty()
    });
    Table { title, class, header, summary, folds, left_out }
}

fn summary_of<'a>(rows: impl ExactSizeIterator<Item = &'a Row>) -> String {
    let all = format!("{} partition{}", grouped(rows.len()), if rows.len() == 1 { "" } else { "s" });
    match rows.filter(|row| row.differs).count() {
        0 => format!("the same offsets in {all}"),
        differing => format!("other offsets in {} of {all}", grouped(differing)),
    }
}
