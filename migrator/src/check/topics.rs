//! Judges each topic's shape and settings on the two clusters.

use kafka_protocol::ResponseError;

use super::survey::{Stage, Survey, configs_of};
use super::{Action, Finding, Kind, Side, TopicPlan, TopicToCreate, cause_and_fix};
use crate::catalog::{Exclusion, LinkedTopic};
use crate::link::OffsetsMode;
use crate::provision::{self, Obstacle};
use crate::settings::{self, Role, Values};
use crate::state;

pub fn plan(survey: &Survey, topic: &LinkedTopic, findings: &mut Vec<Finding>) -> TopicPlan {
    let stage = survey.stages[&topic.name];
    let existing = survey.target.topics.get(&*topic.name);
    let replication_factor = match existing.and_then(|there| there.partitions.first()) {
        Some(first) => first.replicas.len() as i16,
        None => provision::replication_factor(topic, survey.target.brokers.len()),
    };
    let offsets_to_copy = survey.logs_of(topic).map(|(_, log)| (log.stable - log.from).max(0)).sum();
    let fills = stage == Stage::New && topic.offsets != OffsetsMode::Translated;
    let sample = survey.sample_of(topic);
    let planned = survey.planned.get(&topic.name);
    let plan = TopicPlan {
        name: topic.name.clone(),
        sources: topic.sources.iter().map(|source| source.name.to_string()).collect(),
        action: action(survey, topic, findings),
        partitions: topic.partitions(),
        replication_factor,
        offsets: topic.offsets,
        offsets_to_copy,
        bytes: topic.sources.iter().map(|source| survey.disk.topic_bytes.get(&*source.name)).sum(),
        filler: if fills { survey.logs_of(topic).map(|(_, log)| log.from).sum() } else { 0 },
        holes: sample.scaled(sample.holes, offsets_to_copy),
        read_fully: sample.offsets >= offsets_to_copy,
        overrides: planned
            .map(|planned| planned.overrides(replication_factor as usize, &survey.defaults))
            .unwrap_or_default(),
    };
    if stage != Stage::Promoted {
        findings
            .extend([replicas(topic, &plan), merge(survey, topic), differing(&plan)].into_iter().flatten());
        not_copied(survey, topic, findings);
    }
    plan
}

fn action(survey: &Survey, topic: &LinkedTopic, findings: &mut Vec<Finding>) -> Action {
    match survey.stages[&topic.name] {
        Stage::Promoted => return Action::Promoted,
        Stage::Begun => return Action::Continue,
        Stage::New | Stage::Reversed => {}
    }
    let existing = survey.target.topics.get(&*topic.name).map(|there| {
        let ends = there.topic_partitions().filter_map(|name| survey.target_ends.get(&name)?.as_ref().ok());
        (there.partitions.len(), ends.sum())
    });
    let configs = configs_of(&survey.source_configs, topic).unwrap_or_default();
    let may_create = survey.link.config.create_topics || !is_missing(survey, &topic.name);
    if let Some(obstacle) = provision::obstacle(topic, &configs, existing, may_create) {
        findings.push(blocked(obstacle).on(&topic.name));
        return Action::Blocked;
    }
    match existing {
        None => Action::Create,
        Some((has, _)) if has as i32 == topic.partitions() => Action::Adopt,
        Some((has, _)) => {
            let message = format!("it has {has} partitions and its source has {}", topic.partitions());
            findings.push(
                Side::Target.note(Kind::FewerPartitions, message, "The mirror adds the rest").on(&topic.name),
            );
            Action::Grow
        }
    }
}

/// False too for a topic that we may not know about.
fn is_missing(survey: &Survey, topic: &str) -> bool {
    survey.target.missing.get(topic) == Some(&ResponseError::UnknownTopicOrPartition)
}

fn blocked(obstacle: Obstacle) -> Finding {
    let kind = match obstacle {
        Obstacle::MorePartitions { .. } => Kind::MorePartitions,
        Obstacle::HoldsRecords { .. } => Kind::TargetHoldsData,
        Obstacle::NotCreated { .. } => Kind::TopicMissing,
        Obstacle::CompactedMerge => Kind::CompactedMerge,
    };
    let (message, fix) = obstacle.explain();
    Side::Target.error(kind, message, fix)
}

fn replicas(topic: &LinkedTopic, plan: &TopicPlan) -> Option<Finding> {
    let on_source =
        topic.sources.iter().flat_map(|source| &source.partitions).map(|one| one.replicas.len()).min()?;
    let message =
        format!("its replication factor is {}, and its source's is {on_source}", plan.replication_factor);
    let fix = "Add brokers or replicas if the copy must be as safe. min.insync.replicas is capped to fit";
    ((plan.replication_factor as usize) < on_source)
        .then(|| Side::Target.warning(Kind::ReplicationFactor, message, fix).on(&topic.name))
}

