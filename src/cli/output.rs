//! Results go to standard output, as text for people or as JSON.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stdout};
use std::time::Duration;

use bytesize::ByteSize;
use comfy_table::{Table, presets};
use jiff::SignedDuration;
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    /// Prints `report` as JSON under `--json`, and otherwise as `render` words it.
    pub fn report<T: Serialize>(self, report: &T, render: impl FnOnce(&T) -> String) {
        if self.json { self.json(report) } else { self.text(render(report)) }
    }

    pub fn json(self, value: &impl Serialize) {
        self.text(serde_json::to_string_pretty(value).expect("reports have only text for keys"));
    }

    /// Prints `text` and ends its last line.
    pub fn text(self, text: impl Display) {
        let written = writeln!(stdout(), "{}", text.to_string().trim_end_matches('\n'));
        // A reader that stops early, such as `head`, is no failure. A full disk is.
        if let Some(cause) = written.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
            eprintln!("error: cannot write the result: {cause}");
            std::process::exit(1);
        }
    }
}

/// Columns without borders, so that the lines suit `grep` and `awk`. It has no final line break.
pub fn table<R>(header: &[&str], rows: impl IntoIterator<Item = R>) -> String
where
    R: IntoIterator<Item: Display>,
{
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|title| title.to_uppercase()));
    for row in rows {
        // A group id or a client id is anyone's text, and must not steer the terminal.
        table.add_row(row.into_iter().map(|cell| cell.to_string().replace(char::is_control, "\u{fffd}")));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// `1,234,567`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1.2 GB`.
pub fn bytes(number: u64) -> String {
    ByteSize(number).display().si().to_string()
}

/// `1m 30s`, or `250ms` below a second.
pub fn duration(time: Duration) -> String {
    let rounded = match time.as_secs() {
        0 => SignedDuration::from_millis(time.as_millis() as i64),
        seconds => SignedDuration::from_secs(seconds.min(i64::MAX as u64) as i64),
    };
    format!("{rounded:#}")
}
