//! The link file.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use cutover_wire::ClientConfig;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::endpoint::{self, Endpoint};
use super::filter::{Filter, Pattern};
use super::values::{self, ByteRate, OffsetsMode, Period, Principal};
use crate::routing::{Destination, Route};
use crate::{Error, Result, yaml};

const DEFAULT_LEASE: Duration = Duration::from_secs(10);
const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// Leaves room for the name inside the names of the state topics.
const MAX_NAME: usize = 200;

/// What to move, from which cluster to which, and how. Every field has a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LinkConfig {
    /// Names the link's state on the target. Links that share a target need different names.
    #[serde(deserialize_with = "values::name_part")]
    pub name: String,
    /// The cluster that is copied.
    #[serde(deserialize_with = "endpoint::either_form", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "endpoint::schema")]
    pub source: Endpoint,
    /// The cluster that receives the copy.
    #[serde(deserialize_with = "endpoint::either_form", skip_serializing_if = "is_default")]
    #[schemars(schema_with = "endpoint::schema")]
    pub target: Endpoint,
    /// The source topics to move. The default is all that are not internal.
    #[serde(skip_serializing_if = "is_default")]
    pub topics: Filter,
    /// The consumer groups to move. The default is all that are not internal.
    #[serde(skip_serializing_if = "is_default")]
    pub groups: Filter,
    /// The offsets mode of every topic that `per_topic` gives no other.
    #[serde(skip_serializing_if = "is_default")]
    pub offsets: OffsetsMode,
    /// Where each source topic goes. The first match wins. With no routes, topics keep their names.
    #[serde(skip_serializing_if = "is_default")]
    pub routes: Vec<Route>,
    /// Options by source or target topic name. For each option, the first match that sets it wins.
    #[serde(skip_serializing_if = "is_default")]
    pub per_topic: IndexMap<Pattern, TopicOptions>,
    /// The target's name for each source principal that has another there.
    #[serde(skip_serializing_if = "is_default")]
    pub principals: BTreeMap<Principal, Principal>,
    /// What each application uses, for a source that has no ACLs to copy.
    #[serde(skip_serializing_if = "is_default")]
    pub applications: Vec<Application>,
    /// The source's `allow.everyone.if.no.acl.found`, which a fence must know and brokers may not tell.
    #[serde(skip_serializing_if = "is_default")]
    pub source_allows_everyone: Option<bool>,
    /// Whether Cutover may create topics on the target. If not, `check` prints those to create.
    #[serde(skip_serializing_if = "is_true")]
    pub create_topics: bool,
    /// What the mirror keeps in step besides records and topic settings.
    #[serde(skip_serializing_if = "is_default")]
    pub sync: SyncOptions,
    /// How long a silent mirror keeps its partitions before another may take them.
    #[serde(with = "values::period", skip_serializing_if = "is_default_lease")]
    #[schemars(with = "Period")]
    pub lease: Duration,
    /// How long a broker may take to answer one request.
    #[serde(with = "values::period", skip_serializing_if = "is_default_request_timeout")]
    #[schemars(with = "Period")]
    pub request_timeout: Duration,
    /// The most that one mirror process reads from the source.
    #[serde(skip_serializing_if = "is_default")]
    pub rate_limit: Option<ByteRate>,
    /// Makes this a reverse link: the name of the link that it undoes.
    #[serde(deserialize_with = "values::name_part", skip_serializing_if = "is_default")]
    pub reverses: Option<String>,
}

/// What may differ from topic to topic.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TopicOptions {
    /// The topic's offsets mode.
    #[serde(skip_serializing_if = "is_default")]
    pub offsets: Option<OffsetsMode>,
    /// The copy's own retention. With it, the copy no longer follows the source's log start.
    #[serde(skip_serializing_if = "is_default")]
    pub retention: Option<Retention>,
    /// The copy's replication factor. The default is the source's but at least 3, as far as the target has brokers.
    #[serde(skip_serializing_if = "is_default")]
    pub replication_factor: Option<std::num::NonZeroU8>,
    /// Consents to merging compacted topics, where one topic's key erases the same key of another.
    #[serde(skip_serializing_if = "is_default")]
    pub merge_compacted: bool,
    /// Topic settings that replace the source's. A setting that is held takes effect at promotion.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub settings: BTreeMap<String, String>,
    /// Topic settings that `finish` applies once every topic is promoted, such as tiered storage.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub final_settings: BTreeMap<String, String>,
}

/// How much a copy keeps. A limit that is absent is no limit, so `{}` keeps everything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// Becomes `retention.ms`.
    #[serde(skip_serializing_if = "is_default")]
    pub time: Option<Period>,
    /// Becomes `retention.bytes`, a limit for each partition.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>")]
    pub size: Option<ByteSize>,
}

/// One application's needs on the target. A name that ends in `*` stands for a prefix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Application {
    /// Who the application is on the target.
    pub principal: Principal,
    /// The source topics that it reads.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads: Vec<String>,
    /// The source topics that it writes. It may write each from the topic's promotion on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: Vec<String>,
    /// Its consumer groups.
    #[serde(default, skip_serializing_if = "is_default")]
    pub groups: Vec<String>,
    /// Its transactional ids.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transactional_ids: Vec<String>,
}

/// What the mirror keeps in step in the background.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SyncOptions {
    /// Whether committed offsets are synced.
    pub groups: bool,
    /// How often they are.
    #[serde(with = "values::period")]
    #[schemars(with = "Period")]
    pub groups_every: Duration,
    /// How often topic settings, ACLs and quotas are.
    #[serde(with = "values::period")]
    #[schemars(with = "Period")]
    pub settings_every: Duration,
    /// Whether ACLs are copied, and created for declared applications.
    pub acls: bool,
    /// Whether client quotas are copied.
    pub quotas: bool,
}

