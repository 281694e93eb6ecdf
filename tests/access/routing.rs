//! Topics that change their names, or become one.

use cutover_migrator::check::Kind;

use crate::Pair;
use crate::pair::consume;

on_both!(
    the_first_matching_route_decides_and_merges_keep_order,
    merging_compacted_topics_needs_consent,
    a_spelled_out_name_beats_the_default_exclusion
);

async fn the_first_matching_route_decides_and_merges_keep_order(pair: Pair) {
    let [east, west, stock, stray, carts] =
        ["t#-cart-east", "t#-cart-west", "t#-stock", "t#-stray", "t#-carts"].map(|name| pair.own(name));
    for (topic, partitions) in [(&east, 1), (&west, 3), (&stock, 1), (&stray, 1)] {
        pair.source.create(topic, partitions, &[]).await;
        pair.source.fill(topic, 0, 4).await;
    }
    pair.source.fill(&west, 2, 2).await;
    pair.link(
        "routes:
  - {match: t#-cart-.*, to: t#-carts}
  - {match: t#-cart-east, to: t#-shadowed}
  - {match: t#-refund-.*, to: t#-refunds}
  - {match: t#-stock, prefix: eu., suffix: .v2}",
    );
    assert_eq!(pair.findings(Kind::NoRoute)[0].topic, Some(stray.clone()));
    pair.mirror();
    pair.run("verify");
    for never in [&stray, &stock, &pair.own("t#-shadowed"), &pair.own("t#-refunds")] {
        assert_eq!(pair.target.partitions(never).await, None, "{never}");
    }
    assert_eq!(consume(&pair.target.admin, &format!("eu.{stock}.v2"), 0, 0).await.unwrap().len(), 4);
    assert_eq!(consume(&pair.target.admin, &carts, 2, 0).await.unwrap().len(), 2);
    let merged = consume(&pair.target.admin, &carts, 0, 0).await.unwrap();
    assert_eq!(merged.len(), 8);
    for source in [&east, &west] {
        let own = merged.iter().filter_map(|(_, value)| value.strip_prefix(source.as_str()));
        assert_eq!(Vec::from_iter(own), [" 0", " 1", " 2", " 3"]);
    }
}

async fn merging_compacted_topics_needs_consent(pair: Pair) {
    let all = pair.own("t#-all");
    for topic in ["t#-a", "t#-b"] {
        pair.source.create(&pair.own(topic), 1, &[("cleanup.policy", "compact")]).await;
        pair.source.fill(&pair.own(topic), 0, 2).await;
    }
    pair.link("routes: [{to: t#-all}]");
    assert_eq!(pair.findings(Kind::CompactedMerge).len(), 1);
    assert!(pair.exits(1, "mirror --until-caught-up").contains("merge_compacted"));
    assert_eq!(pair.target.partitions(&all).await, None);
    pair.link("routes: [{to: t#-all}]\nper_topic: {t#-all: {merge_compacted: true}}");
    pair.mirror();
    pair.promote("");
    assert_eq!(pair.target.overrides(&all).await["cleanup.policy"], "compact");
}

async fn a_spelled_out_name_beats_the_default_exclusion(pair: Pair) {
    let [named, other] = ["__t#-named", "__t#-other"].map(|name| pair.own(name));
    for topic in [&named, &other] {
        pair.source.create(topic, 1, &[]).await;
    }
    pair.link("topics: [__t#-.*, __t#-named]");
    let explained =
        pair.findings(Kind::Excluded).into_iter().find(|finding| finding.topic.as_ref() == Some(&other));
    assert!(explained.unwrap().fix.contains("spell its name out"));
    pair.mirror();
    assert_eq!((pair.target.partitions(&named).await, pair.target.partitions(&other).await), (Some(1), None));
}
