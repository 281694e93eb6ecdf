//! What a promotion did, or would do.

use serde::Serialize;

use crate::Result;
use crate::acls::Acl;
use crate::groups::GroupSync;
use crate::replay::OffsetRange;
use crate::state::{Promotion, StateLog};
use crate::survey::{Survey, TopicState};
use crate::verify::OffsetRelation;

/// The result of [`promote`](super::promote).
#[derive(Clone, Debug, Default, Serialize)]
pub struct PromotionReport {
    /// Whether every topic is now promoted.
    pub promoted: bool,
    /// Why the wave is refused, each with its fix.
    pub refusals: Vec<String>,
    /// What a promotion that starts now has to wait for.
    pub waits_for: Vec<String>,
    /// What deserves a look, and stops nothing.
    pub warnings: Vec<String>,
    /// The wave, by name on the target.
    pub topics: Vec<PromotedTopic>,
    /// The groups that read it.
    pub groups: Vec<GroupSync>,
    /// The ACLs that deny writes on the source.
    pub fence: Vec<Acl>,
    /// The ACLs that let the applications write on the target.
    pub write_acls: Vec<Acl>,
}

/// One topic of a wave.
#[derive(Clone, Debug, Serialize)]
pub struct PromotedTopic {
    /// Its name on the target.
    pub topic: String,
    /// Its state afterwards.
    pub state: TopicState,
    /// How its offsets relate to the source's. It is not judged again once promoted.
    pub offsets: Option<OffsetRelation>,
    /// The offsets still to be copied.
    pub lag: u64,
    /// The offsets that no verification has passed yet.
    pub unverified: u64,
    /// What retention took before it was copied.
    pub lost: Vec<OffsetRange>,
    /// What reached the source after an earlier promotion.
    pub late: Vec<OffsetRange>,
    /// The final ends on both clusters.
    pub ends: Option<Promotion>,
}

impl PromotionReport {
    pub(super) fn new(survey: &Survey) -> Self {
        let topics = survey.topics.values().map(|topic| PromotedTopic {
            topic: topic.name.clone(),
            state: topic.state(),
            offsets: None,
            lag: topic.total_lag(),
            unverified: 0,
            lost: topic.lost(),
            late: topic.late(),
            ends: topic.promotion.clone(),
        });
        let promoted = survey.topics.values().all(|topic| topic.state() == TopicState::Promoted);
        Self { promoted, topics: topics.collect(), ..Self::default() }
    }

    pub(super) fn topic(&mut self, name: &str) -> &mut PromotedTopic {
        let index = self.topics.binary_search_by(|topic| topic.topic.as_str().cmp(name));
        &mut self.topics[index.expect("the report lists the whole wave")]
    }

    pub(super) fn conclude(&mut self, state: &StateLog) -> Result<()> {
        for topic in &mut self.topics {
            (topic.state, topic.lag, topic.unverified) = (TopicState::Promoted, 0, 0);
            topic.ends = state.get(&topic.topic)?;
        }
        self.promoted = true;
        Ok(())
    }
}
