//! Keeps a mirror's settings in step with its source's.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::cluster::{ConfigChanges, Configs, PerTopic};

use super::{Each, alter, defaults, is_objection, planned};
use crate::settings::{CLEANUP, Changes, Defaults, Planned};
use crate::state::{Entry, Promotion, StateLog};
use crate::{Link, Result, catalog};

/// Reads the sources' settings again, stores what promotion will restore, and applies those that are not held.
/// It skips topics that are promoted, or whose source is gone. Gives a warning for each setting that the target
/// would not take.
pub async fn follow(link: &Link, state: &StateLog, topics: &[String]) -> Result<Vec<String>> {
    let mut records = BTreeMap::new();
    for name in topics {
        if let (Some(record), None) = (state.topic(name)?, state.get::<Promotion>(name)?) {
            records.insert(name, record);
        }
    }
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<String> = records.values().flat_map(|record| record.sources.keys().cloned()).collect();
    let sources = link.source.topic_configs(&names).await?;
    // Asked second, so that the settings of a topic that was made again under its old name are never taken.
    let present = link.source.describe_topics(&names).await?;
    let (mut plans, mut entries) = (BTreeMap::new(), Vec::new());
    for (name, record) in records {
        let same = |(source, id): &(&String, &uuid::Uuid)| {
            present.topics.get(source.as_str()).is_some_and(|now| now.id == **id)
        };
        let configs = record
            .sources
            .iter()
            .map(|source| same(&source).then(|| sources[source.0].as_ref().ok()).flatten());
        let Some(configs) = configs.collect::<Option<Vec<_>>>() else { continue };
        let source_names: Vec<&str> = record.sources.keys().map(String::as_str).collect();
        let (merge, options) = catalog::shape(&link.config, name, &source_names);
        let plan = Planned::new(&configs, merge, &options);
        if planned(state, name)?.as_ref() != Some(&plan) {
            entries.push(Entry::put(name, &plan));
        }
        plans.insert(name.clone(), plan);
    }
    if !entries.is_empty() {
        state.append(&entries).await?;
    }
    Ok(apply(link, &plans, &defaults(link).await?).await?.0)
}

/// Applies what is not held. Gives the warnings, and each topic's settings afterwards.
pub(super) async fn apply(
    link: &Link,
    plans: &BTreeMap<String, Planned>,
    defaults: &Defaults,
) -> Result<(Vec<String>, PerTopic<Configs>)> {
    let names: Vec<String> = plans.keys().cloned().collect();
    let (mut current, layout) =
        tokio::try_join!(link.target.topic_configs(&names), link.target.describe_topics(&names))?;
    let mut changes = ConfigChanges::new();
    for (name, plan) in plans {
        if let (Some(Ok(configs)), Some(topic)) = (current.get(name), layout.topics.get(name.as_str())) {
            let replicas =
                topic.partitions.iter().map(|partition| partition.replicas.len()).min().unwrap_or(1);
            changes.insert(name.clone(), plan.following(configs, replicas, defaults));
        }
    }
    let answers = alter(link, changes.clone()).await?;
    let (mut warnings, mut objected) = (Vec::new(), Vec::new());
    for (name, error) in answers.iter().filter_map(|(name, answer)| Some((name, answer.as_ref().err()?))) {
        if is_objection(error) {
            objected.push(name)
        } else {
            warnings.push(format!("settings are not in step: {error}"))
        }
    }
    // One setting that the target will not take must not keep the others out.
    for key in objected.iter().flat_map(|name| changes[*name].keys()).collect::<BTreeSet<_>>() {
        let alone = |name: &&String| {
            Some(((*name).clone(), Changes::from([(key.clone(), changes[*name].get(key)?.clone())])))
        };
        let refused = alter(link, objected.iter().filter_map(alone).collect())
            .await?
            .into_values()
            .filter_map(|answer| answer.err());
        warnings.extend(refused.map(|error| format!("{key} is not copied: {error}")));
    }
    current.extend(link.target.topic_configs(&Vec::from_iter(answers.into_keys())).await?);
    Ok((warnings, current))
}

/// Switches backfilled topics to `compact,delete`, which still lets their log start be moved. It skips topics
/// that are not to be compacted, or are promoted.
pub async fn start_compaction(link: &Link, state: &StateLog, topics: &[String]) -> Result<Each<()>> {
    let mut changes = ConfigChanges::new();
    for name in topics {
        if planned(state, name)?.is_some_and(|plan| plan.is_compacted())
            && state.get::<Promotion>(name)?.is_none()
        {
            changes.insert(
                name.clone(),
                Changes::from([(CLEANUP.to_owned(), Some("compact,delete".to_owned()))]),
            );
        }
    }
    let mut answers = alter(link, changes).await?;
    Ok(topics
        .iter()
        .map(|name| (name.clone(), answers.remove(name).unwrap_or(Ok(())).map_err(Into::into)))
        .collect())
}
