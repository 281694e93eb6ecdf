//! JUnit XML, for the test view of a CI system.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Report, terminal};
use crate::{Result, Verdict};

pub(super) fn document(report: &Report) -> Result<String> {
    let (mut suite, mut total) = (TestSuite::new("rehearsal"), Duration::ZERO);
    for outcome in &report.scenarios {
        let mut status = match outcome.verdict {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Skipped => TestCaseStatus::skipped(),
            Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        status.set_message(super::tables::gist(outcome));
        let again = report.repeat.get(&outcome.name).map(|command| format!("\nto run it again: {command}"));
        status.set_description(terminal::outcome(outcome) + &again.unwrap_or_default());

        let time = Duration::from_millis(outcome.elapsed_ms);
        let mut case = TestCase::new(outcome.name.as_str(), status);
        case.set_classname(format!("{}.{}", outcome.subject, outcome.backend)).set_time(time);
        suite.add_test_case(case);
        total += time;
    }
    suite.set_time(total);
    let mut document = quick_junit::Report::new("cutover");
    document.add_test_suite(suite).set_time(total);
    Ok(document.to_string().map_err(|cause| cause.to_string())?)
}
