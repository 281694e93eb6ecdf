//! Judges many requests against one cluster's ACLs without reading them all for each.

use std::collections::HashMap;

use cutover_wire::acl::{Acl, Resource, ResourceKind};

/// ACLs by the kind and the name or prefix of their resource.
pub(crate) struct Index<'a>(HashMap<(ResourceKind, &'a str), Vec<&'a Acl>>);

impl<'a> Index<'a> {
    pub fn new(acls: impl IntoIterator<Item = &'a Acl>) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for acl in acls {
            let resource = &acl.resource;
            index.entry((resource.kind, resource.prefix().unwrap_or(&resource.name))).or_default().push(acl);
        }
        Self(index)
    }

    /// The ACLs that cover all of `resource`.
    pub fn about<'s>(&'s self, resource: &'s Resource) -> impl Iterator<Item = &'s Acl> {
        let index: &HashMap<(ResourceKind, &'s str), Vec<&'s Acl>> = &self.0;
        let prefixes = (0..=resource.name.len()).filter_map(|length| resource.name.get(..length));
        let found = prefixes.filter_map(move |prefix| index.get(&(resource.kind, prefix))).flatten();
        found.copied().filter(|acl| acl.resource.covers(resource))
    }

    /// Whether any ACL covers `resource`.
    pub fn governs(&self, resource: &Resource) -> bool {
        self.about(resource).next().is_some()
    }

    /// The ACL that denies `wanted` from every host, if there is one.
    pub fn denial<'s>(&'s self, wanted: &'s Acl) -> Option<&'s Acl> {
        self.about(&wanted.resource).find(|acl| acl.deny && acl.host == "*" && acl.bears_on(wanted))
    }

    /// Whether `wanted` is allowed, from some host at least.
    pub fn allows(&self, wanted: &Acl) -> bool {
        self.denial(wanted).is_none()
            && self.about(&wanted.resource).any(|acl| !acl.deny && acl.bears_on(wanted))
    }
}
