//! The command line. A flag overrides the same setting in the file.

use std::net::IpAddr;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Parser;

use crate::Result;
use crate::setup::{ListenerSetup, Setup, TlsSetup};
use crate::shapes::TopicShape;

/// A fake Kafka cluster for tests. It keeps everything in memory.
///
/// The first line on standard output is the bootstrap address. With --http-port, the second is the URL of the
/// controls.
#[derive(Parser)]
#[command(name = "fakebroker", version)]
pub struct Flags {
    /// A YAML file with settings, listeners, users, ACLs, topics and groups
    #[arg(long, short, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The first broker's port; the others count up from it [default: any free ports]
    #[arg(long, short, value_name = "N")]
    port: Option<u16>,
    /// How many brokers [default: 1]
    #[arg(long, short, value_name = "N")]
    brokers: Option<u16>,
    /// The racks to put the brokers in, in turn
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    racks: Option<Vec<String>>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "IP")]
    bind: Option<IpAddr>,
    /// The host that clients are told to connect to
    #[arg(long, value_name = "HOST")]
    advertised_host: Option<String>,
    /// The port that clients are told the first broker has
    #[arg(long, value_name = "N")]
    advertised_port: Option<u16>,
    /// Serve the controls over HTTP on this port; 0 is any free one
    #[arg(long, value_name = "N")]
    http_port: Option<u16>,
    /// The Kafka release to pose as: 2.1, 2.8, 3.9 or 4.4 [default: 4.4]
    #[arg(long, value_name = "VERSION")]
    release: Option<String>,
    /// The cluster id [default: a random one]
    #[arg(long, value_name = "ID")]
    cluster_id: Option<String>,
    /// A broker setting, as in server.properties; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
    /// A topic to create; repeatable
    #[arg(long, value_name = "NAME[:PARTITIONS]", value_parser = topic)]
    topic: Vec<(String, Option<i32>)>,
    /// A SASL user; repeatable. With any, clients must log in
    #[arg(long, value_name = "NAME=PASSWORD")]
    user: Vec<String>,
    /// A user whom no ACL restricts; repeatable
    #[arg(long, value_name = "NAME")]
    super_user: Vec<String>,
    /// Refuse whatever no ACL allows
    #[arg(long)]
    enforce_acls: bool,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_certificate: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_key: Option<PathBuf>,
    /// Require client certificates signed by these PEM authorities
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_client_ca: Option<PathBuf>,
    /// How many bytes of records to hold before writes fail [default: 2GiB]
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Print the addresses as one line of JSON
    #[arg(long)]
    pub json: bool,
}

fn pair(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn topic(text: &str) -> Result<(String, Option<i32>)> {
    Ok(match text.split_once(':') {
        Some((name, count)) => {
            (name.to_owned(), Some(count.parse().or(Err("expected NAME or NAME:PARTITIONS"))?))
        }
        None => (text.to_owned(), None),
    })
}

impl Flags {
    pub fn into_setup(self) -> Result<Setup> {
        let mut setup = self.file.as_deref().map_or_else(|| Ok(Setup::default()), Setup::read)?;
        setup.brokers = self.brokers.or(setup.brokers);
        setup.racks = self.racks.unwrap_or(setup.racks);
        setup.bind = self.bind.or(setup.bind);
        setup.http_port = self.http_port.or(setup.http_port);
        setup.release = self.release.or(setup.release);
        setup.cluster_id = self.cluster_id.or(setup.cluster_id);
        setup.memory_limit = self.memory_limit.or(setup.memory_limit);
        setup.enforce_acls |= self.enforce_acls;
        setup.config.extend(self.set);
        setup.super_users.extend(self.super_user);
        for user in &self.user {
            // Checked here and not by clap, which would print the password.
            setup.users.extend([pair(user).or(Err("--user takes NAME=PASSWORD"))?]);
        }
        for (name, partitions) in self.topic {
            let topic: &mut TopicShape = setup.topics.entry(name).or_default();
            topic.partitions = partitions.or(topic.partitions);
        }

        if setup.listeners.is_empty() {
            setup.listeners.push(ListenerSetup { name: "DEFAULT".to_owned(), ..ListenerSetup::default() });
        }
        let first = &mut setup.listeners[0];
        first.port = self.port.or(first.port);
        first.advertised_host = self.advertised_host.or(first.advertised_host.take());
        first.advertised_port = self.advertised_port.or(first.advertised_port);
        if let (Some(certificate), Some(key)) = (self.tls_certificate, self.tls_key) {
            first.tls = Some(TlsSetup { certificate, key, client_ca: self.tls_client_ca });
        }
        Ok(setup)
    }
}
