//! A link's state, which lives in a compacted topic on the target.
//!
//! Each process folds the topic into a view. An append returns only when the view holds everything before it, so
//! the log's order settles every race: a writer sees any claim, pause or seal that came before its own record.

mod journal;
mod partitions;
mod topics;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, RwLock};

use cutover_wire::Cluster;
use cutover_wire::cluster::NewTopic;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::offset_map::MapStore;
use crate::{Error, Result};
pub use journal::Entry;
pub(crate) use journal::Journal;
pub use partitions::Claim;
pub use topics::{Control, Mode, Origin, Promotion, TopicFailure, TopicRecord};

/// A kind of record that is stored as JSON under `KIND/name`. A field added later needs a serde default.
pub trait Stored: Serialize + DeserializeOwned {
    /// The first part of its keys.
    const KIND: &'static str;
}

impl Entry {
    /// Stores `record` under `name`.
    pub fn put<T: Stored>(name: &str, record: &T) -> Self {
        let value = serde_json::to_vec(record).expect("stored records have string keys only");
        Self { key: format!("{}/{name}", T::KIND), value: Some(value) }
    }

    /// Removes the `T` stored under `name`.
    pub fn remove<T: Stored>(name: &str) -> Self {
        Self::tombstone(format!("{}/{name}", T::KIND))
    }
}

/// Which cluster a link copies from, so that its name is never reused for another.
#[derive(Serialize, Deserialize)]
struct Source {
    cluster_id: String,
}

impl Stored for Source {
    const KIND: &'static str = "link";
}

/// The topics that hold the state of the link called `link`: the state itself, and the offset map.
pub fn topics(link: &str, brokers: usize) -> [NewTopic; 2] {
    let configs = [
        ("cleanup.policy", "compact"),
        // Only closed segments are compacted, and every command reads the whole state topic.
        ("segment.bytes", "16777216"),
        ("segment.ms", "600000"),
        ("min.cleanable.dirty.ratio", "0.1"),
        ("unclean.leader.election.enable", "false"),
    ];
    ["state", "map"].map(|part| NewTopic {
        name: format!("_cutover-{link}-{part}"),
        partitions: 1,
        replication_factor: brokers.clamp(1, 3) as i16,
        configs: configs.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
    })
}

/// The group on the target whose members may write the link's partitions.
pub fn lease_group(link: &str) -> String {
    format!("_cutover-{link}")
}

/// The state of one link. Clones share their view.
#[derive(Clone, Debug)]
pub struct StateLog(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    link: String,
    journal: Journal,
    maps: MapStore,
    /// The offset that the view has reached. Its lock lets one reader at a time fold records in.
    position: tokio::sync::Mutex<i64>,
    /// Each key's offset and latest value.
    view: RwLock<BTreeMap<String, (i64, Vec<u8>)>>,
    /// The offset of the last record that changed which partitions are to be written.
    decided_at: AtomicI64,
}

impl StateLog {
    /// Reads the state of the link called `link`. It is empty if the link has never mirrored.
    pub async fn open(target: &Cluster, link: &str) -> Result<Self> {
        let [state, map] = topics(link, 1).map(|topic| Journal::new(target.fork(), &topic.name));
        let shared = Shared {
            link: link.to_owned(),
            journal: state,
            maps: MapStore::new(map),
            position: 0.into(),
            view: RwLock::default(),
            decided_at: AtomicI64::new(-1),
        };
        let log = Self(shared.into());
        log.catch_up().await?;
        Ok(log)
    }

    /// Makes the state topics if they are missing and `may_create`, and ties the link's name to its source.
    pub async fn establish(&self, source_cluster_id: &str, may_create: bool) -> Result<()> {
        self.check_source(source_cluster_id)?;
        let brokers = self.0.journal.cluster().cached().brokers.len();
        let [state, map] = topics(&self.0.link, brokers);
        tokio::try_join!(
            self.0.journal.ensure(state, may_create),
            self.maps().journal().ensure(map, may_create)
        )?;
        if !self.exists() {
            self.append(&[Entry::put("source", &Source { cluster_id: source_cluster_id.to_owned() })])
                .await?;
        }
        Ok(())
    }

