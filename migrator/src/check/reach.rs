//! Whether every broker can be reached at the address that it advertises.

use cutover_wire::{Cluster, Route};
use futures_util::future::join_all;

use super::{ClusterSummary, Finding, Kind, Side, cause_and_fix};
use crate::{Error, Link};

pub fn summary(cluster: &Cluster) -> ClusterSummary {
    let (known, security) = (cluster.cached(), &cluster.config().security);
    ClusterSummary {
        id: known.cluster_id.clone(),
        brokers: known.brokers.len(),
        protocol: security.protocol(),
        principal: security.principal(),
    }
}

pub fn failure(side: Side, error: &Error) -> Finding {
    let refused = matches!(error, Error::Cluster(cutover_wire::Error::Login { .. }));
    let (message, fix) = cause_and_fix(&error.to_string(), "Check the address and the properties file");
    side.error(if refused { Kind::LoginRefused } else { Kind::Unreachable }, message, fix)
}

pub async fn brokers(link: &Link) -> Vec<Finding> {
    let ends = [(Side::Source, &link.source), (Side::Target, &link.target)];
    let each = ends.into_iter().flat_map(|(side, cluster)| {
        let ids: Vec<i32> = cluster.cached().brokers.keys().copied().collect();
        ids.into_iter().map(move |id| broker(side, cluster, id))
    });
    join_all(each.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

async fn broker(side: Side, cluster: &Cluster, id: i32) -> Option<Finding> {
    let mut finding = failure(side, &cluster.connection(Route::Broker(id)).await.err()?.into());
    if finding.kind == Kind::Unreachable {
        finding.fix = format!(
            "The bootstrap address works, but broker {id} advertises this one. Make it reachable from here, or \
             use a listener whose advertised.listeners are"
        );
    }
    Some(finding)
}
