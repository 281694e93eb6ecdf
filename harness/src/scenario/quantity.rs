//! Numbers that are written with their unit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A whole percentage from `0%` to `100%`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Share(u8);

impl Share {
    /// The whole.
    pub const ALL: Self = Self(100);

    /// This many hundredths, and at most the whole.
    pub fn percent(percent: u8) -> Self {
        Self(percent.min(100))
    }

    /// That part of `whole`, rounded down.
    pub fn of(self, whole: usize) -> usize {
        whole * usize::from(self.0) / 100
    }

    /// True for that part of all calls.
    pub(crate) fn happens(self, random: &mut fastrand::Rng) -> bool {
        random.u8(..100) < self.0
    }
}

impl TryFrom<String> for Share {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().strip_suffix('%').map(|number| number.trim().parse()) {
            Some(Ok(percent @ 0..=100)) => Ok(Self(percent)),
            _ => Err(format!("`{text}` is not a share: expected a whole percentage from 0% to 100%")),
        }
    }
}

impl From<Share> for String {
    fn from(share: Share) -> Self {
        format!("{}%", share.0)
    }
}

/// Records a second, such as `5000/s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Rate(pub u32);

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().strip_suffix("/s").map(|number| number.trim().parse()) {
            Some(Ok(rate @ 1..)) => Ok(Self(rate)),
            _ => Err(format!("`{text}` is not a rate: expected records a second, such as 5000/s")),
        }
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        format!("{}/s", rate.0)
    }
}
