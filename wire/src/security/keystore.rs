//! Certificates and keys from PEM, PKCS#12 and JKS.

use p12_keystore::{Pkcs12Archive, Pkcs12ImportPolicy};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};

use crate::properties::read_bytes;
use crate::{Properties, Result};

pub type Chain = Vec<CertificateDer<'static>>;

const WRONG_PASSWORD: &str = "Check its password";

/// A client certificate, its issuers and its key.
pub struct Identity {
    pub chain: Chain,
    pub key: PrivateKeyDer<'static>,
}

/// The authorities that the file trusts, or `None` if it leaves that to the system.
pub fn authorities(file: &Properties) -> Result<Option<Chain>> {
    let inline = ["ssl.truststore.certificates", "ssl.ca.pem"];
    let stored = ["ssl.truststore.location", "ssl.ca.location"];
    if file.raw("ssl.ca.location") == Some("probe") {
        return Ok(None);
    }
    if let Some(folder) = file.get(&stored)?.map(|path| file.locate(&path)).filter(|path| path.is_dir()) {
        return Ok(Some(rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs));
    }
    let Some((key, store)) = Store::named_by(file, &inline, &stored)? else { return Ok(None) };
    let password = file.get(&["ssl.truststore.password"])?;
    store.certificates(password.as_deref()).map(Some).map_err(|cause| file.error(key, cause))
}

/// The client certificate, if the file names one.
pub fn identity(file: &Properties) -> Result<Option<Identity>> {
    let keys = Store::named_by(
        file,
        &["ssl.keystore.key", "ssl.key.pem"],
        &["ssl.keystore.location", "ssl.key.location"],
    )?;
    let chain = Store::named_by(
        file,
        &["ssl.keystore.certificate.chain", "ssl.certificate.pem"],
        &["ssl.certificate.location"],
    )?;
    let Some((key, store)) = keys else {
        return match chain {
            Some((key, _)) => Err(file.error(key, "the certificate's key is missing: set ssl.key.location")),
            None => Ok(None),
        };
    };
    let store_password = file.get(&["ssl.keystore.password"])?.unwrap_or_default();
    let key_password = file.get(&["ssl.key.password"])?.unwrap_or_else(|| store_password.clone());
    let mut identity =
        store.identity(&store_password, &key_password).map_err(|cause| file.error(key, cause))?;
    if let Some((key, store)) = chain {
        identity.chain = store.certificates(None).map_err(|cause| file.error(key, cause))?;
    }
    if identity.chain.is_empty() {
        return Err(file.error(key, "the key has no certificate: add it, or set ssl.certificate.location"));
    }
    Ok(Some(identity))
}

enum Store {
    Pem(String),
    Pkcs12(Vec<u8>),
    Jks(Vec<u8>),
}