fn merge(survey: &Survey, topic: &LinkedTopic) -> Option<Finding> {
    let names: Vec<&str> = topic.sources.iter().map(|source| &*source.name).collect();
    let message = format!("it is a merge of {}, so its offsets are translated", crate::listed(names));
    let fix = "Records keep their partition and order. Whoever may read one source may read all of it. A group that \
               has not drained its sources reads some records again, and skips none";
    let wanted_identical =
        topic.options.offsets.unwrap_or(survey.link.config.offsets) == OffsetsMode::Identical;
    let finding = match wanted_identical {
        true => {
            Side::Target.warning(Kind::Merge, message + ", although the link asks for identical ones", fix)
        }
        false => Side::Target.note(Kind::Merge, message, fix),
    };
    topic.merge.then(|| finding.on(&topic.name))
}

fn differing(plan: &TopicPlan) -> Option<Finding> {
    let message = format!("it gets overrides where the target's defaults differ: {}", list(&plan.overrides));
    let fix = "To choose other values, set them under `per_topic` in `settings`";
    (!plan.overrides.is_empty()).then(|| Side::Target.note(Kind::SettingsDiffer, message, fix).on(&plan.name))
}

fn not_copied(survey: &Survey, topic: &LinkedTopic, findings: &mut Vec<Finding>) {
    for source in &topic.sources {
        let Some(Ok(configs)) = survey.source_configs.get(&*source.name) else { continue };
        let mut left = settings::overrides(configs);
        left.retain(|key, _| {
            !topic.options.settings.contains_key(key) && !topic.options.final_settings.contains_key(key)
        });
        left.retain(|key, _| settings::role(key) == Role::Destination || survey.defaults.refuses(key));
        if !left.is_empty() {
            let message = format!(
                "these settings belong to the destination, or do not exist there, and are not copied: {}",
                list(&left)
            );
            let fix = "Review them. Put any that the target needs under `per_topic`, in `settings` or `final_settings`";
            findings.push(Side::Source.note(Kind::SettingNotCopied, message, fix).on(&source.name));
        }
    }
}

fn list(values: &Values) -> String {
    values.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

/// What concerns the link as a whole.
pub fn whole(survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    if survey.catalog.topics.is_empty() {
        let fix = "Check `topics` and `routes`. A pattern matches whole names, and only topics that we may describe";
        findings.push(Side::Source.error(Kind::NoSuchTopic, "the link matches no topic", fix));
    }
    findings.extend(survey.catalog.excluded.iter().map(|(name, reason)| exclusion(reason).on(name)));
    if let Some(message) = survey.disk.shortfall() {
        findings.push(Side::Target.error(
            Kind::DiskSpace,
            message,
            "Add disk, or move fewer topics at a time",
        ));
    }
    let logs = survey.logs.values().map(|log| (Side::Source, log.as_ref().err()));
    for (side, error) in logs.chain(survey.target_ends.values().map(|end| (Side::Target, end.as_ref().err())))
    {
        if let Some(error) = error.filter(|error| !error.is_denied()) {
            let (message, fix) =
                cause_and_fix(&error.to_string(), "See that it has a leader, and check again");
            findings.push(side.error(Kind::PartitionUnavailable, message, fix));
        }
    }
    let own = state::topics(&survey.link.config.name, 1).into_iter();
    let uncreated = own.filter(|topic| !survey.link.config.create_topics && is_missing(survey, &topic.name));
    findings.extend(uncreated.map(|topic| blocked(Obstacle::NotCreated { partitions: 1 }).on(&topic.name)));
    findings
}

fn exclusion(reason: &Exclusion) -> Finding {
    let message = format!("it stays behind: {reason}");
    match reason {
        Exclusion::NoRoute => {
            Side::Source.warning(Kind::NoRoute, message, "Add a route for it, or exclude it")
        }
        Exclusion::BadName(_) => Side::Source.error(Kind::NoRoute, message, "Route it to another name"),
        Exclusion::Internal => {
            Side::Source.note(Kind::Excluded, message, "To move it, spell its name out in `topics`")
        }
        Exclusion::Reserved => Side::Source.note(Kind::Excluded, message, "The target keeps its own"),
        Exclusion::NotIncluded | Exclusion::Excluded(_) => {
            Side::Source.note(Kind::Excluded, message, "To move it, change `topics`")
        }
    }
}

/// The data and state topics that someone else has to create.
pub fn to_create(survey: &Survey) -> Vec<TopicToCreate> {
    let (config, brokers) = (&survey.link.config, survey.target.brokers.len());
    if config.create_topics {
        return Vec::new();
    }
    let planned = |topic: &LinkedTopic| survey.planned.get(&topic.name).cloned().unwrap_or_default();
    let data = survey
        .open_topics()
        .map(|topic| provision::creation(topic, &planned(topic), &survey.defaults, brokers));
    let missing = data
        .chain(state::topics(&config.name, brokers))
        .filter(|topic| !survey.target.topics.contains_key(&*topic.name));
    missing
        .map(|new| TopicToCreate {
            name: new.name,
            partitions: new.partitions,
            replication_factor: new.replication_factor,
            configs: new.configs,
        })
        .collect()
}
