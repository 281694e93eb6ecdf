//! A fetch session: the broker remembers our partitions, so an idle one costs nothing in each request.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::fetch_request::ForgottenTopic;
use kafka_protocol::messages::{FetchRequest, FetchResponse};
use uuid::Uuid;

use super::{FetchLimits, Fetched, Led, TopicPartition, fetch, topic_name};

/// Where to read one partition from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FetchFrom {
    /// The topic's id.
    pub topic_id: Uuid,
    /// The epoch that the leader must be in.
    pub leader_epoch: i32,
    /// The first offset wanted.
    pub offset: i64,
    /// It may return this much, even if the request's limit for a partition is lower.
    pub min_bytes: usize,
}

/// Builds the requests of one session with one broker, one request at a time. It does no I/O.
#[derive(Debug, Default)]
pub struct FetchSession {
    id: i32,
    epoch: i32,
    restarts: bool,
    wanted: BTreeMap<TopicPartition, FetchFrom>,
    /// What the broker holds for us, as of the last request.
    told: HashMap<TopicPartition, FetchFrom>,
    changed: BTreeSet<TopicPartition>,
    names: HashMap<Uuid, Arc<str>>,
    /// Without a session, the broker fills a response in request order, and only the first with records
    /// gets a batch of any size. So each request starts further on.
    first_served: Option<TopicPartition>,
}

impl FetchSession {
    /// Reads `partition` from the next request on, or for `None` no longer.
    pub fn want(&mut self, partition: &TopicPartition, from: Option<FetchFrom>) {
        let before = match from {
            Some(from) => self.wanted.insert(partition.clone(), from),
            None => self.wanted.remove(partition),
        };
        if before != from {
            self.changed.insert(partition.clone());
        }
    }

    /// Makes the next request a full one, whose response lists every partition.
    pub fn restart(&mut self) {
        self.restarts = true;
    }

    /// How many partitions it reads.
    pub fn wanted(&self) -> usize {
        self.wanted.len()
    }

    /// The next request, which the broker holds for up to `wait` if it has no records.
    pub fn request(&mut self, limits: FetchLimits, wait: Duration) -> FetchRequest {
        let mut changed = Vec::from_iter(std::mem::take(&mut self.changed));
        if std::mem::take(&mut self.restarts) || self.epoch == 0 {
            self.epoch = 0;
            self.told.clear();
            changed = self.wanted.keys().cloned().collect();
            let served = changed.partition_point(|name| Some(name) <= self.first_served.as_ref());
            changed.rotate_left(served);
        }
        let (mut led, mut forgotten) = (Vec::<Led<'_, FetchFrom>>::new(), Vec::new());
        for name in changed {
            let Some(from) = self.wanted.get(&name) else {
                forgotten.extend(self.told.remove(&name).map(|told| {
                    let topic = ForgottenTopic::default().with_topic(topic_name(&name.topic));
                    topic.with_topic_id(told.topic_id).with_partitions(vec![name.partition])
                }));
                continue;
            };
            let entry = (name.partition, from.leader_epoch, from);
            match led.last_mut().filter(|led| led.topic == name.topic) {
                Some(led) => led.partitions.push(entry),
                None => {
                    self.names.insert(from.topic_id, name.topic.clone());
                    led.push(Led {
                        topic: name.topic.clone(),
                        topic_id: from.topic_id,
                        partitions: vec![entry],
                    });
                }
            }
            self.told.insert(name, *from);
        }
        fetch::request(&led, limits, |from| (from.offset, from.min_bytes))
            .with_min_bytes(1)
            .with_max_wait_ms(wait.as_millis() as i32)
            .with_session_id(self.id)
            .with_session_epoch(self.epoch)
            .with_forgotten_topics_data(forgotten)
    }

    /// Takes the last request's response, or `None` if it failed. Gives the partitions that have news, each with
    /// where it was read from and its error code.
    pub fn receive(
        &mut self,
        response: Option<FetchResponse>,
    ) -> Vec<(TopicPartition, FetchFrom, i16, Fetched)> {
        let Some(response) = response.filter(|response| response.error_code == 0) else {
            // Epoch 0 with the old id closes that session and opens a new one.
            self.epoch = 0;
            return Vec::new();
        };
        self.id = response.session_id;
        self.epoch = if self.id == 0 { 0 } else { self.epoch.checked_add(1).unwrap_or(1) };
        let (mut news, mut served) = (Vec::new(), false);
        for (name, code, fetched) in fetch::partitions(response, &self.names) {
            if !fetched.records.is_empty() && !std::mem::replace(&mut served, true) {
                self.first_served = Some(name.clone());
            }
            news.extend(self.told.get(&name).map(|&from| (name, from, code, fetched)));
        }
        news
    }
}
