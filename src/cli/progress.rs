//! Progress of long commands: a bar on a terminal, otherwise a log line now and then.

use std::io::{self, Write};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use super::output::{count, duration};

const LOG_EVERY: Duration = Duration::from_secs(10);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Shows how many records are done, the rate and the time left, until it is dropped.
pub struct Progress {
    bar: ProgressBar,
    last_logged: Mutex<Instant>,
}

impl Progress {
    /// `label` names the work, such as `verifying`.
    pub fn new(label: &'static str) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {figures}")
            .expect("the template is fixed")
            .with_key("figures", |state: &ProgressState, out: &mut dyn std::fmt::Write| {
                let _ = out.write_str(&figures(state.pos(), state.len(), state.per_sec()));
            });
        let bar = BARS.add(ProgressBar::no_length().with_style(style).with_prefix(label));
        Self { bar, last_logged: Mutex::new(Instant::now()) }
    }

    /// Both figures may change as the work goes on.
    pub fn set(&self, done: u64, total: u64) {
        let first = self.bar.length().is_none();
        self.bar.update(|state| {
            state.set_len(total.max(done));
            state.set_pos(done);
        });
        if first {
            // What an earlier run did must not count towards this run's rate.
            self.bar.reset_eta();
        }
        let mut last_logged = self.last_logged.lock().unwrap();
        if BARS.is_hidden() && last_logged.elapsed() >= LOG_EVERY {
            *last_logged = Instant::now();
            let figures = figures(done, self.bar.length(), self.bar.per_sec());
            tracing::info!("{}: {figures}", self.bar.prefix());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn figures(done: u64, total: Option<u64>, rate: f64) -> String {
    let total = total.unwrap_or(done);
    let left = match Duration::try_from_secs_f64((total.saturating_sub(done) as f64 / rate).ceil()) {
        Ok(left) if total > done && rate >= 1.0 => format!(", {} left", duration(left)),
        _ => String::new(),
    };
    format!("{} of {} records, {} records/s{left}", count(done), count(total), count(rate as u64))
}

/// Standard error, written so that a line never lands in the middle of a bar.
pub struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(line)).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_give_the_rate_and_the_time_left() {
        assert_eq!(
            figures(1_000, Some(91_000), 1_000.0),
            "1,000 of 91,000 records, 1,000 records/s, 1m 30s left"
        );
        assert_eq!(figures(0, Some(2_000_000), 0.0), "0 of 2,000,000 records, 0 records/s");
    }
}
