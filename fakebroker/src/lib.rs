//! A Kafka cluster inside a process, for tests.
