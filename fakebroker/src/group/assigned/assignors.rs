//! The ways in which a coordinator divides partitions among members.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;

use uuid::Uuid;

use super::{Member, Unit};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Assignor {
    /// Evenly over all topics, moving as little as it can.
    Uniform,
    /// Each topic by itself in runs, so that equal partition numbers of like topics meet.
    Range,
    /// For share groups: nobody goes without, so members may share a partition.
    Simple,
}

/// A topic's id and partition count, and the places of the members that subscribe to it.
struct Demand {
    id: Uuid,
    count: usize,
    takers: Vec<usize>,
}

impl Assignor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Range => "range",
            Self::Simple => "simple",
        }
    }

    /// Sets every member's target.
    pub(super) fn assign(
        self,
        members: &mut BTreeMap<String, Member>,
        topics: &BTreeMap<String, (Uuid, i32)>,
    ) {
        let mut members: Vec<_> = members.values_mut().collect();
        // So that a static member keeps its place when its member id changes.
        members.sort_by(|a, b| a.instance_id.cmp(&b.instance_id));
        let demand = |(name, &(id, count)): (&String, &(Uuid, i32))| {
            let wants = |place: &usize| {
                members[*place].names.contains(name) || members[*place].matched.contains(name)
            };
            Demand { id, count: count as usize, takers: (0..members.len()).filter(wants).collect() }
        };
        let demands: Vec<_> = topics.iter().map(demand).filter(|demand| !demand.takers.is_empty()).collect();
        let before: Vec<_> = members.iter_mut().map(|member| mem::take(&mut member.target)).collect();
        let pairs = match self {
            Self::Uniform => uniform(&demands, &before),
            Self::Range => demands.iter().flat_map(range).collect(),
            Self::Simple => demands.iter().flat_map(simple).collect(),
        };
        for (unit, place) in pairs {
            members[place].target.insert(unit);
        }
    }
}

fn range(demand: &Demand) -> impl Iterator<Item = (Unit, usize)> {
    let (each, extra) = (demand.count / demand.takers.len(), demand.count % demand.takers.len());
    let takers = demand.takers.iter().enumerate();
    let owners =
        takers.flat_map(move |(rank, place)| std::iter::repeat_n(*place, each + usize::from(rank < extra)));
    (0..).map(|index| (demand.id, index)).zip(owners)
}

fn simple(demand: &Demand) -> impl Iterator<Item = (Unit, usize)> {
    let units = (0..demand.count as i32).map(|index| (demand.id, index));
    units.cycle().zip(demand.takers.iter().copied().cycle()).take(demand.count.max(demand.takers.len()))
}

fn uniform(demands: &[Demand], before: &[BTreeSet<Unit>]) -> Vec<(Unit, usize)> {
    let former: HashMap<_, _> = before
        .iter()
        .zip(0..)
        .flat_map(|(units, place)| units.iter().map(move |unit| (*unit, place)))
        .collect();
    let (mut loads, mut slots) = (vec![0; before.len()], Vec::new());
    for demand in demands {
        for unit in (0..demand.count as i32).map(|index| (demand.id, index)) {
            let owner = former.get(&unit).copied().filter(|place| demand.takers.contains(place));
            owner.into_iter().for_each(|place| loads[place] += 1);
            slots.push((unit, &demand.takers, owner));
        }
    }
    // Orphans first: placing them may be all the balancing that is needed.
    slots.sort_by_key(|(_, _, owner)| owner.is_some());
    // As in Kafka, a member with too many keeps its lowest partitions.
    let orphans = slots.partition_point(|(_, _, owner)| owner.is_none());
    slots[orphans..].reverse();
    let mut has_moved = true;
    while mem::take(&mut has_moved) {
        for (_, takers, owner) in &mut slots {
            let lightest = takers.iter().copied().min_by_key(|place| loads[*place]).unwrap_or_default();
            if owner.is_none_or(|place| loads[place] > loads[lightest] + 1) {
                owner.replace(lightest).into_iter().for_each(|place| loads[place] -= 1);
                loads[lightest] += 1;
                has_moved = true;
            }
        }
    }
    slots.into_iter().filter_map(|(unit, _, owner)| Some((unit, owner?))).collect()
}
