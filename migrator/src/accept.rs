//! What only the operator can decide.

use std::str::FromStr;

/// Something that is refused until the operator names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accept {
    /// Records stand at other offsets on the target, in a topic whose mode promised otherwise.
    TranslatedOffsets,
    /// Records are gone, or will go, before they are copied or read.
    LostRecords,
    /// Records reached the source after promotion, and the target does not have them.
    LateRecords,
}

impl FromStr for Accept {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match &*text.trim().to_lowercase().replace('_', "-") {
            "translated-offsets" => Ok(Self::TranslatedOffsets),
            "lost-records" => Ok(Self::LostRecords),
            "late-records" => Ok(Self::LateRecords),
            _ => Err("expected translated-offsets, lost-records or late-records".to_owned()),
        }
    }
}
