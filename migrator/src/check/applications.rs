//! What the applications will need on the target, and do not have yet.

use std::collections::BTreeSet;

use cutover_wire::acl::{Acl, ResourceKind};

use super::survey::{Acls, Survey};
use super::{Finding, Kind, Severity, Side};
use crate::acls::{self, Index, Plan};

fn plan(survey: &Survey) -> Plan {
    let (link, none) = (&survey.link, BTreeSet::new());
    let source = if let Acls::Known(acls) = &survey.source_acls { acls } else { &none };
    Plan::new(&link.config, source, &acls::routes(&survey.catalog), link.target.config().security.principal())
}

/// The planned ACLs that the target lacks, or that we may not see there.
pub fn missing(survey: &Survey) -> Vec<Acl> {
    let mut planned = plan(survey).acls;
    match &survey.target_acls {
        Acls::NoAuthorizer => planned.clear(),
        Acls::Hidden => {}
        Acls::Known(present) => planned.retain(|acl| !present.contains(acl)),
    }
    planned.into_iter().collect()
}

pub fn judge(survey: &Survey) -> Vec<Finding> {
    let (config, plan, none) = (&survey.link.config, plan(survey), BTreeSet::new());
    let present = match &survey.target_acls {
        Acls::NoAuthorizer if plan.acls.is_empty() => return Vec::new(),
        Acls::NoAuthorizer => {
            let message = format!(
                "it has no authorizer, so {} ACLs are not created, and anyone can write to a mirror",
                plan.acls.len()
            );
            let fix = "Turn an authorizer on. Without one, a stray write is detected and fails its partition";
            return vec![Side::Target.warning(Kind::AclsNotEnforced, message, fix)];
        }
        _ if plan.acls.is_empty() && config.sync.acls && !matches!(survey.source_acls, Acls::Hidden) => {
            let message =
                "it enforces ACLs, and the source has none to copy, so applications may be locked out";
            let fix = "Declare each application's principal, topics and groups under `applications` in the link file";
            return vec![Side::Target.warning(Kind::ApplicationsUndeclared, message, fix)];
        }
        Acls::Hidden => &none,
        Acls::Known(present) => present,
    };
    let index = Index::new(present);
    let declared: BTreeSet<&str> =
        config.applications.iter().map(|application| application.principal.as_str()).collect();
    let lacking = plan.acls.iter().filter(|acl| !acl.deny && !index.allows(acl)).map(|acl| {
        let named = [ResourceKind::Topic, ResourceKind::Group].contains(&acl.resource.kind);
        let place = if named { String::new() } else { format!(" on {}", acl.resource) };
        let mut message = format!("{} lacks {}{place}", acl.principal, acl.operation);
        let usual = if declared.contains(&*acl.principal) { Severity::Warning } else { Severity::Note };
        let (severity, fix) = match (
            index.denial(acl).filter(|denial| !plan.acls.contains(denial)),
            config.sync.acls,
            plan.is_withheld(acl),
        ) {
            (Some(denial), ..) => {
                message += &format!(", because of `{denial}`");
                (Severity::Warning, "A denial beats any allowance. Delete it before the application moves")
            }
            (None, true, true) => {
                (usual, "`cutover promote` grants it. Until then nothing but the mirror should write")
            }
            (None, true, false) => (usual, "`cutover mirror` grants it"),
            (None, false, true) => {
                (Severity::Warning, "The link does not sync ACLs. Grant it right after promotion, not before")
            }
            (None, false, false) => {
                (Severity::Warning, "The link does not sync ACLs. Grant it before the application moves")
            }
        };
        Finding { severity, ..Side::Target.note(Kind::ApplicationPermission, message, fix) }
            .lacking(acl.clone())
    });
    lacking.collect()
}
