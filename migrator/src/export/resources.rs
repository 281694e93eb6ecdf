//! `KafkaTopic` resources, for Confluent for Kubernetes and for Strimzi.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use twox_hash::XxHash3_128;

use crate::settings::{self, Values};
use crate::state::{Promotion, StateLog};
use crate::{Error, Link, Result, catalog};

/// Operators copy a resource's name into labels, which are no longer than this.
const MAX_NAME: usize = 63;

/// The operator that will manage the topics.
#[derive(Clone, Debug)]
pub enum Operator {
    /// Confluent for Kubernetes.
    Confluent {
        /// The `KafkaRestClass` that reaches the cluster, as `NAME` or `NAMESPACE/NAME`.
        rest_class: Option<String>,
    },
    /// Strimzi.
    Strimzi {
        /// The name of the `Kafka` resource.
        cluster: String,
        /// The version of `kafka.strimzi.io`.
        api_version: String,
    },
}

/// One resource. It serialises as Kubernetes expects.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KafkaTopic {
    api_version: String,
    kind: &'static str,
    metadata: Metadata,
    spec: Spec,
}

#[derive(Clone, Debug, Serialize)]
struct Metadata {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<&'static str, String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Spec {
    Confluent {
        name: String,
        partition_count: usize,
        replicas: usize,
        #[serde(skip_serializing_if = "Values::is_empty")]
        configs: Values,
        #[serde(skip_serializing_if = "Option::is_none")]
        kafka_rest_class_ref: Option<Metadata>,
    },
    Strimzi {
        topic_name: String,
        partitions: usize,
        replicas: usize,
        #[serde(skip_serializing_if = "Values::is_empty")]
        config: Values,
    },
}

/// A resource for each of `topics`, or for all. It refuses a topic that is not promoted, since an operator would
/// keep its held settings for good. The link's `final_settings` are included, since one would undo them.
pub async fn topic_resources(
    link: &Link,
    topics: &[String],
    operator: &Operator,
    namespace: &str,
) -> Result<Vec<KafkaTopic>> {
    if !is_label(namespace) {
        return Err(Error::Input(format!(
            "`{namespace}` is not a Kubernetes namespace: expected up to 63 of a-z, 0-9 and `-`"
        )));
    }
    let state = StateLog::open(&link.target, &link.config.name).await?;
    let chosen = super::chosen(&state, topics)?;
    let promotions = state.all::<Promotion>("")?;
    let waiting: Vec<&str> = chosen
        .keys()
        .filter(|name| !promotions.get(*name).is_some_and(|it| it.done))
        .map(String::as_str)
        .collect();
    if !waiting.is_empty() {
        return Err(Error::Refused(format!(
            "target cluster: not promoted yet: {}. A mirror's settings are held, and an operator would keep them so. \
             Promote first, or name only promoted topics",
            crate::listed(waiting)
        )));
    }
    let names = Vec::from_iter(chosen.keys().cloned());
    let (layout, mut configs) =
        tokio::try_join!(link.target.describe_topics(&names), link.target.topic_configs(&names))?;
    // Named among all the link's topics, so that exports of different waves agree.
    let mut resource_names = resource_names(state.topics()?.keys());
    let mut resources = Vec::new();
    for (name, record) in chosen {
        let (Some(topic), Some(configs)) = (layout.topics.get(&*name), configs.remove(&name)) else {
            return Err(Error::Refused(format!(
                "target cluster: topic {name}: it no longer exists. Name only topics that do"
            )));
        };
        let mut overrides = settings::overrides(&configs?);
        let sources = Vec::from_iter(record.sources.keys().map(String::as_str));
        overrides.extend(catalog::shape(&link.config, &name, &sources).1.final_settings);
        let replicas = topic.partitions.iter().map(|partition| partition.replicas.len()).min().unwrap_or(1);
        let metadata = Metadata {
            name: resource_names.remove(&name).unwrap_or_default(),
            namespace: Some(namespace.to_owned()),
            labels: [].into(),
        };
        resources.push(operator.resource(metadata, name, topic.partitions.len(), replicas, overrides));
    }
    Ok(resources)
}

impl Operator {
    fn resource(
        &self,
        mut metadata: Metadata,
        name: String,
        partitions: usize,
        replicas: usize,
        overrides: Values,
    ) -> KafkaTopic {
        let (api_version, spec) = match self {
            Self::Confluent { rest_class } => {
                let kafka_rest_class_ref = rest_class.as_deref().map(|class| {
                    let (namespace, name) = class
                        .split_once('/')
                        .map_or((None, class), |(space, name)| (Some(space.to_owned()), name));
                    Metadata { name: name.to_owned(), namespace, labels: [].into() }
                });
                let spec = Spec::Confluent {
                    name,
                    partition_count: partitions,
                    replicas,
                    configs: overrides,
                    kafka_rest_class_ref,
                };
                ("platform.confluent.io/v1beta1".to_owned(), spec)
            }
            Self::Strimzi { cluster, api_version } => {
                metadata.labels.insert("strimzi.io/cluster", cluster.clone());
                (
                    format!("kafka.strimzi.io/{api_version}"),
                    Spec::Strimzi { topic_name: name, partitions, replicas, config: overrides },
                )
            }
        };
        KafkaTopic { api_version, kind: "KafkaTopic", metadata, spec }
    }
}

fn is_label(text: &str) -> bool {
    (1..=MAX_NAME).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && text.trim_matches('-') == text
}

/// A topic keeps its name if Kubernetes takes it. Any other gets what is left of it, and a hash of the whole.
fn resource_names<'a>(topics: impl IntoIterator<Item = &'a String>) -> BTreeMap<String, String> {
    let (valid, others): (Vec<&String>, Vec<_>) =
        topics.into_iter().partition(|name| name.len() <= MAX_NAME && name.split('.').all(is_label));
    let mut taken: BTreeSet<String> = valid.iter().map(|name| name.to_string()).collect();
    let mut names: BTreeMap<_, _> = valid.into_iter().map(|name| (name.clone(), name.clone())).collect();
    for topic in others {
        let plain: String = topic
            .to_lowercase()
            .replace(['.', '_'], "-")
            .trim_matches('-')
            .chars()
            .take(MAX_NAME - 9)
            .collect();
        let stem = if plain.is_empty() { "topic" } else { plain.trim_end_matches('-') };
        let hashed =
            |seed| format!("{stem}-{:08x}", XxHash3_128::oneshot_with_seed(seed, topic.as_bytes()) as u32);
        names.extend(
            (0..).map(hashed).find(|name| taken.insert(name.clone())).map(|name| (topic.clone(), name)),
        );
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_and_unique_whatever_the_topics_are_called() {
        let mut topics =
            ["orders", "Orders", "a_b", "a-b", "a.b", "a..b", "_", "-x-"].map(String::from).to_vec();
        topics.extend(["x".repeat(249), "x".repeat(248), resource_names([&topics[1]])["Orders"].clone()]);
        let names = resource_names(&topics);
        assert_eq!(names.values().collect::<BTreeSet<_>>().len(), topics.len());
        assert!(
            names.values().all(|name| name.len() <= MAX_NAME && name.split('.').all(is_label)),
            "{names:?}"
        );
        assert_eq!((&*names["orders"], &*names["a.b"]), ("orders", "a.b"));
    }
}
