use cutover_wire::cluster::ConfigEntry;

use super::*;

fn configs(pairs: &[(&str, &str)]) -> Configs {
    let entry = |value: &str| ConfigEntry {
        value: Some(value.into()),
        source: ConfigSource::Broker,
        read_only: false,
    };
    pairs.iter().map(|(key, value)| (key.to_string(), entry(value))).collect()
}

fn defaults(pairs: &[(&str, &str)]) -> Defaults {
    Defaults(pairs.iter().map(|(key, value)| (key.to_string(), Some(value.to_string()))).collect())
}

fn options(text: &str) -> TopicOptions {
    crate::yaml::parse(text, "options").unwrap()
}

fn changes(pairs: &[(&str, Option<&str>)]) -> Changes {
    pairs.iter().map(|(key, value)| (key.to_string(), value.map(str::to_owned))).collect()
}

#[test]
fn promotion_leaves_an_override_only_where_the_default_differs() {
    let source = configs(&[(RETENTION_MS, "9"), (RETENTION_BYTES, "-1"), (CLEANUP, "delete,compact")]);
    let target = defaults(&[(RETENTION_MS, "5"), (RETENTION_BYTES, "-1"), (CLEANUP, "compact, delete")]);
    let planned = Planned::new(&[&source], false, &options("{}"));
    assert_eq!(Vec::from_iter(planned.held(&target).into_values()), ["delete", "-1", "-1"]);
    assert_eq!(
        planned.releasing(&target),
        changes(&[(RETENTION_MS, Some("9")), (RETENTION_BYTES, None), (CLEANUP, None)])
    );
}

#[test]
fn following_touches_neither_held_settings_nor_the_destinations() {
    let source = configs(&[
        (RETENTION_MS, "9"),
        ("segment.ms", "7"),
        (MIN_INSYNC, "2"),
        ("remote.storage.enable", "true"),
    ]);
    let current = configs(&[
        (RETENTION_MS, "-1"),
        ("segment.ms", "1"),
        (MIN_INSYNC, "1"),
        ("remote.storage.enable", "false"),
    ]);
    let planned = Planned::new(&[&source], false, &options("{}"));
    assert_eq!(planned.following(&current, 1, &defaults(&[])), changes(&[("segment.ms", Some("7"))]));
}

#[test]
fn compaction_stops_when_the_sources_does() {
    let planned = Planned::new(&[&configs(&[(CLEANUP, "delete")])], false, &options("{}"));
    let found = planned.following(&configs(&[(CLEANUP, "compact,delete")]), 1, &defaults(&[]));
    assert_eq!(found, changes(&[(CLEANUP, Some("delete"))]));
}

#[test]
fn own_retention_never_deletes_from_a_topic_that_only_compacts() {
    let own = options("retention: {time: 1s}");
    let held = |policy| Planned::new(&[&configs(&[(CLEANUP, policy)])], false, &own).held(&defaults(&[]));
    assert_eq!(held("delete")[RETENTION_MS], "1000");
    assert_eq!(held("compact")[RETENTION_MS], "-1");
}

#[test]
fn a_merge_keeps_whatever_any_source_would() {
    let short = configs(&[(CLEANUP, "delete"), (RETENTION_MS, "5"), (RETENTION_BYTES, "10")]);
    let long = configs(&[(CLEANUP, "delete"), (RETENTION_MS, "9"), (RETENTION_BYTES, "20")]);
    let compacted = configs(&[(CLEANUP, "compact"), (RETENTION_MS, "1")]);
    let consent = options("merge_compacted: true");
    let merged = Planned::new(&[&short, &long], true, &consent);
    assert_eq!((merged.retention_ms(), merged.retention_bytes()), (Some(9), Some(30)));
    let mixed = Planned::new(&[&compacted, &short], true, &consent);
    assert_eq!((mixed.is_compacted(), mixed.retention_ms()), (false, None));
    assert!(Planned::new(&[&compacted, &compacted], true, &consent).is_compacted());
    assert!(!Planned::new(&[&compacted, &compacted], true, &options("{}")).is_compacted());
}

#[test]
fn an_old_brokers_one_timestamp_bound_becomes_both_new_ones() {
    let planned = Planned::new(&[&configs(&[(OLD_BOUND, "60")])], false, &options("{}"));
    let released = planned.releasing(&defaults(&[(BOUNDS[0], "1"), (BOUNDS[1], "1")]));
    assert_eq!(BOUNDS.map(|bound| released[bound].as_deref()), [Some("60"); 2]);
    assert!(!released.contains_key(OLD_BOUND));
}
