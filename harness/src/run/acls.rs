//! Creates a scenario's ACLs.

use cutover_wire::acl::{self, Resource, ResourceKind};

use super::Run;
use crate::Result;
use crate::scenario::{Acl, Side};

impl Run<'_> {
    pub(super) async fn grant(&self, side: Side, acls: &[Acl]) -> Result<()> {
        let entries: Vec<_> = acls.iter().flat_map(entries).collect();
        if !entries.is_empty() {
            self.admin(side).cluster.create_acls(&entries).await?;
        }
        Ok(())
    }
}

fn entries(acl: &Acl) -> Vec<acl::Acl> {
    let named = [
        (ResourceKind::Topic, &acl.topics),
        (ResourceKind::Group, &acl.groups),
        (ResourceKind::TransactionalId, &acl.transactional_ids),
    ];
    let named = named.into_iter().flat_map(|(kind, names)| {
        names.iter().map(move |name| match name.strip_suffix('*').filter(|prefix| !prefix.is_empty()) {
            Some(prefix) => Resource { prefixed: true, ..Resource::named(kind, prefix) },
            None => Resource::named(kind, name),
        })
    });
    let mut entries = Vec::new();
    for resource in named.chain(acl.cluster.then(Resource::cluster)) {
        entries.extend(acl.allow.iter().map(|&it| acl::Acl::allow(&acl.principal, it, resource.clone())));
        entries.extend(acl.deny.iter().map(|&it| acl::Acl::deny(&acl.principal, it, resource.clone())));
    }
    entries
}
