//! A move that races the background sync.

use std::time::Duration;

use fakebroker::{ApiKey, Fault, Record};

use super::pair::{PATIENCE, Pair};
use crate::groups::{MoveOptions, SyncOptions, move_groups, sync};

#[tokio::test]
async fn a_sync_in_the_middle_of_a_move_is_not_taken_for_the_groups_own_commit() {
    let pair = Pair::start().await;
    pair.source.append("t", 0, vec![Record::new("x"); 10]).unwrap();
    pair.source.commit_offset("billing", "t", 0, 3).unwrap();
    pair.mirror().await;

    let held = pair.target.inject(Fault::delay(Duration::from_secs(2)).api(ApiKey::OffsetFetch).times(1));
    let interfere = async {
        pair.target.until(PATIENCE, |_| held.fired() == 1).await.unwrap();
        pair.source.commit_offset("billing", "t", 0, 7).unwrap();
        sync(&pair.link.fork(), &SyncOptions { execute: true, ..SyncOptions::default() }).await.unwrap();
    };
    let options = MoveOptions { execute: true, ..MoveOptions::default() };
    let (report, ()) = tokio::join!(move_groups(&pair.link, &options), interfere);
    assert!(report.as_ref().unwrap().succeeded(), "{report:?}");
    assert_eq!(pair.target.committed_offset("billing", "t", 0), Some(7));
}
