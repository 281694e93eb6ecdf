//! MirrorMaker 2's `mm2.properties`.

use std::collections::BTreeMap;
use std::time::Duration;

use cutover_wire::Properties;

use super::{Imported, NOT_NEEDED, is_connection, pattern};
use crate::link::{Filter, Pattern, TopicOptions};
use crate::routing::{Destination, Route};

/// What MirrorMaker leaves out unless it is told otherwise.
const TOPICS_EXCLUDED: &str = r".*[\-\.]internal, .*\.replica";
const GROUPS_EXCLUDED: &str = "console-consumer-.*, connect-.*";

/// The settings that have not been used yet.
struct Settings {
    left: BTreeMap<String, String>,
    flow: String,
}

impl Settings {
    /// The flow's own value, or else the one for all flows. Later `names` are older spellings.
    fn take(&mut self, names: &[&str]) -> Option<String> {
        let keys = names
            .iter()
            .map(|name| format!("{}.{name}", self.flow))
            .chain(names.iter().map(|name| name.to_string()));
        keys.filter_map(|key| self.left.remove(&key)).collect::<Vec<_>>().into_iter().next()
    }

    fn flag(&mut self, name: &str) -> Option<bool> {
        self.take(&[name]).map(|value| value.eq_ignore_ascii_case("true"))
    }

    fn seconds(&mut self, name: &str) -> Option<Duration> {
        self.take(&[name])?.parse().ok().filter(|&seconds| seconds > 0).map(Duration::from_secs)
    }

    fn filter(&mut self, name: &str, excluded: &str) -> Result<Filter, String> {
        let list = |text: &str| {
            text.split(',')
                .filter(|part| !part.trim().is_empty())
                .map(|part| pattern(name, part))
                .collect::<Result<Vec<_>, _>>()
        };
        let include = list(&self.take(&[name]).unwrap_or(".*".to_owned()))?;
        let exclude = self.take(&[&format!("{name}.exclude"), &format!("{name}.blacklist")]);
        let exclude = if include.is_empty() { ".*" } else { exclude.as_deref().unwrap_or(excluded) };
        let everything = include.iter().any(|pattern| pattern.to_string() == ".*");
        Ok(Filter { include: if everything { Vec::new() } else { include }, exclude: list(exclude)? })
    }

    /// One cluster's connection settings. Each later prefix overrides those before it.
    fn client(&mut self, cluster: &str, role: &str) -> BTreeMap<String, String> {
        let mut client = BTreeMap::new();
        for prefix in
            [String::new(), format!("{cluster}.admin."), format!("{cluster}."), format!("{cluster}.{role}.")]
        {
            for (key, value) in &self.left {
                client.extend(
                    key.strip_prefix(&prefix)
                        .filter(|key| is_connection(key))
                        .map(|key| (key.to_owned(), value.clone())),
                );
            }
        }
        let own = |key: &str| key.strip_prefix(&format!("{cluster}.")).map(str::to_owned);
        let bare = |key: String| {
            ["admin.", "consumer.", "producer."]
                .iter()
                .fold(key, |key, role| key.trim_start_matches(role).to_owned())
        };
        self.left.retain(|key, _| !own(key).is_some_and(|key| is_connection(&bare(key))));
        client
    }
}

