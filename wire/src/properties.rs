//! Java properties files, as users save them.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use java_properties::{LineContent, PropertiesIter};

use crate::{Error, Result};

/// Far above any real settings file or key store.
const MAX_FILE: u64 = 16 << 20;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let refuse = |cause: &dyn Display| Error::Config(format!("cannot read {}: {cause}", path.display()));
    match File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > MAX_FILE => Err(refuse(&"it is larger than 16 MiB")),
        Ok(_) => Ok(bytes),
        Err(cause) => Err(refuse(&cause)),
    }
}

/// The text of a settings file: UTF-8, or what its byte-order mark says. Comments may be in any encoding.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    match text.lines().position(|line| line.contains(['\u{fffd}', '\0']) && !is_comment(line)) {
        None => Ok(text.into_owned()),
        Some(index) => Err(Error::Config(format!(
            "{}:{}: this line is not UTF-8 text. Save the file as UTF-8",
            path.display(),
            index + 1
        ))),
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', '!'])
}

/// The keys and values of one properties file. It never shows a value in an error or a log.
#[derive(Clone)]
pub struct Properties {
    path: PathBuf,
    /// Each key's line and value.
    entries: BTreeMap<String, (usize, String)>,
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Properties").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Properties {
    /// Reads the file at `path`.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path)
    }

    /// Parses `text`, which errors attribute to `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        // A space after a continuation's backslash cannot be seen, and would cut the value short.
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let text = lines.join("\n") + "\n";
        let mut entries = BTreeMap::new();
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            match line {
                Ok(line) => {
                    let number = line.line_number();
                    if let LineContent::KVPair(key, value) = line.consume_content() {
                        entries.insert(key, (number, value.trim().to_owned()));
                    }
                }
                Err(error) => {
                    let number = error.line_number().unwrap_or(1);
                    if !lines.get(number - 1).is_some_and(|line| is_comment(line)) {
                        return Err(Error::Config(format!(
                            "{}:{number}: `\\u` must be followed by four hex digits. Write a backslash as `\\\\`",
                            path.display()
                        )));
                    }
                }
            }
        }
        Ok(Self { path: path.to_owned(), entries })
    }

    /// Every key with its value as written, references unresolved.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, (_, value))| (key.as_str(), value.as_str()))
    }

    /// The value of `key` as written. The key's letter case does not matter.
    pub fn raw(&self, key: &str) -> Option<&str> {
        self.entry(key).map(|(_, value)| value.as_str())
    }

    fn entry(&self, key: &str) -> Option<&(usize, String)> {
        let other_case = || self.entries.iter().find(|(written, _)| written.eq_ignore_ascii_case(key));
        self.entries.get(key).or_else(|| other_case().map(|(_, entry)| entry))
    }

    /// The first of `keys` that has a value.
    pub(crate) fn first<'k>(&self, keys: &[&'k str]) -> Option<&'k str> {
        keys.iter().copied().find(|key| self.raw(key).is_some_and(|value| !value.is_empty()))
    }

    /// The value of the first of `keys` that has one, with its references resolved.
    pub(crate) fn get(&self, keys: &[&str]) -> Result<Option<String>> {
        self.first(keys).map(|key| self.resolve(key, self.raw(key).unwrap_or_default())).transpose()
    }

    /// An error that points at `key`'s line, or at the file if the key is absent.
    pub(crate) fn error(&self, key: &str, cause: impl Display) -> Error {
        let line = self.entry(key).map(|(line, _)| format!(":{line}")).unwrap_or_default();
        Error::Config(format!("{}{line}: {key}: {cause}", self.path.display()))
    }

    /// A relative path starts at the working directory, as for Kafka's clients, or else beside this file.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        let beside = self.path.with_file_name(path);
        if !Path::new(path).exists() && beside.exists() { beside } else { path.into() }
    }

    /// Replaces `${env:NAME}`, `${file:PATH:KEY}`, `${file:PATH}` and `${directory:PATH:FILE}` in `key`'s value.
    pub(crate) fn resolve(&self, key: &str, mut value: &str) -> Result<String> {
        let mut resolved = String::new();
        while let Some((before, after)) = value.split_once("${") {
            let reference =
                after.split_once('}').and_then(|(inside, rest)| Some((inside.split_once(':')?, rest)));
            resolved.push_str(before);
            value = match reference {
                Some(((provider @ ("env" | "file" | "directory"), what), rest)) => {
                    resolved += &self.look_up(provider, what).map_err(|cause| self.error(key, cause))?;
                    rest
                }
                // Kafka leaves it alone too, and it may be part of a password.
                _ => {
                    resolved.push_str("${");
                    after
                }
            };
        }
        Ok(resolved + value)
    }

    fn look_up(&self, provider: &str, what: &str) -> Result<String, String> {
        let whole =
            |path: &Path| read_text(path).map(|text| text.trim().to_owned()).map_err(|e| e.to_string());
        match (provider, what.rsplit_once(':')) {
            ("env", _) => {
                std::env::var(what).map_err(|_| format!("the environment variable {what} is not set"))
            }
            ("file", Some((path, key))) => {
                let file = Self::load(&self.locate(path)).map_err(|cause| cause.to_string())?;
                file.raw(key).map(str::to_owned).ok_or_else(|| format!("{path} has no key `{key}`"))
            }
            (_, Some((folder, file))) => whole(&self.locate(folder).join(file)),
            (_, None) => whole(&self.locate(what)),
        }
    }
}

/// Writes `entries` as a properties file.
pub fn write_properties<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
    let key = |text: &str| escape(text).replace(' ', "\\ ").replace('=', "\\=").replace(':', "\\:");
    entries.into_iter().map(|(name, value)| format!("{}={}\n", key(name), escape(value))).collect()
}
