use std::collections::HashMap;

use super::*;

const SESSION: i64 = 1000;
const REBALANCE: i64 = 5000;

type Answer<T> = oneshot::Receiver<Result<T, ResponseError>>;

fn request(id: &str, is_new: bool) -> Join {
    Join {
        member_id: id.into(),
        is_new,
        must_confirm_id: false,
        can_skip_assignment: true,
        instance_id: None,
        client: Client::default(),
        protocol_type: "consumer".into(),
        protocols: vec![("range".into(), Bytes::new())],
        session_timeout: SESSION,
        rebalance_timeout: REBALANCE,
    }
}

fn join(group: &mut ClassicGroup, join: Join, initial_delay: i64, now: i64) -> Answer<Joined> {
    let (parked, answer) = oneshot::channel();
    group.join(join, JoinLimits { max_size: 10, initial_delay }, parked, now);
    answer
}

fn claim(member_id: &str, generation: i32) -> Claim<'_> {
    Claim { member_id, instance_id: None, generation }
}

fn stable_with(first: Join) -> ClassicGroup {
    let (mut group, id) = (ClassicGroup::default(), first.member_id.clone());
    join(&mut group, first, 0, 0);
    let assignments = HashMap::from([(id.as_str(), Bytes::from("mine"))]);
    group.sync(claim(&id, 1), [None; 2], assignments, oneshot::channel().0, 0);
    assert_eq!(group.phase, Phase::Stable);
    group
}

#[test]
fn a_second_member_waits_until_the_first_rejoins() {
    let mut group = stable_with(request("a", true));
    let mut second = join(&mut group, request("b", true), 0, 10);
    assert!(second.try_recv().is_err());
    assert_eq!(group.heartbeat(claim("a", 1), 20), Err(RebalanceInProgress));

    let leader = join(&mut group, request("a", false), 0, 30).try_recv().unwrap().unwrap();
    assert_eq!((leader.generation, leader.members.len()), (2, 2));
    assert!(second.try_recv().unwrap().unwrap().members.is_empty());
}

#[test]
fn a_silent_member_is_evicted_and_a_waiting_one_is_not() {
    let mut group = stable_with(request("a", true));
    let mut second = join(&mut group, request("b", true), 0, 0);
    assert_eq!(group.next_deadline(), Some(SESSION));
    group.expire(SESSION);
    assert_eq!(second.try_recv().unwrap().unwrap().leader, "b");
    assert_eq!(group.heartbeat(claim("a", 1), SESSION), Err(UnknownMemberId));
}

#[test]
fn a_leader_that_never_syncs_is_evicted_despite_its_heartbeats() {
    let mut group = ClassicGroup::default();
    join(&mut group, request("a", true), 0, 0);
    group.heartbeat(claim("a", 1), REBALANCE - 1).unwrap();
    group.expire(REBALANCE);
    assert_eq!(group.phase, Phase::Empty);
}

#[test]
fn a_restarted_static_member_keeps_its_assignment_and_fences_its_former_self() {
    let instance = |id| Join { instance_id: Some("i".into()), ..request(id, true) };
    let mut group = stable_with(instance("old"));
    let joined = join(&mut group, instance("new"), 0, 10).try_recv().unwrap().unwrap();
    assert_eq!((joined.generation, joined.skip_assignment), (1, true));
    assert_eq!(group.members["new"].assignment, "mine");
    assert_eq!(
        group.heartbeat(Claim { instance_id: Some("i"), ..claim("old", 1) }, 20),
        Err(FencedInstanceId)
    );
}

#[test]
fn each_arrival_extends_the_initial_delay() {
    let mut group = ClassicGroup::default();
    let mut first = join(&mut group, request("a", true), 100, 0);
    join(&mut group, request("b", true), 100, 60);
    group.expire(100);
    assert!(first.try_recv().is_err());
    group.expire(160);
    assert_eq!(first.try_recv().unwrap().unwrap().members.len(), 2);
}
