//! Built-in faults, to lay over any scenario that mirrors and then promotes.

use cutover_migrator::{Error, Result, yaml};
use indexmap::IndexMap;
use serde::Deserialize;

use super::{Killed, PRODUCERS, Produce, Rate, Scenario, Step, Wait, Writes};

const LIBRARY: &str = include_str!("library.yaml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    description: String,
    #[serde(default)]
    steps: Vec<Step>,
    #[serde(default)]
    kills_promotion_at: Vec<String>,
}

fn entries(topic: &str, copy: &str, mirror: &str) -> IndexMap<String, Entry> {
    let names = [("$topic", topic), ("$copy", copy), ("$mirror", mirror)];
    let text = names.iter().fold(LIBRARY.to_owned(), |text, (hole, name)| {
        text.replace(hole, &serde_json::Value::from(*name).to_string())
    });
    yaml::parse(&text, "the library of faults").expect("a test parses it")
}

/// The name and description of each fault that [`Scenario::with_fault`] takes.
pub fn built_in_faults() -> Vec<(String, String)> {
    entries("", "", "").into_iter().map(|(name, entry)| (name, entry.description)).collect()
}

impl Scenario {
    /// The same with a built-in fault, which strikes while the mirror runs, just before the producers stop.
    ///
    /// There is none if the fault needs more brokers than the scenario has.
    pub fn with_fault(&self, fault: &str) -> Result<Option<Self>> {
        let unfit = |lack| Error::Input(format!("scenario {} takes no fault: expected {lack}", self.name));
        let stop = Step::Stop(PRODUCERS.to_owned());
        let at = self.steps.iter().position(|step| *step == stop || matches!(step, Step::Promote(_)));
        let at = at.ok_or_else(|| unfit("a `promote` step"))?;
        let mirror = self.steps[..at].iter().enumerate().rev().find_map(|(index, step)| {
            let Step::Start(name) = step else { return None };
            let ends = [Step::Stop, Step::Kill, Step::Freeze].map(|end| end(name.clone()));
            (!self.steps[index..at].iter().any(|step| ends.contains(step))).then_some(name)
        });
        let mirror = mirror.ok_or_else(|| unfit("a mirror that runs until promotion"))?;
        let moved = self.source.topics.iter().filter(|(_, shape)| !shape.stays);
        let (topic, shape) =
            moved.max_by_key(|(_, shape)| shape.records).ok_or_else(|| unfit("a topic that moves"))?;

        let mut entries = entries(topic, shape.becomes.as_ref().unwrap_or(topic), mirror);
        let Some(entry) = entries.shift_remove(fault) else {
            let names = Vec::from_iter(entries.into_keys()).join(", ");
            return Err(Error::Input(format!("there is no fault `{fault}`: expected one of {names}")));
        };
        let moves_leaders = entry.steps.iter().any(|step| matches!(step, Step::MoveLeaders(_)));
        if moves_leaders
            && (self.target.broker_count() < 3
                || shape.replicas == Some(1) && self.target.topics.contains_key(topic))
        {
            return Ok(None);
        }

        let mut scenario = self.clone();
        scenario.name = format!("{}+{fault}", self.name);
        scenario.description = entry.description;
        let traffic = Produce {
            topic: topic.clone(),
            rate: Some(Rate(200)),
            writes: Some(Writes::default()),
            ..Produce::default()
        };
        let before = [Step::Produce(traffic), Step::Wait(Wait::More(1))];
        let after = [Step::Wait(Wait::Written(100)), Step::Wait(Wait::CaughtUp), stop];
        scenario.steps.splice(at..at, before.into_iter().chain(entry.steps).chain(after));
        scenario.steps.dedup_by(|a, b| a == b && matches!(a, Step::Stop(_)));

        let at = scenario.steps.iter().position(|step| matches!(step, Step::Promote(_)));
        let at = at.ok_or_else(|| unfit("a `promote` step"))?;
        let step = Box::new(scenario.steps[at].clone());
        let kill = |at| Step::Killed(Killed { step: step.clone(), at: Some(at), optional: false });
        scenario.steps.splice(at..at, entry.kills_promotion_at.into_iter().map(kill));
        Ok(Some(scenario))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scenario(steps: &str) -> Scenario {
        let text =
            format!("{{source: {{topics: {{'007': {{}}}}}}, target: {{brokers: 3}}, steps: [{steps}]}}");
        Scenario::parse(&text, "s".as_ref()).unwrap()
    }

    #[test]
    fn every_fault_gives_a_valid_scenario_file() {
        let plain = scenario("{start: 'a: b'}, {promote: {}}");
        for (fault, _) in built_in_faults() {
            let faulty = plain.with_fault(&fault).unwrap().unwrap();
            assert_eq!(Scenario::parse(&faulty.to_yaml().unwrap(), "s".as_ref()).unwrap(), faulty);
        }
    }

    #[test]
    fn a_scenario_without_a_running_mirror_is_refused() {
        let refusal =
            scenario("{start: m}, {stop: m}, {promote: {}}").with_fault("mirror-killed").unwrap_err();
        assert!(refusal.to_string().ends_with("expected a mirror that runs until promotion"));
    }
}
