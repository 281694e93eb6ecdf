//! Makes records, and knows them again.

use std::sync::LazyLock;

use rdkafka::message::{Header, Headers as _, Message, OwnedHeaders};

use crate::history::{Content, Read, WriteId};
use crate::scenario::{Format, Headers, Timestamps, Writes};

/// Carries the write's number in a tombstone. Every other record has it at the start of its value.
pub(crate) const ID_HEADER: &str = "rehearsal-id";
/// A zero byte and the id 1, as the serializers of a schema registry write them.
const SCHEMA_ID: &str = "\0\0\0\0\x01";
const DEFAULT_SIZE: u64 = 64;
const TEN_YEARS: i64 = 3650 * 86_400_000;

/// Text that compresses about as well as real data.
static PADDING: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(0);
    (0..1 << 16).map(|_| random.u8(b'a'..=b'p')).collect()
});

/// Milliseconds since 1970.
fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A record before it is sent.
pub(super) struct Draft {
    pub key: Option<String>,
    pub value: Option<Vec<u8>>,
    pub timestamp: i64,
    headers: Vec<(&'static str, Option<Vec<u8>>)>,
}

/// Makes the records of one `produce` step.
pub(super) struct Drafts {
    writes: Writes,
    random: fastrand::Rng,
    began: i64,
    /// How many are still to come, if that is known.
    left: i64,
}

impl Drafts {
    pub(super) fn new(writes: &Writes, count: Option<u32>, seed: u64) -> Self {
        let left = count.unwrap_or(0).into();
        Self { writes: writes.clone(), random: fastrand::Rng::with_seed(seed), began: now(), left }
    }

    pub(super) fn next(&mut self, id: WriteId) -> Draft {
        let key = match self.writes.keys {
            None => Some(format!("unique-{id}")),
            Some(0) => None,
            Some(keys) => Some(format!("key-{}", self.random.u32(..keys))),
        };
        let mut headers = match self.writes.headers {
            Headers::None => Vec::new(),
            Headers::Plain => vec![("trace", Some(id.to_be_bytes().into()))],
            Headers::Awkward => {
                vec![
                    ("hop", Some(vec![1])),
                    ("null", None),
                    ("hop", Some(vec![2])),
                    ("empty", Some(Vec::new())),
                ]
            }
        };
        let value = if self.writes.tombstones.happens(&mut self.random) {
            headers.push((ID_HEADER, Some(format!("{id}:").into())));
            None
        } else {
            Some(self.value(id))
        };
        Draft { key, value, timestamp: self.timestamp(), headers }
    }

    fn value(&mut self, id: WriteId) -> Vec<u8> {
        let size = self.writes.size.map_or(DEFAULT_SIZE, |size| size.0) as usize;
        let schema_id = if self.writes.schema_id { SCHEMA_ID } else { "" };
        let mut value = format!("{schema_id}{id}:").into_bytes();
        while value.len() < size {
            let padding = &PADDING[self.random.usize(..PADDING.len())..];
            value.extend_from_slice(&padding[..padding.len().min(size - value.len())]);
        }
        value
    }

    fn timestamp(&mut self) -> i64 {
        self.left -= 1;
        let time = match self.writes.timestamps {
            _ if self.writes.format == Format::V0 => return -1,
            Timestamps::Missing => return -1,
            Timestamps::Clock => now(),
            Timestamps::Rising => self.began - self.left,
            Timestamps::Equal => self.began,
            Timestamps::Unordered => now() - self.random.i64(0..60_000),
            Timestamps::Future => now() + TEN_YEARS,
        };
        time - self.writes.age.map_or(0, |age| age.0.as_millis() as i64)
    }
}

impl Draft {
    pub(super) fn content(&self) -> Content {
        let headers = self.headers.iter().map(|(key, value)| (*key, value.as_deref()));
        content(self.key.as_deref().map(str::as_bytes), self.value.as_deref(), headers, self.timestamp)
    }

    pub(super) fn headers(&self) -> Option<OwnedHeaders> {
        let add = |all: OwnedHeaders, (key, value): &(&str, Option<Vec<u8>>)| {
            all.insert(Header { key, value: value.as_ref() })
        };
        (!self.headers.is_empty()).then(|| self.headers.iter().fold(OwnedHeaders::new(), add))
    }
}

/// The write that a record's value, or else its [`ID_HEADER`], names.
pub(crate) fn identify(text: Option<&[u8]>) -> Option<WriteId> {
    let text = text.map(|text| text.strip_prefix(SCHEMA_ID.as_bytes()).unwrap_or(text))?;
    str::from_utf8(&text[..text.iter().take(20).position(|&byte| byte == b':')?]).ok()?.parse().ok()
}

pub(super) fn read_of(message: &impl Message) -> Read {
    let headers = || message.headers().into_iter().flat_map(|all| all.iter()).map(|it| (it.key, it.value));
    let id = identify(message.payload().or_else(|| headers().find(|(key, _)| *key == ID_HEADER)?.1));
    let timestamp = message.timestamp().to_millis().unwrap_or(-1);
    Read {
        offset: message.offset(),
        id,
        content: content(message.key(), message.payload(), headers(), timestamp),
    }
}

fn content<'a>(
    key: Option<&[u8]>,
    value: Option<&[u8]>,
    headers: impl Iterator<Item = (&'a str, Option<&'a [u8]>)>,
    timestamp: i64,
) -> Content {
    let headers = headers.fold(0, |so_far: u64, (key, value)| {
        let parts = [so_far, digest(key.as_bytes()), value.map_or(0, digest)];
        digest(parts.map(u64::to_be_bytes).as_flattened())
    });
    Content { key: key.map(digest), value: value.map(digest), headers, timestamp }
}

fn digest(bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_128::oneshot(bytes) as u64
}
