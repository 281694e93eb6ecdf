//! Other migrators than Cutover's own.

use std::process::Command;

use serde_json::Value;

use crate::{CORE, Desk, SMALL};

const TOOL: [&str; 6] = [
    "--subject",
    "command",
    "--command",
    r#"cutover mirror --link "$CUTOVER_LINK""#,
    "--move-command",
    r#"cutover groups move "$@" --source "$CUTOVER_SOURCE" --target "$CUTOVER_TARGET" --execute"#,
];

#[test]
fn a_users_tool_is_killed_restarted_and_judged() {
    let desk = Desk::new();
    desk.write("small.yaml", SMALL);
    let promote = ["--promote-command", r#"cutover promote --link "$CUTOVER_LINK" --execute"#];
    let run = ["rehearse", "small.yaml", "--faults", "mirror-killed,promotion-killed"];
    desk.cutover(&[&run[..], &TOOL, &promote].concat())
        .exits(0)
        .says("1 SIGKILL")
        .says("2 passed, 0 failed, 1 skipped");
}

#[test]
fn a_failure_is_in_every_report_file_and_its_command_repeats_it() {
    let desk = Desk::new();
    desk.write("small.yaml", &format!("name: it's <odd> & \"so\"{SMALL}"));
    let shifting = r#"cutover mirror --link "$CUTOVER_LINK" --offsets 'translated'"#;
    let run =
        ["rehearse", "small.yaml", "--report", "my report", "--subject", "command", "--command", shifting];
    let said = desk.cutover(&[&run[..], &["--json"]].concat()).exits(1);

    let report: Value = serde_json::from_str(&desk.read("my report/report.json")).unwrap();
    assert_eq!(report, said.json());
    let junit = desk.read("my report/junit.xml");
    assert!(
        junit.contains("failures=\"1\"")
            && junit.contains("&lt;odd&gt; &amp;")
            && junit.contains("offset-parity"),
        "{junit}"
    );
    let again = report["repeat"]["it's <odd> & \"so\""].as_str().unwrap();
    desk.run(Command::new("sh").args(["-c", again]))
        .exits(1)
        .says("the record of source offset 50 is at target offset 0");
}

#[test]
#[ignore = "needs KAFKA_HOME and MM2_HOME"]
fn mirror_maker_loses_nothing_and_shifts_offsets() {
    let scenario = format!("{CORE}/mid-sync-crash.yaml");
    let said = Desk::new().cutover(&[
        "rehearse",
        &scenario,
        "--backend",
        "local",
        "--subject",
        "mm2",
        "--exactly-once",
        "--json",
    ]);
    let outcome = &said.exits(1).json()["scenarios"][0];
    assert_eq!(outcome["cause"], Value::Null);
    let anomalies = |check: &str| {
        let finding =
            outcome["findings"].as_array().unwrap().iter().find(|finding| finding["check"] == check);
        finding.unwrap()["anomalies"].as_u64().unwrap()
    };
    assert_eq!((anomalies("zero-loss"), anomalies("no-duplicates")), (0, 0));
    assert!(anomalies("offset-parity") > 0);
}
