//! The arguments of steps that wait, or that hold other steps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Step;
use crate::scenario::{Share, is_default};

/// A condition. Progress is read from the target's log, not from the migrator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Wait {
    /// The target has every record that a reader of the source could see when the wait began.
    CaughtUp,
    /// The same, for the source topic of this name.
    Copied(String),
    /// The target has this much of what was written.
    Mirrored(Share),
    /// The target has this many more records than when the wait began.
    More(u32),
    /// The source has this many more records than when the wait began.
    Written(u32),
    /// Every fault has fired.
    Fired,
    /// A fault has fired since the last `heal`, or the mirror has caught up without. Optional faults then lapse.
    FiredOrCaughtUp,
    /// The group of this name stands at the right record on the target, in every partition.
    Synced(String),
    /// DescribeProducers shows that the target remembers no producer of the topic of this name.
    Forgotten(String),
    /// `cutover status` gives a topic this state.
    State(TopicState),
}

/// A topic's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicState {
    /// The topic.
    pub topic: String,
    /// One of filling, mirroring, paused, failed, sealing and promoted.
    pub is: String,
    /// Phrases that its status must then hold. The words of one stand in one line, in any order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub saying: Vec<String>,
}

/// A step, and what it says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Saying {
    /// The step.
    pub step: Box<Step>,
    /// Phrases that its report or error must hold. The words of one stand in one line, in any order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub saying: Vec<String>,
}

/// A command that dies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Killed {
    /// The command.
    pub step: Box<Step>,
    /// The step of promotion at whose start it dies. Without this, a `fault` must kill it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<String>,
    /// It may finish first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

/// Steps that run several times.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repeat {
    /// How often.
    pub times: u32,
    /// The steps.
    pub steps: Vec<Step>,
}
