//! How far a snapshot is shrunk. What is above zero stays above zero, because that is the shape.

use std::fmt;
use std::str::FromStr;

use super::survey::{Survey, Topic};

// What a rehearsal on the fake gets through in a few seconds.
const RECORDS: f64 = 30_000.0;
const BYTES: f64 = 16e6;
const FILLER: f64 = 500_000.0;
const RECORDS_A_SECOND: f64 = 1000.0;
const BYTES_A_SECOND: f64 = 1e6;

/// A partition that holds records keeps this many, so that a group can stand between two.
const LEAST_RECORDS: i64 = 4;
/// A topic keeps fewer than that where they would take more than this many bytes.
const LEAST_BYTES: i64 = 1 << 20;
/// The most that a scenario file takes for one topic.
const MOST_RECORDS: i64 = 20_000_000;

/// A share of the real size, above 0 and up to 1. It is written `0.001`, `0.1%` or `1/1000`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale(f64);

impl FromStr for Scale {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (part, whole) = match text.trim().strip_suffix('%') {
            Some(percent) => (percent, "100"),
            None => text.split_once('/').unwrap_or((text, "1")),
        };
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let share = number(part).zip(number(whole)).map(|(part, whole)| part / whole);
        let share = share.filter(|&share| share > 0.0 && share <= 1.0);
        share
            .map(Self)
            .ok_or("expected a share of the real size, above 0 and up to 1, such as 0.001, 0.1% or 1/1000")
    }
}

/// The factors for one snapshot.
#[derive(Debug)]
pub(super) struct Shrinkage {
    records: f64,
    starts: f64,
    rates: f64,
}

fn size(topic: &Topic) -> i64 {
    topic.sample.value_size().unwrap_or(0).max(1) as i64
}

impl Shrinkage {
    pub(super) fn new(scale: Option<Scale>, source: &Survey) -> Self {
        if let Some(Scale(scale)) = scale {
            return Self { records: scale, starts: scale, rates: scale };
        }
        let fit = |budget: f64, amount: &dyn Fn(&Topic) -> f64| {
            (budget / source.topics.values().map(amount).sum::<f64>().max(1.0)).min(1.0)
        };
        Self {
            records: fit(RECORDS, &|it| it.offsets() as f64)
                .min(fit(BYTES, &|it| it.offsets() as f64 * size(it) as f64)),
            starts: fit(FILLER, &|it| it.spans.iter().map(|span| span.start as f64).sum()),
            rates: fit(RECORDS_A_SECOND, &|it| it.offsets_a_second)
                .min(fit(BYTES_A_SECOND, &|it| it.offsets_a_second * size(it) as f64)),
        }
    }

    pub(super) fn records(&self, topic: &Topic) -> u32 {
        let least = (LEAST_RECORDS * topic.spans.len() as i64).min((LEAST_BYTES / size(topic)).max(1));
        let scaled = (topic.offsets() as f64 * self.records).ceil() as i64;
        scaled.max(least).min(topic.offsets()).min(MOST_RECORDS) as u32
    }

    pub(super) fn start(&self, start: i64) -> u64 {
        (start as f64 * self.starts).ceil() as u64
    }

    pub(super) fn rate(&self, topic: &Topic) -> u32 {
        (topic.offsets_a_second * self.rates).ceil() as u32
    }

    /// The same for a cluster whose volumes say nothing about the rehearsal's length.
    pub(super) fn at_most_that_of(&self, survey: &Survey) -> Self {
        let own = Self::new(None, survey);
        Self {
            records: self.records.min(own.records),
            starts: self.starts.min(own.starts),
            rates: self.rates,
        }
    }
}

impl fmt::Display for Shrinkage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [records, starts, rates] =
            [self.records, self.starts, self.rates].map(|factor| match 1.0 / factor {
                times if times < 10.0 => (times * 10.0).round() / 10.0,
                times => times.round(),
            });
        write!(f, "Volumes are divided by {records}, start offsets by {starts} and rates by {rates}.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_has_three_spellings_and_lies_between_zero_and_one() {
        assert_eq!(["0.25", " 25 % ", "1/4"].map(str::parse), [Ok(Scale(0.25)); 3]);
        assert!(["0", "2", "-1", "1/0", "NaN", "0,5", ""].iter().all(|text| text.parse::<Scale>().is_err()));
    }

    #[test]
    fn billions_shrink_to_the_budget_and_only_zero_becomes_zero() {
        let topic = |span, count| Topic { spans: vec![span; count], ..Topic::default() };
        let topics = [
            ("big", topic(5_000_000_000..9_000_000_000, 100)),
            ("small", topic(1..2, 1)),
            ("empty", topic(0..0, 9)),
        ];
        let survey =
            Survey { topics: topics.map(|(name, topic)| (name.into(), topic)).into(), ..Survey::default() };
        let shrinkage = Shrinkage::new(None, &survey);
        assert_eq!(
            ["big", "small", "empty"].map(|name| shrinkage.records(&survey.topics[name])),
            [30_000, 1, 0]
        );
        assert_eq!([5_000_000_000, 1, 0].map(|start| shrinkage.start(start)), [5000, 1, 0]);
    }
}
