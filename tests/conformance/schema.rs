//! The layout of every message, read from the definitions in the real broker's own jar.
//!
//! The fake encodes with `kafka-protocol`. Nothing here does, so that a fault in that crate shows too.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

/// Versions as Kafka writes them: `3`, `3-7`, `3+` or `none`.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "String")]
pub struct Versions(Option<RangeInclusive<i16>>);

impl From<String> for Versions {
    fn from(text: String) -> Self {
        let (low, high) = match text.strip_suffix('+') {
            Some(low) => (low, "32767"),
            None => text.split_once('-').unwrap_or((&text, &text)),
        };
        Self(low.parse().ok().zip(high.parse().ok()).map(|(low, high)| low..=high))
    }
}

impl Versions {
    pub fn has(&self, version: i16) -> bool {
        self.0.as_ref().is_some_and(|range| range.contains(&version))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub versions: Versions,
    pub nullable_versions: Versions,
    pub tagged_versions: Versions,
    pub tag: Value,
    pub default: Value,
    pub fields: Vec<Field>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    name: String,
    pub api_key: i16,
    valid_versions: Versions,
    latest_version_unstable: bool,
    pub flexible_versions: Versions,
    pub fields: Vec<Field>,
    common_structs: Vec<Field>,
}

static MESSAGES: LazyLock<BTreeMap<String, Message>> = LazyLock::new(|| {
    let home = env::var_os("KAFKA_HOME").expect("KAFKA_HOME is not set; see ci/fetch-kafka");
    let mut jars = fs::read_dir(Path::new(&home).join("libs")).unwrap().map(|entry| entry.unwrap().path());
    let jar = jars.find(|path| path.file_name().unwrap().to_string_lossy().starts_with("kafka-clients-"));
    let jar = jar.expect("KAFKA_HOME has no kafka-clients jar").canonicalize().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let unpacked = Command::new("jar").arg("xf").arg(jar).arg("common/message").current_dir(&folder).status();
    assert!(unpacked.expect("cannot run the JDK's `jar`").success());

    let files =
        fs::read_dir(folder.path().join("common/message")).unwrap().map(|entry| entry.unwrap().path());
    let definitions = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let messages = definitions.map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        let json: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        serde_json::from_str::<Message>(&json).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    });
    messages.map(|message| (message.name.clone(), message)).collect()
});

impl Message {
    pub fn request(api: &str) -> &'static Self {
        &MESSAGES[&format!("{api}Request")]
    }

    pub fn response(api: &str) -> &'static Self {
        &MESSAGES[&format!("{api}Response")]
    }

    /// The name of the API with this key.
    pub fn api(key: i16) -> Option<&'static str> {
        let mut named = MESSAGES.values().filter(|message| message.api_key == key);
        named.find_map(|message| message.name.strip_suffix("Request"))
    }

    /// The versions that a broker with default settings serves.
    pub fn versions(&self) -> RangeInclusive<i16> {
        let range = self.valid_versions.0.as_ref().expect("a message that is still in use");
        *range.start()..=range.end() - i16::from(self.latest_version_unstable)
    }

    /// The fields of a structure, which `field` either spells out or names.
    pub fn fields_of<'a>(&'a self, field: &'a Field) -> &'a [Field] {
        let common =
            self.common_structs.iter().find(|common| common.name == field.kind.trim_start_matches("[]"));
        &common.unwrap_or(field).fields
    }
}
