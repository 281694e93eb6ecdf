//! Hands each step to the code that does it.

use futures_util::future::{BoxFuture, try_join_all};

use super::Run;
use crate::error::ensure;
use crate::outcome::EventKind;
use crate::report::advice;
use crate::scenario::{CONSUMERS, Killed, PRODUCERS, Saying, Side, Signal, Step};
use crate::{Error, Result};

impl Run<'_> {
    pub(super) fn step<'s>(&'s self, step: &'s Step) -> BoxFuture<'s, Result<()>> {
        Box::pin(async move {
            if !matches!(step, Step::Repeat(_) | Step::Together(_)) {
                self.stage.note(EventKind::Step, step);
            }
            self.dispatch(step).await
        })
    }

    async fn dispatch(&self, step: &Step) -> Result<()> {
        if self.subject.only_copies() && self.act_for_copier(step).await? {
            return Ok(());
        }
        match step {
            Step::Produce(produce) => self.produce(produce).await,
            Step::CommitTransaction(name) => self.end_transaction(name, true).await,
            Step::AbortTransaction(name) => self.end_transaction(name, false).await,
            Step::Consume(consume) => self.consume(consume).await,
            Step::Commit(it) => {
                self.commit(Side::Source, &[(&it.group, self.group(&it.group)?, it.consumed)]).await
            }

            Step::Start(name) => self.start_mirror(name).await,
            Step::Stop(name) if name == PRODUCERS => self.stop_producers().await,
            Step::Stop(name) if name == CONSUMERS => self.stop_consumers().await,
            Step::Stop(name) => self.stop_mirror(name).await,
            Step::Kill(name) => self.signal_mirror(name, Signal::Kill).await,
            Step::Freeze(name) => self.signal_mirror(name, Signal::Freeze).await,
            Step::Thaw(name) => self.thaw_mirror(name),
            Step::Wait(condition) => self.wait(condition).await,

            Step::CreateTopic(it) => self.create_topics(it.cluster, &[(&it.topic, &it.with)]).await,
            Step::DeleteTopic(it) => self.delete_topic(it).await,
            Step::AlterTopic(alter) => self.alter_topic(alter).await,
            Step::Trim(trim) => self.trim(trim).await,
            Step::Compact(topic) => self.compact(topic).await,
            Step::Truncate(truncate) => self.truncate(truncate).await,
            Step::Grant(grant) => self.grant(grant.cluster, &grant.acls).await,
            Step::Inspect(inspect) => self.inspect(inspect).await,

            Step::CrashBroker(_)
            | Step::RestartBroker(_)
            | Step::MoveLeaders(_)
            | Step::MoveCoordinators(_) => {
                let (side, disturbance) = step.disturbance().expect("these steps disturb");
                if !matches!(step, Step::RestartBroker(_)) {
                    self.stage.note(EventKind::Fault, step);
                }
                self.admin(side).brokers.disturb(disturbance, &self.admin(side).cluster).await
            }
            Step::Fault(fault) => {
                self.site(fault.cluster).proxy.arm(fault.clone());
                Ok(())
            }
            Step::Network(network) => {
                self.stage.note(EventKind::Fault, step);
                self.site(network.cluster).proxy.degrade(network.clone());
                Ok(())
            }
            Step::Release(client) => {
                self.source.proxy.release(client);
                self.target.proxy.release(client);
                Ok(())
            }
            Step::Heal => {
                self.heal();
                Ok(())
            }

            Step::Refused(Saying { step, saying }) => match self.attempt(step).await? {
                Ok(said) => Err(format!("it was not refused: {said}").into()),
                Err(said) => says(&said, saying),
            },
            Step::Unreachable(Saying { step, saying }) => says(&self.unreachable(step).await?, saying),
            Step::Reported(Saying { step, saying }) => says(&self.attempt(step).await??, saying),
            Step::Killed(Killed { step, at, optional }) => self.killed(step, at.as_deref(), *optional).await,
            Step::Repeat(repeat) => {
                for round in 1..=repeat.times {
                    self.steps(&repeat.steps).await.map_err(|error| format!("round {round}, {error}"))?;
                }
                Ok(())
            }
            Step::Together(lists) => {
                try_join_all(lists.iter().map(|steps| self.steps(steps))).await.map(drop)
            }
            Step::Check => self.command(step).await?.map(drop).map_err(|said| Error(advice::refusal(said))),
            command => self.command(command).await?.map(drop).map_err(Error),
        }
    }

    async fn steps(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            self.step(step).await.map_err(|error| format!("`{step}`: {error}"))?;
        }
        Ok(())
    }

    /// Runs a step that may be refused. Gives what it said, as an error if it was.
    async fn attempt(&self, step: &Step) -> Result<Result<String, String>> {
        match step {
            Step::Produce(_) | Step::Consume(_) => {
                Ok(self.step(step).await.map(|()| String::new()).map_err(|it| it.0))
            }
            command => self.command(command).await,
        }
    }

    pub(super) fn heal(&self) {
        self.source.proxy.heal();
        self.target.proxy.heal();
    }
}

/// Whether each phrase has all of its words in one line of a text, in any order and letter case.
pub(super) fn says(text: &str, phrases: &[String]) -> Result<()> {
    let lower = text.to_lowercase();
    for phrase in phrases {
        let words = phrase.to_lowercase();
        let is_said = lower.lines().any(|line| words.split_whitespace().all(|word| line.contains(word)));
        ensure!(is_said, "it did not say `{phrase}`, but:\n{text}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::says;

    #[test]
    fn a_phrase_needs_all_of_its_words_in_one_line() {
        let said =
            |phrase: &str| says("shop lacks Write on orders\nbilling lacks Read", &[phrase.into()]).is_ok();
        assert!(said("orders write shop") && said("Billing"));
        assert!(!said("billing orders") && !said("delete"));
    }
}
