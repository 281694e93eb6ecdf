//! Outcomes, as people read them.

pub(crate) mod advice;
pub mod terminal;
