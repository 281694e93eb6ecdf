//! Decides what happens to each request. No I/O.

use std::time::Duration;

use crate::scenario::{Fault, Network, OPERATOR, RequestKind};

#[derive(Default)]
pub(super) struct Rules {
    armed: Vec<Armed>,
    networks: Vec<Network>,
}

struct Armed {
    fault: Fault,
    /// How many matching requests have come.
    seen: u32,
    /// How many of those it has hit. A fault on a reply fires later than its request comes.
    fired: u32,
    retired: bool,
}

/// The state of one client's path to the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Path {
    pub latency: Duration,
    pub partitioned: bool,
    bytes_a_second: Option<u64>,
}

impl Path {
    pub(super) fn transfer_time(&self, bytes: usize) -> Duration {
        self.bytes_a_second.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(bytes as f64 / rate as f64))
    }
}

impl Armed {
    fn is_spent(&self) -> bool {
        self.retired || self.seen >= self.fault.skip.saturating_add(self.fault.times.unwrap_or(1))
    }
}

impl Rules {
    pub(super) fn arm(&mut self, fault: Fault) {
        self.armed.push(Armed { fault, seen: 0, fired: 0, retired: false });
    }

    pub(super) fn degrade(&mut self, network: Network) {
        self.networks.push(network);
    }

    /// A fault that had to fire and has not stays armed, and so stays on the books.
    pub(super) fn heal(&mut self) {
        self.networks.clear();
        self.armed.iter_mut().for_each(|armed| armed.retired = armed.fired > 0 || armed.fault.optional);
    }

    pub(super) fn retire_optional(&mut self) {
        self.armed.iter_mut().for_each(|armed| armed.retired |= armed.fault.optional);
    }

    pub(super) fn is_retired(&self, number: usize) -> bool {
        self.armed[number].retired
    }

    pub(super) fn has_fired(&self) -> bool {
        self.armed.iter().any(|armed| !armed.retired && armed.fired > 0)
    }

    pub(super) fn unfired(&self) -> Vec<Fault> {
        let required = self.armed.iter().filter(|armed| !armed.retired && !armed.fault.optional);
        let waiting = required.filter(|armed| armed.fired < armed.fault.times.unwrap_or(1));
        waiting.map(|armed| armed.fault.clone()).collect()
    }

    pub(super) fn is_armed(&self) -> bool {
        self.armed.iter().any(|armed| !armed.is_spent())
    }

    pub(super) fn path(&self, client: &str) -> Path {
        let networks = self.networks.iter().filter(|network| concerns(network.of.as_deref(), client));
        networks.fold(Path::default(), |path, network| Path {
            latency: network.latency.map_or(path.latency, |latency| latency.0),
            partitioned: path.partitioned || network.partitioned,
            bytes_a_second: network.bandwidth.map(|rate| rate.0).or(path.bytes_a_second),
        })
    }

    /// Counts a request against the first fault that waits for its like, and gives that fault and its number
    /// if it is due.
    pub(super) fn strike(
        &mut self,
        client: &str,
        kind: RequestKind,
        topics: &[String],
    ) -> Option<(usize, Fault)> {
        let (number, armed) = self.armed.iter_mut().enumerate().find(|(_, armed)| {
            let Fault { of, request, topic, .. } = &armed.fault;
            !armed.is_spent()
                && concerns(of.as_deref(), client)
                && (*request == kind || *request == RequestKind::Any)
                && topic.as_ref().is_none_or(|topic| topics.contains(topic))
        })?;
        armed.seen += 1;
        (armed.seen > armed.fault.skip).then(|| (number, armed.fault.clone()))
    }

    /// Notes how a strike ended. If its connection broke first, the fault waits for the next request.
    pub(super) fn settle(&mut self, number: usize, fired: bool) {
        let armed = &mut self.armed[number];
        if fired { armed.fired += 1 } else { armed.seen -= 1 }
    }
}

fn concerns(named: Option<&str>, client: &str) -> bool {
    named.map_or(client != OPERATOR, |name| name == client)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(fault: &str) -> Rules {
        let mut rules = Rules::default();
        rules.arm(
            serde_saphyr::from_str(&format!("{{cluster: target, effect: lose-reply, {fault}}}")).unwrap(),
        );
        rules
    }

    #[test]
    fn a_fault_lets_some_requests_pass_and_then_hits_its_count() {
        let mut rules = rules("request: fetch, skip: 1, times: 2");
        assert!(rules.strike("mirror", RequestKind::Metadata, &[]).is_none());
        assert!(rules.strike(OPERATOR, RequestKind::Fetch, &[]).is_none());
        let hit = |rules: &mut Rules| rules.strike("a", RequestKind::Fetch, &[]).is_some();
        assert_eq!([(); 4].map(|()| hit(&mut rules)), [false, true, true, false]);

        rules.settle(0, true);
        rules.settle(0, false);
        assert!(rules.unfired().len() == 1 && hit(&mut rules), "a strike that missed is made again");
        rules.settle(0, true);
        assert_eq!(rules.unfired(), []);
    }

    #[test]
    fn a_fault_can_single_out_a_client_and_a_topic() {
        let mut rules = rules("request: produce, of: b, topic: orders");
        let mut hits =
            |client, topic: &str| rules.strike(client, RequestKind::Produce, &[topic.into()]).is_some();
        assert!(!hits("a", "orders") && !hits("b", "refunds") && hits("b", "orders"));
    }

    #[test]
    fn healing_does_not_excuse_a_fault_that_never_fired() {
        let mut rules = rules("request: fetch");
        rules.degrade(Network { partitioned: true, ..Network::default() });
        assert!(rules.path("mirror").partitioned && !rules.path(OPERATOR).partitioned);
        rules.heal();
        assert_eq!((rules.path("mirror"), rules.unfired().len()), (Path::default(), 1));
    }
}
