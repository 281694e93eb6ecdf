//! A listener that expects TLS, a certificate or a login just hangs up, as a failing one does. These ask it which,
//! without sending any credential. They are for after a first contact has failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::SaslHandshakeRequest;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::sign::CertifiedKey;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{sasl, tls};
use crate::{ClientConfig, Connection, Error};

const PATIENCE: Duration = Duration::from_secs(2);

/// The error to show if the listener expects a SASL login, and `config` has none.
pub async fn missing_login(config: &ClientConfig) -> Option<Error> {
    let address = config.bootstrap.first().filter(|_| config.security.login.is_none())?;
    let connection = Connection::open(address, config).await.ok()?;
    let answer =
        connection.send(&SaslHandshakeRequest::default().with_mechanism("NONE".into())).await.ok()?;
    (answer.error_code == ResponseError::UnsupportedSaslMechanism.code()).then(|| {
        let protocol = if config.security.tls.is_some() { "SASL_SSL" } else { "SASL_PLAINTEXT" };
        let cause = format!(
            "this listener expects a SASL login ({}). Give a properties file with security.protocol={protocol} \
             and credentials",
            sasl::offered(&answer)
        );
        Error::Login { cluster: config.label.clone(), address: address.clone(), cause }
    })
}

/// The error to show if the listener uses TLS and `config` does not, or if it asks for a client certificate.
pub async fn tls_mismatch(config: &ClientConfig) -> Option<Error> {
    let (address, asked) = (config.bootstrap.first()?, Arc::new(Asked::default()));
    let connector = TlsConnector::from(Arc::new(tls::unverified().with_client_cert_resolver(asked.clone())));
    let handshake = async {
        connector.connect(tls::host_of(address)?, TcpStream::connect(address).await.ok()?).await.ok()
    };
    let completed = tokio::time::timeout(PATIENCE, handshake).await.ok()?.is_some();
    let asked = asked.0.load(Ordering::Relaxed);
    let cause = match config.security.tls.as_ref().map(|tls| tls.subject()) {
        None if completed || asked => {
            "this listener uses TLS. Give a properties file with security.protocol=SSL or SASL_SSL".to_owned()
        }
        Some(None) if asked => {
            "it asked for a client certificate, and hung up without one. Set ssl.keystore.location".to_owned()
        }
        Some(Some(subject)) if asked => format!(
            "it hung up on the client certificate of {subject}. Check its expiry, and that the brokers trust its issuer"
        ),
        _ => return None,
    };
    Some(Error::Login { cluster: config.label.clone(), address: address.clone(), cause })
}

/// Notes whether a certificate was asked for, and gives none.
#[derive(Debug, Default)]
struct Asked(AtomicBool);

impl ResolvesClientCert for Asked {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.0.store(true, Ordering::Relaxed);
        None
    }

    fn has_certs(&self) -> bool {
        true
    }
}
