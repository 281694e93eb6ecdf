//! The fake as its users meet it: through librdkafka, and through raw requests where a client hides the detail.

#[cfg(feature = "cli")]
mod binary;
mod brokers;
mod controls;
mod faults;
mod hostile;
mod librdkafka;
mod raw;
mod sessions;
mod share_groups;
#[cfg(feature = "tls")]
mod tls;
