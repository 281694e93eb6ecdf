//! Asks many partitions one question, with one request for each leader.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::join_all;
use kafka_protocol::ResponseError;
use kafka_protocol::protocol::Request;
use uuid::Uuid;

use super::{Cluster, Metadata, Route, TopicPartition};
use crate::{Connection, Result};

/// An answer or an error for each partition that was asked.
pub type PerPartition<T> = BTreeMap<TopicPartition, Result<T>>;

/// The partitions of one topic that one broker leads.
#[derive(Debug)]
pub struct Led<'a, T> {
    /// The topic's name.
    pub topic: Arc<str>,
    /// The topic's id.
    pub topic_id: Uuid,
    /// Each partition's index, its leader epoch, and the question for it.
    pub partitions: Vec<(i32, i32, &'a T)>,
}

impl<T> Led<'_, T> {
    /// Makes a request's entry for each partition, from its index, leader epoch and question.
    pub fn map<P>(&self, entry: impl Fn(i32, i32, &T) -> P) -> Vec<P> {
        self.partitions.iter().map(|&(index, epoch, question)| entry(index, epoch, question)).collect()
    }
}

impl Cluster {
    /// Sends each leader the request that `build` makes of its partitions, and retries those that failed in a way
    /// that passes. `read` lists a response's partitions, each with its error code and its answer.
    pub async fn ask_leaders<T: Sync, R: Request, V: Send>(
        &self,
        questions: impl IntoIterator<Item = (TopicPartition, T)>,
        build: impl Fn(&[Led<'_, T>]) -> R + Sync,
        read: impl Fn(R::Response, &[Led<'_, T>], &Connection) -> Vec<(TopicPartition, i16, V)> + Sync,
    ) -> PerPartition<V> {
        let mut open: BTreeMap<_, _> = questions.into_iter().collect();
        let (mut answers, mut retry) = (BTreeMap::new(), self.retry());
        let mut metadata = self.cached();
        let mut stale = open.keys().any(|name| metadata.partition(name).is_none());
        while !open.is_empty() {
            if stale {
                let topics: BTreeSet<_> = open.keys().map(|name| name.topic.clone()).collect();
                metadata = match self.refresh(Some(&Vec::from_iter(topics))).await {
                    Ok(fresh) => fresh,
                    Err(error) => {
                        answers.extend(open.into_keys().map(|name| (name, Err(error.clone()))));
                        break;
                    }
                };
            }
            open.retain(|name, _| match self.absence(&metadata, name) {
                Some(error) => {
                    answers.insert(name.clone(), Err(error));
                    false
                }
                None => true,
            });
            let leaders = by_leader(&metadata, &open);
            let rounds = leaders.iter().map(|(&leader, led)| self.ask_leader(leader, led, &build, &read));
            let round: Vec<_> = join_all(rounds).await.into_iter().flatten().collect();
            for (name, answer) in round {
                if !answer.as_ref().is_err_and(crate::Error::is_retriable) {
                    open.remove(&name);
                }
                answers.insert(name, answer);
            }
            if !open.is_empty() && !retry.pause().await {
                break;
            }
            stale = true;
        }
        answers
    }

    /// Why a partition cannot be asked at all.
    fn absence(&self, metadata: &Metadata, name: &TopicPartition) -> Option<crate::Error> {
        let code =
            metadata.missing.get(&name.topic).copied().unwrap_or(ResponseError::UnknownTopicOrPartition);
        let absent = metadata.partition(name).is_none() && code != ResponseError::LeaderNotAvailable;
        absent.then(|| self.refusal(name, code, None))
    }

    async fn ask_leader<T, R: Request, V>(
        &self,
        leader: i32,
        led: &[Led<'_, T>],
        build: &impl Fn(&[Led<'_, T>]) -> R,
        read: &impl Fn(R::Response, &[Led<'_, T>], &Connection) -> Vec<(TopicPartition, i16, V)>,
    ) -> Vec<(TopicPartition, Result<V>)> {
        let attempt = async {
            if leader < 0 {
                return Ok(HashMap::new());
            }
            let connection = self.connection(Route::Broker(leader)).await?;
            let reply = connection.send(&build(led));
            let listed = read(reply.await?, led, &connection);
            Ok(listed.into_iter().map(|(name, code, answer)| (name, (code, answer))).collect())
        };
        let mut listed: Result<HashMap<_, _>> = attempt.await;
        let asked =
            led.iter().flat_map(|led| led.map(|index, _, _| TopicPartition::new(led.topic.clone(), index)));
        asked
            .map(|name| {
                let answer = match listed.as_mut().map(|listed| listed.remove(&name)) {
                    Ok(Some((code, answer))) => self.check(&name, code, None).map(|()| answer),
                    Ok(None) => Err(self.refusal(&name, ResponseError::LeaderNotAvailable, None)),
                    Err(error) => Err(error.clone()),
                };
                (name, answer)
            })
            .collect()
    }
}

/// Partitions without a leader come under -1.
fn by_leader<'a, T>(
    metadata: &Metadata,
    open: &'a BTreeMap<TopicPartition, T>,
) -> BTreeMap<i32, Vec<Led<'a, T>>> {
    let mut leaders = BTreeMap::<i32, Vec<Led<'a, T>>>::new();
    for (name, question) in open {
        let found = metadata.partition(name).map(|(topic, at)| (topic.id, at.leader, at.leader_epoch));
        let (topic_id, leader, epoch) = found.unwrap_or((Uuid::nil(), -1, -1));
        let (topics, entry) = (leaders.entry(leader).or_default(), (name.partition, epoch, question));
        match topics.last_mut().filter(|led| led.topic == name.topic) {
            Some(led) => led.partitions.push(entry),
            None => topics.push(Led { topic: name.topic.clone(), topic_id, partitions: vec![entry] }),
        }
    }
    leaders
}
