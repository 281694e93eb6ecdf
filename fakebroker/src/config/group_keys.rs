//! The settings of a group and of a client metrics subscription.

use super::key::Kind::{Boolean, Int, List, Text};
use super::key::Rule::{self, Between, Custom, OneOf};
use super::key::{Key, key};

const ISOLATION_LEVELS: Rule = OneOf(&["read_committed", "read_uncommitted"]);
const SHARE_RESETS: Rule = Custom(
    |value| matches!(value, "earliest" | "latest") || reset_duration_ms(value).is_some(),
    "earliest, latest or by_duration:PnDTnHnMn.nS",
);

/// The span of a `by_duration:` reset strategy.
pub(crate) fn reset_duration_ms(strategy: &str) -> Option<i64> {
    let span = strategy.strip_prefix("by_duration:")?.to_uppercase();
    let span = span.strip_prefix('P').filter(|span| !span.is_empty())?;
    let (days, time) = span.split_once('T').unwrap_or((span, ""));
    let mut seconds = 0.0;
    for (mut rest, units) in
        [(days, &[('D', 86_400.0)][..]), (time, &[('H', 3600.0), ('M', 60.0), ('S', 1.0)])]
    {
        for (unit, length) in units {
            if let Some((count, tail)) = rest.split_once(*unit) {
                seconds += count.parse::<f64>().ok().filter(|count| *count >= 0.0)? * length;
                rest = tail;
            }
        }
        if !rest.is_empty() {
            return None;
        }
    }
    Some((seconds * 1000.0) as i64)
}

pub(super) static GROUP: &[Key] = &[
    key("consumer.assignment.interval.ms", Int, "1000").min(0).or(&["group.consumer.assignment.interval.ms"]),
    key("consumer.heartbeat.interval.ms", Int, "5000").min(1).or(&["group.consumer.heartbeat.interval.ms"]),
    key("consumer.session.timeout.ms", Int, "45000").min(1).or(&["group.consumer.session.timeout.ms"]),
    key("errors.deadletterqueue.copy.record.enable", Boolean, "false"),
    key("errors.deadletterqueue.topic.name", Text, ""),
    key("share.assignment.interval.ms", Int, "1000").min(0).or(&["group.share.assignment.interval.ms"]),
    key("share.auto.offset.reset", Text, "latest").rule(SHARE_RESETS),
    key("share.delivery.count.limit", Int, "5").min(2).or(&["group.share.delivery.count.limit"]),
    key("share.heartbeat.interval.ms", Int, "5000").min(1).or(&["group.share.heartbeat.interval.ms"]),
    key("share.isolation.level", Text, "read_uncommitted").rule(ISOLATION_LEVELS),
    key("share.partition.max.record.locks", Int, "2000")
        .min(100)
        .or(&["group.share.partition.max.record.locks"]),
    key("share.record.lock.duration.ms", Int, "30000").min(1000).or(&["group.share.record.lock.duration.ms"]),
    key("share.renew.acknowledge.enable", Boolean, "true"),
    key("share.session.timeout.ms", Int, "45000").min(1).or(&["group.share.session.timeout.ms"]),
];

pub(super) static CLIENT_METRICS: &[Key] = &[
    key("interval.ms", Int, "300000").rule(Between(100, 3_600_000)),
    key("match", List, ""),
    key("metrics", List, ""),
];
