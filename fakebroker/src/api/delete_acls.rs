//! DeleteAcls, v1-3.

use std::collections::BTreeSet;

use kafka_protocol::messages::delete_acls_response::{DeleteAclsFilterResult, DeleteAclsMatchingAcl};
use kafka_protocol::messages::{DeleteAclsRequest, DeleteAclsResponse};

use super::describe_acls::admit;
use super::{Call, text};
use crate::acl::{Filter, Operation};
use crate::refusal::Outcome;
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: DeleteAclsRequest) -> DeleteAclsResponse {
    let verdict = admit(state, call, Operation::Alter);
    // Every filter is matched against the ACLs as they were, so two may report the same one.
    let before = if verdict.is_ok() { state.authorizer.acls.clone() } else { BTreeSet::new() };
    let results = request.filters.iter().map(|asked| {
        let filter = Filter {
            resource_type: asked.resource_type_filter,
            name: asked.resource_name_filter.as_deref(),
            pattern: asked.pattern_type_filter,
            principal: asked.principal_filter.as_deref(),
            host: asked.host_filter.as_deref(),
            operation: asked.operation,
            permission: asked.permission_type,
        };
        let deleted = before.iter().filter(|acl| filter.matches(acl)).map(|acl| {
            state.authorizer.acls.remove(acl);
            DeleteAclsMatchingAcl::default()
                .with_error_message(None)
                .with_resource_type(acl.resource_type)
                .with_resource_name(text(&acl.name))
                .with_pattern_type(acl.pattern)
                .with_principal(text(&acl.principal))
                .with_host(text(&acl.host))
                .with_operation(acl.operation)
                .with_permission_type(acl.permission)
        });
        DeleteAclsFilterResult::default()
            .with_error_code(verdict.code())
            .with_error_message(verdict.message())
            .with_matching_acls(deleted.collect())
    });
    DeleteAclsResponse::default().with_filter_results(results.collect())
}
