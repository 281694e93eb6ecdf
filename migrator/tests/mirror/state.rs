//! The stored state under compaction, strangers and former writers.

use cutover_migrator::state::StateLog;
use cutover_migrator::{Link, LinkConfig, mirror};
use fakebroker::{Cluster, Record, Topic};
use tokio_util::sync::CancellationToken;

use crate::pair::{PATIENCE, Pair};

const STATE: &str = "_cutover-default-state";

fn checkpoints(pair: &Pair) -> Vec<Record> {
    let is_checkpoint = |record: &Record| {
        record.key.as_ref().unwrap().starts_with(b"v1/checkpoint/") && record.value.is_some()
    };
    pair.target.records(STATE, 0).unwrap().into_iter().filter(is_checkpoint).collect()
}

#[tokio::test]
async fn a_former_writers_late_checkpoint_is_ignored_before_and_after_compaction() {
    let pair = Pair::start().await;
    let grow = async || {
        pair.source.append("t", 0, [Record::new("a"), Record::new("b")]).unwrap();
        pair.mirror().await;
        pair.assert_parity("t", 0);
    };
    grow().await;
    let stale = checkpoints(&pair).pop().unwrap();
    grow().await;
    pair.target.append(STATE, 0, [stale]).unwrap();
    for _ in 0..2 {
        let state = StateLog::open(&pair.link.target, "default").await.unwrap();
        let checkpoint = state.checkpoint(&cutover_wire::TopicPartition::new("t", 0), 0).unwrap().unwrap();
        assert_eq!(checkpoint.end.0, 4);
        pair.target.run_cleaner();
    }
    grow().await;
    pair.target.run_cleaner();
    assert_eq!(checkpoints(&pair).len(), 1, "each writer removes its predecessors' checkpoints");
}

#[tokio::test]
async fn state_of_a_later_format_is_left_alone() {
    let pair = Pair::start().await;
    pair.source.create_topic("t").unwrap();
    pair.target.create_topic(Topic::new(STATE).config("cleanup.policy", "compact")).unwrap();
    pair.target.append(STATE, 0, [Record::new("{}").key("v2/link/source")]).unwrap();
    let error = pair.try_mirror().await.unwrap_err().to_string();
    assert!(error.contains("later release"), "{error}");
    assert_eq!(pair.target.offsets(STATE, 0).unwrap(), 0..1);
}

#[tokio::test]
async fn a_state_topic_that_retention_could_empty_is_refused() {
    let pair = Pair::start().await;
    pair.source.create_topic("t").unwrap();
    pair.target.create_topic(STATE).unwrap();
    let error = pair.try_mirror().await.unwrap_err().to_string();
    assert!(error.contains("cleanup.policy is delete"), "{error}");
}

#[tokio::test]
async fn a_links_name_is_not_reused_for_another_source() {
    let mut pair = Pair::start().await;
    pair.source.create_topic("t").unwrap();
    pair.mirror().await;
    let other = Cluster::start().unwrap();
    pair.link = Link::connect(LinkConfig::between(other.bootstrap(), pair.target.bootstrap())).await.unwrap();
    let error = pair.try_mirror().await.unwrap_err().to_string();
    assert!(error.contains(&pair.source.id()) && error.contains(&other.id()), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mirror_ends_when_its_state_is_deleted() {
    let pair = Pair::start().await;
    pair.source.append("t", 0, [Record::new("a")]).unwrap();
    let running = mirror::run(&pair.link, Default::default(), CancellationToken::new());
    let delete = async {
        pair.target
            .until(PATIENCE, |target| target.offsets("t", 0).is_ok_and(|offsets| offsets.end == 1))
            .await
            .unwrap();
        pair.target.delete_topic(STATE).unwrap();
    };
    let error = tokio::join!(running, delete).0.unwrap_err().to_string();
    assert!(error.contains("deleted while in use"), "{error}");
}
