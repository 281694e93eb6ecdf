//! Access control lists, judged as Kafka's `StandardAuthorizer` judges them.

use std::collections::BTreeSet;

/// What a principal does to a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
#[allow(missing_docs, reason = "these are Kafka's own names")]
pub enum Operation {
    All = 2,
    Read,
    Write,
    Create,
    Delete,
    Alter,
    Describe,
    ClusterAction,
    DescribeConfigs,
    AlterConfigs,
    IdempotentWrite,
    CreateTokens,
    DescribeTokens,
    TwoPhaseCommit,
}

/// What an operation is done to. The name `*` stands for every resource of its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource<'a> {
    /// A topic, by name.
    Topic(&'a str),
    /// A group, by id.
    Group(&'a str),
    /// The cluster as a whole.
    Cluster,
    /// A transactional id.
    TransactionalId(&'a str),
}

pub(crate) const ANY: i8 = 1;
pub(crate) const MATCH: i8 = 2;
pub(crate) const LITERAL: i8 = 3;
pub(crate) const PREFIXED: i8 = 4;
pub(crate) const DENY: i8 = 2;
pub(crate) const ALLOW: i8 = 3;
pub(crate) const CLUSTER_TYPE: i8 = 4;
pub(crate) const CLUSTER_NAME: &str = "kafka-cluster";

impl<'a> Resource<'a> {
    fn type_and_name(self) -> (i8, &'a str) {
        match self {
            Self::Topic(name) => (2, name),
            Self::Group(name) => (3, name),
            Self::Cluster => (CLUSTER_TYPE, CLUSTER_NAME),
            Self::TransactionalId(name) => (5, name),
        }
    }

    /// The operations that mean something for this type of resource.
    pub(crate) fn operations(self) -> &'static [Operation] {
        use Operation::*;
        match self {
            Self::Topic(_) => &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs],
            Self::Group(_) => &[Read, Delete, Describe, DescribeConfigs, AlterConfigs],
            Self::Cluster => {
                &[Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite]
            }
            Self::TransactionalId(_) => &[Write, Describe, TwoPhaseCommit],
        }
    }
}

/// One access rule.
///
/// ```
/// use fakebroker::{Acl, Cluster, Operation, Resource};
///
/// let cluster = Cluster::builder().user("billing", "secret").enforce_acls().start()?;
/// cluster.add_acl(Acl::allow("User:billing", Operation::Read, Resource::Topic("orders-")).prefixed());
/// assert_eq!(cluster.acls().len(), 1);
/// # Ok::<(), fakebroker::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Acl {
    pub(crate) resource_type: i8,
    pub(crate) name: String,
    pub(crate) pattern: i8,
    pub(crate) principal: String,
    pub(crate) host: String,
    pub(crate) operation: i8,
    pub(crate) permission: i8,
}

impl Acl {
    /// Lets `principal`, such as `User:alice` or `User:*`, do `operation` to `resource` from any host.
    pub fn allow(principal: impl Into<String>, operation: Operation, resource: Resource<'_>) -> Self {
        let (resource_type, name) = resource.type_and_name();
        Self {
            resource_type,
            name: name.to_owned(),
            pattern: LITERAL,
            principal: principal.into(),
            host: "*".to_owned(),
            operation: operation as i8,
            permission: ALLOW,
        }
    }

    /// Forbids it, whatever else allows it.
    pub fn deny(principal: impl Into<String>, operation: Operation, resource: Resource<'_>) -> Self {
        Self { permission: DENY, ..Self::allow(principal, operation, resource) }
    }

    /// Covers every resource whose name starts with this one's.
    #[must_use]
    pub fn prefixed(self) -> Self {
        Self { pattern: PREFIXED, ..self }
    }

    fn covers(&self, name: &str) -> bool {
        match self.pattern {
            PREFIXED => name.starts_with(&self.name),
            _ => self.name == name || self.name == "*",
        }
    }

