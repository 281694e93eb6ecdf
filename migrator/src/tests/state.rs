//! The stored state under compaction, strangers and former writers.

use fakebroker::{ApiKey, Cluster, Fault, Record, ResponseError, Topic};
use tokio_util::sync::CancellationToken;

use super::pair::{PATIENCE, Pair};
use crate::state::{Control, Entry, Mode, StateLog};
use crate::{Link, LinkConfig, mirror};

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

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_rejoins_after_a_pause_disclaims_what_it_left_unsettled() {
    let pair = Pair::start().await;
    pair.source.append("t", 0, [Record::new("a")]).unwrap();
    // The lost reply leaves the partition unsettled for the 15 s of a request's time-out.
    let lost = pair.target.inject(Fault::lose_reply().api(ApiKey::Produce).topic("t").times(1));
    let stop = CancellationToken::new();
    let running = mirror::run(&pair.link, Default::default(), stop.clone());
    let interfere = async {
        pair.target.until(PATIENCE, |_| lost.fired() == 1).await.unwrap();
        let state = StateLog::open(&pair.link.target, "default").await.unwrap();
        let barred =
            pair.target.inject(Fault::error(ResponseError::RebalanceInProgress).api(ApiKey::JoinGroup));
        pair.target.inject(Fault::error(ResponseError::RebalanceInProgress).api(ApiKey::Heartbeat).times(1));
        pair.target.until(PATIENCE, |_| barred.fired() > 0).await.unwrap();
        state
            .append(&[Entry::put("t", &Control { mode: Mode::Paused, ..Control::default() })])
            .await
            .unwrap();
        barred.remove();
        let disclaims =
            |record: &Record| record.key.as_deref() == Some(b"v1/claim/t/0") && record.value.is_none();
        let disclaimed = pair
            .target
            .until(PATIENCE, |target| target.records(STATE, 0).unwrap().iter().any(disclaims))
            .await;
        stop.cancel();
        disclaimed
    };
    let (report, disclaimed) = tokio::join!(running, interfere);
    disclaimed.unwrap();
    assert_eq!(report.unwrap().paused, ["t"]);
}
