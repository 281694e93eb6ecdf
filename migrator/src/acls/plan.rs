//! Which ACLs the target gets, and when. Nothing here talks to a cluster.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::acl::{Acl, Operation, Resource, ResourceKind};

use super::fence::is_fence;
use crate::link::{Application, Filter};
use crate::routing::Destination;
use crate::{LinkConfig, catalog};

/// What could change a mirror's records, partitions or held settings.
const CHANGING: [Operation; 5] =
    [Operation::All, Operation::Write, Operation::Delete, Operation::Alter, Operation::AlterConfigs];
/// What is left of `All` without them.
const HARMLESS: [Operation; 3] = [Operation::Read, Operation::Describe, Operation::DescribeConfigs];

/// The ACLs that the target has once every topic is promoted.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub acls: BTreeSet<Acl>,
    /// The link's topics on the target.
    topics: BTreeSet<String>,
    /// Who the mirror is on the target.
    mirror: Option<String>,
}

impl Plan {
    /// `routed` gives the target's name for each source topic of the link.
    pub fn new(
        config: &LinkConfig,
        source: &BTreeSet<Acl>,
        routed: &BTreeMap<String, String>,
        mirror: Option<String>,
    ) -> Self {
        let mut names = Names { config, routed, known: BTreeMap::new() };
        let source = Vec::from_iter(
            source.iter().filter(|acl| !is_fence(acl) && acl.operation != Operation::ClusterAction),
        );
        let whole_cluster = config.topics.include == Filter::default().include;
        // A link for some topics has no business with the rest of a shared cluster's users.
        let mut concerned = BTreeSet::from([Acl::EVERYONE]);
        for acl in source.iter().filter(|acl| acl.resource.kind == ResourceKind::Topic) {
            if !names.on_target(&acl.resource).is_empty() {
                concerned.insert(&acl.principal);
            }
        }
        let mut acls = BTreeSet::new();
        for acl in source.iter().filter(|acl| whole_cluster || concerned.contains(&*acl.principal)) {
            let principal = config.target_principal(&acl.principal);
            let copy = |resource: &Resource| Acl {
                resource: resource.clone(),
                principal: principal.clone(),
                ..(*acl).clone()
            };
            acls.extend(names.on_target(&acl.resource).iter().map(copy));
        }
        for need in config.applications.iter().flat_map(needs) {
            acls.extend(
                names
                    .on_target(&need.resource)
                    .iter()
                    .map(|resource| Acl { resource: resource.clone(), ..need.clone() }),
            );
        }
        Self { acls, topics: routed.values().cloned().collect(), mirror }
    }

    /// The ACLs that the target should have while exactly the topics in `promoted` are.
    pub fn due(&self, promoted: &BTreeSet<String>) -> BTreeSet<Acl> {
        let mut due = BTreeSet::new();
        for acl in &self.acls {
            if !self.is_withheld(acl) {
                due.insert(acl.clone());
                continue;
            }
            let (open, held): (Vec<&String>, Vec<_>) =
                covered(&self.topics, &acl.resource).partition(|topic| promoted.contains(*topic));
            // A topic that the source does not have yet may still come to be mirrored.
            let all_done = !promoted.is_empty() && self.topics.is_subset(promoted);
            if held.is_empty() && (!open.is_empty() || all_done) {
                due.insert(acl.clone());
                continue;
            }
            due.extend(open.into_iter().map(|topic| Acl { resource: Resource::topic(topic), ..acl.clone() }));
            if acl.operation == Operation::All && !acl.deny {
                due.extend(HARMLESS.map(|operation| Acl { operation, ..acl.clone() }));
            }
        }
        due
    }

    /// An allowance to change a topic waits for its promotion. So does a denial that would hit the mirror.
    pub fn is_withheld(&self, acl: &Acl) -> bool {
        let hits_mirror = acl.principal == Acl::EVERYONE || Some(&acl.principal) == self.mirror.as_ref();
        acl.resource.kind == ResourceKind::Topic
            && CHANGING.contains(&acl.operation)
            && (!acl.deny || hits_mirror)
    }
}

/// The names in `topics` that `resource` stands for.
pub(crate) fn covered<'a>(
    topics: &'a BTreeSet<String>,
    resource: &'a Resource,
) -> impl Iterator<Item = &'a String> {
    let first = resource.prefix().unwrap_or(&resource.name).to_owned();
    topics.range(first..).take_while(|topic| resource.matches(topic))
}

/// What a declared application needs, under the source's names.
fn needs(application: &Application) -> Vec<Acl> {
    let allow = |operation, kind, name: &String| {
        let resource = match name.strip_suffix('*').filter(|prefix| !prefix.is_empty()) {
            Some(prefix) => Resource { kind, name: prefix.to_owned(), prefixed: true },
            None => Resource::named(kind, name),
        };
        Acl::allow(application.principal.as_str(), operation, resource)
    };
    let lists = [
        (Operation::Read, ResourceKind::Topic, &application.reads),
        (Operation::Write, ResourceKind::Topic, &application.writes),
        (Operation::Read, ResourceKind::Group, &application.groups),
        (Operation::Write, ResourceKind::TransactionalId, &application.transactional_ids),
    ];
    lists
        .into_iter()
        .flat_map(|(operation, kind, names)| names.iter().map(move |name| allow(operation, kind, name)))
        .collect()
}