    fn applies_to(&self, identity: &Identity, operation: Operation) -> bool {
        use Operation::*;
        let is = |candidate: Operation| self.operation == candidate as i8;
        let implied = match operation {
            Describe => [Read, Write, Delete, Alter].into_iter().any(is),
            DescribeConfigs => is(AlterConfigs),
            _ => false,
        };
        (self.principal == identity.principal || self.principal == "User:*")
            && (self.host == identity.host || self.host == "*")
            && (is(All) || is(operation) || (implied && self.permission == ALLOW))
    }
}

/// Who is asking, and from where.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    pub principal: String,
    pub host: String,
}

/// Selects ACLs to describe or delete. `None` and [`ANY`] match everything.
pub(crate) struct Filter<'a> {
    pub resource_type: i8,
    pub name: Option<&'a str>,
    pub pattern: i8,
    pub principal: Option<&'a str>,
    pub host: Option<&'a str>,
    pub operation: i8,
    pub permission: i8,
}

impl Filter<'_> {
    pub fn matches(&self, acl: &Acl) -> bool {
        let code = |wanted: i8, actual: i8| wanted == ANY || wanted == actual;
        let name = match self.pattern {
            MATCH => self.name.is_none_or(|name| acl.covers(name)),
            pattern => code(pattern, acl.pattern) && self.name.is_none_or(|name| name == acl.name),
        };
        name && code(self.resource_type, acl.resource_type)
            && code(self.operation, acl.operation)
            && code(self.permission, acl.permission)
            && self.principal.is_none_or(|principal| principal == acl.principal)
            && self.host.is_none_or(|host| host == acl.host)
    }
}

#[derive(Default)]
pub(crate) struct Authorizer {
    pub enforced: bool,
    pub allow_if_no_acl: bool,
    pub super_users: BTreeSet<String>,
    pub acls: BTreeSet<Acl>,
}

impl Authorizer {
    pub fn allows(&self, identity: &Identity, operation: Operation, resource: Resource<'_>) -> bool {
        if !self.enforced || self.super_users.contains(&identity.principal) {
            return true;
        }
        let (resource_type, name) = resource.type_and_name();
        let covering =
            || self.acls.iter().filter(|acl| acl.resource_type == resource_type && acl.covers(name));
        // DENY sorts before ALLOW, and wins.
        match covering().filter(|acl| acl.applies_to(identity, operation)).map(|acl| acl.permission).min() {
            Some(permission) => permission == ALLOW,
            None => self.allow_if_no_acl && covering().next().is_none(),
        }
    }

    /// Whether there is some topic that `identity` may write to, which is enough for a producer id.
    pub fn allows_some_write(&self, identity: &Identity) -> bool {
        let may_write = |name| self.allows(identity, Operation::Write, Resource::Topic(name));
        may_write("*") || self.acls.iter().any(|acl| may_write(&acl.name))
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::{Describe, Read, Write};
    use super::Resource::Topic;
    use super::*;

    fn allows(acls: &[Acl], allow_if_no_acl: bool, operation: Operation, topic: &str) -> bool {
        let acls = acls.iter().cloned().collect();
        let identity = Identity { principal: "User:a".into(), host: "127.0.0.1".into() };
        Authorizer { enforced: true, allow_if_no_acl, acls, ..Authorizer::default() }.allows(
            &identity,
            operation,
            Topic(topic),
        )
    }

    #[test]
    fn a_wildcard_deny_beats_an_allow_but_does_not_take_away_describe() {
        let acls = [Acl::allow("User:a", Write, Topic("t")), Acl::deny("User:*", Write, Topic("*"))];
        assert!(!allows(&acls, false, Write, "t"));
        assert!(allows(&acls, false, Describe, "t"));
    }

    #[test]
    fn the_first_acl_on_a_topic_ends_open_access_to_it() {
        let acls = [Acl::allow("User:b", Write, Topic("t-")).prefixed()];
        assert!(!allows(&acls, true, Read, "t-1"));
        assert!(allows(&acls, true, Read, "u"));
    }
}
