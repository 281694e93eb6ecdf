//! Turns compaction on for a copy once its backlog is in.
//!
//! Earlier would not do: a topic that was made compacted later may hold records without a key, which a compacted
//! topic refuses.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cutover_wire::TopicPartition;
use cutover_wire::cluster::{Isolation, OffsetAt};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::lease::Share;
use super::pump::Context;
use super::report::linked_topics;
use crate::{Result, provision};

/// For each copy, the source's ends when it was first seen to be compacted, until the copy has passed them.
type Backlogs = HashMap<(String, u32), Option<BTreeMap<TopicPartition, i64>>>;

/// Never ends. The owner of a topic's first partition does this, so that a handover also stops it.
pub async fn watch(context: Arc<Context>, share: Share, altering: Arc<Mutex<()>>) {
    let mut backlogs = Backlogs::new();
    loop {
        tokio::time::sleep(context.link.config.lease / 2).await;
        if let Err(error) = round(&context, share, &altering, &mut backlogs).await {
            tracing::warn!("compaction is not turned on yet: {error}");
        }
    }
}

async fn round(context: &Context, share: Share, altering: &Mutex<()>, backlogs: &mut Backlogs) -> Result<()> {
    let Context { link, state, source, .. } = context;
    let mut ready = Vec::new();
    for (name, record) in linked_topics(link, state)? {
        let compacted = || {
            Ok::<_, crate::Error>(provision::planned(state, &name)?.is_some_and(|plan| plan.is_compacted()))
        };
        if !share.owns(&TopicPartition::new(&*name, 0)) || !compacted()? {
            continue;
        }
        let key = (name.clone(), state.control(&name)?.copy);
        if !backlogs.contains_key(&key) {
            let ends =
                source.offsets(record.source_partitions(), OffsetAt::Latest, Isolation::Committed).await;
            let ends: cutover_wire::Result<_> =
                ends.into_iter().map(|(name, end)| Ok((name, end?))).collect();
            backlogs.insert(key.clone(), Some(ends?));
        }
        let Some(ends) = &backlogs[&key] else { continue };
        let mut passed = true;
        for (source, &end) in ends {
            let checkpoint =
                state.checkpoint(&TopicPartition::new(&*name, source.partition), key.1)?.unwrap_or_default();
            passed &= checkpoint.lane_of(&source.topic).is_some_and(|lane| lane.position.0 >= end);
        }
        ready.extend(passed.then_some(key));
    }
    if ready.is_empty() {
        return Ok(());
    }

    let _altering = altering.lock().await;
    state.catch_up().await?;
    ready.retain(|(name, _)| context.is_leased(Instant::now()) && state.is_running(name).unwrap_or(false));
    let names: Vec<_> = ready.iter().map(|(name, _)| name.clone()).collect();
    let mut outcomes = provision::start_compaction(link, state, &names).await?;
    for key in ready {
        outcomes.remove(&key.0).transpose()?;
        backlogs.insert(key, None);
    }
    Ok(())
}
