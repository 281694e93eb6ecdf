//! Asks many groups one question, with few requests for each coordinator.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures_util::future::{join_all, try_join_all};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{FindCoordinatorRequest, GroupId};
use kafka_protocol::protocol::StrBytes;

use super::{Cluster, Route};
use crate::{Connection, Error, Result};

/// An answer or an error for each group that was asked.
pub type PerGroup<T> = BTreeMap<String, Result<T>>;

impl Cluster {
    /// Calls `ask` with each coordinator's connection and its groups, and retries those that failed in a way
    /// that passes.
    pub(super) async fn ask_coordinators<V, F>(
        &self,
        groups: impl IntoIterator<Item = String>,
        ask: impl Fn(Connection, Vec<String>) -> F,
    ) -> PerGroup<V>
    where
        F: Future<Output = Result<PerGroup<V>>>,
    {
        let mut open: BTreeSet<String> = groups.into_iter().collect();
        let (mut answers, mut retry) = (BTreeMap::new(), self.retry());
        while !open.is_empty() {
            let mut coordinators = BTreeMap::<i32, Vec<String>>::new();
            for (group, found) in self.coordinators(&open).await {
                match found {
                    Ok(broker) => coordinators.entry(broker).or_default().push(group),
                    Err(error) => _ = answers.insert(group, Err(error)),
                }
            }
            let ask = &ask;
            let rounds = coordinators.into_iter().map(|(broker, groups)| async move {
                let listed =
                    async { ask(self.connection(Route::Broker(broker)).await?, groups.clone()).await };
                let listed = listed.await;
                self.answer_each(groups, listed)
            });
            answers.extend(join_all(rounds).await.into_iter().flatten());
            open.retain(|group| answers[group].as_ref().is_err_and(Error::is_retriable));
            if open.is_empty() || !retry.pause().await {
                break;
            }
            self.known.coordinators.lock().unwrap().retain(|group, _| !open.contains(group));
            self.forget(Route::Controller).await;
        }
        answers
    }

    /// Turns a group's error code into an error that names it.
    pub(super) fn check_group(&self, group: &str, code: i16) -> Result<()> {
        self.check(format_args!("group {group}"), code, None)
    }

    fn answer_each<V>(&self, groups: Vec<String>, mut listed: Result<PerGroup<V>>) -> PerGroup<V> {
        let answer = |group: String| {
            let answer = match listed.as_mut().map(|listed| listed.remove(&group)) {
                Ok(Some(answer)) => answer,
                Ok(None) => {
                    Err(self.refusal(format_args!("group {group}"), ResponseError::NotCoordinator, None))
                }
                Err(error) => Err(error.clone()),
            };
            (group, answer)
        };
        groups.into_iter().map(answer).collect()
    }

    async fn coordinators(&self, groups: &BTreeSet<String>) -> PerGroup<i32> {
        let (mut found, mut unknown) = (BTreeMap::new(), Vec::new());
        {
            let known = self.known.coordinators.lock().unwrap();
            for group in groups {
                match known.get(group) {
                    Some(&broker) => _ = found.insert(group.clone(), Ok(broker)),
                    None => unknown.push(group.clone()),
                }
            }
        }
        if !unknown.is_empty() {
            let listed = self.find_coordinators(&unknown).await;
            let fresh = self.answer_each(unknown, listed);
            let learned =
                fresh.iter().filter_map(|(group, broker)| Some((group.clone(), *broker.as_ref().ok()?)));
            self.known.coordinators.lock().unwrap().extend(learned.collect::<HashMap<_, _>>());
            found.extend(fresh);
        }
        found
    }

    async fn find_coordinators(&self, groups: &[String]) -> Result<PerGroup<i32>> {
        let connection = self.connection(Route::Any).await?;
        let keys = groups.iter().map(|group| group_id(group).0);
        let answer =
            |group: &str, code, broker| (group.to_owned(), self.check_group(group, code).map(|()| broker));
        if connection.version::<FindCoordinatorRequest>()? >= 4 {
            let request = FindCoordinatorRequest::default().with_coordinator_keys(keys.collect());
            let found = connection.send(&request).await?.coordinators;
            return Ok(found.iter().map(|one| answer(&one.key, one.error_code, one.node_id.0)).collect());
        }
        let replies = keys.map(|key| connection.send(&FindCoordinatorRequest::default().with_key(key)));
        let found = groups.iter().zip(try_join_all(replies).await?);
        Ok(found.map(|(group, one)| answer(group, one.error_code, one.node_id.0)).collect())
    }
}

pub(super) fn group_id(group: &str) -> GroupId {
    GroupId(StrBytes::from_string(group.to_owned()))
}

pub(super) fn group_ids(groups: &[String]) -> Vec<GroupId> {
    groups.iter().map(|group| group_id(group)).collect()
}
