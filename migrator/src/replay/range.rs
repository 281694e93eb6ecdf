//! A range of offsets in one partition, as operators write it.

use std::fmt;
use std::str::FromStr;

use cutover_wire::TopicPartition;
use serde::Serialize;

/// `TOPIC:PARTITION:FROM..TO`. The upper bound is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct OffsetRange {
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The first offset.
    pub from: i64,
    /// The offset after the last.
    pub to: i64,
}

impl OffsetRange {
    /// The offsets `range` of `partition`.
    pub fn new(partition: &TopicPartition, range: std::ops::Range<i64>) -> Self {
        let topic = partition.topic.to_string();
        Self { topic, partition: partition.partition, from: range.start, to: range.end }
    }

    /// How many offsets it spans.
    pub fn offsets(&self) -> u64 {
        self.to.abs_diff(self.from)
    }

    pub(crate) fn topic_partition(&self) -> TopicPartition {
        TopicPartition::new(self.topic.as_str(), self.partition)
    }
}

impl FromStr for OffsetRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let [topic, partition, offsets] = *text.split(':').map(str::trim).collect::<Vec<_>>() else {
                return None;
            };
            let (from, to) = offsets.split_once("..").or_else(|| offsets.split_once('-'))?;
            let (partition, from, to) =
                (partition.parse().ok()?, from.trim().parse().ok()?, to.trim().parse().ok()?);
            (!topic.is_empty() && partition >= 0 && from >= 0).then(|| Self {
                topic: topic.into(),
                partition,
                from,
                to,
            })
        };
        match read() {
            Some(range) if range.from < range.to => Ok(range),
            Some(_) => {
                Err(format!("`{text}` is empty: the upper bound is exclusive, so offset 5 alone is 5..6"))
            }
            None => Err(format!(
                "`{text}` is not a range: expected TOPIC:PARTITION:FROM..TO, such as orders:0:100..200"
            )),
        }
    }
}

impl fmt::Display for OffsetRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}..{}", self.topic, self.partition, self.from, self.to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_reads_back_as_it_is_printed() {
        for text in ["my-orders:3:100..200", " my-orders : 3 : 100-200 "] {
            assert_eq!(text.parse::<OffsetRange>().unwrap().to_string(), "my-orders:3:100..200");
        }
        assert!("orders:0:5..5".parse::<OffsetRange>().unwrap_err().contains("exclusive"));
        for bad in ["orders:0", "orders:0:5..", "orders:-1:5..9", ":0:1..2", "orders:0:-4..2"] {
            assert!(bad.parse::<OffsetRange>().unwrap_err().contains("expected"), "{bad}");
        }
    }
}
