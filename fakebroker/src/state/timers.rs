//! What happens with the passing of time: time-outs and the broker's periodic sweeps.

use super::State;
use crate::log::{Log, Settings};
use crate::transaction::Stage;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Sweep {
    Retention,
    Cleaner,
    Producers,
    Offsets,
}

impl Sweep {
    pub const ALL: [Self; 4] = [Self::Retention, Self::Cleaner, Self::Producers, Self::Offsets];

    fn interval_setting(self) -> &'static str {
        match self {
            Self::Retention => "log.retention.check.interval.ms",
            Self::Cleaner => "log.cleaner.backoff.ms",
            Self::Producers => "producer.id.expiration.check.interval.ms",
            Self::Offsets => "offsets.retention.check.interval.ms",
        }
    }
}

impl State {
    pub fn wake_at(&mut self, deadline: i64) {
        self.alarm = self.alarm.min(deadline);
    }

    /// Does whatever is due, and sets the alarm for what is due next.
    pub fn tick(&mut self) {
        let now = self.now.timer;
        let is_due = |deadline: Option<i64>| deadline.is_some_and(|deadline| deadline <= now);
        let groups = self.groups.iter().filter(|(_, group)| is_due(group.next_deadline()));
        for id in groups.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.update_group(&id, |group| group.expire_members(now));
        }
        let transactions = self.transactions.iter().filter(|(_, transaction)| is_due(transaction.deadline()));
        for id in transactions.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            let _ = self.update_transaction(&id, |transaction| {
                transaction.fence();
                Ok(())
            });
        }
        for sweep in Sweep::ALL {
            if self.sweep_due(sweep) <= now {
                self.sweep(sweep);
            }
        }
        let groups = self.groups.values().filter_map(|group| group.next_deadline());
        let transactions = self.transactions.values().filter_map(|transaction| transaction.deadline());
        self.alarm = groups.chain(transactions).fold(self.next_sweep(), i64::min);
    }

    pub fn sweep(&mut self, sweep: Sweep) {
        self.swept_at[sweep as usize] = self.now.timer;
        let now = self.now.log;
        match sweep {
            Sweep::Retention => self.each_log(|log, settings| log.apply_retention(settings, now)),
            Sweep::Cleaner if !self.configs.broker::<bool>("log.cleaner.enable") => {}
            Sweep::Cleaner => self.each_log(|log, settings| {
                if settings.compacts && log.wants_cleaning(settings, now) {
                    log.clean(settings, now);
                }
            }),
            Sweep::Producers => {
                let lifetime = self.configs.broker("producer.id.expiration.ms");
                self.each_log(|log, _| log.producers.expire(lifetime, now));
                let lifetime = self.configs.broker("transactional.id.expiration.ms");
                self.transactions.retain(|_, transaction| {
                    matches!(transaction.stage, Stage::Ongoing | Stage::Ending { .. })
                        || now - transaction.updated_at < lifetime
                });
            }
            Sweep::Offsets => {
                let retention = self.configs.broker::<i64>("offsets.retention.minutes") * 60_000;
                self.groups.retain(|_, group| !group.expire_offsets(retention, now));
            }
        }
    }

    pub fn each_log(&mut self, mut visit: impl FnMut(&mut Log, &Settings)) {
        for topic in self.topics.values_mut() {
            topic.partitions.iter_mut().for_each(|partition| visit(&mut partition.log, &topic.settings));
        }
        self.stirred = true;
    }

    pub(super) fn next_sweep(&self) -> i64 {
        Sweep::ALL.into_iter().map(|sweep| self.sweep_due(sweep)).fold(i64::MAX, i64::min)
    }

    fn sweep_due(&self, sweep: Sweep) -> i64 {
        const SHORTEST_INTERVAL: i64 = 10;
        let interval = self.configs.broker::<i64>(sweep.interval_setting()).max(SHORTEST_INTERVAL);
        self.swept_at[sweep as usize].saturating_add(interval)
    }
}
