//! The YAML file, and starting the cluster that it describes.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytesize::ByteSize;
use fakebroker::{Builder, Cluster, Listener, Tls};
use serde::Deserialize;

use crate::Result;
use crate::shapes::{AclShape, TopicShape};

const MAX_FILE_SIZE: ByteSize = ByteSize::mib(16);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setup {
    pub brokers: Option<u16>,
    pub racks: Vec<String>,
    pub bind: Option<IpAddr>,
    pub http_port: Option<u16>,
    pub release: Option<String>,
    pub cluster_id: Option<String>,
    pub memory_limit: Option<ByteSize>,
    pub config: BTreeMap<String, String>,
    pub listeners: Vec<ListenerSetup>,
    pub users: BTreeMap<String, String>,
    pub super_users: Vec<String>,
    pub enforce_acls: bool,
    acls: Vec<AclShape>,
    pub topics: BTreeMap<String, TopicShape>,
    /// Committed offsets, by group, topic and partition.
    groups: BTreeMap<String, BTreeMap<String, BTreeMap<i32, i64>>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListenerSetup {
    pub name: String,
    pub port: Option<u16>,
    pub advertised_host: Option<String>,
    pub advertised_port: Option<u16>,
    /// Unless it says otherwise, a listener requires a login if there are users.
    pub sasl: Option<bool>,
    pub tls: Option<TlsSetup>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsSetup {
    pub certificate: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
}

impl Setup {
    pub fn read(path: &Path) -> Result<Self> {
        // A snippet of the file could show a password.
        let options = serde_saphyr::options! { with_snippet: false };
        let parsed = serde_saphyr::from_reader_with_options(&read(path)?[..], options);
        let setup: Option<Self> = parsed.map_err(|error| format!("{}: {error}", path.display()))?;
        let mut setup = setup.unwrap_or_default();
        for tls in setup.listeners.iter_mut().filter_map(|listener| listener.tls.as_mut()) {
            for file in [&mut tls.certificate, &mut tls.key].into_iter().chain(&mut tls.client_ca) {
                *file = path.with_file_name("").join(&file);
            }
        }
        Ok(setup)
    }

    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http_port.map(|port| SocketAddr::new(self.ip(), port))
    }

    fn ip(&self) -> IpAddr {
        self.bind.unwrap_or(Ipv4Addr::LOCALHOST.into())
    }

    pub fn start(&self) -> Result<Arc<Cluster>> {
        let cluster = self.builder()?.start()?;
        for acl in &self.acls {
            cluster.add_acl(acl.to_acl());
        }
        for (name, topic) in &self.topics {
            topic.create(&cluster, name).map_err(|error| format!("topic {name}: {error}"))?;
        }
        for (group, topics) in &self.groups {
            for (topic, offsets) in topics {
                for (partition, offset) in offsets {
                    let committed = cluster.commit_offset(group, topic, *partition, *offset);
                    committed.map_err(|error| format!("group {group}: {error}"))?;
                }
            }
        }
        Ok(cluster.into())
    }

    fn builder(&self) -> Result<Builder> {
        let mut builder = Cluster::builder().brokers(self.brokers.unwrap_or(1)).racks(&self.racks);
        builder = self.config.iter().fold(builder, |builder, (name, value)| builder.config(name, value));
        builder = self.users.iter().fold(builder, |builder, (name, password)| builder.user(name, password));
        builder = self.super_users.iter().fold(builder, Builder::super_user);
        builder = self.cluster_id.iter().fold(builder, Builder::cluster_id);
        if let Some(release) = &self.release {
            builder = builder.release(release.parse()?);
        }
        if let Some(limit) = self.memory_limit {
            builder = builder.memory_limit(limit.as_u64().try_into()?);
        }
        if self.enforce_acls {
            builder = builder.enforce_acls();
        }
        self.listeners.iter().try_fold(builder, |builder, setup| Ok(builder.listener(self.listener(setup)?)))
    }

    fn listener(&self, setup: &ListenerSetup) -> Result<Listener> {
        let mut listener = Listener::named(&setup.name).bind(self.ip()).port(setup.port.unwrap_or(0));
        listener = setup.advertised_host.iter().fold(listener, Listener::advertised_host);
        listener = setup.advertised_port.into_iter().fold(listener, Listener::advertised_port);
        if setup.sasl.unwrap_or(!self.users.is_empty()) {
            listener = listener.sasl();
        }
        let Some(tls) = &setup.tls else { return Ok(listener) };
        let (chain, key) = (read(&tls.certificate)?, read(&tls.key)?);
        Ok(listener.tls(match &tls.client_ca {
            Some(authorities) => Tls::mutual(&chain, &key, &read(authorities)?)?,
            None => Tls::new(&chain, &key)?,
        }))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size =
        File::open(path).and_then(|file| file.take(MAX_FILE_SIZE.as_u64() + 1).read_to_end(&mut bytes));
    if size.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64
        > MAX_FILE_SIZE.as_u64()
    {
        return Err(format!("{} is larger than the limit of {MAX_FILE_SIZE}", path.display()).into());
    }
    Ok(bytes)
}
