//! The mirror's own permissions, the applications' ACLs, the fence, and quotas.

use cutover_migrator::check::Kind;
use cutover_wire::Route;
use cutover_wire::acl::Operation::{All, Alter, Describe, Read, Write};
use cutover_wire::acl::{Acl, Resource, ResourceKind};
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};

use crate::Pair;
use crate::pair::{End, consume, eventually, produce};

on_both!(
    what_check_names_is_enough_for_a_whole_move,
    acls_are_renamed_and_writes_open_wave_by_wave,
    a_fence_stops_writers_and_no_reader_and_is_lifted,
    quotas_follow_their_users,
);

async fn what_check_names_is_enough_for_a_whole_move(pair: Pair) {
    let (topic, group) = (pair.own("t#-a"), pair.own("g#-a"));
    pair.source.create(&topic, 1, &[]).await;
    pair.source.fill(&topic, 0, 10).await;
    pair.source.admin.delete_records([(cutover_wire::TopicPartition::new(&*topic, 0), 3)]).await;
    pair.source.commit(&group, &topic, 7).await;
    pair.link_as_mover("topics: t#-a\ngroups: g#-a\napplications: [{principal: app#, reads: [t#-a], writes: [t#-a], groups: [g#-a]}]");
    pair.grant_what_check_names("link.yaml").await;
    let mover = pair.own("mover#");
    let granted = format!(
        "source:\n{}\ntarget:\n{}",
        pair.source.acls_of(&mover).await.join("\n"),
        pair.target.acls_of(&mover).await.join("\n")
    );
    insta::with_settings!({ filters => vec![(r"(t|g|link)\d+", "$1")] }, { insta::allow_duplicates!(insta::assert_snapshot!("permissions", granted)) });
    let lacking = || {
        let all = pair.findings(Kind::ApplicationPermission).into_iter();
        all.filter(|finding| finding.message.starts_with(&pair.own("User:app# "))).count()
    };
    assert_eq!(lacking(), 3);

    pair.run("check");
    pair.mirror();
    let application = pair.target.client(&pair.own("app#")).await;
    assert_eq!(consume(&application, &topic, 0, 3).await.unwrap().len(), 7);
    assert!(produce(&application, &topic, 0, ["early"]).await.unwrap_err().is_denied());
    pair.run("verify");
    pair.promote("");
    pair.run("groups move g#-a --execute");
    assert_eq!(produce(&application, &topic, 0, ["next"]).await.unwrap(), 10);
    assert_eq!(pair.target.committed(&group, &topic).await, Some(7));
    assert_eq!(lacking(), 0);
    pair.run("finish --execute");
}

async fn acls_are_renamed_and_writes_open_wave_by_wave(pair: Pair) {
    let (old, new) = (pair.source.principal(&pair.own("mover#")), pair.own("app#"));
    let prefixed = |kind, name| Resource { kind, name: pair.own(name), prefixed: true };
    let revoked = Acl::allow(&old, Read, Resource::group(&pair.own("g#-gone")));
    let acls = [
        Acl::allow(&old, All, prefixed(ResourceKind::Topic, "t#-")),
        Acl { host: "10.1.2.3".into(), ..Acl::deny(&old, Read, Resource::topic(&pair.own("t#-b"))) },
        Acl::allow(&old, Read, Resource::topic(&pair.own("elsewhere#"))),
        Acl::allow(&old, Write, prefixed(ResourceKind::TransactionalId, "x#-")),
        Acl::allow(&old, Describe, Resource::cluster()),
        revoked.clone(),
    ];
    pair.source.admin.create_acls(&acls).await.unwrap();
    for topic in ["t#-a", "t#-b"] {
        pair.source.create(&pair.own(topic), 1, &[]).await;
    }
    pair.link(&format!("routes: [{{prefix: new.}}]\nprincipals: {{'{old}': {new}}}"));
    pair.mirror();
    assert!(pair.target.acls_of(&new).await.contains(&pair.own("allow Read on group g#-gone")));
    pair.source.admin.delete_acls(&[revoked]).await.unwrap();
    pair.mirror();
    let reading = [
        "allow Read on topic new.t#-*",
        "allow Describe on topic new.t#-*",
        "allow DescribeConfigs on topic new.t#-*",
        "deny Read on topic new.t#-b from 10.1.2.3",
        "allow Describe on the cluster",
        "allow Write on transactional id x#-*",
    ];
    assert_eq!(pair.target.acls_of(&new).await, reading.map(|acl| pair.own(acl)));

    let application = pair.target.client(&new).await;
    pair.promote("t#-a");
    produce(&application, &pair.own("new.t#-a"), 0, ["x"]).await.unwrap();
    assert!(produce(&application, &pair.own("new.t#-b"), 0, ["x"]).await.unwrap_err().is_denied());
    pair.promote("t#-b");
    assert!(pair.target.acls_of(&new).await.contains(&pair.own("allow All on topic new.t#-*")));
}

async fn a_fence_stops_writers_and_no_reader_and_is_lifted(pair: Pair) {
    let (topic, user) = (pair.own("t#-a"), pair.own("app#"));
    pair.source.create(&topic, 1, &[]).await;
    let acls = [Read, Write]
        .map(|operation| Acl::allow(&pair.source.principal(&user), operation, Resource::topic(&topic)));
    pair.source.admin.create_acls(&acls).await.unwrap();
    let application = pair.source.client(&user).await;
    produce(&application, &topic, 0, ["before"]).await.unwrap();
    pair.link_as_mover(&format!("topics: t#-a\nprincipals: {{'{}': {user}}}", pair.source.principal(&user)));
    pair.grant_what_check_names("link.yaml").await;
    pair.mirror();
    assert!(pair.exits(1, "promote --fence --execute").contains("Grant Alter on the cluster"));

    let mover = pair.source.principal(&pair.own("mover#"));
    pair.source.admin.create_acls(&[Acl::allow(&mover, Alter, Resource::cluster())]).await.unwrap();
    pair.promote("--fence");
    assert!(produce(&application, &topic, 0, ["late"]).await.unwrap_err().is_denied());
    assert_eq!(consume(&application, &topic, 0, 0).await.unwrap().len(), 1);
    produce(&pair.target.client(&user).await, &topic, 0, ["the fence was not copied"]).await.unwrap();
    pair.run("finish --abandon --execute");
    produce(&application, &topic, 0, ["again"]).await.unwrap();
}

