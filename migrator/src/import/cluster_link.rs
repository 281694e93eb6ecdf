//! A `ClusterLink` resource of Confluent for Kubernetes.

use std::collections::BTreeMap;
use std::time::Duration;

use super::node::Node;
use super::{Imported, NOT_NEEDED, is_connection, pattern};
use crate::link::values::check_name_part;
use crate::link::{Filter, Pattern};
use crate::routing::{Destination, Route};

fn text_at(document: &Node, path: &str) -> String {
    document.clone().take(path).text().unwrap_or_default()
}

pub fn is_one(document: &Node) -> bool {
    text_at(document, "kind").eq_ignore_ascii_case("ClusterLink")
}

pub fn read(mut documents: Vec<Node>, wanted: Option<&str>) -> Result<Imported, String> {
    documents.retain(is_one);
    let names = Vec::from_iter(documents.iter().map(|link| text_at(link, "metadata/name")));
    documents.retain(|link| wanted.is_none_or(|name| name == text_at(link, "metadata/name")));
    let Ok([mut document]) = <[Node; 1]>::try_from(documents) else {
        return Err(format!("choose one ClusterLink with --flow: {}", names.join(" or ")));
    };
    let mut imported = Imported { format: "ClusterLink", ..Imported::default() };
    let mut spec = document.take("spec");
    imported.name(&spec.take("name").text().unwrap_or_else(|| text_at(&document, "metadata/name")));
    let mut configs: BTreeMap<String, String> = spec.take("configs").leaves("").into_iter().collect();

    let mut source = client(&mut spec, "sourceKafkaCluster", "source", &mut imported);
    source.extend(configs.extract_if(.., |key, _| is_connection(key)));
    imported.link.source = imported.endpoint("source", source);
    let target = client(&mut spec, "destinationKafkaCluster", "target", &mut imported);
    imported.link.target = imported.endpoint("target", target);
    topics(&mut spec, &mut configs, &mut imported)?;
    imported.link.groups = filter(
        spec.take("consumerGroupFilters").list(),
        configs.remove("consumer.offset.group.filters"),
        "groupFilters",
    )?;

    let sync = &mut imported.link.sync;
    let flag = |value: Option<String>| value.map(|value| value.eq_ignore_ascii_case("true"));
    let millis =
        |value: Option<String>| value?.parse().ok().filter(|&millis| millis > 0).map(Duration::from_millis);
    sync.groups = flag(configs.remove("consumer.offset.sync.enable")).unwrap_or(sync.groups);
    sync.groups_every = millis(configs.remove("consumer.offset.sync.ms")).unwrap_or(sync.groups_every);
    sync.settings_every = millis(configs.remove("topic.config.sync.ms")).unwrap_or(sync.settings_every);
    sync.acls = flag(configs.remove("acl.sync.enable")).unwrap_or(sync.acls);
    if !spec.take("aclFilters").list().is_empty() | configs.remove("acl.filters").is_some() {
        imported.leave("spec.aclFilters", "the ACLs of the link's topics and of their users are copied, unfiltered. `sync: {acls: false}` copies none");
    }
    imported.leave("offsets", "Cluster Linking keeps every offset. For that on transactional and compacted topics too, add `offsets: identical`");
    configs.into_keys().for_each(|key| imported.leave(format!("spec.configs.{key}"), NOT_NEEDED));
    spec.leaves("spec").into_iter().for_each(|(path, _)| imported.leave(path, NOT_NEEDED));
    Ok(imported)
}

