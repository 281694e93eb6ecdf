//! Hands the target's topics over to a Kubernetes operator, and writes out the offset map. Only the target is asked.

mod offsets;
mod resources;

use std::collections::BTreeMap;

use crate::state::{StateLog, TopicRecord};
use crate::{Error, Result};
pub use offsets::{MapRun, offset_map};
pub use resources::{KafkaTopic, Operator, topic_resources};

/// The target topics that `names` stand for, by source or target name. With no names, all that the link has begun.
fn chosen(state: &StateLog, names: &[String]) -> Result<BTreeMap<String, TopicRecord>> {
    let mut topics = state.topics()?;
    if topics.is_empty() {
        return Err(Error::Refused(format!(
            "target cluster: the link {} has no topics. Check its name, and export before `cutover finish` removes its state",
            state.link()
        )));
    }
    let goes_by = |name: &String, topic: &String, record: &TopicRecord| {
        name == topic || record.sources.contains_key(name)
    };
    if let Some(unknown) =
        names.iter().find(|name| !topics.iter().any(|(topic, record)| goes_by(name, topic, record)))
    {
        return Err(Error::Refused(format!(
            "target cluster: topic {unknown}: the link has not mirrored it. `cutover status` lists its topics"
        )));
    }
    topics.retain(|topic, record| names.is_empty() || names.iter().any(|name| goes_by(name, topic, record)));
    Ok(topics)
}