impl Store {
    /// The content decides the format, as in Java, where `keytool` writes PKCS#12 into files named `.jks`.
    fn named_by<'k>(
        file: &Properties,
        inline: &[&'k str],
        stored: &[&'k str],
    ) -> Result<Option<(&'k str, Self)>> {
        if let Some(key) = file.first(inline) {
            return Ok(Some((key, Self::pem(&file.get(inline)?.unwrap_or_default()))));
        }
        let Some(key) = file.first(stored) else { return Ok(None) };
        let path = file.locate(&file.get(stored)?.unwrap_or_default());
        let bytes = read_bytes(&path).map_err(|cause| file.error(key, cause))?;
        let store = match bytes[..] {
            [0xfe, 0xed, 0xfe, 0xed, ..] => Self::Jks(bytes),
            [0x30, 0x80..=0x84, ..] => Self::Pkcs12(bytes),
            _ => Self::pem(&encoding_rs::UTF_8.decode(&bytes).0),
        };
        Ok(Some((key, store)))
    }

    /// A value that is continued over several lines arrives as one, so each boundary gets its own line back.
    fn pem(text: &str) -> Self {
        let pieces = text.split("-----").map(|piece| match piece.split_once(' ') {
            Some(("BEGIN" | "END", _)) => format!("-----{piece}-----\n"),
            _ => piece.split_whitespace().map(|line| format!("{line}\n")).collect(),
        });
        Self::Pem(pieces.collect())
    }

    fn certificates(&self, password: Option<&str>) -> Result<Chain, String> {
        let found: Chain = match self {
            Self::Pem(text) => pem_certificates(text)?,
            Self::Pkcs12(bytes) => {
                let archive =
                    Pkcs12Archive::from_pkcs12(bytes, password.unwrap_or_default()).map_err(bad_pkcs12)?;
                archive.certs.iter().map(|bag| bag.cert.as_der().to_vec().into()).collect()
            }
            Self::Jks(bytes) => {
                let store = open_jks(bytes, password)?;
                let of = |alias: &String| match store.get_trusted_certificate_entry(alias) {
                    Ok(entry) => Some(entry.certificate),
                    Err(_) => store.get_private_key_entry_certificate_chain(alias).ok()?.into_iter().next(),
                };
                store.aliases().iter().filter_map(of).map(|found| found.content.into()).collect()
            }
        };
        if found.is_empty() {
            return Err("it holds no certificate: expected PEM, PKCS#12 or JKS".to_owned());
        }
        Ok(found)
    }

    fn identity(&self, store_password: &str, key_password: &str) -> Result<Identity, String> {
        const NO_KEY: &str = "it holds no private key: expected PEM, PKCS#12 or JKS";
        let pkcs8 = |der: &[u8]| PrivatePkcs8KeyDer::from(der.to_vec()).into();
        match self {
            Self::Pem(text) if text.contains("Proc-Type:") => {
                Err("the key has OpenSSL's old encryption. Convert it with `openssl pkcs8 -topk8`".to_owned())
            }
            Self::Pem(text) => {
                let relabelled = text.replace("ENCRYPTED PRIVATE KEY", "PRIVATE KEY");
                let mut key = PrivateKeyDer::from_pem_slice(relabelled.as_bytes()).map_err(|_| NO_KEY)?;
                if relabelled.len() != text.len() {
                    let sealed = pkcs8::EncryptedPrivateKeyInfoRef::try_from(key.secret_der());
                    let opened = sealed.and_then(|sealed| sealed.decrypt(key_password)).map_err(|_| {
                        "cannot decrypt the key. Check ssl.key.password, and that the cipher is AES (PBES2)"
                    })?;
                    key = pkcs8(opened.as_bytes());
                }
                Ok(Identity { chain: pem_certificates(text)?, key })
            }
            Self::Pkcs12(bytes) => {
                let store =
                    p12_keystore::KeyStore::from_pkcs12(bytes, store_password, Pkcs12ImportPolicy::Strict)
                        .map_err(bad_pkcs12)?;
                let (_, entry) = store.private_key_chain().ok_or(NO_KEY)?;
                let chain = entry.certs().iter().map(|found| found.as_der().to_vec().into()).collect();
                Ok(Identity { chain, key: pkcs8(entry.key().as_der()) })
            }
            Self::Jks(bytes) => {
                let store = open_jks(bytes, Some(store_password))?;
                let alias =
                    store.aliases().into_iter().filter(|alias| store.is_private_key_entry(alias)).min();
                let entry = (store.get_private_key_entry(&alias.ok_or(NO_KEY)?, &jks_password(key_password)))
                    .map_err(|_| "cannot decrypt the key. Check ssl.key.password")?;
                let chain = entry.certificate_chain.into_iter().map(|found| found.content.into()).collect();
                Ok(Identity { chain, key: pkcs8(&entry.private_key) })
            }
        }
    }
}

fn pem_certificates(text: &str) -> Result<Chain, String> {
    // The parser's message may quote a line, and the line may be part of a key.
    let all: Result<Chain, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    all.map_err(|_| "its PEM text is damaged".to_owned())
}

fn bad_pkcs12(cause: p12_keystore::error::Error) -> String {
    format!("cannot open it as PKCS#12 ({cause}). {WRONG_PASSWORD}")
}

/// Without a password Java skips the integrity check, and trust stores are often used so.
fn open_jks(bytes: &[u8], password: Option<&str>) -> Result<jks::KeyStore, String> {
    let mut store = jks::KeyStore::new();
    match store.load(bytes, &jks_password(password.unwrap_or_default())) {
        Ok(()) => Ok(store),
        Err(jks::KeyStoreError::InvalidDigest) if password.is_none() => Ok(store),
        Err(cause) => Err(format!("cannot open it as JKS ({cause}). {WRONG_PASSWORD}")),
    }
}

/// The library widens each byte to one of Java's characters.
fn jks_password(password: &str) -> Vec<u8> {
    password.chars().map(|character| character as u8).collect()
}
