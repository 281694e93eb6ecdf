//! Rehearse a Kafka migration from scenario files, with faults.

pub mod local;
