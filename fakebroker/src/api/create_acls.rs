//! CreateAcls, v1-3. An ACL is in force as soon as the answer is sent.

use kafka_protocol::ResponseError::InvalidRequest;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::create_acls_response::AclCreationResult;
use kafka_protocol::messages::{CreateAclsRequest, CreateAclsResponse};

use super::Call;
use super::describe_acls::admit;
use crate::acl::{ALLOW, CLUSTER_NAME, CLUSTER_TYPE, DENY, LITERAL, PREFIXED};
use crate::acl::{Acl, Operation};
use crate::refusal::{Outcome, Verdict, refuse};
use crate::state::State;

pub(super) fn handle(state: &mut State, call: &Call, request: CreateAclsRequest) -> CreateAclsResponse {
    let admitted = admit(state, call, Operation::Alter);
    let results = request.creations.iter().map(|creation| {
        let verdict =
            admitted.clone().and_then(|()| check(creation)).map(|acl| state.authorizer.acls.insert(acl));
        AclCreationResult::default().with_error_code(verdict.code()).with_error_message(verdict.message())
    });
    CreateAclsResponse::default().with_results(results.collect())
}

fn check(creation: &AclCreation) -> Verdict<Acl> {
    let acl = Acl {
        resource_type: creation.resource_type,
        name: creation.resource_name.to_string(),
        pattern: creation.resource_pattern_type,
        principal: creation.principal.to_string(),
        host: creation.host.to_string(),
        operation: creation.operation,
        permission: creation.permission_type,
    };
    let is_specific = (2..=7).contains(&acl.resource_type)
        && [LITERAL, PREFIXED].contains(&acl.pattern)
        && (Operation::All as i8..=Operation::TwoPhaseCommit as i8).contains(&acl.operation)
        && [ALLOW, DENY].contains(&acl.permission);
    let problem = if !is_specific {
        "An ACL needs one resource type, pattern type, operation and permission."
    } else if acl.name.is_empty() {
        "The resource name must not be empty."
    } else if acl.resource_type == CLUSTER_TYPE && acl.name != CLUSTER_NAME {
        "The only valid name for the CLUSTER resource is kafka-cluster"
    } else if !acl.principal.contains(':') {
        "A principal has the form type:name, such as User:alice."
    } else {
        return Ok(acl);
    };
    refuse(InvalidRequest, problem)
}