async fn set_quota(end: &End, user: &str, key: &'static str, value: f64) {
    let entity =
        EntityData::default().with_entity_type("user".into()).with_entity_name(Some(user.to_owned().into()));
    let entry = EntryData::default()
        .with_entity(vec![entity])
        .with_ops(vec![OpData::default().with_key(key.into()).with_value(value)]);
    let answer = end
        .admin
        .send(Route::Controller, &AlterClientQuotasRequest::default().with_entries(vec![entry]))
        .await
        .unwrap();
    assert_eq!(answer.entries[0].error_code, 0);
    eventually("the quota shows", async || quota(end, user, key).await == Some(value)).await;
}

async fn quota(end: &End, user: &str, key: &str) -> Option<f64> {
    let entries =
        end.admin.send(Route::Any, &DescribeClientQuotasRequest::default()).await.unwrap().entries?;
    let entry = entries.into_iter().find(|entry| entry.entity[0].entity_name.as_deref() == Some(user))?;
    entry.values.iter().find(|value| value.key.as_str() == key).map(|value| value.value)
}

async fn quotas_follow_their_users(pair: Pair) {
    let (old, new) = (pair.own("limited#"), pair.own("renamed#"));
    pair.source.create(&pair.own("t#-a"), 1, &[]).await;
    set_quota(&pair.source, &old, "producer_byte_rate", 1e6).await;
    set_quota(&pair.source, &old, "consumer_byte_rate", 2e6).await;
    set_quota(&pair.target, &new, "consumer_byte_rate", 9e6).await;
    pair.link("sync: {quotas: true}\nprincipals: {limited#: renamed#}");
    assert!(
        pair.findings(Kind::Quotas)
            .iter()
            .any(|found| found.message.ends_with(&format!("producer_byte_rate=1000000 of user={new}")))
    );
    for value in [1e6, 3e6] {
        set_quota(&pair.source, &old, "producer_byte_rate", value).await;
        pair.mirror();
        eventually("the quota is copied", async || {
            quota(&pair.target, &new, "producer_byte_rate").await == Some(value)
        })
        .await;
    }
    assert_eq!(quota(&pair.target, &new, "consumer_byte_rate").await, Some(9e6), "someone else set that one");
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn scram_users_to_recreate_are_listed() {
    let mut pair = Pair::real().await;
    std::mem::swap(&mut pair.source, &mut pair.target);
    pair.link("principals: {mover: porter}");
    let found = pair.findings(Kind::ScramUsers);
    assert!(found.iter().any(|finding| finding.message == "User:porter has no SCRAM-SHA-256 and SCRAM-SHA-512 credential"), "{found:?}");
}

#[tokio::test]
#[ignore = "needs KAFKA_HOME"]
async fn a_cluster_that_is_open_by_default_locks_out_neither_readers_nor_the_mirror() {
    use cutover_harness::local::{Distribution, LocalKafka};
    let mut pair = Pair::real().await;
    let mut builder = LocalKafka::builder(&Distribution::from_env().unwrap())
        .authorizer()
        .property("allow.everyone.if.no.acl.found", "true");
    for user in ["mover#", "app#"] {
        builder = builder.plain_user(&pair.own(user), "plain-secret");
    }
    let kafka = builder.start().unwrap();
    let admin = cutover_wire::Cluster::connect(cutover_wire::ClientConfig::new("test", &kafka.bootstrap()))
        .await
        .unwrap();
    let open = End { admin, address: kafka.bootstrap_of("SASL"), login: crate::pair::Login::Plain };
    let application = open.client(&pair.own("app#")).await;

    let (closed, topic) = (std::mem::replace(&mut pair.source, open), pair.own("t#-a"));
    pair.source.create(&topic, 1, &[]).await;
    produce(&application, &topic, 0, ["one"]).await.unwrap();
    pair.link("");
    pair.mirror();
    assert!(pair.exits(1, "promote --fence --execute").contains("source_allows_everyone"));
    pair.link("source_allows_everyone: true");
    pair.promote("--fence");
    assert!(produce(&application, &topic, 0, ["late"]).await.unwrap_err().is_denied());
    assert_eq!(consume(&application, &topic, 0, 0).await.unwrap().len(), 1);
    assert_eq!(
        pair.target.acls_of("*").await.iter().filter(|acl| acl.ends_with(&topic)).count(),
        0,
        "the new topic is not opened to all"
    );
    pair.run("finish --abandon --execute");
    assert_eq!(pair.source.admin.acls().await.unwrap(), Some([].into()));

    pair.target = std::mem::replace(&mut pair.source, closed);
    let topic = pair.own("t#-b");
    pair.source.create(&topic, 1, &[]).await;
    pair.link_as_mover("name: into#\ntopics: t#-b\napplications: [{principal: app#, reads: [t#-b]}]");
    pair.grant_what_check_names("link.yaml").await;
    for _ in 0..2 {
        pair.source.fill(&topic, 0, 5).await;
        pair.mirror();
    }
    assert_eq!(consume(&application, &topic, 0, 0).await.unwrap().len(), 10);
}