/// Translates resources, each once, since many principals share one.
struct Names<'a> {
    config: &'a LinkConfig,
    routed: &'a BTreeMap<String, String>,
    known: BTreeMap<Resource, Vec<Resource>>,
}

impl Names<'_> {
    fn on_target(&mut self, resource: &Resource) -> &[Resource] {
        if !self.known.contains_key(resource) {
            self.known.insert(resource.clone(), self.translate(resource));
        }
        &self.known[resource]
    }

    fn translate(&self, resource: &Resource) -> Vec<Resource> {
        match (resource.kind, resource.prefix()) {
            (ResourceKind::Topic, None) => {
                let begun = self.routed.get(&resource.name).cloned();
                let name = begun.or_else(|| catalog::place(self.config, &resource.name).ok());
                name.iter().map(|name| Resource::topic(name)).collect()
            }
            (ResourceKind::Topic, Some(prefix)) => self.translate_pattern(resource, prefix),
            (ResourceKind::Group, None) if !self.config.includes_group(&resource.name) => Vec::new(),
            _ => vec![resource.clone()],
        }
    }

    /// A pattern stays one if it stands for the same topics of the link on both clusters. If not, it is spelled out.
    fn translate_pattern(&self, resource: &Resource, prefix: &str) -> Vec<Resource> {
        let route = crate::routing::first_match(&self.config.routes, prefix).map(|route| &route.destination);
        let moved = match route {
            Some(Destination::Around { prefix: added, .. }) if !added.is_empty() => {
                Resource { kind: resource.kind, name: format!("{added}{prefix}"), prefixed: true }
            }
            _ => resource.clone(),
        };
        let inside: BTreeSet<&String> = self
            .routed
            .iter()
            .filter(|(source, _)| resource.matches(source))
            .map(|(_, target)| target)
            .collect();
        let faithful =
            self.routed.iter().all(|(source, target)| resource.matches(source) == moved.matches(target));
        if faithful && (!inside.is_empty() || catalog::place(self.config, prefix).is_ok()) {
            return vec![moved];
        }
        inside.into_iter().map(|target| Resource::topic(target)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefixed(name: &str) -> Resource {
        Resource { prefixed: true, ..Resource::topic(name) }
    }

    fn due(link: &str, source: &[Acl], topics: &[&str], promoted: &[&str]) -> Vec<String> {
        let config: LinkConfig = crate::yaml::parse(link, "link").unwrap();
        let routed =
            topics.iter().filter_map(|name| Some((name.to_string(), catalog::place(&config, name).ok()?)));
        let plan = Plan::new(&config, &source.iter().cloned().collect(), &routed.collect(), None);
        plan.due(&promoted.iter().map(|name| name.to_string()).collect()).iter().map(Acl::to_string).collect()
    }

    #[test]
    fn a_prefixed_write_opens_one_promoted_topic_at_a_time() {
        let source = [Acl::allow("User:a", Operation::Write, prefixed("t"))];
        assert!(due("{}", &source, &["t1", "t2"], &[]).is_empty());
        assert_eq!(due("{}", &source, &["t1", "t2"], &["t1"]), ["allow User:a Write on topic t1"]);
        assert_eq!(due("{}", &source, &["t1", "t2"], &["t1", "t2"]), ["allow User:a Write on topic t*"]);
    }

    #[test]
    fn all_gives_only_reading_before_promotion() {
        let source = [Acl::allow("User:a", Operation::All, Resource::topic("t"))];
        let expected = ["Read", "Describe", "DescribeConfigs"]
            .map(|operation| format!("allow User:b {operation} on topic t"));
        assert_eq!(due("principals: {a: b}", &source, &["t"], &[]), expected);
    }

    #[test]
    fn patterns_follow_their_topics_to_new_names() {
        let source = [Acl::deny("User:a", Operation::Read, prefixed("t"))];
        assert_eq!(
            due("routes: [{prefix: old.}]", &source, &["t1", "u"], &[]),
            ["deny User:a Read on topic old.t*"]
        );
        let scattered = "routes: [{match: t1, to: x}, {match: u, to: t9}]";
        assert_eq!(due(scattered, &source, &["t1", "u"], &[]), ["deny User:a Read on topic x"]);
    }

    #[test]
    fn a_narrow_link_leaves_other_users_and_fences_behind() {
        let source = [
            Acl::allow("User:a", Operation::Read, Resource::topic("t")),
            Acl::allow("User:a", Operation::Read, Resource::group("g")),
            Acl::allow("User:other", Operation::Read, Resource::topic("u")),
            Acl::allow("User:other", Operation::Alter, Resource::cluster()),
            Acl::deny(Acl::EVERYONE, Operation::Write, Resource::topic("t")),
        ];
        let expected = ["allow User:a Read on topic t", "allow User:a Read on group g"];
        assert_eq!(due("topics: t", &source, &["t", "u"], &["t"]), expected);
    }

    #[test]
    fn declared_applications_write_only_from_promotion() {
        let link = "applications: [{principal: a, reads: [t], writes: [t], groups: [g*]}]";
        assert_eq!(
            due(link, &[], &["t"], &[]),
            ["allow User:a Read on topic t", "allow User:a Read on group g*"]
        );
        assert!(due(link, &[], &["t"], &["t"]).contains(&"allow User:a Write on topic t".to_owned()));
    }
}
