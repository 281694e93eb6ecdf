//! Mirror, verify and promote Kafka topics, and move their consumer groups.
//!
//! Each operation takes a link between two clusters and gives a report. The library never prints.

mod accept;
pub mod acls;
pub mod catalog;
pub mod check;
pub mod checkpoint;
pub mod control;
pub mod disk;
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
pub mod offset_map;
mod offsets;
pub mod progress;
pub mod promotion;
pub mod provision;
mod quotas;
pub mod replay;
pub mod reverse;
pub mod routing;
mod scan;
pub mod settings;
pub mod state;
pub mod status;
mod survey;
pub mod translation;
mod upkeep;
pub mod verify;
pub mod yaml;

pub use accept::Accept;
pub use error::{Error, Result, listed};
pub use link::{Link, LinkConfig};
pub use meter::Meter;
pub use offsets::{SourceOffset, TargetOffset};
pub use survey::TopicState;
