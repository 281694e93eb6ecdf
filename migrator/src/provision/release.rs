//! The settings that a topic gets when it stops being a mirror. Only the target is asked.

use cutover_wire::cluster::{ConfigChanges, Configs};

use super::{Each, alter, defaults, planned, refusal};
use crate::settings::{CLEANUP, RETENTION_BYTES, RETENTION_MS, Values};
use crate::state::StateLog;
use crate::{Link, Result, catalog};

/// Replaces the held settings with the source's, as last stored. A topic that the link never prepared is left alone.
pub async fn release(link: &Link, state: &StateLog, topics: &[String]) -> Result<Each<()>> {
    let (defaults, mut changes) = (defaults(link).await?, ConfigChanges::new());
    for name in topics {
        changes.extend(planned(state, name)?.map(|plan| (name.clone(), plan.releasing(&defaults))));
    }
    let mut answers = alter(link, changes).await?;
    Ok(topics
        .iter()
        .map(|name| (name.clone(), answers.remove(name).unwrap_or(Ok(())).map_err(Into::into)))
        .collect())
}

/// Applies the link's `final_settings`, and gives them for each topic that has any. With `validate_only`, it only
/// asks whether the target would take them.
pub async fn apply_final(
    link: &Link,
    state: &StateLog,
    topics: &[String],
    validate_only: bool,
) -> Result<Each<Values>> {
    let mut outcomes = Each::new();
    for name in topics {
        let sources = state.topic(name)?.map(|record| record.sources).unwrap_or_default();
        let (_, options) =
            catalog::shape(&link.config, name, &Vec::from_iter(sources.keys().map(String::as_str)));
        if !options.final_settings.is_empty() {
            outcomes.insert(name.clone(), Ok(options.final_settings));
        }
    }
    let current = link.target.topic_configs(&Vec::from_iter(outcomes.keys().cloned())).await?;
    let mut changes = ConfigChanges::new();
    for (name, outcome) in &mut outcomes {
        let Ok(wanted) = outcome.clone() else { continue };
        let fault = current[name].as_ref().map(|now| tiering_fault(&effective(now), &wanted));
        match fault {
            Ok(None) => {
                _ = changes
                    .insert(name.clone(), wanted.into_iter().map(|(key, value)| (key, Some(value))).collect())
            }
            Ok(Some(fault)) => *outcome = Err(refusal(name, fault)),
            Err(error) => *outcome = Err(error.clone().into()),
        }
    }
    let answers = match validate_only {
        true => link.target.alter_topic_configs(&changes, true).await?,
        false => alter(link, changes).await?,
    };
    outcomes.extend(answers.into_iter().filter_map(|(name, answer)| Some((name, Err(answer.err()?.into())))));
    Ok(outcomes)
}

fn effective(configs: &Configs) -> Values {
    configs.iter().filter_map(|(key, entry)| Some((key.clone(), entry.value.clone()?))).collect()
}

/// Why adding `wanted` to a topic's settings would not give it working tiered storage, if it asks for that.
pub(crate) fn tiering_fault(current: &Values, wanted: &Values) -> Option<String> {
    let get = |key: &str| wanted.get(key).or(current.get(key));
    if !wanted.get("remote.storage.enable")?.eq_ignore_ascii_case("true") {
        return None;
    }
    if get(CLEANUP).is_some_and(|policy| policy.contains("compact")) {
        return Some(
            "a compacted topic cannot be tiered. Leave it out of that rule of `per_topic`".to_owned(),
        );
    }
    [RETENTION_MS, RETENTION_BYTES].into_iter().find_map(|total_key| {
        let number = |key: &str| get(key)?.parse::<i64>().ok().filter(|&limit| limit >= 0);
        let (local, total) = (number(&format!("local.{total_key}"))?, number(total_key)?);
        (local >= total).then(|| {
            format!("local.{total_key} ({local}) is not below {total_key} ({total}), so tiering would free no disk. Lower it")
        })
    })
}
