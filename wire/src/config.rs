//! How to reach one cluster.

use std::path::Path;
use std::time::Duration;

use crate::{Error, Properties, Result, Security};

/// The addresses, credentials and time limits of one cluster.
#[derive(Clone, Debug)]
pub struct ClientConfig {
    /// What errors call this cluster, such as `source`.
    pub label: String,
    /// Addresses to start from, each `HOST:PORT`.
    pub bootstrap: Vec<String>,
    /// TLS and the login.
    pub security: Security,
    /// The client id that brokers log and apply quotas to.
    pub client_id: String,
    /// How long a broker may leave a request without progress.
    pub request_timeout: Duration,
    /// How long an operation is retried before its last error is returned.
    pub retry_timeout: Duration,
}

impl ClientConfig {
    /// Plain text without a login, to a comma-separated list of addresses.
    pub fn new(label: &str, bootstrap: &str) -> Self {
        Self {
            label: label.to_owned(),
            bootstrap: bootstrap.split(',').map(|address| address.trim().to_owned()).collect(),
            security: Security::default(),
            client_id: "cutover".to_owned(),
            request_timeout: Duration::from_secs(15),
            retry_timeout: Duration::from_secs(30),
        }
    }

    /// Reads a Kafka client properties file, if there is one. `address` overrides its `bootstrap.servers`.
    ///
    /// Only addresses and security are taken from it. The rest, such as `acks`, is some application's business.
    pub fn load(label: &str, address: Option<&str>, file: Option<&Path>) -> Result<Self> {
        const ADDRESS: [&str; 2] = ["bootstrap.servers", "metadata.broker.list"];
        let file = file.map(Properties::load).transpose()?;
        let security = file.as_ref().map(Security::from_properties).transpose()?.unwrap_or_default();
        let bootstrap = match (address, &file) {
            (None, Some(file)) => match file.get(&ADDRESS)? {
                Some(address) => parse_bootstrap(&address).map_err(|cause| file.error(ADDRESS[0], cause))?,
                None => return Err(file.error(ADDRESS[0], format!("the {label} cluster has no address"))),
            },
            _ => parse_bootstrap(address.unwrap_or_default())
                .map_err(|cause| Error::Config(format!("{label} cluster: {cause}")))?,
        };
        Ok(Self { bootstrap, security, ..Self::new(label, "") })
    }
}

/// Splits a value of `bootstrap.servers`. A listener's name in front, as in `SSL://host:9093`, is dropped.
pub fn parse_bootstrap(list: &str) -> Result<Vec<String>, String> {
    let refuse = |address: &str| match address.contains('@') {
        true => "an address holds credentials: expected HOST:PORT, and them in a properties file".to_owned(),
        false => format!("`{address}` is not an address: expected HOST:PORT"),
    };
    let parse = |written: &str| {
        let address = written.split_once("://").map_or(written, |(_, address)| address).trim_end_matches('/');
        match address.rsplit_once(':') {
            Some((host, port)) if !host.is_empty() && !host.contains('@') && port.parse::<u16>().is_ok() => {
                Ok(address.to_owned())
            }
            _ => Err(refuse(written)),
        }
    };
    let addresses: Vec<_> =
        list.split([',', ' ', '\t']).filter(|part| !part.is_empty()).map(parse).collect::<Result<_, _>>()?;
    if addresses.is_empty() { Err(refuse(list)) } else { Ok(addresses) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<ClientConfig> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        ClientConfig::load("source", None, Some(file.path()))
    }

    #[test]
    fn addresses_lose_their_listener_names_and_spaces() {
        let config =
            load("bootstrap.servers=SSL://a:9093, [::1]:9094,\nacks=0\nx=${env:NO_SUCH_NAME}").unwrap();
        assert_eq!(config.bootstrap, ["a:9093", "[::1]:9094"]);
        assert!(parse_bootstrap("a").is_err() && parse_bootstrap("a:99999").is_err());
    }

    #[test]
    fn credentials_without_a_protocol_are_refused() {
        let error =
            load("bootstrap.servers=a:1\nsasl.username=u\nsasl.password=hunter2").unwrap_err().to_string();
        assert!(error.contains("no security.protocol") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn debug_output_shows_no_secret() {
        let text = "bootstrap.servers=a:1\nsecurity.protocol=sasl_plaintext\nsasl.mechanism=PLAIN\n\
                    sasl.username=u\nsasl.password=hunter2";
        let shown = format!("{:?}", load(text).unwrap());
        assert!(shown.contains("SASL_PLAINTEXT") && !shown.contains("hunter2"), "{shown}");
    }
}