impl Default for SyncOptions {
    fn default() -> Self {
        Self {
            groups: true,
            groups_every: Duration::from_secs(5),
            settings_every: Duration::from_secs(30),
            acls: true,
            quotas: true,
        }
    }
}

impl Default for LinkConfig {
    fn default() -> Self {
        Self {
            name: "default".to_owned(),
            source: Endpoint::default(),
            target: Endpoint::default(),
            topics: Filter::default(),
            groups: Filter::default(),
            offsets: OffsetsMode::default(),
            routes: Vec::new(),
            per_topic: IndexMap::new(),
            principals: BTreeMap::new(),
            applications: Vec::new(),
            source_allows_everyone: None,
            create_topics: true,
            sync: SyncOptions::default(),
            lease: DEFAULT_LEASE,
            request_timeout: DEFAULT_REQUEST_TIMEOUT,
            rate_limit: None,
            reverses: None,
        }
    }
}

impl LinkConfig {
    /// A link with every default between two clusters that need no login.
    pub fn between(source: impl Into<String>, target: impl Into<String>) -> Self {
        Self { source: Endpoint::at(source), target: Endpoint::at(target), ..Self::default() }
    }

    /// Reads a link file.
    pub fn load(path: &Path) -> Result<Self> {
        let mut config: Self = yaml::load(path)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        for file in [&mut config.source.config, &mut config.target.config].into_iter().flatten() {
            *file = folder.join(&file);
        }
        Ok(config)
    }

    /// The link as a link file, without the fields that have their defaults.
    pub fn to_yaml(&self) -> Result<String> {
        yaml::to_string(self)
    }

    /// Refuses what flags or code can get wrong after parsing.
    pub fn validate(&self) -> Result<()> {
        values::check_name_part(&self.name).map_err(|cause| Error::Input(format!("link name {cause}")))?;
        if self.name.len() > MAX_NAME {
            return Err(Error::Input(format!(
                "the link's name is too long: expected at most {MAX_NAME} characters"
            )));
        }
        Ok(())
    }

    /// The link that undoes this one. `topics` pairs each target topic with the source topic that it came from.
    pub fn reversed<'a>(&self, topics: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let topics: Vec<_> = topics.into_iter().collect();
        let back = |&(here, there): &(&str, &str)| Route {
            pattern: Some(Pattern::literal(here)),
            destination: Destination::Topic(there.to_owned()),
        };
        let mut routes: Vec<Route> = topics.iter().filter(|(here, there)| here != there).map(back).collect();
        if !routes.is_empty() {
            routes.push(Route::default());
        }
        let include: Vec<_> = topics.iter().map(|(here, _)| Pattern::literal(here)).collect();
        let exclude = if include.is_empty() { ".*".parse().into_iter().collect() } else { Vec::new() };
        Self {
            name: format!("{}-reverse", self.name),
            source: self.target.clone(),
            target: self.source.clone(),
            topics: Filter { include, exclude },
            groups: self.groups.clone(),
            routes,
            principals: self.principals.iter().map(|(old, new)| (new.clone(), old.clone())).collect(),
            // The old cluster still has its own ACLs and quotas.
            sync: SyncOptions { acls: false, quotas: false, ..self.sync },
            lease: self.lease,
            request_timeout: self.request_timeout,
            rate_limit: self.rate_limit,
            reverses: Some(self.name.clone()),
            ..Self::default()
        }
    }

    /// The settings for the source and the target. Both files are read before either cluster is contacted.
    pub(crate) fn client_configs(&self) -> Result<(ClientConfig, ClientConfig)> {
        self.validate()?;
        Ok((self.client_config(&self.source, "source")?, self.client_config(&self.target, "target")?))
    }

    pub(super) fn client_config(&self, end: &Endpoint, label: &str) -> Result<ClientConfig> {
        Ok(ClientConfig { request_timeout: self.request_timeout, ..end.client_config(label)? })
    }

    /// Whether the link moves this consumer group.
    pub fn includes_group(&self, group: &str) -> bool {
        let internal = ["__", "_confluent"].iter().any(|prefix| group.starts_with(prefix));
        self.groups.matches(group) && !super::is_own(group) && (!internal || self.groups.names(group))
    }

    /// The target's name for a source principal.
    pub(crate) fn target_principal(&self, principal: &str) -> String {
        let renamed = principal.parse().ok().and_then(|parsed: Principal| self.principals.get(&parsed));
        renamed.map_or(principal, Principal::as_str).to_owned()
    }

    /// The options of a topic that goes by any of `names`, gathered from `per_topic`.
    pub(crate) fn options_for(&self, names: &[&str]) -> TopicOptions {
        let mut all = TopicOptions::default();
        for (pattern, options) in &self.per_topic {
            if names.iter().any(|name| pattern.matches(name)) {
                all.offsets = all.offsets.or(options.offsets);
                all.retention = all.retention.or(options.retention);
                all.replication_factor = all.replication_factor.or(options.replication_factor);
                all.merge_compacted |= options.merge_compacted;
                all.settings = options.settings.clone().into_iter().chain(all.settings).collect();
                all.final_settings =
                    options.final_settings.clone().into_iter().chain(all.final_settings).collect();
            }
        }
        all
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_true(value: &bool) -> bool {
    *value
}

fn is_default_lease(lease: &Duration) -> bool {
    *lease == DEFAULT_LEASE
}

fn is_default_request_timeout(timeout: &Duration) -> bool {
    *timeout == DEFAULT_REQUEST_TIMEOUT
}
