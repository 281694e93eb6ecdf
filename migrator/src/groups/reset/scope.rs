//! Which partitions a reset touches, and where it sends each.

use std::ops::Range;
use std::str::FromStr;

use super::{Moment, OffsetLine};

/// A topic, or some of its partitions: `orders` or `orders:0,2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicScope {
    /// The topic.
    pub topic: String,
    /// The partitions, or `None` for all.
    pub partitions: Option<Vec<i32>>,
}

impl FromStr for TopicScope {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (topic, list) = text.split_once(':').map_or((text, None), |(topic, list)| (topic, Some(list)));
        let partition = |index: &str| {
            let parsed = index.trim().parse().ok().filter(|index| *index >= 0);
            parsed
                .ok_or_else(|| format!("`{index}` is not a partition: expected a form such as orders:0,1,2"))
        };
        let partitions = list.map(|list| list.split(',').map(partition).collect()).transpose()?;
        Ok(Self { topic: topic.trim().to_owned(), partitions })
    }
}

/// Where a reset sends a group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResetTo {
    /// The log's start.
    Earliest,
    /// The log's end.
    Latest,
    /// Where it is, or the log's end if it has no commit.
    Current,
    /// This offset.
    Offset(i64),
    /// This far from where it is.
    Shift(i64),
    /// The first record stamped at or after this time.
    Time(Moment),
    /// The offsets in a file, which also chooses the partitions.
    File(Vec<OffsetLine>),
}

impl ResetTo {
    /// The offset asked for, which may lie outside the log. `given` comes from the lookup by time or the file.
    /// `None` is a shift without a commit to start from.
    pub(super) fn wanted(&self, current: Option<i64>, given: Option<i64>, log: &Range<i64>) -> Option<i64> {
        match *self {
            Self::Earliest => Some(log.start),
            Self::Latest => Some(log.end),
            Self::Current => current.or(Some(log.end)),
            Self::Offset(offset) => Some(offset),
            Self::Shift(by) => current.map(|offset| offset.saturating_add(by)),
            Self::Time(_) | Self::File(_) => given,
        }
    }

    /// The offset committed for `wanted`. Like Kafka's tool, it leaves a current offset as it is.
    pub(super) fn bounded(&self, wanted: i64, log: &Range<i64>) -> i64 {
        match self {
            Self::Current | Self::Time(_) => wanted,
            _ => wanted.clamp(log.start, log.end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_may_list_partitions() {
        assert_eq!("orders".parse::<TopicScope>().unwrap().partitions, None);
        assert_eq!("orders:0, 2".parse::<TopicScope>().unwrap().partitions, Some(vec![0, 2]));
        assert!("orders:".parse::<TopicScope>().is_err() && "orders:-1".parse::<TopicScope>().is_err());
    }

    #[test]
    fn offsets_are_kept_inside_the_log() {
        let log = 100..200;
        let result = |to: ResetTo, current| to.wanted(current, None, &log).map(|at| to.bounded(at, &log));
        assert_eq!(result(ResetTo::Offset(5), None), Some(100));
        assert_eq!(result(ResetTo::Shift(i64::MAX), Some(150)), Some(200));
        assert_eq!(result(ResetTo::Shift(-10), Some(150)), Some(140));
        assert_eq!(result(ResetTo::Shift(-10), None), None);
        assert_eq!(result(ResetTo::Current, None), Some(200));
        assert_eq!(result(ResetTo::Current, Some(5)), Some(5));
    }
}
