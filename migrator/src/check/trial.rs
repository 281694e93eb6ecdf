//! Asks the target, in dry runs, whether it would take each topic and its settings.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::cluster::{ConfigChanges, NewTopic, PerTopic};

use super::survey::Survey;
use super::{Action, Finding, Kind, Side, TopicPlan};
use crate::settings::{MAX_MESSAGE, Values};
use crate::{Result, provision, state};

pub async fn run(survey: &Survey, plans: &[TopicPlan]) -> Result<Vec<Finding>> {
    let (config, brokers) = (&survey.link.config, survey.target.brokers.len());
    let (mut findings, mut mirrors, mut finals) =
        (Vec::new(), Vec::new(), BTreeMap::<Values, Vec<NewTopic>>::new());
    for plan in plans.iter().filter(|plan| ![Action::Blocked, Action::Promoted].contains(&plan.action)) {
        let (topic, Some(planned)) = (&survey.catalog.topics[&plan.name], survey.planned.get(&plan.name))
        else {
            continue;
        };
        let mut mirror = provision::creation(topic, planned, &survey.defaults, brokers);
        // The least that the mirror can do with.
        let needed =
            planned.number(MAX_MESSAGE).unwrap_or(0).max(survey.sample_of(topic).largest_batch as i64);
        mirror.configs.entry(MAX_MESSAGE.to_owned()).and_modify(|limit| *limit = needed.to_string());
        if let Some(fault) = provision::tiering_fault(&planned.values, &topic.options.final_settings) {
            findings.push(
                Side::Target
                    .error(Kind::SettingRefused, fault, "Mend `final_settings`, or `finish` will refuse")
                    .on(&plan.name),
            );
        } else {
            let last: Values =
                plan.overrides.clone().into_iter().chain(topic.options.final_settings.clone()).collect();
            finals.entry(last.clone()).or_default().push(NewTopic { configs: last, ..mirror.clone() });
        }
        mirrors.push(mirror);
    }
    let mut unfit = BTreeSet::new();
    let own = state::topics(&config.name, brokers).into_iter();
    mirrors.extend(own.filter(|topic| !survey.target.topics.contains_key(&*topic.name)));
    for (name, cause) in objections(attempt(survey, mirrors).await?) {
        unfit.insert(name.clone());
        let fix = "Change what it objects to under `per_topic`, or have the target allow it for the move";
        findings.push(
            Side::Target
                .error(Kind::TopicRefused, format!("the target will not take it as a mirror: {cause}"), fix)
                .on(&name),
        );
    }
    // Most topics end with the same settings, so one stands for all that do.
    finals.retain(|settings, alike| {
        alike.retain(|topic| !unfit.contains(&topic.name));
        !settings.is_empty() && !alike.is_empty()
    });
    let refused: BTreeMap<_, _> =
        objections(attempt(survey, finals.values().map(|alike| alike[0].clone()).collect()).await?).collect();
    for alike in finals.values() {
        let Some(cause) = refused.get(&alike[0].name) else { continue };
        let fix = "Replace that setting under `per_topic`, in `settings` or `final_settings`. \
                   Tiered storage must be on in the cluster";
        let finding = Side::Target.warning(
            Kind::SettingRefused,
            format!("the target will not take its later settings: {cause}"),
            fix,
        );
        findings.extend(alike.iter().map(|topic| finding.clone().on(&topic.name)));
    }
    Ok(findings)
}

async fn attempt(survey: &Survey, topics: Vec<NewTopic>) -> Result<PerTopic<()>> {
    let target = survey.link.target.fork();
    let (existing, mut new): (Vec<_>, Vec<_>) =
        topics.into_iter().partition(|topic| survey.target.topics.contains_key(&*topic.name));
    let set = |topic: NewTopic| {
        (topic.name, topic.configs.into_iter().map(|(key, value)| (key, Some(value))).collect())
    };
    new.retain(|_| survey.link.config.create_topics);
    let mut answers =
        target.alter_topic_configs(&existing.into_iter().map(set).collect::<ConfigChanges>(), true).await?;
    answers.extend(target.create_topics(&new, true).await?);
    Ok(answers)
}

/// A denial is reported with the other permissions.
fn objections(answers: PerTopic<()>) -> impl Iterator<Item = (String, String)> {
    answers.into_iter().filter_map(|(name, answer)| {
        let error = answer.err().filter(|error| !error.is_denied())?.to_string();
        let cause =
            error.split_once(&format!("topic {name}: ")).map_or(&*error, |(_, cause)| cause).to_owned();
        Some((name, cause))
    })
}
