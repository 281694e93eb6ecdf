//! Users and their secrets.

use std::collections::BTreeMap;

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256, Sha512};

/// The least that Kafka allows.
pub(crate) const MIN_ITERATIONS: i32 = 4096;

/// A SCRAM mechanism, numbered as the admin calls number it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scram {
    Sha256 = 1,
    Sha512 = 2,
}

impl Scram {
    pub fn hash(self, data: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha256 => Sha256::digest(data).to_vec(),
            Self::Sha512 => Sha512::digest(data).to_vec(),
        }
    }

    pub fn sign(self, key: &[u8], data: &[u8]) -> Vec<u8> {
        fn with<M: Mac + KeyInit>(key: &[u8], data: &[u8]) -> Vec<u8> {
            let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
            mac.chain_update(data).finalize().into_bytes().to_vec()
        }
        match self {
            Self::Sha256 => with::<Hmac<Sha256>>(key, data),
            Self::Sha512 => with::<Hmac<Sha512>>(key, data),
        }
    }

    fn salt(self, password: &str) -> ScramCredential {
        let (salt, rounds) = (uuid::Uuid::new_v4().into_bytes(), MIN_ITERATIONS as u32);
        let salted = match self {
            Self::Sha256 => {
                pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(password.as_bytes(), &salt, rounds).to_vec()
            }
            Self::Sha512 => {
                pbkdf2::pbkdf2_hmac_array::<Sha512, 64>(password.as_bytes(), &salt, rounds).to_vec()
            }
        };
        ScramCredential {
            salt: salt.to_vec().into(),
            salted_password: salted.into(),
            iterations: MIN_ITERATIONS,
        }
    }
}

#[derive(Clone)]
pub(crate) struct ScramCredential {
    pub salt: Bytes,
    pub salted_password: Bytes,
    pub iterations: i32,
}

#[derive(Default)]
pub(crate) struct Credentials {
    /// The users that the cluster was started with. Their passwords serve for PLAIN and SCRAM alike.
    pub passwords: BTreeMap<String, String>,
    /// What the admin calls have stored.
    pub scram: BTreeMap<String, BTreeMap<Scram, ScramCredential>>,
    /// Salting is slow by design, so it waits for a user's first SCRAM login.
    salted: BTreeMap<(String, Scram), ScramCredential>,
}

impl Credentials {
    pub fn scram_credential(&mut self, user: &str, mechanism: Scram) -> Option<ScramCredential> {
        if let Some(stored) = self.scram.get(user).and_then(|stored| stored.get(&mechanism)) {
            return Some(stored.clone());
        }
        let password = self.passwords.get(user)?;
        Some(
            self.salted
                .entry((user.to_owned(), mechanism))
                .or_insert_with(|| mechanism.salt(password))
                .clone(),
        )
    }
}
