//! Outcomes, as people read them.

pub mod terminal;
