//! Mirror, verify and promote Kafka topics, and move their consumer groups.
