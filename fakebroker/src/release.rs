//! The Kafka releases that a cluster can pose as.

use std::fmt;
use std::str::FromStr;

use kafka_protocol::messages::ApiKey;

use crate::Error;

/// The Kafka release whose API versions a cluster advertises.
///
/// ```
/// use fakebroker::{Cluster, Release};
///
/// let cluster = Cluster::builder().release(Release::V2_8).start()?;
/// assert_eq!("2.8".parse::<Release>()?, Release::V2_8);
/// # Ok::<(), fakebroker::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Release {
    /// Kafka 2.1: no topic ids, static members or incremental config changes.
    V2_1,
    /// Kafka 2.8.
    V2_8,
    /// Kafka 3.9: the first transaction protocol only, and no share groups.
    V3_9,
    /// Kafka 4.4.
    #[default]
    V4_4,
}

/// The highest version of each API, indexed by its key; -1 where the release lacks it.
const V2_1: &[i16] = &[
    7, 10, 4, 7, -1, -1, -1, -1, 6, 5, 2, 3, 2, 2, 2, 2, 2, 1, 2, 3, 3, 1, 1, 2, 1, 1, 1, 0, 2, 1, 1, 1, 2,
    1, 1, 1, 0, 1, 1, 1, 1, 1, 1,
];
const V2_8: &[i16] = &[
    9, 12, 6, 11, -1, -1, -1, -1, 8, 7, 3, 7, 4, 4, 5, 5, 4, 1, 3, 7, 6, 2, 4, 4, 3, 3, 3, 1, 3, 2, 2, 2, 4,
    2, 2, 2, 2, 3, 2, 2, 2, 2, 2, 2, 1, 0, 0, 0, 1, 1, 0, 0, -1, -1, -1, -1, -1, 0, -1, -1, 0, 0,
];
const V3_9: &[i16] = &[
    11, 17, 9, 12, -1, -1, -1, -1, 9, 9, 6, 9, 4, 5, 5, 5, 5, 1, 4, 7, 6, 2, 5, 4, 5, 4, 4, 1, 4, 3, 3, 3, 4,
    2, 2, 4, 2, 3, 3, 2, 2, 3, 2, 2, 1, 0, 0, 0, 1, 1, 0, 0, -1, -1, -1, 2, -1, 1, -1, -1, 1, 0, -1, -1, 0,
    0, 1, -1, 0, 0, -1, 0, 0, -1, 0, 0,
];

impl Release {
    const NAMES: [(Self, &str); 4] =
        [(Self::V2_1, "2.1"), (Self::V2_8, "2.8"), (Self::V3_9, "3.9"), (Self::V4_4, "4.4")];

    /// The highest version of `key` that this release knows.
    pub(crate) fn ceiling(self, key: ApiKey) -> i16 {
        let table = match self {
            Self::V2_1 => V2_1,
            Self::V2_8 => V2_8,
            Self::V3_9 => V3_9,
            Self::V4_4 => return i16::MAX,
        };
        table.get(key as usize).copied().unwrap_or(-1)
    }

    /// Each feature's name, lowest supported level, and highest level, which is also the one in force.
    pub(crate) fn features(self) -> &'static [(&'static str, i16, i16)] {
        match self {
            Self::V2_1 | Self::V2_8 => &[],
            Self::V3_9 => &[("metadata.version", 1, 21)],
            Self::V4_4 => &[
                ("eligible.leader.replicas.version", 0, 1),
                ("group.version", 0, 1),
                ("metadata.version", 7, 33),
                ("share.version", 0, 2),
                ("transaction.version", 0, 2),
            ],
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Release {
    type Err = Error;

    /// Reads `3.9` or `3.9.2`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let minor = text.trim().splitn(3, '.').take(2).collect::<Vec<_>>().join(".");
        Self::NAMES.iter().find(|(_, name)| *name == minor).map(|(release, _)| *release).ok_or_else(|| {
            Error::Invalid(format!("cannot pose as Kafka {text:?}; the choices are 2.1, 2.8, 3.9 and 4.4"))
        })
    }
}
