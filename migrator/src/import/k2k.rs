//! A Lenses K2K pipeline.

use std::collections::BTreeMap;

use super::node::Node;
use super::{Imported, NOT_NEEDED, is_connection, pattern};
use crate::link::Pattern;
use crate::link::values::check_name_part;
use crate::routing::{Destination, Route};

pub fn read(mut pipeline: Node) -> Result<Imported, String> {
    let mut imported = Imported { format: "Lenses K2K", ..Imported::default() };
    imported.name(&pipeline.take("name").text().unwrap_or_default());
    let (source, target) =
        (client(&mut pipeline, "source", &mut imported), client(&mut pipeline, "target", &mut imported));
    imported.link.source = imported.endpoint("source", source);
    imported.link.target = imported.endpoint("target", target);
    imported.link.create_topics = !pipeline.take("features/autoCreateTopics").is(&["disabled", "false"]);
    // The mirror is always exactly-once, and always keeps the offset map.
    for built_in in ["features/exactlyOnce", "features/offsetMapping", "license"] {
        pipeline.take(built_in);
    }

    let mut sinks = 0;
    for (index, mut step) in pipeline.take("replication").list().into_iter().enumerate() {
        match step.take("source/topic") {
            Node::List(names) => imported.link.topics.include.extend(
                names
                    .into_iter()
                    .filter_map(Node::text)
                    .filter(|name| !name.is_empty())
                    .map(|name| Pattern::literal(&name)),
            ),
            other => imported
                .link
                .topics
                .include
                .extend(other.text().map(|text| pattern("replication.source.topic", &text)).transpose()?),
        }
        if step.has("sink") {
            sinks += 1;
            imported.link.routes = routes(step.take("sink/topic"))?;
            let partition = step.take("sink/partition");
            if !matches!(partition, Node::Nothing) && !partition.is(&["source"]) {
                imported.leave(
                    format!("replication.{index}.sink.partition"),
                    "records always keep their partition",
                );
            }
        }
        for label in ["source/name", "sink/name"] {
            step.take(label);
        }
        step.leaves(&format!("replication.{index}"))
            .into_iter()
            .for_each(|(path, _)| imported.leave(path, NOT_NEEDED));
    }
    if imported.link.topics.include.is_empty() || sinks > 1 {
        return Err(
            "expected `replication` to be a list of a `source` with `topic`, and one `sink`".to_owned()
        );
    }
    for (path, _) in pipeline.leaves("") {
        let about_schemas = path.contains("schemaMapping") || path.contains("registry");
        imported.leave(
            path,
            if about_schemas {
                "records keep their schema ids, so move `_schemas` with them"
            } else {
                NOT_NEEDED
            },
        );
    }
    Ok(imported)
}

/// One side's connection settings, which may stand in any of its client sections.
fn client(pipeline: &mut Node, side: &str, imported: &mut Imported) -> BTreeMap<String, String> {
    let mut client = BTreeMap::new();
    for section in ["admin", "connection", "common", if side == "source" { "consumer" } else { "producer" }] {
        let mut settings = pipeline.take(&format!("{side}/kafka/{section}"));
        // The address may be a list.
        for key in ["servers", "bootstrap.servers"] {
            let addresses = Vec::from_iter(
                settings.take(key).leaves("").into_iter().map(|(_, address)| reference(&address)),
            );
            client.extend(
                (!addresses.is_empty()).then(|| ("bootstrap.servers".to_owned(), addresses.join(","))),
            );
        }
        for (key, value) in settings.leaves("") {
            let path = format!("{side}.kafka.{section}.{key}");
            if !is_connection(&key) {
                imported.leave(path, NOT_NEEDED);
                continue;
            }
            if value.contains(":base64:") {
                imported.leave(path, "a reference cannot decode base64. Point it at the decoded value");
            }
            client.insert(key, reference(&value));
        }
    }
    client
}

/// K2K may name a reference's type, which Kafka's own references do not.
fn reference(value: &str) -> String {
    ["string", "number"]
        .iter()
        .fold(value.to_owned(), |value, kind| value.replace(&format!("${{env:{kind}:"), "${env:"))
}

fn routes(sink: Node) -> Result<Vec<Route>, String> {
    const AT: &str = "replication.sink.topic";
    let name = |node: Node| {
        node.text()
            .filter(|text| !text.is_empty())
            .map(|text| check_name_part(&text).map(|()| text).map_err(|cause| format!("{AT}: {cause}")))
            .transpose()
    };
    let topic =
        |node: Node| name(node)?.map(Destination::Topic).ok_or(format!("{AT}: expected a topic's name"));
    let all = |destination| Ok(vec![Route { pattern: None, destination }]);
    match sink {
        Node::Nothing => Ok(Vec::new()),
        Node::Text(word) if word.trim().eq_ignore_ascii_case("source") => Ok(Vec::new()),
        mut sink if sink.has("static") => all(topic(sink.take("static"))?),
        mut sink if sink.has("prefix") || sink.has("suffix") => {
            let (prefix, suffix) = (name(sink.take("prefix"))?, name(sink.take("suffix"))?);
            all(Destination::Around {
                prefix: prefix.unwrap_or_default(),
                suffix: suffix.unwrap_or_default(),
            })
        }
        Node::Map(rules) => rules
            .into_iter()
            .map(|(text, to)| Ok(Route { pattern: Some(pattern(AT, &text)?), destination: topic(to)? }))
            .collect(),
        _ => Err(format!(
            "{AT}: expected `source`, `{{prefix, suffix}}`, `{{static}}`, or patterns with their topics"
        )),
    }
}
