//! Reads the YAML files that users write, with errors that give the file, the line and the expected form.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_saphyr::UserMessageFormatter;

use crate::{Error, Result};

/// Reads and parses the file at `path`.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&read(path)?, &path.display().to_string())
}

/// The text of a file that a user wrote.
pub fn read(path: &Path) -> Result<String> {
    cutover_wire::read_text(path).map_err(|cause| Error::Input(cause.to_string()))
}

/// Parses `text`. An error starts with `origin:line:column`.
pub fn parse<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T> {
    // What a failed export leaves must not pass for a file that asks for every default.
    if text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#')) {
        return Err(Error::Input(format!("{origin}: the file is empty")));
    }
    serde_saphyr::from_str(text).map_err(|error| explain(&error, text, origin))
}

/// Parses every document in `text`.
pub(crate) fn parse_documents<T: DeserializeOwned>(text: &str, origin: &str) -> Result<Vec<T>> {
    serde_saphyr::from_multiple(text).map_err(|error| explain(&error, text, origin))
}

/// Writes `value` as one YAML document.
pub fn to_string<T: serde::Serialize>(value: &T) -> Result<String> {
    serde_saphyr::to_string(value).map_err(|cause| Error::Input(format!("cannot write YAML: {cause}")))
}

// The lines around the fault are not quoted, since they may hold a password.
fn explain(error: &serde_saphyr::Error, text: &str, origin: &str) -> Error {
    let message = error.without_snippet().render_with_formatter(&UserMessageFormatter);
    let plainer = [
        ("invalid type: unit value", "the value is missing"),
        ("null is not allowed here", "the value is missing"),
        ("invalid boolean", "expected true or false"),
        ("invalid u8", "expected a whole number up to 255, without quotes"),
        ("invalid u16", "expected a whole number up to 65535, without quotes"),
        ("invalid u32", "expected a whole number up to 4294967295, without quotes"),
        ("invalid u64", "expected a whole number, without quotes"),
        ("invalid i32", "expected a whole number up to 2147483647, without quotes"),
        ("invalid i64", "expected a whole number, without quotes"),
        ("recursion limit exceeded", "it is nested more than 64 levels deep"),
        ("a nonzero u8", "a number from 1 to 255"),
    ];
    let message = plainer.iter().fold(message, |message, (jargon, plain)| message.replace(jargon, plain));
    let message = match text.lines().position(|line| line.contains('\u{a0}')) {
        Some(index) => {
            format!("{message} (line {} has a no-break space, which YAML takes for a letter)", index + 1)
        }
        None => message,
    };
    Error::Input(match error.location() {
        Some(at) => {
            let (line, column) = (at.line(), at.column());
            let message = message.replace(&format!(" at line {line}, column {column}"), "");
            format!("{origin}:{line}:{column}: {message}")
        }
        None => format!("{origin}: {message}"),
    })
}
