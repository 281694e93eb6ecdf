//! The HTML report, as headless Chromium lays it out. `CHROMIUM` names the program.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Desk, SMALL};

const MARKUP: &str = "</td><img src=x onerror=alert(1)><script>alert(2)</script>&amp;";

/// The report runs no script, so another page measures it in a frame, with every fold open in the end.
const PROBE: &str = r#"<!doctype html><pre id="result"></pre>
<iframe src="r/report.html" width="WIDTH" height="700" onload="
  const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
  const isSeen = (it) => it.checkVisibility() && it.getBoundingClientRect().top < 700;
  const first = all('h1, #fix h2, #fix .item').filter(isSeen).map((it) => it.innerText).join(' ');
  const height = page.documentElement.scrollHeight;
  all('details').forEach((it) => it.open = true);
  result.textContent = JSON.stringify({
    first, height, text: page.body.innerText,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    foreign: all('script, img, link, iframe, [src], [onerror]').length,
    lines: all('polyline').filter((it) => it.getBoundingClientRect().width > 100).length,
    marks: [all('.pins .fault').length, all('.pins .promotion').length],
    partitions: all('.offsets tr:has(td)').length,
    positions: all('.groups tr:has(td)').length,
  });
  this.remove();
"></iframe>"#;

/// What the report in `r/` shows, on a desktop. It must hold on a phone too.
fn look(desk: &Desk) -> Value {
    let [_, desktop] = ["380", "1200"].map(|width| {
        desk.write("probe.html", &PROBE.replace("WIDTH", width));
        let mut chromium = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
        let is_root = desk.path("probe.html").metadata().unwrap().uid() == 0;
        chromium
            .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
                "--host-resolver-rules=MAP * ~NOTFOUND",
            ])
            .args(["--user-data-dir=profile", "--allow-file-access-from-files", "--dump-dom"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("file://{}", desk.path("probe.html").display()));
        let dom = desk.run(&mut chromium).exits(0).out;
        let text = dom.split_once("id=\"result\">").unwrap().1.split_once("</pre>").unwrap().0;
        let seen: Value =
            serde_json::from_str(&text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
                .unwrap();
        assert_eq!(
            [&seen["overflows"], &seen["foreign"], &seen["lines"]],
            [&json!(false), &json!(0), &json!(3)],
            "at {width}"
        );
        seen
    });
    desktop
}

#[track_caller]
fn has(text: &Value, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.as_str().unwrap().contains(part), "no `{part}` in {text}"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_pass_leads_with_its_verdict_and_marks_its_fault_and_promotion() {
    let desk = Desk::new();
    desk.write("s.yaml", &SMALL.replace("  - stop:", "  - kill: mirror\n  - start: mirror\n  - stop:"));
    desk.cutover(&["rehearse", "s.yaml", "--report", "r"]).exits(0);
    let seen = look(&desk);
    has(&seen["first"], &["Rehearsal passed", "What to fix"]);
    assert_eq!(
        [&seen["marks"], &seen["partitions"], &seen["positions"]],
        [&json!([1, 1]), &json!(2), &json!(2)]
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_failure_shows_its_records_logs_and_command_and_names_stay_text() {
    let desk = Desk::new();
    let scenario = SMALL
        .replace("billing", &format!("'{MARKUP}'"))
        .replace("promote: {}", "promote: { accept: [translated-offsets] }");
    desk.write("s.yaml", &format!("name: '{MARKUP}'{scenario}link: {{ offsets: translated }}"));
    desk.cutover(&["rehearse", "s.yaml", "--report", "r"]).exits(1);
    let seen = look(&desk);
    has(&seen["first"], &["Rehearsal failed", MARKUP, "offset-parity"]);
    let group = format!("{MARKUP} other offsets in 2 of 2 partitions");
    has(
        &seen["text"],
        &["source offset 50 is at target offset 0", &group, "Logs", "cutover rehearse r/failure-1.yaml"],
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_thousand_partitions_are_all_there_on_a_short_page() {
    let desk = Desk::new();
    desk.write(
        "s.yaml",
        &SMALL.replace("partitions: 2,", "partitions: 1000,").replace("records: 200", "records: 4000"),
    );
    desk.cutover(&["rehearse", "s.yaml", "--report", "r"]).exits(0);
    let seen = look(&desk);
    assert_eq!([&seen["partitions"], &seen["positions"]], [1000, 1000]);
    assert!(seen["height"].as_u64().unwrap() < 2500, "{}", seen["height"]);
}
