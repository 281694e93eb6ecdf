//! One end of a link: where the cluster is, and the file that says how to log in to it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use cutover_wire::{ClientConfig, Cluster};
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Error, Result};

/// One cluster. It is written as its address alone, or as `{address, config}`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Endpoint {
    /// `HOST:PORT`, or several with commas between. It overrides `bootstrap.servers` in `config`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// A Kafka client properties file. A relative path starts at the link file's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<PathBuf>,
}

impl Endpoint {
    /// A cluster that needs no login.
    pub fn at(address: impl Into<String>) -> Self {
        Self { address: Some(address.into()), config: None }
    }

    /// Logs in to the cluster, which messages call `label`.
    pub async fn connect(&self, label: &str) -> Result<Cluster> {
        connect(self.client_config(label)?).await
    }

    /// Reads the properties file, if there is one.
    pub(crate) fn client_config(&self, side: &str) -> Result<ClientConfig> {
        if *self == Self::default() {
            return Err(Error::Input(format!(
                "the {side} cluster has no address: pass --{side} HOST:PORT, or --link FILE with `{side}:` in it"
            )));
        }
        Ok(ClientConfig::load(side, self.address.as_deref(), self.config.as_deref())?)
    }
}

/// A first contact that fails is more likely a mistake than a fault that passes, so it is cut short.
pub(crate) async fn connect(config: ClientConfig) -> Result<Cluster> {
    const SUSPICIOUS: Duration = Duration::from_millis(500);
    const PATIENCE: Duration = Duration::from_secs(12);
    let diagnosis = async {
        tokio::time::sleep(SUSPICIOUS).await;
        cutover_wire::missing_login(&config).await
    };
    tokio::select! {
        cluster = Cluster::connect(config.clone()) => match cluster {
            Err(failure @ cutover_wire::Error::Unreachable { .. }) => {
                Err(cutover_wire::tls_mismatch(&config).await.unwrap_or(failure).into())
            }
            cluster => Ok(cluster?),
        },
        Some(cause) = diagnosis => Err(cause.into()),
        () = tokio::time::sleep(PATIENCE) => Err(cutover_wire::Error::Unreachable {
            cluster: config.label.clone(),
            address: config.bootstrap.join(","),
            cause: format!("it did not describe its cluster within {PATIENCE:?}. Check that its brokers run"),
        }.into()),
    }
}

pub(super) fn either_form<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Endpoint, D::Error> {
    struct Forms;

    impl<'de> Visitor<'de> for Forms {
        type Value = Endpoint;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("HOST:PORT, or `{address: HOST:PORT, config: FILE}`")
        }

        fn visit_str<E: de::Error>(self, address: &str) -> Result<Endpoint, E> {
            cutover_wire::parse_bootstrap(address).map_err(E::custom)?;
            Ok(Endpoint::at(address))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Endpoint, A::Error> {
            let endpoint = Endpoint::deserialize(MapAccessDeserializer::new(map))?;
            if let Some(address) = &endpoint.address {
                cutover_wire::parse_bootstrap(address).map_err(de::Error::custom)?;
            }
            Ok(endpoint)
        }
    }

    deserializer.deserialize_any(Forms)
}

pub(super) fn schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<Endpoint>()] })
}
