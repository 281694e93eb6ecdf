//! The steps of a scenario.

mod clusters;
mod commands;
mod flow;

use std::fmt;

pub use clusters::*;
pub use commands::*;
pub use flow::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fault, Network, Produce, Side};

/// The name that `stop` takes for every producer in the background.
pub const PRODUCERS: &str = "producers";
/// The name that `stop` takes for every consumer in the background.
pub const CONSUMERS: &str = "consumers";
/// The name that faults take for whoever runs the commands.
pub const OPERATOR: &str = "operator";

/// One thing that happens. A step that fails ends its scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Writes records.
    Produce(Produce),
    /// Commits the open transaction of this name.
    CommitTransaction(String),
    /// Aborts the open transaction of this name.
    AbortTransaction(String),
    /// Runs a consumer of a group.
    Consume(Consume),
    /// Sets a group's offsets on the source.
    Commit(Commit),

    /// Starts a mirror process of this name. Several may run at once.
    Start(String),
    /// Ends `producers`, `consumers`, or the mirror of this name, in good order.
    Stop(String),
    /// Sends SIGKILL to the mirror of this name.
    Kill(String),
    /// Sends SIGSTOP to the mirror of this name.
    Freeze(String),
    /// Sends SIGCONT to the mirror of this name.
    Thaw(String),
    /// Waits for a condition.
    Wait(Wait),

    /// Creates a topic.
    CreateTopic(Create),
    /// Deletes a topic.
    DeleteTopic(TopicAt),
    /// Changes a topic's partition count or settings.
    AlterTopic(Alter),
    /// Moves the start of a source topic's log, as retention does.
    Trim(Trim),
    /// Waits until the log cleaner has been over the source topic of this name, writing records to roll its log.
    Compact(String),
    /// Drops the end of a source topic's log, as an unclean leader election does.
    Truncate(Truncate),
    /// Creates ACLs.
    Grant(Grant),
    /// Compares a topic with what it should be now.
    Inspect(Inspect),

    /// Sends SIGKILL to a broker.
    CrashBroker(BrokerAt),
    /// Starts a broker that has crashed.
    RestartBroker(BrokerAt),
    /// Gives every partition of a topic another leader.
    MoveLeaders(TopicAt),
    /// Gives every group of this cluster another coordinator.
    MoveCoordinators(Side),
    /// Lies in wait for a request.
    Fault(Fault),
    /// Slows or cuts the path to a cluster.
    Network(Network),
    /// Lets go of the requests and replies that are held for the mirror of this name.
    Release(String),
    /// Repairs the network, and lets go of every request and reply that is held.
    Heal,

    /// `cutover check`.
    Check,
    /// `cutover mirror --until-caught-up`.
    CatchUp,
    /// `cutover status`.
    Status,
    /// `cutover verify`.
    Verify(Scope),
    /// `cutover promote`.
    Promote(Scope),
    /// `cutover failover`.
    Failover(Scope),
    /// `cutover pause`.
    Pause(Scope),
    /// `cutover resume`.
    Resume(Scope),
    /// `cutover resync`.
    Resync(Scope),
    /// `cutover finish`.
    Finish,
    /// `cutover groups sync`.
    SyncGroups,
    /// `cutover groups move`.
    Move(Move),
    /// `cutover groups reset --to-datetime`, on the target.
    Reset(Reset),
    /// `cutover offsets translate`, for offsets all over the source topic of this name.
    Translate(String),

    /// A step that must be refused.
    Refused(Saying),
    /// A command that must find a cluster unreachable.
    Unreachable(Saying),
    /// A command that must succeed and say certain things.
    Reported(Saying),
    /// A command whose process gets SIGKILL.
    Killed(Killed),
    /// Runs steps several times.
    Repeat(Repeat),
    /// Runs several lists of steps at the same time.
    Together(Vec<Vec<Step>>),
}

/// What a step does to the brokers of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// This broker dies.
    Crash(u8),
    /// This broker comes back.
    Restart(u8),
    /// Every partition of this topic gets another leader.
    MoveLeaders(String),
    /// Every group gets another coordinator.
    MoveCoordinators,
}

impl Step {
    /// The steps directly inside this one.
    pub fn inner(&self) -> Vec<&Step> {
        match self {
            Self::Refused(Saying { step, .. })
            | Self::Unreachable(Saying { step, .. })
            | Self::Reported(Saying { step, .. })
            | Self::Killed(Killed { step, .. }) => vec![step],
            Self::Repeat(repeat) => repeat.steps.iter().collect(),
            Self::Together(lists) => lists.iter().flatten().collect(),
            _ => Vec::new(),
        }
    }

    /// What the step does to brokers, and to those of which cluster.
    pub fn disturbance(&self) -> Option<(Side, Disturbance)> {
        Some(match self {
            Self::CrashBroker(at) => (at.cluster, Disturbance::Crash(at.broker)),
            Self::RestartBroker(at) => (at.cluster, Disturbance::Restart(at.broker)),
            Self::MoveLeaders(at) => (at.cluster, Disturbance::MoveLeaders(at.topic.clone())),
            Self::MoveCoordinators(side) => (*side, Disturbance::MoveCoordinators),
            _ => return None,
        })
    }
}

/// One line, much as it stands in a file.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_string(self).map_err(|_| fmt::Error)?;
        let inside = json.strip_prefix('{').and_then(|json| json.strip_suffix('}')).unwrap_or(&json);
        f.write_str(&inside.replace("\":", ": ").replace(',', ", ").replace('"', ""))
    }
}
