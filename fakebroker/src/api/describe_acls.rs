//! DescribeAcls, v1-3.

use kafka_protocol::ResponseError::SecurityDisabled;
use kafka_protocol::messages::describe_acls_response::{AclDescription, DescribeAclsResource};
use kafka_protocol::messages::{DescribeAclsRequest, DescribeAclsResponse};

use super::{Call, runs, text};
use crate::acl::{Filter, Operation, Resource};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: DescribeAclsRequest) -> DescribeAclsResponse {
    let filter = Filter {
        resource_type: request.resource_type_filter,
        name: request.resource_name_filter.as_deref(),
        pattern: request.pattern_type_filter,
        principal: request.principal_filter.as_deref(),
        host: request.host_filter.as_deref(),
        operation: request.operation,
        permission: request.permission_type,
    };
    let verdict = admit(state, call, Operation::Describe);
    let matching = state.authorizer.acls.iter().filter(|acl| verdict.is_ok() && filter.matches(acl));
    let described = matching.map(|acl| {
        let entry = AclDescription::default()
            .with_principal(text(&acl.principal))
            .with_host(text(&acl.host))
            .with_operation(acl.operation)
            .with_permission_type(acl.permission);
        ((acl.resource_type, &acl.name, acl.pattern), entry)
    });
    let resources = runs(described).map(|((kind, name, pattern), acls)| {
        DescribeAclsResource::default()
            .with_resource_type(kind)
            .with_resource_name(text(name))
            .with_pattern_type(pattern)
            .with_acls(acls)
    });
    DescribeAclsResponse::default()
        .with_error_code(verdict.code())
        .with_error_message(verdict.message())
        .with_resources(resources.collect())
}

/// The gate of all three ACL calls.
pub(super) fn admit(state: &State, call: &Call, operation: Operation) -> Verdict {
    call.require(state, operation, Resource::Cluster)?;
    if state.authorizer.enforced {
        Ok(())
    } else {
        refuse(SecurityDisabled, "No Authorizer is configured on the broker.")
    }
}
