//! The mirror against the fake broker, where a scenario could not see what is asserted.

mod client;
mod distance;
mod groups;
mod offset_map;
mod pair;
mod released;
mod state;
