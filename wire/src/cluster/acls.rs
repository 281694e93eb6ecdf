//! Reads, creates and deletes ACLs, and asks what we ourselves may do.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::metadata_request::MetadataRequestTopic;
use kafka_protocol::messages::{
    CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest, DescribeClusterRequest, MetadataRequest,
};

use super::{Cluster, Route, topic_name};
use crate::Result;
use crate::acl::{Acl, Operation, Resource, ResourceKind};

const ANY: i8 = 1;
const LITERAL: i8 = 3;
const PREFIXED: i8 = 4;
const DENY: i8 = 2;
const ALLOW: i8 = 3;
/// Well below the 10,000 metadata records that the controller takes from one request.
const ACLS_A_REQUEST: usize = 2000;

/// What a broker says that we may do with one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights(i32);

impl Rights {
    /// Nothing, not even to see that it exists.
    pub const NONE: Self = Self(0);

    /// Reads the `authorized_operations` of a response. `None` if the broker left it out.
    pub fn from_bits(bits: i32) -> Option<Self> {
        (bits != i32::MIN).then_some(Self(bits))
    }

    /// Whether `operation` is among them.
    pub fn allow(self, operation: Operation) -> bool {
        self.0 & (1 << operation as i32) != 0
    }
}

impl Cluster {
    /// Every ACL, or `None` if the cluster has no authorizer.
    pub async fn acls(&self) -> Result<Option<BTreeSet<Acl>>> {
        self.acls_at(Route::Any).await
    }

    /// Creates ACLs, and waits until every broker enforces them.
    pub async fn create_acls(&self, acls: &[Acl]) -> Result<()> {
        for chunk in acls.chunks(ACLS_A_REQUEST) {
            let creations = chunk.iter().map(|acl| {
                AclCreation::default()
                    .with_resource_type(acl.resource.kind as i8)
                    .with_resource_name(acl.resource.name.clone().into())
                    .with_resource_pattern_type(if acl.resource.prefixed { PREFIXED } else { LITERAL })
                    .with_principal(acl.principal.clone().into())
                    .with_host(acl.host.clone().into())
                    .with_operation(acl.operation as i8)
                    .with_permission_type(if acl.deny { DENY } else { ALLOW })
            });
            let request = CreateAclsRequest::default().with_creations(creations.collect());
            let response = self.call(
                Route::Controller,
                |_| request.clone(),
                |response| passing(response.results.iter().map(|result| result.error_code)),
            );
            for (acl, result) in chunk.iter().zip(response.await?.results) {
                self.check(
                    format_args!("creating the ACL `{acl}`"),
                    result.error_code,
                    result.error_message.as_ref(),
                )?;
            }
        }
        self.await_acls(acls, true).await
    }

    /// Deletes exactly these ACLs, and waits until no broker enforces them. One that is absent counts as deleted.
    pub async fn delete_acls(&self, acls: &[Acl]) -> Result<()> {
        for chunk in acls.chunks(ACLS_A_REQUEST) {
            let filters = chunk.iter().map(|acl| {
                DeleteAclsFilter::default()
                    .with_resource_type_filter(acl.resource.kind as i8)
                    .with_resource_name_filter(Some(acl.resource.name.clone().into()))
                    .with_pattern_type_filter(if acl.resource.prefixed { PREFIXED } else { LITERAL })
                    .with_principal_filter(Some(acl.principal.clone().into()))
                    .with_host_filter(Some(acl.host.clone().into()))
                    .with_operation(acl.operation as i8)
                    .with_permission_type(if acl.deny { DENY } else { ALLOW })
            });
            let request = DeleteAclsRequest::default().with_filters(filters.collect());
            let response = self.call(
                Route::Controller,
                |_| request.clone(),
                |response| passing(response.filter_results.iter().map(|result| result.error_code)),
            );
            for (acl, result) in chunk.iter().zip(response.await?.filter_results) {
                self.check(
                    format_args!("deleting the ACL `{acl}`"),
                    result.error_code,
                    result.error_message.as_ref(),
                )?;
            }
        }
        self.await_acls(acls, false).await
    }

