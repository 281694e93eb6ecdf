//! A client properties file's TLS and login, restated for librdkafka, which reads neither JAAS nor JKS.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::PrivateKeyDer;
use secrecy::ExposeSecret;

use super::Security;
use super::keystore::{self, Chain, Identity};
use super::login::Login;
use super::tls::{HOST_CHECK, VERIFICATION};
use crate::{Properties, Result};

/// The security settings of `file` by librdkafka's names. The values hold its password and key in the clear.
pub fn librdkafka_security(file: &Properties) -> Result<Vec<(String, String)>> {
    let security = Security::from_properties(file)?;
    let mut settings = vec![("security.protocol", security.protocol().to_owned())];
    match security.login.as_deref() {
        Some(login @ (Login::Plain { user, password } | Login::Scram { user, password, .. })) => settings
            .extend([
                ("sasl.mechanism", login.mechanism().to_owned()),
                ("sasl.username", user.clone()),
                ("sasl.password", password.expose_secret().to_owned()),
            ]),
        Some(Login::OAuth(_)) => {
            let cause = "a rehearsal's workload cannot log in with OAUTHBEARER: expected PLAIN, SCRAM or a certificate";
            return Err(file.error("sasl.mechanism", cause));
        }
        None => {}
    }
    if security.tls.is_some() {
        let trusted = keystore::authorities(file)?;
        settings.push((
            "ssl.ca.pem",
            certificates(&trusted.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs)),
        ));
        if let Some(Identity { chain, key }) = keystore::identity(file)? {
            let label = match key {
                PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
                PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
                _ => "PRIVATE KEY",
            };
            settings.extend([
                ("ssl.certificate.pem", certificates(&chain)),
                ("ssl.key.pem", pem(label, key.secret_der())),
            ]);
        }
        if file.raw(HOST_CHECK).is_some_and(|check| !check.eq_ignore_ascii_case("https")) {
            settings.push((HOST_CHECK, "none".to_owned()));
        }
        settings.extend(file.raw(VERIFICATION).map(|value| (VERIFICATION, value.to_lowercase())));
    }
    Ok(settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

fn certificates(chain: &Chain) -> String {
    chain.iter().map(|certificate| pem("CERTIFICATE", certificate)).collect()
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}