    /// Whether the link has ever mirrored.
    pub fn exists(&self) -> bool {
        !self.0.view.read().unwrap().is_empty()
    }

    /// Refuses state that a link of the same name wrote for another source.
    pub fn check_source(&self, source_cluster_id: &str) -> Result<()> {
        match self.get::<Source>("source")? {
            Some(Source { cluster_id }) if cluster_id != source_cluster_id => Err(Error::Refused(format!(
                "target cluster: the link {} copies from cluster {cluster_id}, but this source is cluster \
                 {source_cluster_id}. Check the source's address, or give this link another name",
                self.0.link
            ))),
            _ => Ok(()),
        }
    }

    /// The link's name.
    pub fn link(&self) -> &str {
        &self.0.link
    }

    /// The link's offset maps.
    pub fn maps(&self) -> &MapStore {
        &self.0.maps
    }

    /// Brings the view up to everything that was stored before this call.
    pub async fn catch_up(&self) -> Result<()> {
        let read = *self.0.position.lock().await;
        let end = self.0.journal.end().await?;
        if end < read {
            return Err(self.0.journal.unusable("it was deleted while in use, as `cutover finish` does"));
        }
        self.read_to(&mut *self.0.position.lock().await, end).await
    }

    /// Stores `entries` and brings the view up to them. Gives each one's offset.
    ///
    /// Up to half a megabyte is stored all or nothing; more is stored in order.
    pub async fn append(&self, entries: &[Entry]) -> Result<Vec<i64>> {
        let offsets = self.0.journal.append(entries).await?;
        let mut position = self.0.position.lock().await;
        for (entry, &offset) in entries.iter().zip(&offsets) {
            // Our own records need not be read back.
            self.read_to(&mut position, offset).await?;
            if *position == offset {
                self.fold(offset, entry.clone());
                *position += 1;
            }
        }
        Ok(offsets)
    }

    /// The `T` stored under `name`.
    pub fn get<T: Stored>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.get_with_offset(name)?.map(|(_, record)| record))
    }

    /// The `T` stored under `name`, with its offset, which tells the order of two records.
    pub fn get_with_offset<T: Stored>(&self, name: &str) -> Result<Option<(i64, T)>> {
        let key = format!("{}/{name}", T::KIND);
        let view = self.0.view.read().unwrap();
        view.get(&key).map(|(offset, value)| Ok((*offset, self.decode(&key, value)?))).transpose()
    }

    /// Every `T` whose name starts with `prefix`, by name.
    pub fn all<T: Stored>(&self, prefix: &str) -> Result<BTreeMap<String, T>> {
        let mut all = BTreeMap::new();
        self.each(&format!("{}/{prefix}", T::KIND), |key, value| {
            all.insert(key[T::KIND.len() + 1..].to_owned(), self.decode(key, value)?);
            Ok(())
        })?;
        Ok(all)
    }

    /// Changes whenever a topic's record, control or promotion does.
    pub(crate) fn decisions_version(&self) -> i64 {
        self.0.decided_at.load(Ordering::Acquire)
    }

    fn each(&self, prefix: &str, mut visit: impl FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let view = self.0.view.read().unwrap();
        let from = view.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.take_while(|(key, _)| key.starts_with(prefix))
            .try_for_each(|(key, (_, value))| visit(key, value))
    }

    fn decode<T: Stored>(&self, key: &str, value: &[u8]) -> Result<T> {
        serde_json::from_slice(value).map_err(|cause| self.0.journal.unreadable(key, cause))
    }

    async fn read_to(&self, position: &mut i64, end: i64) -> Result<()> {
        self.0.journal.read(position, end, |offset, entry| self.fold(offset, entry)).await
    }

    fn fold(&self, offset: i64, entry: Entry) {
        let mut view = self.0.view.write().unwrap();
        let kind = entry.key.split('/').next().unwrap_or_default();
        if [TopicRecord::KIND, Control::KIND, Promotion::KIND].contains(&kind) {
            self.0.decided_at.store(offset, Ordering::Release);
        }
        match entry.value {
            Some(value) => view.insert(entry.key, (offset, value)),
            None => view.remove(&entry.key),
        };
    }
}