/// The resource only points at Kubernetes secrets, so the settings refer to environment variables for what is in them.
fn client(spec: &mut Node, section: &str, side: &str, imported: &mut Imported) -> BTreeMap<String, String> {
    let mut cluster = spec.take(section);
    let (mut authentication, tls) = (cluster.take("authentication"), cluster.take("tls"));
    let kind = authentication.take("type").text().unwrap_or_default().to_lowercase();
    let (mut settings, mut variables) = (BTreeMap::new(), Vec::new());
    let mut refer = |key: &str, name: &str| {
        let variable = format!("{}_{name}", side.to_uppercase());
        settings.insert(key.to_owned(), format!("${{env:{variable}}}"));
        variables.push(variable);
    };
    let encrypted = kind == "mtls" || text_at(&tls, "enabled").eq_ignore_ascii_case("true");
    if encrypted && tls.has("secretRef") {
        refer("ssl.ca.location", "CA_FILE");
    }
    let (mut mechanism, mut remark) = (None, "");
    match &*kind {
        "" => {}
        "mtls" => [("ssl.certificate.location", "CERTIFICATE_FILE"), ("ssl.key.location", "KEY_FILE")]
            .into_iter()
            .for_each(|(key, name)| refer(key, name)),
        "oauth" => {
            [
                ("sasl.oauthbearer.token.endpoint.url", "TOKEN_URL"),
                ("sasl.oauthbearer.client.id", "CLIENT_ID"),
                ("sasl.oauthbearer.client.secret", "CLIENT_SECRET"),
            ]
            .into_iter()
            .for_each(|(key, name)| refer(key, name));
            mechanism = Some("OAUTHBEARER");
        }
        "plain" if !authentication.has("jaasConfigPassThrough") => {
            [("sasl.username", "USERNAME"), ("sasl.password", "PASSWORD")]
                .into_iter()
                .for_each(|(key, name)| refer(key, name));
            mechanism = Some("PLAIN");
        }
        _ => {
            [("sasl.mechanism", "SASL_MECHANISM"), ("sasl.jaas.config", "JAAS_CONFIG")]
                .into_iter()
                .for_each(|(key, name)| refer(key, name));
            remark = ". A JAAS line that is passed through may mean SCRAM even under `type: plain`: see which login module it names";
        }
    }
    if !variables.is_empty() {
        let reason = format!(
            "its secrets are in Kubernetes. {side}.properties reads them from {}{remark}",
            variables.join(", ")
        );
        imported.leave(format!("spec.{section}"), reason);
    }
    let protocol = match (!["", "mtls"].contains(&&*kind), encrypted) {
        (false, false) => "PLAINTEXT",
        (false, true) => "SSL",
        (true, false) => "SASL_PLAINTEXT",
        (true, true) => "SASL_SSL",
    };
    let given = [
        ("security.protocol", Some(protocol.to_owned())),
        ("sasl.mechanism", mechanism.map(str::to_owned)),
        ("bootstrap.servers", cluster.take("bootstrapEndpoint").text()),
    ];
    settings.extend(given.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    settings
}

fn topics(
    spec: &mut Node,
    configs: &mut BTreeMap<String, String>,
    imported: &mut Imported,
) -> Result<(), String> {
    let automatic = spec.take("mirrorTopicOptions/autoCreateTopics/enabled").is(&["true"])
        | configs
            .remove("auto.create.mirror.topics.enable")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let rules = spec.take("mirrorTopicOptions/autoCreateTopics/topicFilters").list();
    let filtered = filter(rules, configs.remove("auto.create.mirror.topics.filters"), "topicFilters")?;
    let prefix = spec
        .take("mirrorTopicOptions/prefix")
        .text()
        .or(configs.remove("cluster.link.prefix"))
        .unwrap_or_default();
    let everything = automatic && filtered.include.is_empty();
    let mut topics = if automatic { filtered } else { Filter::default() };
    for (index, mut listed) in spec.take("mirrorTopics").list().into_iter().enumerate() {
        let name = listed
            .take("name")
            .text()
            .filter(|name| crate::link::is_topic_name(name))
            .ok_or("spec.mirrorTopics: expected a topic's `name` in each entry")?;
        let source = listed.take("sourceTopicName").text().filter(|source| !source.is_empty());
        let source = source.unwrap_or_else(|| {
            name.strip_prefix(&prefix).filter(|rest| !rest.is_empty()).unwrap_or(&name).to_owned()
        });
        let state = listed.take("state");
        if !matches!(state, Node::Nothing) && !state.is(&["active"]) {
            imported.leave(
                format!("spec.mirrorTopics.{index}.state"),
                format!("{source} is in the link like any other topic. Remove it if it has moved already"),
            );
        }
        if name != format!("{prefix}{source}") {
            imported.link.routes.push(Route {
                pattern: Some(Pattern::literal(&source)),
                destination: Destination::Topic(name),
            });
        }
        if let Some(factor) = listed.take("replicationFactor").text().and_then(|factor| factor.parse().ok()) {
            imported.link.per_topic.entry(Pattern::literal(&source)).or_default().replication_factor =
                Some(factor);
        }
        for (key, value) in listed.take("configs").leaves("") {
            imported.link.per_topic.entry(Pattern::literal(&source)).or_default().settings.insert(key, value);
        }
        topics.include.extend((!everything).then(|| Pattern::literal(&source)));
        listed
            .leaves(&format!("spec.mirrorTopics.{index}"))
            .into_iter()
            .for_each(|(path, _)| imported.leave(path, NOT_NEEDED));
    }
    if topics.include.is_empty() && !everything {
        topics.exclude = vec![pattern("", ".*")?];
        imported.leave("spec.mirrorTopics", "it names no topic, so the link moves none. Set `topics`");
    }
    imported.link.topics = topics;
    if !prefix.is_empty() {
        check_name_part(&prefix)?;
        imported.link.routes.push(Route {
            pattern: None,
            destination: Destination::Around { prefix, suffix: String::new() },
        });
    } else if !imported.link.routes.is_empty() {
        imported.link.routes.push(Route::default());
    }
    Ok(())
}

/// Filters stand in the resource, or as JSON under `list` in one of its `configs`.
fn filter(mut rules: Vec<Node>, json: Option<String>, list: &str) -> Result<Filter, String> {
    if let Some(json) = json {
        let mut parsed: Node =
            serde_json::from_str(&json).map_err(|cause| format!("the JSON with {list}: {cause}"))?;
        rules.extend(parsed.take(list).list());
    }
    let mut filter = Filter::default();
    for mut rule in rules {
        let name = rule
            .take("name")
            .text()
            .filter(|name| !name.is_empty())
            .ok_or(format!("{list}: expected a `name` in each filter"))?;
        let matching = match (&*name, rule.take("patternType").is(&["prefixed"])) {
            ("*", _) => pattern(list, ".*")?,
            (_, true) => pattern(list, &format!("{}.*", Pattern::literal(&name)))?,
            (_, false) => Pattern::literal(&name),
        };
        if rule.take("filterType").is(&["exclude", "blacklist"]) {
            &mut filter.exclude
        } else {
            &mut filter.include
        }
        .push(matching);
    }
    Ok(filter)
}
