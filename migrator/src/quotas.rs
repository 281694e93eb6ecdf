//! Carries client quotas over to the target, and lists the SCRAM users that cannot be.

use std::collections::{BTreeMap, BTreeSet};

use cutover_wire::{Cluster, Route};
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::{
    AlterClientQuotasRequest, DescribeClientQuotasRequest, DescribeUserScramCredentialsRequest,
};
use serde::{Deserialize, Serialize};

use crate::state::{Entry, Promotion, StateLog, Stored};
use crate::{Link, LinkConfig, Result};

/// Whom a quota is for: a name for each of `user`, `client-id` and `ip`, where `None` is the default for all.
pub(crate) type Entity = BTreeMap<String, Option<String>>;

/// The value of each quota, by entity and key.
pub(crate) type Quotas = BTreeMap<(Entity, String), f64>;

/// A quota that this link set on the target, and so may change.
#[derive(Serialize, Deserialize)]
struct Copied {
    entity: Entity,
    key: String,
    value: f64,
}

impl Stored for Copied {
    const KIND: &'static str = "quota";
}

/// Such as `user=billing client-id=<default>`.
pub(crate) fn label(entity: &Entity) -> String {
    let parts =
        entity.iter().rev().map(|(kind, name)| format!("{kind}={}", name.as_deref().unwrap_or("<default>")));
    parts.collect::<Vec<_>>().join(" ")
}

/// A cluster's quotas. One that is older than Kafka 2.6 cannot tell, and counts as having none.
pub(crate) async fn read(cluster: &Cluster) -> cutover_wire::Result<Quotas> {
    let response = match cluster
        .call(Route::Any, |_| DescribeClientQuotasRequest::default(), |response| response.error_code)
        .await
    {
        Err(cutover_wire::Error::Unsupported { .. }) => return Ok(Quotas::new()),
        response => response?,
    };
    let mut quotas = Quotas::new();
    for entry in response.entries.unwrap_or_default() {
        let parts = entry.entity.iter();
        let entity: Entity = parts
            .map(|part| {
                (part.entity_type.to_string(), part.entity_name.as_ref().map(|name| name.to_string()))
            })
            .collect();
        quotas
            .extend(entry.values.iter().map(|quota| ((entity.clone(), quota.key.to_string()), quota.value)));
    }
    Ok(quotas)
}

/// The source's quotas under the target's names, and those that are left for review.
///
/// A default quota would throttle the mirror and the target's other tenants, and an address may be another
/// machine's there. A quota on the mirror is there to protect the source.
pub(crate) fn sort(config: &LinkConfig, source: Quotas, mirror: Option<&str>) -> (Quotas, Quotas) {
    let (mut copied, mut left) = (Quotas::new(), Quotas::new());
    for ((mut entity, key), value) in source {
        if let Some(Some(user)) = entity.get_mut("user") {
            let principal = config.target_principal(&format!("User:{user}"));
            *user = principal.split_once(':').map_or(&*principal, |(_, name)| name).to_owned();
        }
        let named = |kind: &str| entity.get(kind).and_then(Option::as_deref);
        let ours = named("client-id") == Some("cutover")
            || named("user").is_some_and(|user| mirror == Some(&format!("User:{user}")));
        let particular = named("user").or(named("client-id")).is_some();
        if particular && !ours { &mut copied } else { &mut left }.insert((entity, key), value);
    }
    (copied, left)
}

/// Sets each of the source's quotas on the target, unless someone else has set that one there.
pub async fn sync(link: &Link, state: &StateLog) -> Result<()> {
    if !link.config.sync.quotas {
        return Ok(());
    }
    let (wanted, _) =
        sort(&link.config, read(&link.source).await?, link.target.config().security.principal().as_deref());
    let ours: Quotas = state
        .all::<Copied>("")?
        .into_values()
        .map(|quota| ((quota.entity, quota.key), quota.value))
        .collect();
    if wanted.is_empty() && ours.is_empty() {
        return Ok(());
    }
    let present = read(&link.target).await?;
    // Once applications move, the old cluster gets tidied, which must not reach the new one.
    let may_remove = state.all::<Promotion>("")?.is_empty();
    let (mut changes, mut entries) = (BTreeMap::<&Entity, Vec<OpData>>::new(), Vec::new());
    for id @ (entity, key) in wanted.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
        let (now, value) = (present.get(id), wanted.get(id));
        if now == value || now.is_some() && now != ours.get(id) || value.is_none() && !may_remove {
            continue;
        }
        let change = OpData::default().with_key(key.clone().into()).with_remove(value.is_none());
        changes.entry(entity).or_default().push(change.with_value(value.copied().unwrap_or_default()));
        let name = format!("{} {key}", label(entity));
        entries.push(match value {
            Some(&value) => Entry::put(&name, &Copied { entity: entity.clone(), key: key.clone(), value }),
            None => Entry::remove::<Copied>(&name),
        });
    }
    if changes.is_empty() {
        return Ok(());
    }
    let requested = changes.into_iter().map(|(entity, ops)| {
        let parts = entity.iter().map(|(kind, name)| {
            EntityData::default()
                .with_entity_type(kind.clone().into())
                .with_entity_name(name.clone().map(Into::into))
        });
        EntryData::default().with_entity(parts.collect()).with_ops(ops)
    });
    let request = AlterClientQuotasRequest::default().with_entries(requested.collect());
    for answer in link.target.send(Route::Controller, &request).await?.entries {
        link.target.check("setting a client quota", answer.error_code, answer.error_message.as_ref())?;
    }
    state.append(&entries).await?;
    tracing::info!("changed {} client quotas on the target", entries.len());
    Ok(())
}

/// Each SCRAM user's mechanisms. Brokers never give out the credentials themselves.
pub(crate) async fn scram_users(
    cluster: &Cluster,
) -> cutover_wire::Result<BTreeMap<String, BTreeSet<&'static str>>> {
    // An empty list means all too. A broker that denies a null one never answers.
    let request = |_| DescribeUserScramCredentialsRequest::default().with_users(Some(Vec::new()));
    let response = match cluster.call(Route::Any, request, |response| response.error_code).await {
        Err(cutover_wire::Error::Unsupported { .. }) => return Ok(BTreeMap::new()),
        response => response?,
    };
    let users = response.results.into_iter().map(|user| {
        let mechanisms = user
            .credential_infos
            .iter()
            .map(|info| if info.mechanism == 1 { "SCRAM-SHA-256" } else { "SCRAM-SHA-512" });
        (user.user.to_string(), mechanisms.collect())
    });
    Ok(users.collect())
}
