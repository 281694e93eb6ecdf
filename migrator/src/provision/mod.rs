//! Makes the target's topics and looks after their settings, from before the first record until `finish`.
//!
//! Every call takes many topics, by their names on the target, and makes a few requests for all of them.

mod defaults;
mod follow;
mod prepare;
mod release;

use std::collections::BTreeMap;
use std::sync::Arc;

use cutover_wire::cluster::{ConfigChanges, PerTopic, Topic};
use kafka_protocol::ResponseError;

use crate::catalog::LinkedTopic;
use crate::settings::Planned;
use crate::state::StateLog;
use crate::{Error, Link, Result};
pub(crate) use defaults::defaults;
pub use follow::{follow, start_compaction};
pub use prepare::prepare;
pub(crate) use prepare::{Obstacle, creation, obstacle, replication_factor};
pub(crate) use release::tiering_fault;
pub use release::{apply_final, release};

/// A result for each target topic that was named.
pub type Each<T> = BTreeMap<String, Result<T>>;

/// The settings that promotion gives a topic, as of the last time that the source was asked.
pub fn planned(state: &StateLog, topic: &str) -> Result<Option<Planned>> {
    state.get(topic)
}

/// Adds the partitions that the sources have gained, and gives each topic as it then is.
pub async fn grow(link: &Link, topics: &[&LinkedTopic]) -> Result<Each<Arc<Topic>>> {
    let short = || -> BTreeMap<String, i32> {
        let known = link.target.cached();
        let has =
            |topic: &LinkedTopic| known.topics.get(&*topic.name).map_or(0, |found| found.partitions.len());
        let short = topics.iter().filter(|topic| has(topic) < topic.partitions() as usize);
        short.map(|topic| (topic.name.clone(), topic.partitions())).collect()
    };
    let mut answers = PerTopic::new();
    if !short().is_empty() {
        answers = link.target.grow_topics(&short(), false).await?;
        // Another worker may have been first, which the broker calls an error.
        link.target.describe_topics(answers.keys()).await?;
    }
    let (known, still_short) = (link.target.cached(), short());
    let outcome = |name: &String| match (known.topics.get(&**name), answers.get(name)) {
        (Some(topic), _) if !still_short.contains_key(name) => Ok(topic.clone()),
        (_, Some(Err(error))) => Err(error.clone().into()),
        _ => Err(refusal(name, "it did not gain its new partitions in time")),
    };
    Ok(topics.iter().map(|topic| (topic.name.clone(), outcome(&topic.name))).collect())
}

/// Applies `changes`, and waits until the target describes the topics so.
async fn alter(link: &Link, mut changes: ConfigChanges) -> Result<PerTopic<()>> {
    changes.retain(|_, changes| !changes.is_empty());
    let answers = link.target.alter_topic_configs(&changes, false).await?;
    let mut awaited: Vec<String> =
        answers.iter().filter(|(_, answer)| answer.is_ok()).map(|(name, _)| name.clone()).collect();
    // Brokers learn of a change after the controller has answered. One that rewrites a value never shows ours.
    let mut retry = link.target.clone().with_retry_timeout(std::time::Duration::from_secs(3)).retry();
    while !awaited.is_empty() {
        let now = link.target.topic_configs(&awaited).await?;
        awaited.retain(|name| {
            let Some(Ok(configs)) = now.get(name) else { return false };
            let overrides = crate::settings::overrides(configs);
            changes[name].iter().any(|(key, wanted)| match (overrides.get(key), wanted) {
                (Some(now), Some(wanted)) => !crate::settings::same(now, wanted),
                (now, wanted) => now.is_some() != wanted.is_some(),
            })
        });
        if awaited.is_empty() || !retry.pause().await {
            break;
        }
    }
    Ok(answers)
}

/// Whether the target objects to a setting, rather than to us or the moment.
pub(crate) fn is_objection(error: &cutover_wire::Error) -> bool {
    use ResponseError::{InvalidConfig, InvalidRequest, PolicyViolation};
    matches!(error.code(), Some(InvalidConfig | InvalidRequest | PolicyViolation))
}

fn refusal(topic: &str, cause: impl std::fmt::Display) -> Error {
    Error::Refused(format!("target cluster: topic {topic}: {cause}"))
}
