//! Kafka frames, record batches, codecs and connections for Cutover.
