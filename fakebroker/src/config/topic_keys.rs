//! The settings of a topic, with the defaults and limits of Kafka 4.4.

use super::key::Kind::{Boolean, Double, Int, List, Long, Text};
use super::key::Rule::{self, Between, Custom, OneOf};
use super::key::{Key, items, key};

pub(crate) const UNLIMITED: &str = "9223372036854775807";
/// Only a cluster that poses as Kafka 2 has this setting.
pub(crate) const FORMAT_VERSION: &str = "message.format.version";
pub(super) const POLICIES: Rule = OneOf(&["compact", "delete"]);
pub(super) const CODECS: Rule = OneOf(&["uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"]);
pub(super) const TIMESTAMP_TYPES: Rule = OneOf(&["CreateTime", "LogAppendTime"]);
pub(super) const GZIP_LEVELS: Rule = Custom(|level| matches!(level.parse(), Ok(-1 | 1..=9)), "1 to 9, or -1");
const REPLICAS: Rule = Custom(is_replica_list, "* or a list of partition:broker");

fn is_replica_list(value: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    value == "*" || items(value).all(|item| item.split_once(':').is_some_and(|(a, b)| digits(a) && digits(b)))
}

pub(super) static TOPIC: &[Key] = &[
    key("cleanup.policy", List, "delete").rule(POLICIES).or(&["log.cleanup.policy"]),
    key("compression.gzip.level", Int, "-1").rule(GZIP_LEVELS).or(&["compression.gzip.level"]),
    key("compression.lz4.level", Int, "9").rule(Between(1, 17)).or(&["compression.lz4.level"]),
    key("compression.type", Text, "producer").rule(CODECS).or(&["compression.type"]),
    key("compression.zstd.level", Int, "3").rule(Between(-131_072, 22)).or(&["compression.zstd.level"]),
    key("delete.retention.ms", Long, "86400000").min(0).or(&["log.cleaner.delete.retention.ms"]),
    key("errors.deadletterqueue.group.enable", Boolean, "false"),
    key("file.delete.delay.ms", Long, "60000").min(0).or(&["log.segment.delete.delay.ms"]),
    key("flush.messages", Long, UNLIMITED).min(1).or(&["log.flush.interval.messages"]),
    key("flush.ms", Long, UNLIMITED).min(0).or(&["log.flush.interval.ms"]),
    key("follower.replication.throttled.replicas", List, "").rule(REPLICAS),
    key("index.interval.bytes", Int, "4096").min(0).or(&["log.index.interval.bytes"]),
    key("leader.replication.throttled.replicas", List, "").rule(REPLICAS),
    key("local.retention.bytes", Long, "-2").min(-2).or(&["log.local.retention.bytes"]),
    key("local.retention.ms", Long, "-2").min(-2).or(&["log.local.retention.ms"]),
    key("max.compaction.lag.ms", Long, UNLIMITED).min(1).or(&["log.cleaner.max.compaction.lag.ms"]),
    key("max.decompressed.message.bytes", Int, "2147483639")
        .rule(Between(1, 2_147_483_639))
        .or(&["max.decompressed.message.bytes"]),
    key("max.message.bytes", Int, "1048588").min(0).or(&["message.max.bytes"]),
    key(FORMAT_VERSION, Text, "2.8-IV1"),
    key("message.timestamp.after.max.ms", Long, "3600000").min(0).or(&["log.message.timestamp.after.max.ms"]),
    key("message.timestamp.before.max.ms", Long, UNLIMITED)
        .min(0)
        .or(&["log.message.timestamp.before.max.ms"]),
    key("message.timestamp.type", Text, "CreateTime")
        .rule(TIMESTAMP_TYPES)
        .or(&["log.message.timestamp.type"]),
    key("min.cleanable.dirty.ratio", Double, "0.5")
        .rule(Between(0, 1))
        .or(&["log.cleaner.min.cleanable.ratio"]),
    key("min.compaction.lag.ms", Long, "0").min(0).or(&["log.cleaner.min.compaction.lag.ms"]),
    key("min.insync.replicas", Int, "1").min(1).or(&["min.insync.replicas"]),
    key("preallocate", Boolean, "false").or(&["log.preallocate"]),
    key("remote.copy.lag.bytes", Long, "-1").min(-1).or(&["log.remote.copy.lag.bytes"]),
    key("remote.copy.lag.ms", Long, "0").min(-1).or(&["log.remote.copy.lag.ms"]),
    key("remote.log.copy.disable", Boolean, "false"),
    key("remote.log.delete.on.disable", Boolean, "false"),
    key("remote.storage.enable", Boolean, "false"),
    key("retention.bytes", Long, "-1").or(&["log.retention.bytes"]),
    key("retention.ms", Long, "604800000").min(-1).or(&[
        "log.retention.ms",
        "log.retention.minutes",
        "log.retention.hours",
    ]),
    key("segment.bytes", Int, "1073741824").min(1_048_576).or(&["log.segment.bytes"]),
    key("segment.index.bytes", Int, "10485760").min(4).or(&["log.index.size.max.bytes"]),
    key("segment.jitter.ms", Long, "0").min(0).or(&["log.roll.jitter.ms", "log.roll.jitter.hours"]),
    key("segment.ms", Long, "604800000").min(1).or(&["log.roll.ms", "log.roll.hours"]),
    key("unclean.leader.election.enable", Boolean, "false").or(&["unclean.leader.election.enable"]),
];
