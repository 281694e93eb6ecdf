use super::*;
use crate::catalog::place;

/// The link as a file, the list, and the client files. The link must read back as it was.
fn shown(text: &str, flow: Option<&str>) -> (LinkConfig, String) {
    let imported = from_text(text, Path::new("input"), flow).unwrap_or_else(|error| panic!("{error}"));
    let link = imported.link.to_yaml().unwrap();
    assert_eq!(yaml::parse::<LinkConfig>(&link, "link").unwrap(), imported.link);
    assert!(!serde_json::to_string(&imported).unwrap().contains("hunter2"));
    let left: String =
        imported.left.iter().map(|left| format!("# {}: {}\n", left.setting, left.reason)).collect();
    let files: String =
        imported.client_files.iter().map(|(name, text)| format!("== {name}\n{text}")).collect();
    (imported.link, link + &left + &files)
}

fn refusal(text: &str) -> String {
    from_text(text, Path::new("input"), None).err().unwrap().to_string()
}

const MM2: &str = r#"
clusters = east, west
east.bootstrap.servers = e1:9092, e2:9092
west.bootstrap.servers = w1:9093
west.security.protocol = SASL_SSL
west.sasl.mechanism = PLAIN
west.sasl.jaas.config = x.PlainLoginModule required \
  username="mover" password="hunter2";
east->west.enabled = true
east->west.topics = ledger, audit\\..*
west->east.enabled = true
west->east.topics = .*
groups.blacklist = test-.*
sync.group.offsets.enabled = true
sync.group.offsets.interval.seconds = 20
replication.factor = 3
tasks.max = 8
"#;

#[test]
fn mirror_maker_keeps_its_prefix_and_its_secrets_apart() {
    let (link, text) = shown(MM2, Some("east->west"));
    assert_eq!(place(&link, "audit.eu").unwrap(), "east.audit.eu");
    insta::assert_snapshot!(text);
}

#[test]
fn two_flows_need_a_choice() {
    assert!(refusal(MM2).ends_with("--flow: 'east->west' or 'west->east'"));
}

#[test]
fn a_pattern_that_only_java_understands_fails_the_import() {
    let message = refusal("clusters=a,b\na->b.enabled=true\ntopics=(?!tmp).*");
    assert!(message.starts_with("input: topics: `(?!tmp).*` is not a regular expression"), "{message}");
}

fn pipeline(sink: &str) -> String {
    format!(
        r#"
name: stock move
license: {{token: hunter2}}
features: {{schemaMapping: enabled, autoCreateTopics: disabled}}
source:
  kafka:
    common: {{"bootstrap.servers": "old:9092"}}
    consumer: {{"group.id": mover}}
target:
  kafka:
    connection: {{servers: "new:9092"}}
    common: {{"security.protocol": SSL, "ssl.key.password": "${{env:string:KEY}}"}}
replication:
  - source: {{topic: "[a-z].*"}}
  - sink: {{topic: {sink}, partition: producer}}
"#
    )
}

#[test]
fn k2k_rules_keep_the_order_that_they_were_written_in() {
    let (link, text) = shown(&pipeline(r#"{"till-.*": tills, "till-1": shadowed, ".*": other}"#), None);
    assert_eq!([place(&link, "till-1").unwrap(), place(&link, "a").unwrap()], ["tills", "other"]);
    insta::assert_snapshot!(text);
}

#[test]
fn k2ks_other_sinks_become_routes() {
    for (sink, expected) in [("source", "a"), ("{prefix: x., suffix: .y}", "x.a.y"), ("{static: all}", "all")]
    {
        assert_eq!(place(&shown(&pipeline(sink), None).0, "a").unwrap(), expected);
    }
}

#[test]
fn a_cluster_links_passed_through_login_is_not_taken_for_plain() {
    let resource = r#"
kind: Namespace
metadata: {name: data}
---
apiVersion: platform.confluent.io/v1beta1
kind: ClusterLink
metadata: {name: from-old, namespace: data}
spec:
  destinationKafkaCluster:
    kafkaRestClassRef: {name: rest}
  sourceKafkaCluster:
    bootstrapEndpoint: old:9093
    authentication:
      type: plain
      jaasConfigPassThrough: {secretRef: old-login}
    tls: {enabled: true, secretRef: old-ca}
  mirrorTopicOptions:
    prefix: old.
    autoCreateTopics:
      enabled: true
      topicFilters:
        - {name: ledger., patternType: PREFIXED, filterType: INCLUDE}
        - {name: ledger.tmp, patternType: LITERAL, filterType: EXCLUDE}
  mirrorTopics:
    - {name: old.audit, sourceTopicName: audit, replicationFactor: 2}
  configs:
    consumer.offset.sync.ms: "1500"
    consumer.offset.group.filters: '{"groupFilters": [{"name": "*", "patternType": "LITERAL", "filterType": "INCLUDE"}]}'
    num.cluster.link.fetchers: 4
"#;
    let (link, text) = shown(resource, None);
    assert_eq!(place(&link, "ledger.eu").unwrap(), "old.ledger.eu");
    assert!(place(&link, "ledger.tmp").is_err() && place(&link, "ledger-x").is_err());
    insta::assert_snapshot!(text);
}

#[test]
fn a_file_of_another_kind_is_refused() {
    assert!(refusal("kind: Deployment").contains("expected an mm2.properties"));
}
