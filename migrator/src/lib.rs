//! Mirror, verify and promote Kafka topics, and move their consumer groups.
//!
//! Each operation takes a link between two clusters and gives a report. The library never prints.

pub mod checkpoint;
mod error;
pub mod link;
pub mod log_start;
pub mod offset_map;
mod offsets;
pub mod progress;
pub mod routing;
pub mod state;
pub mod yaml;

pub use error::{Error, Result};
pub use link::{Link, LinkConfig};
pub use offsets::{SourceOffset, TargetOffset};
