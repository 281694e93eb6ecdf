//! TLS on a new connection.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ConfigBuilder, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme,
};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::keystore::{self, Chain, Identity};
use crate::connection::Stream;
use crate::{ClientConfig, Error, Properties, Result};

pub(super) const HOST_CHECK: &str = "ssl.endpoint.identification.algorithm";
pub(super) const VERIFICATION: &str = "enable.ssl.certificate.verification";

pub(super) struct Tls {
    connector: TlsConnector,
    subject: Option<String>,
}

#[allow(deprecated, reason = "only for its lack of post-quantum key exchange")]
pub(super) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn builder(verifier: Verifier) -> ConfigBuilder<rustls::ClientConfig, WantsClientCert> {
    rustls::ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
}

/// Trusts anyone. It is for a handshake that shows no certificate and is followed by no data.
pub(super) fn unverified() -> ConfigBuilder<rustls::ClientConfig, WantsClientCert> {
    let (roots, algorithms) = (RootCertStore::empty(), provider().signature_verification_algorithms);
    builder(Verifier { trusted: Chain::new(), roots, check_chain: false, check_host: false, algorithms })
}

pub(super) fn host_of(address: &str) -> Option<ServerName<'static>> {
    address.rsplit_once(':')?.0.trim_matches(['[', ']']).to_owned().try_into().ok()
}

impl Tls {
    pub fn from_properties(file: &Properties) -> Result<Self> {
        let builder = builder(Verifier::from_properties(file)?);
        let Some(Identity { chain, key }) = keystore::identity(file)? else {
            return Ok(Self { connector: Arc::new(builder.with_no_client_auth()).into(), subject: None });
        };
        let refuse = |cause: String| file.error("the client's key", cause);
        let subject =
            p12_keystore::Certificate::from_der(&chain[0]).ok().map(|leaf| leaf.subject().to_owned());
        let key = provider().key_provider.load_private_key(key).map_err(|_| {
            refuse(
                "it is of an unsupported kind: expected RSA from 2048 bits, P-256, P-384 or Ed25519".into(),
            )
        })?;
        let identity = CertifiedKey::new(chain, key);
        // Any other complaint is about a certificate that only the broker has to understand.
        if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(refuse("it does not belong to the first certificate of the chain".into()));
        }
        let config = builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        Ok(Self { connector: Arc::new(config).into(), subject })
    }

    /// The distinguished name in the client's certificate.
    pub fn subject(&self) -> Option<&str> {
        self.subject.as_deref()
    }
}

/// Wraps `socket` in TLS, if the configuration asks for it.
pub async fn secure(socket: TcpStream, address: &str, config: &ClientConfig) -> Result<Box<dyn Stream>> {
    let Some(tls) = &config.security.tls else { return Ok(Box::new(socket)) };
    let (cluster, address) = (config.label.clone(), address.to_owned());
    let Some(name) = host_of(&address) else {
        return Err(Error::Login {
            cluster,
            address,
            cause: "TLS cannot verify such a host name".to_owned(),
        });
    };
    match tls.connector.connect(name, socket).await {
        Ok(stream) => Ok(Box::new(stream)),
        Err(failure) => Err(match failure.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(refusal) => Error::Login { cluster, address, cause: explain(refusal) },
            None => {
                let cause = format!(
                    "it hung up during the TLS handshake ({failure}). Check that this listener uses TLS"
                );
                Error::Unreachable { cluster, address, cause }
            }
        }),
    }
}

fn explain(refusal: &rustls::Error) -> String {
    use CertificateError::{BadSignature, NotValidForName, NotValidForNameContext, UnknownIssuer};
    match refusal {
        rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            "its certificate is signed by no authority that we trust. Put the cluster's CA certificate in \
             ssl.truststore.location or ssl.ca.location"
                .to_owned()
        }
        rustls::Error::InvalidCertificate(cause @ (NotValidForName | NotValidForNameContext { .. })) => {
            format!(
                "the host name does not match its certificate ({cause}). Use a name that the certificate lists, or \
             leave {HOST_CHECK} empty to skip this one check"
            )
        }
        rustls::Error::InvalidCertificate(cause) => format!(
            "its certificate cannot be accepted ({cause}). The broker needs a current X.509 version 3 certificate"
        ),
        rustls::Error::AlertReceived(alert) => format!(
            "it refused the TLS handshake ({alert:?}). Check the client certificate in ssl.keystore.location"
        ),
        other => {
            format!("the TLS handshake failed ({other}). Check that this listener uses TLS 1.2 or later")
        }
    }
}

/// Verifies as Kafka's clients do: the host name check can be turned off alone, and a broker's own
/// certificate can stand in the trust store.
#[derive(Debug)]
struct Verifier {
    trusted: Chain,
    roots: RootCertStore,
    check_chain: bool,
    check_host: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn from_properties(file: &Properties) -> Result<Self> {
        let trusted =
            keystore::authorities(file)?.unwrap_or_else(|| rustls_native_certs::load_native_certs().certs);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let check_host = match file.raw(HOST_CHECK).map(str::to_lowercase).as_deref() {
            None | Some("https") => true,
            Some("" | "none" | "\"\"") => false,
            Some(_) => {
                return Err(file.error(HOST_CHECK, "expected https, or nothing to skip the host name check"));
            }
        };
        let check_chain = !file.raw(VERIFICATION).is_some_and(|value| value.eq_ignore_ascii_case("false"));
        if !check_chain {
            tracing::warn!("{VERIFICATION}=false: anyone on the path can pose as a broker");
        }
        let algorithms = provider().signature_verification_algorithms;
        Ok(Self { trusted, roots, check_chain, check_host: check_host && check_chain, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _stapled_ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        if self.check_chain && !self.trusted.iter().any(|trusted| trusted == leaf) {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                issuers,
                now,
                self.algorithms.all,
            )?;
        }
        if self.check_host {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
