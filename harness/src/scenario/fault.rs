//! What the network does to the migrator. The workload is never affected.

use cutover_migrator::link::{ByteRate, Period};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Side, is_default};

/// Lies in wait for a request. A fault that never fires fails its scenario.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// The cluster that the request goes to.
    pub cluster: Side,
    /// The kind of request.
    pub request: RequestKind,
    /// For `produce`: only a request with records for this topic.
    #[serde(default, skip_serializing_if = "is_default")]
    pub topic: Option<String>,
    /// Whose request: a mirror's name, or `operator` for the commands. The default is any mirror's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of: Option<String>,
    /// How many such requests pass first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip: u32,
    /// How many are hit. The default is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub times: Option<u32>,
    /// What happens to the request or its reply.
    pub effect: Effect,
    /// What happens to its sender at that moment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signal: Option<Signal>,
    /// It need not fire.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

/// A kind of request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the other names are those of Kafka's APIs")]
pub enum RequestKind {
    /// Any request but the handshake.
    Any,
    /// A write to one of the scenario's topics: records, or filler.
    Produce,
    /// A write to any other topic, which is the migrator's own state.
    State,
    /// WriteTxnMarkers, which pads holes.
    Markers,
    Fetch,
    ListOffsets,
    Metadata,
    CreateTopics,
    DeleteRecords,
    AlterConfigs,
    CreateAcls,
    OffsetCommit,
    JoinGroup,
    Heartbeat,
}

/// What happens to a request or its reply.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The connection closes before the broker sees the request.
    LoseRequest,
    /// The broker gets the request only at `heal`, even if its sender has gone by then.
    HoldRequest,
    /// The broker acts, and the connection closes in place of the reply.
    LoseReply,
    /// The broker acts, and the connection closes halfway through the reply.
    CutReply,
    /// The broker acts, and the connection stays silent until `heal`.
    HoldReply,
    /// The broker acts, and the reply comes this much later.
    LateReply(Period),
}

/// A signal to a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Signal {
    /// SIGKILL.
    Kill,
    /// SIGSTOP, until `thaw`.
    Freeze,
}

/// Changes the path to a cluster until `heal`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// The cluster at the far end.
    pub cluster: Side,
    /// Whose path: a mirror's name, or `operator` for the commands. The default is every mirror's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of: Option<String>,
    /// Added to every round trip.
    #[serde(default, skip_serializing_if = "is_default")]
    pub latency: Option<Period>,
    /// The limit of each connection, each way.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bandwidth: Option<ByteRate>,
    /// Connections are accepted, and nothing passes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partitioned: bool,
}
