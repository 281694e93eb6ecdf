//! Mirror, verify and promote Kafka topics, and move their consumer groups.
//!
//! Each operation takes a link between two clusters and gives a report. The library never prints.

pub mod acls;
pub mod catalog;
pub mod check;
pub mod checkpoint;
pub mod disk;
mod error;
pub mod link;
pub mod log_start;
pub mod mirror;
pub mod offset_map;
mod offsets;
pub mod progress;
pub mod provision;
pub mod quotas;
pub mod routing;
pub mod settings;
pub mod state;
pub mod upkeep;
pub mod yaml;

pub use error::{Error, Result};
pub use link::{Link, LinkConfig};
pub use offsets::{SourceOffset, TargetOffset};
