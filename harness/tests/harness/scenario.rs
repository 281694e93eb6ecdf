use cutover_harness::Scenario;

const FILE: &str = "\
source:
  topics:
    orders: { partitions: 6, start_offset: 5000, records: 50000 }
  groups:
    billing: { topics: [orders], consumed: 60% }
link: { topics: orders }
steps:
  - produce: { topic: orders, rate: 5000/s }
  - start: mirror
  - wait: { mirrored: 40% }
  - kill: mirror
  - stop: producers
  - promote: orders
  - move: { group: billing }
expect: [zero-loss, offset-parity]
";

fn parse(text: &str) -> Result<Scenario, String> {
    Scenario::parse(text, "crash.yaml".as_ref()).map_err(|error| error.to_string())
}

#[test]
fn a_typo_gives_the_file_the_line_and_the_expected_form() {
    for (right, wrong, line, expected) in [
        ("partitions: 6", "partitons: 6", 3, "partitions"),
        ("partitions: 6", "partitions: 0", 3, "at least 1 partition"),
        ("records: 50000", "records: 4000000000", 3, "at most"),
        ("60%", "60", 5, "from 0% to 100%"),
        ("link: { topics", "link: { topic", 6, "topics"),
        ("5000/s", "5000", 8, "such as 5000/s"),
        ("mirrored: 40%", "mirorred: 40%", 10, "mirrored"),
        ("kill: mirror", "kil: mirror", 11, "kill"),
        ("kill: mirror", "kill: miror", 11, "expected one of [mirror]"),
        ("promote: orders", "promote: ordrs", 13, "expected one of [orders]"),
        ("promote: orders", "promote: { acept: [] }", 13, "accept"),
        ("group: billing", "group: biling", 14, "expected one of [billing]"),
        ("zero-loss", "no-loss", 15, "zero-loss"),
    ] {
        let error = parse(&FILE.replace(right, wrong)).unwrap_err();
        assert!(
            error.starts_with(&format!("crash.yaml:{line}:")) && error.contains(expected),
            "{wrong}: {error}"
        );
    }
}

#[test]
fn a_file_saved_on_windows_is_the_same_scenario() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("crash.YML");
    std::fs::write(&file, format!("\u{feff}{}", FILE.replace('\n', "  \r\n"))).unwrap();
    assert_eq!(Scenario::files(folder.path()).unwrap(), std::slice::from_ref(&file));
    assert_eq!(Scenario::load(&file).unwrap(), parse(FILE).unwrap());
}

#[test]
fn a_prefix_keeps_a_scenario_whole_and_its_link_away_from_other_topics() {
    let prefixed =
        parse(&FILE.replace("link: { topics: orders }\n", "")).unwrap().prefixed("run.1-").unwrap();
    assert_eq!(parse(&prefixed.to_yaml().unwrap()).unwrap(), prefixed);
    assert!(prefixed.source.topics.contains_key("run.1-orders"));
    assert!(prefixed.link.topics.matches("run.1-orders") && prefixed.link.groups.matches("run.1-billing"));
    assert!(!prefixed.link.topics.matches("orders") && !prefixed.link.topics.matches("runs1-orders"));
}
