//! From a snapshot to a report.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::time::Instant;

use cutover_harness::Scenario;
use cutover_harness::backend::password_of;
use cutover_harness::scenario::{Codec, Share, built_in_faults};
use serde_json::Value;

use crate::production::{Production, SECRET, START, Site, TROUBLED, USER, contents};
use crate::{Desk, SMALL};

const PLANTED: [&str; 23] = [
    "application-permission",
    "compacted-merge",
    "excluded",
    "fewer-partitions",
    "filler",
    "group-active-on-target",
    "holes",
    "markers",
    "merge",
    "missing-permission",
    "more-partitions",
    "no-route",
    "no-such-topic",
    "open-transaction",
    "oversized-record",
    "replication-factor",
    "schema-ids",
    "setting-not-copied",
    "setting-refused",
    "settings-differ",
    "target-holds-data",
    "tombstones-expiring",
    "topic-refused",
];

/// The kind and the subject of each finding, but for the brokers' own topics, which a snapshot leaves out.
fn findings(check: &Value) -> BTreeSet<String> {
    let gist = |it: &Value| {
        ["severity", "kind", "cluster", "topic", "group"]
            .map(|field| it[field].as_str().unwrap_or("-"))
            .join(" ")
    };
    check["findings"]
        .as_array()
        .into_iter()
        .flatten()
        .map(gist)
        .filter(|gist| !gist.contains(" __"))
        .collect()
}

/// Snapshots and rehearses `link.yaml`, sees that the rehearsal finds what `check` finds, and gives the page.
fn rehearsal_agrees_with_check(desk: &Desk) -> String {
    let real = desk.cutover(&["check", "--link", "link.yaml", "--json"]);
    let began = Instant::now();
    desk.write("snapshot.yaml", &desk.cutover(&["snapshot", "--link", "link.yaml"]).exits(0).out);
    let taken = began.elapsed();
    desk.cutover(&["rehearse", "snapshot.yaml", "--link", "link.yaml", "--report", "report"])
        .exits(real.code);
    eprintln!("the snapshot took {taken:.1?} and its rehearsal {:.1?}", began.elapsed() - taken);

    let report: Value = serde_json::from_str(&desk.read("report/report.json")).unwrap();
    let rehearsed = findings(&report["scenarios"][0]["commands"][0]["reply"]["report"]);
    // Nor does it hold the topics that the link does not ask for.
    let real = findings(&real.json());
    let differing = real.symmetric_difference(&rehearsed).filter(|it| !it.starts_with("note excluded"));
    assert_eq!(Vec::from_iter(differing), [""; 0], "{}", report["scenarios"][0]["cause"]);
    desk.read("report/report.html")
}

async fn troubled_and_healthy_links(production: Production, desk: &Desk) {
    let before = [contents(&production.source).await, contents(&production.target).await];
    production.link(desk, "link.yaml", TROUBLED);
    let page = rehearsal_agrees_with_check(desk);
    for kind in PLANTED {
        assert!(page.contains(&format!("data-kind=\"{kind}\"")), "the report does not name {kind}");
    }
    for private in [SECRET, USER, &password_of(USER), "127.0.0.1"] {
        assert!(!desk.read("snapshot.yaml").contains(private), "{private}");
    }

    production.link(desk, "link.yaml", "topics: app-.*");
    assert!(rehearsal_agrees_with_check(desk).contains("<h1>Rehearsal passed"));
    let source = Scenario::load(&desk.path("snapshot.yaml")).unwrap().source;
    let app = &source.topics["app-1"];
    assert_eq!(
        (app.partitions, app.writes.codec, app.writes.size.unwrap().0, app.writes.batch),
        (Some(10), Codec::Gzip, 200, Some(100))
    );
    assert!(0 < app.start_of(0) && app.start_of(0) < app.start_of(9) && app.start_of(9) < 100_000);
    assert_eq!(
        (source.groups["group-0"].topics.len(), source.groups["group-0"].consumed),
        (4, Some(Share::percent(50)))
    );

    desk.write(
        "whole.yaml",
        &desk.cutover(&["snapshot", "--link", "link.yaml", "--scale", "100%"]).exits(0).out,
    );
    let app = &Scenario::load(&desk.path("whole.yaml")).unwrap().source.topics["app-1"];
    assert_eq!((app.start_of(0), app.records), (START, 1000));
    assert!(
        before == [contents(&production.source).await, contents(&production.target).await],
        "a cluster changed"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_report_names_each_planted_problem() {
    troubled_and_healthy_links(Production::plant(Site::fake(3), Site::fake(1), 4).await, &Desk::new()).await;
}

/// With `SNAPSHOT_TOPICS=200` and `--nocapture` it prints the times in docs/rehearsing.md.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs KAFKA_HOME"]
async fn the_report_names_each_problem_planted_in_real_kafka() {
    let topics = std::env::var("SNAPSHOT_TOPICS").map_or(4, |count| count.parse().unwrap());
    troubled_and_healthy_links(Production::plant(Site::real(3), Site::real(1), topics).await, &Desk::new())
        .await;
}

#[test]
fn problems_of_a_whole_cluster_reach_the_report() {
    let (open, enforcing) = (fakebroker::Cluster::start().unwrap(), Site::fake(1));
    open.create_topic(fakebroker::Topic::new("orders")).unwrap();
    let other = fakebroker::Cluster::start().unwrap();
    for (target, rest, kind) in [
        (enforcing.open(), "", "applications-undeclared"),
        (
            other.bootstrap(),
            "applications: [{principal: 'User:shop', writes: [orders]}]",
            "acls-not-enforced",
        ),
        (other.bootstrap(), "create_topics: false", "topic-missing"),
        (open.bootstrap(), "", "same-cluster"),
    ] {
        let desk = Desk::new();
        desk.write("link.yaml", &format!("source: {}\ntarget: {target}\n{rest}", open.bootstrap()));
        assert!(rehearsal_agrees_with_check(&desk).contains(&format!("data-kind=\"{kind}\"")), "{kind}");
    }
}

#[test]
fn no_fault_makes_a_rehearsal_connect_to_the_link_files_addresses() {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [source, target] = listeners.each_ref().map(|listener| listener.local_addr().unwrap().to_string());
    let ends = format!("source: '{source}', target: {{ config: target.properties }}");
    let desk = Desk::new();
    desk.write("target.properties", &format!("bootstrap.servers={target}"));
    desk.write("link.yaml", &format!("{{ {ends}, routes: [{{ prefix: eu. }}] }}"));
    desk.write("small.yaml", SMALL).write("inline.yaml", &format!("{SMALL}link: {{ {ends} }}"));

    let passed = format!("{} passed, 0 failed, 0 skipped", built_in_faults().len() + 1);
    desk.cutover(&["rehearse", "small.yaml", "--link", "link.yaml", "--report", "r", "--faults"])
        .exits(0)
        .says(&passed);
    assert!(desk.read("r/report.json").contains("eu.orders"), "the link's routes were used");
    desk.cutover(&["rehearse", "inline.yaml"]).exits(0);
    let staging = ["--backend", "existing", "--source", &target, "--target", &target];
    desk.cutover(&[&["rehearse", "small.yaml", "--link", "link.yaml"], &staging[..]].concat())
        .exits(2)
        .says("is in the link file");

    // The kernel queues a connection that nobody accepts, even one that has closed since.
    for listener in listeners {
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}
