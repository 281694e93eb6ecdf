//! The geometry of the timeline: lag above, throughput below, on one time axis.

use super::{grouped, seconds};
use crate::outcome::{EventKind, Outcome, Sample};

/// The size of a panel in the SVG's own units. The page stretches it to fit.
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 100.0;
/// A rate over a shorter time would show single batches.
const RATE_WINDOW_MS: u64 = 500;

pub(super) struct Chart {
    pub panels: [Panel; 2],
    /// The faults and promotions, in order.
    pub marks: Vec<Mark>,
    /// The numbers above the marks.
    pub pins: Vec<Pin>,
    /// Five times, evenly spread.
    pub ticks: Vec<String>,
}

pub(super) struct Panel {
    pub title: &'static str,
    /// The value at its upper edge.
    pub top: String,
    /// The name and the SVG points of each line.
    pub lines: Vec<(&'static str, String)>,
}

pub(super) struct Mark {
    /// How far along the axis it is.
    pub percent: f64,
    pub class: &'static str,
    pub time: String,
    pub text: String,
}

/// Stands for marks that are too close together to be numbered apart.
pub(super) struct Pin {
    pub percent: f64,
    pub class: &'static str,
    pub label: String,
}

impl Chart {
    /// None if too little was sampled to draw a line.
    pub(super) fn of(outcome: &Outcome) -> Option<Self> {
        let samples @ [_, .., last] = &outcome.samples[..] else { return None };
        let end = outcome.timeline.iter().map(|event| event.at_ms).fold(last.at_ms.max(1), u64::max);
        let lag = samples.iter().map(|it| (it.at_ms, it.written.saturating_sub(it.mirrored))).collect();
        let rates =
            vec![("written", rate(samples, |it| it.written)), ("mirrored", rate(samples, |it| it.mirrored))];
        let marks = outcome.timeline.iter().filter(|event| event.kind != EventKind::Step).map(|event| Mark {
            percent: (event.at_ms * 1000 / end) as f64 / 10.0,
            class: if event.kind == EventKind::Promotion { "promotion" } else { "fault" },
            time: seconds(event.at_ms),
            text: event.text.clone(),
        });
        let marks = Vec::from_iter(marks);
        Some(Self {
            panels: [
                panel("Lag, in records", vec![("lag", lag)], end),
                panel("Records a second", rates, end),
            ],
            pins: pins(&marks),
            marks,
            ticks: (0..=4).map(|quarter| seconds(end * quarter / 4)).collect(),
        })
    }
}

fn pins(marks: &[Mark]) -> Vec<Pin> {
    let mut last = 0;
    let close = marks.chunk_by(|a, b| b.percent - a.percent < 3.0 && a.class == b.class);
    let pins = close.map(|close| {
        last += close.len();
        let label = if close.len() > 1 {
            format!("{}\u{2013}{last}", last + 1 - close.len())
        } else {
            last.to_string()
        };
        Pin { percent: close[0].percent, class: close[0].class, label }
    });
    pins.collect()
}

type Series = Vec<(u64, u64)>;

fn rate(samples: &[Sample], count: fn(&Sample) -> u64) -> Series {
    let rate_at = |now: &Sample| {
        let earlier = samples.partition_point(|it| it.at_ms + RATE_WINDOW_MS <= now.at_ms);
        let then = &samples[earlier.saturating_sub(1)];
        (
            now.at_ms,
            count(now).saturating_sub(count(then)) * 1000 / (now.at_ms - then.at_ms).max(RATE_WINDOW_MS),
        )
    };
    samples.iter().map(rate_at).collect()
}

fn panel(title: &'static str, lines: Vec<(&'static str, Series)>, end: u64) -> Panel {
    let top =
        round_up(lines.iter().flat_map(|(_, series)| series).map(|&(_, value)| value).max().unwrap_or(0));
    let point = |(at, value): (u64, u64)| {
        format!("{:.1},{:.1} ", WIDTH * at as f64 / end as f64, HEIGHT * (1.0 - value as f64 / top as f64))
    };
    let lines = lines.into_iter().map(|(name, series)| (name, series.into_iter().map(point).collect()));
    Panel { title, top: grouped(top), lines: lines.collect() }
}

/// The next number with one significant digit.
fn round_up(value: u64) -> u64 {
    value.max(1).next_multiple_of(10_u64.pow(value.max(1).ilog10()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lag_is_what_was_written_and_not_mirrored_and_rates_are_per_second() {
        let samples = [(0, 0, 0), (1000, 400, 100), (2000, 800, 800)];
        let samples = samples.map(|(at_ms, written, mirrored)| Sample { at_ms, written, mirrored }).into();
        let [lag, rates] = Chart::of(&Outcome { samples, ..Outcome::default() }).unwrap().panels;
        assert_eq!((&*lag.top, &*lag.lines[0].1), ("300", "0.0,100.0 500.0,0.0 1000.0,100.0 "));
        assert_eq!((&*rates.top, &*rates.lines[1].1), ("700", "0.0,100.0 500.0,85.7 1000.0,0.0 "));
    }
}
