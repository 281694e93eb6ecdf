//! Sends the same requests to the fake broker and to real Kafka 4.4, and compares the replies field by field.
//!
//! ```sh
//! KAFKA_HOME=$(ci/fetch-kafka 4.4.0) cargo test --test conformance -- --ignored
//! ```
//!
//! A case says what to ask, never what the answer should be: Kafka's answer is the expectation. It runs once for
//! each version of the APIs that it is about.

mod cases;
mod decode;
mod deliberate;
mod encode;
mod link;
mod run;
mod schema;
mod sides;
mod transcript;

use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::process::ExitCode;
use std::sync::OnceLock;

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::json;

use run::Run;
use schema::Message;
use sides::Side;
use transcript::{compare, error_codes};

/// One sequence of requests, and what came of it.
pub struct Case {
    name: &'static str,
    /// The APIs whose versions it goes through.
    subjects: &'static [&'static str],
    script: fn(&mut Run),
    outcome: OnceLock<Outcome>,
}

#[derive(Default)]
struct Outcome {
    differences: Vec<String>,
    /// Each API and version that Kafka answered, and whether with an error.
    answered: BTreeSet<(&'static str, i16, bool)>,
}

impl Case {
    fn outcome(&self) -> &Outcome {
        self.outcome.get_or_init(|| {
            // Its topics exist by now, so a case that broke off cannot run again for the coverage test.
            let broken = || Outcome { differences: vec!["the case panicked".into()], ..Outcome::default() };
            catch_unwind(|| self.play()).unwrap_or_else(|_| broken())
        })
    }

    fn play(&self) -> Outcome {
        let (mut outcome, mut places) = (Outcome::default(), BTreeSet::new());
        let rounds = self.subjects.iter().map(|api| Message::request(api).versions().len()).max();
        for age in 0..rounds.unwrap_or(1) as i16 {
            let prefix = format!("{}{age}", self.name.replace('_', "-"));
            let [real, fake] = [Side::real(), &Side::fake()].map(|side| {
                let mut run = Run::new(side, prefix.clone(), self.subjects, age);
                (self.script)(&mut run);
                run.exchanges
            });
            let new = compare(&real, &fake).into_iter().filter(|found| places.insert(found.place.clone()));
            outcome.differences.extend(new.map(|found| found.description));
            for exchange in real.iter().filter(|exchange| exchange.reply["Closed"] != true) {
                let codes = error_codes(&exchange.reply);
                let failed = codes.iter().any(|code| *code != 0);
                let succeeded = !failed || codes.iter().filter(|code| **code == 0).count() > 1;
                outcome.answered.extend(failed.then_some((exchange.api, exchange.version, true)));
                outcome.answered.extend(succeeded.then_some((exchange.api, exchange.version, false)));
            }
        }
        outcome
    }
}

fn verdict(faults: &[String]) -> Result<(), Failed> {
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

/// Every version of every API that the fake advertises must have succeeded, and every API must have failed.
fn coverage(cases: &[Case]) -> Result<(), Failed> {
    let answered: BTreeSet<_> = cases.iter().flat_map(|case| &case.outcome().answered).collect();
    let advertised = link::Link::open(&Side::fake().plaintext).ask("ApiVersions", 0, &json!({}));
    let mut gaps = Vec::new();
    for key in advertised["ApiKeys"].as_array().unwrap() {
        let api = Message::api(key["ApiKey"].as_i64().unwrap() as i16).unwrap();
        let untried =
            Message::request(api).versions().filter(|version| !answered.contains(&(api, *version, false)));
        gaps.extend(untried.map(|version| format!("no case has {api} v{version} succeed")));
        if !answered.iter().any(|(other, _, failed)| *other == api && *failed) && !NEVER_FAIL.contains(&api) {
            gaps.push(format!("no case has {api} fail"));
        }
    }
    verdict(&gaps)
}

/// A running broker has no error to give for these.
const NEVER_FAIL: [&str; 2] = ["GetTelemetrySubscriptions", "ListGroups"];

fn main() -> ExitCode {
    let cases: &[Case] = cases::all().leak();
    let mut trials: Vec<_> =
        cases.iter().map(|case| Trial::test(case.name, || verdict(&case.outcome().differences))).collect();
    trials.push(Trial::test("every_advertised_api_is_covered", || coverage(cases)));

    let mut arguments = Arguments::from_args();
    // Cases mostly wait for the real broker.
    arguments.test_threads.get_or_insert(6);
    let needing_kafka = trials.into_iter().map(|trial| trial.with_ignored_flag(true));
    libtest_mimic::run(&arguments, needing_kafka.collect()).exit_code()
}
