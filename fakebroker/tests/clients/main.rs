//! The fake as its users meet it: through librdkafka, and through raw requests where a client hides the detail.

mod librdkafka;
