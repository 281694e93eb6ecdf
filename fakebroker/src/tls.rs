//! TLS and mutual TLS for a listener.

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_cert::Certificate;
use x509_cert::der::Decode;

use crate::{Error, Result};

/// A listener's certificate, and whom it trusts. [`Listener::tls`](crate::Listener::tls) takes it.
#[derive(Clone)]
pub struct Tls(Arc<ServerConfig>);

impl Tls {
    /// Serves this certificate chain with this private key, both in PEM.
    pub fn new(chain: &[u8], key: &[u8]) -> Result<Self> {
        Self::build(chain, key, None)
    }

    /// Also requires a client certificate signed by one of `authorities`. Without SASL, its subject is the
    /// client's principal, such as `User:CN=billing`.
    pub fn mutual(chain: &[u8], key: &[u8], authorities: &[u8]) -> Result<Self> {
        Self::build(chain, key, Some(authorities))
    }

    fn build(chain: &[u8], key: &[u8], authorities: Option<&[u8]>) -> Result<Self> {
        #[allow(deprecated, reason = "the other provider needs a C toolchain with CMake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = match authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(pem, "client authority")?);
                let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
                builder.build().map_err(|error| unusable("client authority", error))?
            }
        };
        let chain = certificates(chain, "certificate")?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|error| unusable("key", format!("{error}; it must be unencrypted PEM")))?;
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_client_cert_verifier(verifier).with_single_cert(chain, key));
        Ok(Self(config.map_err(|error| unusable("certificate", error))?.into()))
    }

    /// Shakes hands. Gives the subject of the client's certificate, if it sent one.
    pub(crate) async fn accept(
        &self,
        stream: TcpStream,
    ) -> io::Result<(TlsStream<TcpStream>, Option<String>)> {
        let stream = TlsAcceptor::from(self.0.clone()).accept(stream).await?;
        let leaf = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let leaf =
            leaf.map(|der| Certificate::from_der(der)).transpose().map_err(|_| io::ErrorKind::InvalidData)?;
        Ok((stream, leaf.map(|certificate| certificate.tbs_certificate().subject().to_string())))
    }
}

fn certificates(pem: &[u8], role: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem)
        .collect::<Result<_, _>>()
        .map_err(|error| unusable(role, error))?;
    if found.is_empty() { Err(unusable(role, "it holds no PEM certificate")) } else { Ok(found) }
}

fn unusable(role: &str, cause: impl Display) -> Error {
    Error::Invalid(format!("the TLS {role} is unusable: {cause}"))
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tls").finish_non_exhaustive()
    }
}
