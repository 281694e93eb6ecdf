//! Fits a scenario to another link: where its topics go, and what can then be expected.

use cutover_migrator::catalog::Catalog;
use cutover_migrator::link::{LinkConfig, OffsetsMode, SyncOptions};
use cutover_wire::cluster::{Metadata, Topic};

use super::{Accept, Commit, Consume, Move, Produce, Scenario, Share, Side, Step};
use crate::checker::Check;

impl Scenario {
    /// The same clusters and steps under `link`. Its addresses and credentials are dropped unread, and so are
    /// its time limits, which a rehearsal shortens.
    #[must_use]
    pub fn with_link(mut self, link: &LinkConfig) -> Self {
        let LinkConfig { source, target, lease, request_timeout, sync, .. } = LinkConfig::default();
        let sync =
            SyncOptions { groups_every: sync.groups_every, settings_every: sync.settings_every, ..link.sync };
        self.link = LinkConfig { source, target, lease, request_timeout, sync, ..link.clone() };

        let topics = self.source.topics.keys().map(|name| {
            let topic = Topic {
                name: name.as_str().into(),
                id: uuid::Uuid::nil(),
                internal: false,
                partitions: vec![],
            };
            (topic.name.clone(), topic.into())
        });
        let catalog = Catalog::new(link, &Metadata { topics: topics.collect(), ..Metadata::default() });
        let mut steps = std::mem::take(&mut self.steps);
        steps.retain_mut(|step| self.follow(step, &catalog));
        self.steps = steps;
        for (name, topic) in &mut self.source.topics {
            let destination = catalog.target_of(name).map(|linked| &linked.name);
            topic.stays = destination.is_none();
            topic.becomes = destination.filter(|destination| *destination != name).cloned();
        }
        self.expect_offsets(&catalog);
        self.drain_merges(&catalog);
        self
    }

    /// Points a step at the new name of its target topic. False if the link leaves its topic or group behind.
    fn follow(&self, step: &mut Step, catalog: &Catalog) -> bool {
        let topic = match step {
            Step::Produce(Produce { cluster: Side::Target, topic, .. }) => topic,
            Step::Inspect(it) if it.cluster == Side::Target => &mut it.topic,
            Step::Move(Move { group: Some(group) })
            | Step::Consume(Consume { cluster: Side::Target, group, .. }) => {
                let mut topics = self.source.groups.get(group).into_iter().flat_map(|group| &group.topics);
                return self.link.includes_group(group)
                    && topics.any(|topic| catalog.target_of(topic).is_some());
            }
            _ => return true,
        };
        let origin =
            self.source.topics.iter().find(|(name, shape)| shape.becomes.as_ref().unwrap_or(name) == topic);
        let Some((origin, _)) = origin else { return true };
        catalog.target_of(origin).inspect(|linked| topic.clone_from(&linked.name)).is_some()
    }

    /// Expects parity wherever the link promises it, and accepts translation where promotion would ask.
    fn expect_offsets(&mut self, catalog: &Catalog) {
        let (mut promised, mut asks) = (false, false);
        for name in Vec::from_iter(self.source.topics.keys().cloned()) {
            let Some(linked) = catalog.target_of(&name) else { continue };
            let closes_holes = linked.offsets == OffsetsMode::Auto && self.has_holes(&name);
            let spared = self.except.entry(name).or_default();
            spared.retain(|check| *check != Check::OffsetParity);
            if closes_holes || linked.offsets == OffsetsMode::Translated || !linked.follows_log_start {
                spared.push(Check::OffsetParity);
            } else {
                promised = true;
            }
            asks |= closes_holes;
        }
        self.except.retain(|_, spared| !spared.is_empty());

        let moves_groups = self.steps.iter().any(|step| match step {
            Step::Move(it) => !self.groups_moved_by(it).is_empty(),
            _ => false,
        });
        if let Some(expect) = &mut self.expect {
            expect.retain(|&check| {
                check != Check::OffsetParity && (moves_groups || check != Check::GroupsResumeExactly)
            });
            expect.extend(promised.then_some(Check::OffsetParity));
        }
        for step in &mut self.steps {
            if let Step::Promote(scope) | Step::Verify(scope) = step {
                scope.accept.retain(|accept| *accept != Accept::TranslatedOffsets);
                scope.accept.extend(asks.then_some(Accept::TranslatedOffsets));
            }
        }
    }

    fn has_holes(&self, topic: &str) -> bool {
        let makes_some = |step: &Step| match step {
            Step::Compact(name) => name == topic,
            Step::Produce(it) if it.topic == topic && it.cluster == Side::Source => {
                it.transaction.is_some()
                    || it.writes.as_ref().is_some_and(|writes| writes.transactions.is_some())
            }
            _ => false,
        };
        self.source.topics[topic].writes.transactions.is_some()
            || self.all_steps().into_iter().any(makes_some)
    }

    /// A group resumes exactly in a merge only once it has read all that is merged.
    fn drain_merges(&mut self, catalog: &Catalog) {
        let Some(at) = self.steps.iter().position(|step| matches!(step, Step::Promote(_))) else { return };
        let is_merged = |topic: &String| catalog.target_of(topic).is_some_and(|linked| linked.merge);
        for (group, _) in self.source.groups.iter().filter(|(_, group)| group.topics.iter().any(is_merged)) {
            let drain = Step::Commit(Commit { group: group.clone(), consumed: Share::ALL });
            if !self.steps.contains(&drain) {
                self.steps.insert(at, drain);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCENARIO: &str = "
source:
  topics: { plain: {}, paid: { writes: { transactions: { records: 5 } } } }
  groups: { g: { topics: [plain] } }
steps:
  - promote: {}
  - move: { group: g }
  - produce: { cluster: target, topic: plain, records: 1 }
expect: [offset-parity, groups-resume-exactly]
";

    fn under(link: &str) -> Scenario {
        let link = cutover_migrator::yaml::parse(link, "link").unwrap();
        Scenario::parse(SCENARIO, "s".as_ref()).unwrap().with_link(&link)
    }

    fn steps(scenario: &Scenario) -> Vec<String> {
        scenario.steps.iter().map(Step::to_string).collect()
    }

    #[test]
    fn steps_follow_a_renamed_topic_and_the_addresses_are_gone() {
        let scenario = under("{source: 'prod:9092', routes: [{prefix: eu.}]}");
        assert_eq!(scenario.source.topics["plain"].becomes.as_deref(), Some("eu.plain"));
        assert!(steps(&scenario)[2].contains("eu.plain") && !scenario.to_yaml().unwrap().contains("prod:"));
    }

    #[test]
    fn parity_is_expected_exactly_where_the_mode_promises_it() {
        let auto = under("{}");
        assert_eq!(
            (Vec::from_iter(auto.except.keys()), steps(&auto)[0].contains("translated")),
            (vec![&"paid".into()], true)
        );
        let identical =
            auto.with_link(&LinkConfig { offsets: OffsetsMode::Identical, ..LinkConfig::default() });
        assert!(identical.except.is_empty() && steps(&identical)[0] == "promote: {}");
        assert_eq!(under("offsets: translated").expect.unwrap(), [Check::GroupsResumeExactly]);
    }

    #[test]
    fn steps_about_what_stays_behind_are_dropped() {
        let scenario = under("topics: paid");
        assert!(scenario.source.topics["plain"].stays);
        assert_eq!((scenario.steps.len(), scenario.expect), (1, Some(Vec::new())));
    }
}
