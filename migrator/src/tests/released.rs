//! State that a released version stored must open whole in every later one. The fixtures are never regenerated.
//!
//! `state-v1.log` and `map-v1.log` are the two state topics of a link from the cluster that `source` builds. It had
//! mirrored and verified both topics, synced the group, and promoted `done` behind a fence. The clusters pose as
//! Kafka 2.1, whose topics have no ids, so the state fits clusters that are made anew.

use cutover_wire::{BatchBuilder, Codec};
use fakebroker::{Acl, Cluster, Operation, Record, Release, Resource, Topic};

use super::pair::Pair;
use crate::promotion::{PromoteOptions, promote};
use crate::status::status;
use crate::translation::translate;
use crate::{Accept, SourceOffset, TargetOffset, TopicState, acls, state::StateLog};

const TIME: i64 = 1_700_000_000_000;

/// `holed` has a record at every odd offset below 400, and `done` has one at 1000.
async fn source() -> Pair {
    let cluster =
        |id| Cluster::builder().release(Release::V2_1).cluster_id(id).enforce_acls().super_user("ANONYMOUS");
    let pair = Pair::of(cluster("old"), cluster("new")).await;
    for topic in ["holed", "done"] {
        pair.source.create_topic(Topic::new(topic).config("retention.ms", "-1")).unwrap();
        pair.source.add_acl(Acl::allow("User:app", Operation::Write, Resource::Topic(topic)));
    }
    let mut builder = BatchBuilder::new();
    for offset in (1..400).step_by(2) {
        builder.skip_to(offset);
        builder.push(TIME, None, Some(b"value"), &[]);
    }
    pair.source.append_stored("holed", 0, builder.finish(Codec::None).to_bytes()).unwrap();
    pair.source.start_at("done", 0, 1000).unwrap();
    pair.source.append("done", 0, [record()]).unwrap();
    pair.source.commit_offset("group", "holed", 0, 100).unwrap();
    pair
}

fn record() -> Record {
    Record::new("value").timestamp(TIME)
}

fn promotion(topic: &str) -> PromoteOptions {
    let (topics, accept) = (vec![topic.to_owned()], vec![Accept::TranslatedOffsets]);
    PromoteOptions { topics, accept, execute: true, quiet_period: Default::default(), ..Default::default() }
}

#[tokio::test]
async fn a_link_stored_in_format_v1_goes_on_to_its_promotion() {
    let pair = source().await;
    let stored: [(_, &[u8]); 2] = [
        ("state", include_bytes!("../../tests/fixtures/state-v1.log")),
        ("map", include_bytes!("../../tests/fixtures/map-v1.log")),
    ];
    for (part, log) in stored {
        let name = format!("_cutover-default-{part}");
        pair.target.create_topic(Topic::new(&name).config("cleanup.policy", "compact")).unwrap();
        pair.target.append_stored(&name, 0, log).unwrap();
    }
    for topic in ["holed", "done"] {
        pair.target.create_topic(Topic::new(topic).config("retention.ms", "-1")).unwrap();
    }
    pair.target.append("holed", 0, vec![record(); 200]).unwrap();
    pair.target.start_at("done", 0, 1000).unwrap();
    pair.target.append("done", 0, [record()]).unwrap();
    pair.target.commit_offset("group", "holed", 0, 50).unwrap();

    let topics = status(&pair.link, &Default::default()).await.unwrap().topics;
    let states: Vec<_> = topics.iter().map(|topic| (topic.state, topic.lag)).collect();
    assert_eq!(states, [(TopicState::Promoted, 0), (TopicState::Mirroring, 0)]);
    assert_eq!(
        translate(&pair.link, "holed", 0, SourceOffset(30)).await.unwrap().target_offset,
        TargetOffset(15)
    );
    assert_eq!(acls::fenced(&StateLog::open(&pair.link.target, "default").await.unwrap()).unwrap(), ["done"]);

    pair.source.append("holed", 0, [record()]).unwrap();
    pair.source.commit_offset("group", "holed", 0, 400).unwrap();
    pair.mirror().await;
    assert_eq!(pair.target.committed_offset("group", "holed", 0), Some(200), "the commit is known for ours");
    let report = promote(&pair.link, &promotion("holed")).await.unwrap();
    assert!(report.promoted, "{report:?}");
    assert_eq!(pair.target.offsets("holed", 0).unwrap(), 0..201);
    assert!(pair.target.acls().contains(&Acl::allow("User:app", Operation::Write, Resource::Topic("holed"))));
}
