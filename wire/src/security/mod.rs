//! TLS and SASL, as a client properties file sets them up.

pub(crate) mod diagnosis;
mod jaas;
mod keystore;
mod librdkafka;
mod login;
mod oauth;
pub(crate) mod sasl;
pub(crate) mod tls;

use std::sync::Arc;

use crate::{Properties, Result};
pub use librdkafka::librdkafka_security;
use login::Login;
use tls::Tls;

/// Keys that make sense only with a `security.protocol`.
const SECURITY_KEYS: [&str; 13] = [
    "sasl.jaas.config",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.token.endpoint.url",
    "ssl.truststore.location",
    "ssl.truststore.certificates",
    "ssl.keystore.location",
    "ssl.keystore.key",
    "ssl.ca.location",
    "ssl.ca.pem",
    "ssl.key.location",
    "ssl.key.pem",
    "ssl.certificate.location",
];

/// How connections are secured and who logs in. The default is plain text with no login.
#[derive(Clone, Default)]
pub struct Security {
    tls: Option<Arc<Tls>>,
    login: Option<Arc<Login>>,
}

impl Security {
    /// SASL PLAIN without TLS.
    pub fn plain(user: &str, password: &str) -> Self {
        Self { tls: None, login: Some(Login::plain(user, password).into()) }
    }

    /// Reads the settings, and every certificate and key that they name.
    pub fn from_properties(file: &Properties) -> Result<Self> {
        const PROTOCOL: &str = "security.protocol";
        const EXPECTED: &str = "expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, without quotes";
        let (tls, sasl) = match file.get(&[PROTOCOL])?.map(|name| name.to_uppercase()).as_deref() {
            Some("PLAINTEXT") => (false, false),
            Some("SSL") => (true, false),
            Some("SASL_PLAINTEXT") => (false, true),
            Some("SASL_SSL") => (true, true),
            Some(_) => return Err(file.error(PROTOCOL, EXPECTED)),
            None => match file.first(&SECURITY_KEYS) {
                None => (false, false),
                Some(key) => {
                    let fix =
                        "Add it, most likely as SASL_SSL or SSL: nothing is sent in the clear on a guess";
                    return Err(file.error(key, format!("the file has credentials but no {PROTOCOL}. {fix}")));
                }
            },
        };
        let login = sasl.then(|| Login::from_properties(file).map(Arc::new)).transpose()?;
        let tls = tls.then(|| Tls::from_properties(file).map(Arc::new)).transpose()?;
        Ok(Self { tls, login })
    }

    /// The value of `security.protocol`.
    pub fn protocol(&self) -> &'static str {
        match (&self.login, &self.tls) {
            (None, None) => "PLAINTEXT",
            (None, Some(_)) => "SSL",
            (Some(_), None) => "SASL_PLAINTEXT",
            (Some(_), Some(_)) => "SASL_SSL",
        }
    }

    /// The SASL mechanism, if there is a login.
    pub fn mechanism(&self) -> Option<&'static str> {
        self.login.as_ref().map(|login| login.mechanism())
    }

    /// Who a broker takes us for under its default mapping rules. `None` where only a token says.
    pub fn principal(&self) -> Option<String> {
        let name = match &self.login {
            Some(login) => login.user()?,
            None => self.tls.as_ref().and_then(|tls| tls.subject()).unwrap_or("ANONYMOUS"),
        };
        Some(format!("User:{name}"))
    }
}

impl std::fmt::Debug for Security {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple(self.protocol()).field(&self.mechanism()).finish()
    }
}
