//! Tokens for OAUTHBEARER: a given one, one in a file that something else renews, or OIDC client credentials.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::jaas::Jaas;
use super::{keystore, tls};
use crate::{Properties, Result, read_text};

const ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";
const ENDPOINT_TIMEOUT: Duration = Duration::from_secs(8);
/// For an endpoint that does not say how long its tokens last.
const ASSUMED_LIFETIME: u64 = 60;

pub struct OAuth {
    source: Source,
    extensions: Vec<(String, String)>,
    /// The last token from the endpoint, and when to replace it.
    cached: Mutex<Option<(SecretString, Instant)>>,
}

enum Source {
    Given(SecretString),
    File(PathBuf),
    Endpoint(Arc<Endpoint>),
}

struct Endpoint {
    agent: ureq::Agent,
    url: String,
    authorization: SecretString,
    form: Vec<(&'static str, String)>,
}

pub struct Failure {
    pub cause: String,
    /// Whether trying again may help.
    pub passes: bool,
}

impl OAuth {
    pub fn from_properties(file: &Properties, jaas: &Jaas) -> Result<Self> {
        // Apache Kafka's, Strimzi's and librdkafka's names for the same things.
        let find = |options: &[&str], keys: &[&str]| -> Result<Option<String>> {
            Ok(file.get(keys)?.or_else(|| options.iter().find_map(|name| jaas.options.get(*name).cloned())))
        };
        let token = find(&["oauth.access.token"], &["sasl.oauthbearer.token"])?;
        let source = match (token, find(&["oauth.token.endpoint.uri"], &[ENDPOINT])?) {
            (Some(token), _) => Source::Given(token.into()),
            (None, None) => {
                return Err(
                    file.error(ENDPOINT, "OAUTHBEARER needs this, or a token in sasl.oauthbearer.token")
                );
            }
            (None, Some(url)) if url.starts_with("file:") => {
                Source::File(file.locate(url.trim_start_matches("file:").trim_start_matches("//")))
            }
            (None, Some(url)) if url.starts_with("https://") || url.starts_with("http://") => {
                let id = find(
                    &["clientId", "oauth.client.id"],
                    &["sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"],
                )?;
                let secret = find(
                    &["clientSecret", "oauth.client.secret"],
                    &["sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"],
                )?;
                let (Some(id), Some(secret)) = (id, secret) else {
                    return Err(
                        file.error(ENDPOINT, "it needs clientId and clientSecret in sasl.jaas.config")
                    );
                };
                let mut form = vec![("grant_type", "client_credentials".to_owned())];
                form.extend(
                    find(&["scope", "oauth.scope"], &["sasl.oauthbearer.scope"])?.map(|v| ("scope", v)),
                );
                form.extend(find(&["oauth.audience"], &[])?.map(|audience| ("audience", audience)));
                let authorization =
                    format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}"))).into();
                Source::Endpoint(Endpoint { agent: agent(file)?, url, authorization, form }.into())
            }
            (None, Some(_)) => return Err(file.error(ENDPOINT, "expected an https://, http:// or file: URL")),
        };
        let listed = file.get(&["sasl.oauthbearer.extensions"])?.unwrap_or_default();
        let extensions = (jaas.options.iter())
            .filter_map(|(key, value)| Some((key.strip_prefix("extension_")?, value.as_str())))
            .chain(listed.split(',').filter_map(|pair| pair.split_once('=')))
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
            .collect();
        Ok(Self { source, extensions, cached: Mutex::default() })
    }

    /// The client's opening message, as RFC 7628 lays it out.
    pub async fn first_message(&self) -> Result<Vec<u8>, Failure> {
        let token = self.token().await?;
        let extensions: String =
            self.extensions.iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
        Ok(format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", token.expose_secret().trim()).into())
    }

    pub async fn forget_token(&self) {
        *self.cached.lock().await = None;
    }

    async fn token(&self) -> Result<SecretString, Failure> {
        let endpoint = match &self.source {
            Source::Given(token) => return Ok(token.clone()),
            Source::File(path) => {
                return read_text(path)
                    .map(Into::into)
                    .map_err(|e| Failure { cause: e.to_string(), passes: false });
            }
            Source::Endpoint(endpoint) => endpoint.clone(),
        };
        let mut cached = self.cached.lock().await;
        if let Some((token, _)) = cached.as_ref().filter(|(_, stale)| Instant::now() < *stale) {
            return Ok(token.clone());
        }
        let asked = Instant::now();
        let fetched = tokio::task::spawn_blocking(move || endpoint.fetch()).await;
        let (token, lifetime) =
            fetched.map_err(|cause| Failure { cause: cause.to_string(), passes: true })??;
        // A session ends with its token, so one that is half spent is not worth a new connection.
        *cached = Some((token.clone(), asked + lifetime / 2));
        Ok(token)
    }
}

impl Endpoint {
    fn fetch(&self) -> Result<(SecretString, Duration), Failure> {
        // The host alone: the rest of a URL may hold a secret.
        let host = self.url.parse::<ureq::http::Uri>().ok().and_then(|uri| uri.host().map(str::to_owned));
        let host = host.unwrap_or_default();
        let fail = |cause: String, passes| Failure {
            cause: format!("the token endpoint at {host} {cause}"),
            passes,
        };
        let request = self.agent.post(&self.url).header("Authorization", self.authorization.expose_secret());
        let (status, body) = (request.header("Accept", "application/json"))
            .send_form(self.form.iter().map(|(key, value)| (*key, value.as_str())))
            .and_then(|mut response| Ok((response.status(), response.body_mut().read_to_vec()?)))
            .map_err(|cause| match cause {
                ureq::Error::BadUri(_) => fail(format!("has a malformed URL. Check {ENDPOINT}"), false),
                cause => fail(format!("cannot be reached: {cause}. Check {ENDPOINT}"), true),
            })?;
        let answer: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        match answer["access_token"].as_str().filter(|_| status.is_success()) {
            Some(token) => {
                let said = &answer["expires_in"];
                let seconds =
                    said.as_u64().or_else(|| said.as_str()?.parse().ok()).unwrap_or(ASSUMED_LIFETIME);
                Ok((token.into(), Duration::from_secs(seconds.min(86_400))))
            }
            None => Err(fail(
                format!("gave no token (HTTP {status}). Check the client's id, secret and scope"),
                status.is_server_error() || status.as_u16() == 429,
            )),
        }
    }
}

/// Trusts the system's authorities and the file's own, since a private provider often shares the brokers'.
fn agent(file: &Properties) -> Result<ureq::Agent> {
    let own = keystore::authorities(file)?.unwrap_or_default();
    let roots: Vec<_> = (rustls_native_certs::load_native_certs().certs.iter().chain(&own))
        .map(|der| Certificate::from_der(der).to_owned())
        .collect();
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(tls::provider())
        .root_certs(RootCerts::new_with_certs(&roots));
    let config = ureq::Agent::config_builder().tls_config(tls.build()).proxy(None).max_redirects(0);
    Ok(config.http_status_as_error(false).timeout_global(Some(ENDPOINT_TIMEOUT)).build().into())
}
