//! The steps that write records.

use super::Run;
use crate::Result;
use crate::error::ensure;
use crate::scenario::{Format, Produce, Side, Writes};
use crate::workload::{Production, Task};

/// A broker stores what it gets in the format that this topic setting names.
const FORMAT_SETTING: &str = "message.format.version";

impl Run<'_> {
    pub(super) async fn produce(&self, step: &Produce) -> Result<()> {
        let admin = self.admin(step.cluster);
        let all = admin.partitions(&[&step.topic]).await?.into_iter().map(|name| name.partition);
        let partitions: Vec<_> =
            all.filter(|&it| step.partition.is_none_or(|only| it == i32::from(only))).collect();
        ensure!(!partitions.is_empty(), "the {} has no such topic or partition", step.cluster);

        let writes = step.writes.clone().unwrap_or_else(|| self.writes_of(step.cluster, &step.topic));
        let release = match writes.format {
            Format::V0 => Some("0.9.0"),
            Format::V1 => Some("0.10.2"),
            Format::V2 => None,
        };
        let store_as = |release: Option<&str>| {
            admin.configure(
                [(step.topic.clone(), [(FORMAT_SETTING.into(), release.map(Into::into))].into())].into(),
            )
        };
        if release.is_some() {
            ensure!(step.rate.is_none(), "an old format cannot be written in the background");
            store_as(release).await?;
        }

        let production = Production {
            step: step.clone(),
            writes,
            partitions,
            access: admin.brokers.access(step.user.as_deref()),
            ledger: self.ledger.clone(),
            seed: self.state().random.u64(..),
            timeout: self.timeout(),
        };
        let task = Task::spawn(move |stop| production.run(stop));
        if step.rate.is_some() {
            self.state().producers.push(task);
        } else if let Some((writer, name)) = task.join().await?.zip(step.transaction.clone()) {
            self.state().transactions.insert(name, writer);
        }
        if release.is_some() {
            store_as(None).await?;
        }
        Ok(())
    }

    /// What a topic's records look like. On the target they look as they did on the source.
    pub(super) fn writes_of(&self, side: Side, topic: &str) -> Writes {
        let state = self.state();
        let mut shapes = state.shapes.iter().filter(|((_, name), shape)| {
            name == topic || side == Side::Target && shape.becomes.as_deref() == Some(topic)
        });
        let writes = shapes.next().map(|(_, shape)| shape.writes.clone()).unwrap_or_default();
        match side {
            Side::Source => writes,
            Side::Target => {
                Writes { format: Format::V2, age: None, timestamps: Default::default(), ..writes }
            }
        }
    }

    pub(super) async fn end_transaction(&self, name: &str, commit: bool) -> Result<()> {
        let mut writer = self.state().transactions.shift_remove(name).ok_or("it is not open")?;
        Task::spawn(move |_| writer.end_transaction(commit)).join().await
    }

    pub(super) async fn stop_producers(&self) -> Result<()> {
        let producers = std::mem::take(&mut self.state().producers);
        producers.iter().for_each(Task::stop);
        for producer in producers {
            producer.join().await?;
        }
        Ok(())
    }
}