pub fn read(file: &Properties, wanted: Option<&str>) -> Result<Imported, String> {
    let clusters: Vec<&str> = file.raw("clusters").unwrap_or_default().split(',').map(str::trim).collect();
    let is_on = |from: &str, to: &str| {
        file.raw(&format!("{from}->{to}.enabled")).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    };
    let pairs = clusters.iter().flat_map(|&from| clusters.iter().map(move |&to| (from, to)));
    let flows: Vec<(&str, &str)> = pairs.filter(|&(from, to)| from != to && is_on(from, to)).collect();
    let label = |(from, to): &(&str, &str)| format!("{from}->{to}");
    let (from, to) = match (
        flows.iter().find(|flow| wanted.map(|text| text.replace(' ', "")) == Some(label(flow))),
        &flows[..],
    ) {
        (Some(&flow), _) => flow,
        (None, &[only]) if wanted.is_none() => only,
        (None, []) => {
            return Err("no flow is enabled: expected a line such as `A->B.enabled = true`".to_owned());
        }
        (None, _) => {
            return Err(format!(
                "a link has one direction. Choose it with --flow: '{}'",
                Vec::from_iter(flows.iter().map(label)).join("' or '")
            ));
        }
    };

    let mut settings = Settings {
        left: file.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        flow: label(&(from, to)),
    };
    let mut imported = Imported { format: "MirrorMaker 2", ..Imported::default() };
    imported.name(&format!("{from}-to-{to}"));
    imported.link.source = imported.endpoint("source", settings.client(from, "consumer"));
    imported.link.target = imported.endpoint("target", settings.client(to, "producer"));
    imported.link.topics = settings.filter("topics", TOPICS_EXCLUDED)?;
    imported.link.topics.exclude.push(Pattern::literal("heartbeats"));
    imported.link.groups = settings.filter("groups", GROUPS_EXCLUDED)?;
    naming(&mut settings, &mut imported, from, to)?;

    let sync = &mut imported.link.sync;
    sync.groups = settings.flag("sync.group.offsets.enabled").unwrap_or(sync.groups);
    sync.groups_every = settings.seconds("sync.group.offsets.interval.seconds").unwrap_or(sync.groups_every);
    sync.settings_every =
        settings.seconds("sync.topic.configs.interval.seconds").unwrap_or(sync.settings_every);
    sync.acls = settings.flag("sync.topic.acls.enabled").unwrap_or(sync.acls);
    if let Some(factor) = settings.take(&["replication.factor"]).and_then(|factor| factor.parse().ok()) {
        imported.link.per_topic.insert(
            pattern("", ".*")?,
            TopicOptions { replication_factor: Some(factor), ..TopicOptions::default() },
        );
    }

    settings.take(&["clusters", "enabled"]);
    for other in flows.iter().map(label).filter(|other| *other != settings.flow) {
        imported.leave(&other, "a link has one direction. To undo a move, there is `cutover reverse`");
    }
    let elsewhere = |key: &str| key.contains("->") && !key.starts_with(&format!("{}.", settings.flow));
    for key in settings.left.keys().filter(|key| !is_connection(key) && !elsewhere(key)) {
        let changes_records = key.contains("transforms") || key.contains("filter.class");
        imported.leave(
            key,
            if changes_records {
                "Cutover runs no Java classes: records are copied as they are"
            } else {
                NOT_NEEDED
            },
        );
    }
    Ok(imported)
}

fn naming(settings: &mut Settings, imported: &mut Imported, from: &str, to: &str) -> Result<(), String> {
    const POLICY: &str = "replication.policy.class";
    let separator = settings.take(&["replication.policy.separator"]).unwrap_or(".".to_owned());
    match settings.take(&[POLICY]).as_deref().and_then(|class| class.rsplit('.').next()) {
        Some("IdentityReplicationPolicy" | "LegacyReplicationPolicy") => {}
        None | Some("DefaultReplicationPolicy") => {
            let prefix = format!("{from}{separator}");
            crate::link::values::check_name_part(&prefix)?;
            imported.leave(
                POLICY,
                format!("topics get the prefix `{prefix}`, as they did. Remove `routes` to keep their names"),
            );
            imported.link.routes = vec![Route {
                pattern: None,
                destination: Destination::Around { prefix, suffix: String::new() },
            }];
            // MirrorMaker never sends a topic back where it came from.
            imported
                .link
                .topics
                .exclude
                .push(pattern(POLICY, &format!("{}.*", regex::escape(&format!("{to}{separator}"))))?);
        }
        Some(_) => imported.leave(
            POLICY,
            "Cutover runs no Java classes, so topics keep their names. Write its rule as `routes`",
        ),
    }
    Ok(())
}
