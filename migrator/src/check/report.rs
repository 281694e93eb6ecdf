//! What `check` finds.

use cutover_wire::acl::{Acl, ResourceKind};
use serde::{Deserialize, Serialize};

use crate::disk::Outlook;
use crate::link::OffsetsMode;
use crate::settings::Values;

/// The plan, and what stands in its way.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// No finding is an error.
    pub passed: bool,
    /// The source, if it was reached.
    pub source: Option<ClusterSummary>,
    /// The target, if it was reached.
    pub target: Option<ClusterSummary>,
    /// The topics that the target gets.
    pub topics: Vec<TopicPlan>,
    /// The groups that have commits on them.
    pub groups: Vec<String>,
    /// How much there is to copy, and how much room.
    pub disk: Outlook,
    /// The topics that someone has to create, where the link may not.
    pub to_create: Vec<TopicToCreate>,
    /// Errors first.
    pub findings: Vec<Finding>,
}

/// One end of the link.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterSummary {
    /// The cluster's id.
    pub id: String,
    /// How many brokers it advertises.
    pub brokers: usize,
    /// The `security.protocol` in use.
    pub protocol: &'static str,
    /// Who we are there, under the brokers' default mapping rules.
    pub principal: Option<String>,
}

/// What will become of one target topic.
#[derive(Clone, Debug, Serialize)]
pub struct TopicPlan {
    /// Its name on the target.
    pub name: String,
    /// Its source topics.
    pub sources: Vec<String>,
    /// What the mirror does with it first.
    pub action: Action,
    /// Its partition count.
    pub partitions: i32,
    /// Its replication factor.
    pub replication_factor: i16,
    /// Its offsets mode.
    pub offsets: OffsetsMode,
    /// How many source offsets are left to copy, holes included.
    pub offsets_to_copy: i64,
    /// The size of one replica on the source, if the source tells.
    pub bytes: Option<u64>,
    /// How many offsets of filler it starts with.
    pub filler: i64,
    /// How many of `offsets_to_copy` have no committed record.
    pub holes: i64,
    /// All of `offsets_to_copy` were read. If not, `holes` is an estimate from a sample.
    pub read_fully: bool,
    /// The overrides that it has once promoted.
    pub overrides: Values,
}

/// What the mirror does with a topic first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Creates it.
    Create,
    /// Takes the existing one.
    Adopt,
    /// Takes the existing one, and adds partitions.
    Grow,
    /// Goes on with the copy that it has begun.
    Continue,
    /// Nothing: it is promoted.
    Promoted,
    /// Nothing, until a finding is mended.
    Blocked,
}

/// A topic as someone else has to create it.
#[derive(Clone, Debug, Serialize)]
pub struct TopicToCreate {
    /// Its name.
    pub name: String,
    /// Its partition count.
    pub partitions: i32,
    /// Its replication factor.
    pub replication_factor: i16,
    /// Its overrides.
    pub configs: Values,
}

/// One thing that the operator should know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// What sort of thing it is. These names stay as they are.
    pub kind: Kind,
    /// The cluster that it is about.
    pub cluster: Side,
    /// The topic that it is about, by its name on that cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// The group that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// The ACL that is missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acl: Option<Acl>,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// The move cannot succeed as things stand.
    Error,
    /// It can, but someone should look.
    Warning,
    /// Part of the plan.
    Note,
}

/// One end of the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// The cluster that is copied.
    Source,
    /// The cluster that receives the copy.
    Target,
}

/// The sorts of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A broker cannot be reached.
    Unreachable,
    /// The listener, the CA, the mechanism or the credentials are wrong.
    LoginRefused,
    /// Both ends are one cluster.
    SameCluster,
    /// The link's name belongs to a link from another source.
    NameInUse,
    /// Cutover itself lacks a permission.
    MissingPermission,
    /// An application lacks a permission on the target.
    ApplicationPermission,
    /// The target enforces ACLs, and nothing says what the applications need.
    ApplicationsUndeclared,
    /// The source has ACLs, and the target enforces none.
    AclsNotEnforced,
    /// The link matches no topic, or names one that does not exist.
    NoSuchTopic,
    /// A partition cannot be asked.
    PartitionUnavailable,
    /// The target topic has more partitions than its source.
    MorePartitions,
    /// The target topic has fewer, and will be grown.
    FewerPartitions,
    /// The target topic holds records that the link did not write.
    TargetHoldsData,
    /// The topic is missing, and the link may not create it.
    TopicMissing,
    /// The target will not create the topic as a mirror needs it.
    TopicRefused,
    /// The copy has fewer replicas than the source.
    ReplicationFactor,
    /// Compacted topics would be merged without consent.
    CompactedMerge,
    /// Several topics become one.
    Merge,
    /// The target will not take a setting.
    SettingRefused,
    /// The target's defaults differ from the source's settings.
    SettingsDiffer,
    /// A setting belongs to the destination, and is not copied.
    SettingNotCopied,
    /// The target's disks are too small.
    DiskSpace,
    /// Part of the topic is only in tiered storage.
    TieredSource,
    /// A transaction is open on the source.
    OpenTransaction,
    /// The log starts above 0, so the copy starts with filler.
    Filler,
    /// The log has holes, so offsets will differ.
    Holes,
    /// The holes will be padded with markers.
    Markers,
    /// The source makes holes faster than they can be padded.
    HolesTooFast,
    /// Tombstones may expire before they are copied.
    TombstonesExpiring,
    /// A batch is larger than the target's limit.
    OversizedRecord,
    /// Records carry schema registry ids, and `_schemas` is not in the link.
    SchemaIds,
    /// A group already has members on the target.
    GroupActiveOnTarget,
    /// Client quotas are copied, or left for review.
    Quotas,
    /// SCRAM users have to be recreated.
    ScramUsers,
    /// A topic matches no route.
    NoRoute,
    /// A topic stays behind.
    Excluded,
}

impl Side {
    pub(super) fn error(self, kind: Kind, message: impl ToString, fix: impl ToString) -> Finding {
        let (message, fix) = (message.to_string(), fix.to_string());
        Finding {
            severity: Severity::Error,
            kind,
            cluster: self,
            topic: None,
            group: None,
            message,
            fix,
            acl: None,
        }
    }

    pub(super) fn warning(self, kind: Kind, message: impl ToString, fix: impl ToString) -> Finding {
        Finding { severity: Severity::Warning, ..self.error(kind, message, fix) }
    }

    pub(super) fn note(self, kind: Kind, message: impl ToString, fix: impl ToString) -> Finding {
        Finding { severity: Severity::Note, ..self.error(kind, message, fix) }
    }
}

impl Finding {
    pub(super) fn on(self, topic: &str) -> Self {
        Self { topic: Some(topic.to_owned()), ..self }
    }

    pub(super) fn lacking(self, acl: Acl) -> Self {
        let name = |kind| {
            (acl.resource.kind == kind)
                .then(|| acl.resource.name.clone() + if acl.resource.prefixed { "*" } else { "" })
        };
        Self { topic: name(ResourceKind::Topic), group: name(ResourceKind::Group), acl: Some(acl), ..self }
    }
}