    /// What we may do with each topic. One that does not exist is left out, unless we may not even know that.
    /// Before Kafka 2.3 those that exist are left out too.
    pub async fn topic_rights(&self, topics: &[String]) -> Result<BTreeMap<String, Rights>> {
        let request = |version| {
            let named =
                topics.iter().map(|name| MetadataRequestTopic::default().with_name(Some(topic_name(name))));
            MetadataRequest::default()
                .with_topics(Some(named.collect()))
                .with_allow_auto_topic_creation(false)
                .with_include_topic_authorized_operations(version >= 8)
        };
        let answers = self.call(Route::Any, request, |_| 0).await?.topics.into_iter().filter_map(|topic| {
            let rights = match ResponseError::try_from_code(topic.error_code) {
                None => Rights::from_bits(topic.topic_authorized_operations)?,
                Some(ResponseError::TopicAuthorizationFailed) => Rights::NONE,
                Some(_) => return None,
            };
            Some((topic.name?.to_string(), rights))
        });
        Ok(answers.collect())
    }

    /// What we may do with the cluster, or `None` if it is too old to say. Without Describe the answer is nothing.
    pub async fn cluster_rights(&self) -> Result<Option<Rights>> {
        let connection = self.connection(Route::Any).await?;
        let bits = if connection.version::<DescribeClusterRequest>().is_ok() {
            let request = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
            self.send(Route::Any, &request).await?.cluster_authorized_operations
        } else {
            let request = |version| {
                let request = MetadataRequest::default().with_topics(Some(Vec::new()));
                request.with_include_cluster_authorized_operations((8..=10).contains(&version))
            };
            self.call(Route::Any, request, |_| 0).await?.cluster_authorized_operations
        };
        Ok(Rights::from_bits(bits))
    }

    async fn acls_at(&self, route: Route<'_>) -> Result<Option<BTreeSet<Acl>>> {
        let request = DescribeAclsRequest::default()
            .with_resource_type_filter(ANY)
            .with_resource_name_filter(None)
            .with_pattern_type_filter(ANY)
            .with_principal_filter(None)
            .with_host_filter(None)
            .with_operation(ANY)
            .with_permission_type(ANY);
        let response = match self.call(route, |_| request.clone(), |response| response.error_code).await {
            Err(error) if error.code() == Some(ResponseError::SecurityDisabled) => return Ok(None),
            response => response?,
        };
        let mut acls = BTreeSet::new();
        for found in response.resources {
            // A vendor's own kinds and operations mean nothing to another cluster.
            let Some(kind) = ResourceKind::from_code(found.resource_type) else { continue };
            let resource = Resource {
                kind,
                name: found.resource_name.to_string(),
                prefixed: found.pattern_type == PREFIXED,
            };
            acls.extend(found.acls.into_iter().filter_map(|entry| {
                Some(Acl {
                    resource: resource.clone(),
                    principal: entry.principal.to_string(),
                    operation: Operation::from_code(entry.operation)?,
                    host: entry.host.to_string(),
                    deny: entry.permission_type == DENY,
                })
            }));
        }
        Ok(Some(acls))
    }

    async fn await_acls(&self, acls: &[Acl], present: bool) -> Result<()> {
        let (mut retry, quick) = (self.retry(), self.clone().with_retry_timeout(std::time::Duration::ZERO));
        while !acls.is_empty() {
            let brokers: Vec<i32> = self.cached().brokers.keys().copied().collect();
            let views = join_all(brokers.into_iter().map(|id| quick.acls_at(Route::Broker(id)))).await;
            // A broker that is down learns of them before it serves again.
            let mut views = views.into_iter().flatten().flatten();
            if views.all(|view| acls.iter().all(|acl| view.contains(acl) == present)) {
                break;
            }
            if !retry.pause().await {
                return Err(self.refusal(
                    "waiting for every broker to learn of the ACLs",
                    ResponseError::RequestTimedOut,
                    None,
                ));
            }
        }
        Ok(())
    }
}

/// The first of `codes` that is worth another attempt, or 0.
fn passing(mut codes: impl Iterator<Item = i16>) -> i16 {
    codes
        .find(|&code| ResponseError::try_from_code(code).is_some_and(crate::error::is_retriable))
        .unwrap_or(0)
}
