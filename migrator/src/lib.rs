//! Mirror, verify and promote Kafka topics, and move their consumer groups.
//!
//! Each operation takes a link between two clusters and gives a report. The library never prints.

mod accept;
mod acls;
pub mod catalog;
pub mod check;
mod checkpoint;
pub mod control;
mod disk;
mod distance;
mod error;
pub mod export;
pub mod finish;
pub mod groups;
pub mod import;
pub mod link;
mod log_start;
mod meter;
pub mod mirror;
mod offset_map;
mod offsets;
mod progress;
pub mod promotion;
mod provision;
mod quotas;
pub mod replay;
pub mod reverse;
mod routing;
mod scan;
mod settings;
mod state;
pub mod status;
mod survey;
#[cfg(test)]
mod tests;
pub mod translation;
mod upkeep;
pub mod verify;
pub mod yaml;

pub use accept::Accept;
pub use checkpoint::{Failure, FailureKind};
pub use error::{Error, Result, listed};
pub use link::{Link, LinkConfig};
pub use meter::Meter;
pub use offsets::{SourceOffset, TargetOffset};
pub use settings::is_copied_setting;
pub use survey::TopicState;
