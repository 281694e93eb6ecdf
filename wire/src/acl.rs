//! Access control entries, and how a broker judges by them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Declares an enum whose variants have Kafka's names and codes.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $code:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[allow(missing_docs, reason = "the names are Kafka's")]
        pub enum $name { $($variant = $code),* }

        impl $name {
            pub(crate) fn from_code(code: i8) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(self, f)
            }
        }
    };
}

coded! {
    /// What an entry is about.
    ResourceKind { Topic = 2, Group = 3, Cluster = 4, TransactionalId = 5, DelegationToken = 6, User = 7 }
}

coded! {
    /// What an entry allows or denies.
    Operation {
        All = 2, Read = 3, Write = 4, Create = 5, Delete = 6, Alter = 7, Describe = 8, ClusterAction = 9,
        DescribeConfigs = 10, AlterConfigs = 11, IdempotentWrite = 12, CreateTokens = 13, DescribeTokens = 14,
        TwoPhaseCommit = 15,
    }
}

impl Operation {
    /// Whether being allowed this also allows `other`.
    pub fn implies(self, other: Self) -> bool {
        use Operation::*;
        self == other
            || matches!(
                (self, other),
                (All, _) | (Read | Write | Delete | Alter, Describe) | (AlterConfigs, DescribeConfigs)
            )
    }
}

/// One named thing, all things whose names share a prefix, or with the name `*` all things of a kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Resource {
    /// Its kind.
    pub kind: ResourceKind,
    /// Its name, or the prefix.
    pub name: String,
    /// Whether `name` is a prefix.
    pub prefixed: bool,
}

impl Resource {
    /// The one thing of this kind and name.
    pub fn named(kind: ResourceKind, name: &str) -> Self {
        Self { kind, name: name.to_owned(), prefixed: false }
    }

    /// One topic.
    pub fn topic(name: &str) -> Self {
        Self::named(ResourceKind::Topic, name)
    }

    /// One group.
    pub fn group(name: &str) -> Self {
        Self::named(ResourceKind::Group, name)
    }

    /// The cluster itself.
    pub fn cluster() -> Self {
        Self::named(ResourceKind::Cluster, "kafka-cluster")
    }

    /// What the names that it stands for start with, or `None` if it stands for one name.
    pub fn prefix(&self) -> Option<&str> {
        if self.prefixed { Some(&self.name) } else { (self.name == "*").then_some("") }
    }

    /// Whether it stands for the thing of its kind that is called `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.prefix().map_or(self.name == name, |prefix| name.starts_with(prefix))
    }

    /// Whether it stands for everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.kind == other.kind
            && match other.prefix() {
                None => self.matches(&other.name),
                Some(theirs) => self.prefix().is_some_and(|ours| theirs.starts_with(ours)),
            }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ResourceKind::Cluster => return f.write_str("the cluster"),
            ResourceKind::Topic => "topic",
            ResourceKind::Group => "group",
            ResourceKind::TransactionalId => "transactional id",
            ResourceKind::DelegationToken => "delegation token",
            ResourceKind::User => "user",
        };
        write!(f, "{kind} {}{}", self.name, if self.prefixed { "*" } else { "" })
    }
}

/// One access control entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Acl {
    /// What it is about.
    pub resource: Resource,
    /// Whom it is about, such as `User:billing`.
    pub principal: String,
    /// What they may or may not do.
    pub operation: Operation,
    /// The client address that it holds for, or `*`.
    pub host: String,
    /// It denies. A denial beats any allowance.
    pub deny: bool,
}

impl Acl {
    /// The principal that stands for everyone.
    pub const EVERYONE: &str = "User:*";

    /// Allows `principal` to do `operation`, from any host.
    pub fn allow(principal: &str, operation: Operation, resource: Resource) -> Self {
        Self { resource, principal: principal.to_owned(), operation, host: "*".to_owned(), deny: false }
    }

    /// Denies it.
    pub fn deny(principal: &str, operation: Operation, resource: Resource) -> Self {
        Self { deny: true, ..Self::allow(principal, operation, resource) }
    }

    /// Whether this entry allows or denies what `wanted` asks for. The hosts are not compared.
    pub fn bears_on(&self, wanted: &Self) -> bool {
        let operation = match self.deny {
            true => [Operation::All, wanted.operation].contains(&self.operation),
            false => self.operation.implies(wanted.operation),
        };
        operation
            && [Self::EVERYONE, &wanted.principal].contains(&self.principal.as_str())
            && self.resource.covers(&wanted.resource)
    }
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.deny { "deny" } else { "allow" };
        write!(f, "{verb} {} {} on {}", self.principal, self.operation, self.resource)?;
        if self.host == "*" { Ok(()) } else { write!(f, " from {}", self.host) }
    }
}
