//! Offsets on the two clusters are different types, so that one is never used for the other by accident.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use serde::{Deserialize, Serialize};

macro_rules! offset {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl Add<i64> for $name {
            type Output = Self;

            fn add(self, count: i64) -> Self {
                Self(self.0 + count)
            }
        }

        impl AddAssign<i64> for $name {
            fn add_assign(&mut self, count: i64) {
                self.0 += count;
            }
        }

        impl Sub for $name {
            type Output = i64;

            fn sub(self, earlier: Self) -> i64 {
                self.0 - earlier.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

offset! {
    /// An offset in a partition of the source cluster.
    SourceOffset
}

offset! {
    /// An offset in a partition of the target cluster.
    TargetOffset
}
