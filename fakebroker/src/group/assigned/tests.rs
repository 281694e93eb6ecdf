use proptest::prelude::*;

use super::*;

const TOPIC: Uuid = Uuid::from_u128(1);
const PARTITIONS: i32 = 7;

/// A client that does as it is told, one heartbeat later.
#[derive(Default)]
struct Reader {
    epoch: i32,
    owned: BTreeSet<Unit>,
}

fn beat(group: &mut AssignedGroup, id: usize, reader: &mut Reader, now: i64) -> Result<(), ResponseError> {
    let terms = Terms {
        session_timeout: 1000,
        max_size: usize::MAX,
        look_up: &|_| Some((TOPIC, PARTITIONS)),
        search: &|_| BTreeSet::new(),
    };
    let beat = Heartbeat {
        member_id: id.to_string(),
        epoch: reader.epoch,
        rebalance_timeout: Some(100),
        names: Some(["t".to_owned()].into()),
        owned: Some(reader.owned.clone()),
        ..Heartbeat::default()
    };
    let standing = group.heartbeat(beat, &terms, now)?;
    *reader =
        Reader { epoch: standing.epoch.max(0), owned: standing.assignment.into_iter().flatten().collect() };
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(848), ..ProptestConfig::default() })]

    #[test]
    fn no_partition_has_two_owners_and_the_group_settles_evenly(steps in prop::collection::vec((0..4usize, 0..5), 1..60)) {
        let (mut group, mut readers) = (AssignedGroup::new(Assignor::Uniform), <[Reader; 4]>::default());
        let settling = (0..4).cycle().take(20).map(|id| (id, 1));
        for (id, roll) in steps.into_iter().chain(settling) {
            if roll == 0 && readers[id].epoch > 0 {
                readers[id].epoch = LEAVE;
            }
            beat(&mut group, id, &mut readers[id], 0).unwrap();
            let owned: Vec<_> = readers.iter().flat_map(|reader| &reader.owned).collect();
            prop_assert_eq!(owned.len(), owned.iter().collect::<BTreeSet<_>>().len());
        }
        let mut shares = readers.map(|reader| reader.owned.len());
        shares.sort_unstable();
        prop_assert_eq!((group.state_name(), shares), ("Stable", [1, 2, 2, 2]));
    }
}

#[test]
fn a_new_topic_is_divided_at_once_among_the_members_whose_pattern_it_matches() {
    let mut group = AssignedGroup::new(Assignor::Uniform);
    let mut join = |id: &str, topics: &[&str]| {
        let search = |_: &Pattern| topics.iter().map(|name| (*name).to_owned()).collect();
        let terms =
            Terms { session_timeout: 1000, max_size: 2, look_up: &|_| Some((TOPIC, 4)), search: &search };
        let pattern = Some(Pattern::new("t.*").ok());
        let beat = Heartbeat { member_id: id.into(), pattern, ..Heartbeat::default() };
        group.heartbeat(beat, &terms, 0).unwrap().assignment.unwrap().len()
    };
    assert_eq!([join("a", &[]), join("b", &[]), join("a", &["t"]), join("b", &["t"])], [0, 0, 2, 2]);
}

#[test]
fn a_member_that_does_not_give_partitions_up_in_time_is_removed() {
    let (mut group, [mut slow, mut eager]) =
        (AssignedGroup::new(Assignor::Uniform), <[Reader; 2]>::default());
    beat(&mut group, 0, &mut slow, 0).unwrap();
    beat(&mut group, 1, &mut eager, 0).unwrap();
    beat(&mut group, 0, &mut slow, 0).unwrap();
    group.expire(100);
    beat(&mut group, 1, &mut eager, 100).unwrap();
    assert_eq!((eager.owned.len(), beat(&mut group, 0, &mut slow, 100)), (7, Err(UnknownMemberId)));
}
