//! The server's side of SASL PLAIN, SCRAM and OAUTHBEARER.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};

use crate::credentials::{Credentials, Scram, ScramCredential};

pub(crate) const MECHANISMS: &str = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER";
pub(crate) const INVALID_TOKEN: &str = r#"{"status":"invalid_token"}"#;

/// A login under way, named for the message that it waits for.
pub(crate) enum Exchange {
    Plain,
    ScramFirst(Scram),
    ScramFinal {
        mechanism: Scram,
        user: String,
        credential: ScramCredential,
        nonce: String,
        transcript: String,
    },
    Bearer,
    /// The client has been told that its token is bad, and must acknowledge that before it is turned away.
    BearerRefused,
}

pub(crate) enum Step {
    Continue(Exchange),
    /// The user, and for how many milliseconds their token is still good.
    LoggedIn(String, Option<i64>),
}

impl Exchange {
    pub fn start(mechanism: &str) -> Option<Self> {
        match mechanism {
            "PLAIN" => Some(Self::Plain),
            "SCRAM-SHA-256" => Some(Self::ScramFirst(Scram::Sha256)),
            "SCRAM-SHA-512" => Some(Self::ScramFirst(Scram::Sha512)),
            "OAUTHBEARER" => Some(Self::Bearer),
            _ => None,
        }
    }

    /// Takes the client's message, and gives the next step and the reply. `None` fails the login.
    pub fn step(self, message: &[u8], credentials: &mut Credentials, now: i64) -> Option<(Step, String)> {
        let message = str::from_utf8(message).ok()?;
        match self {
            Self::Plain => {
                let [acting_as, user, password] = message.split('\0').collect::<Vec<_>>()[..] else {
                    return None;
                };
                let valid = credentials.passwords.get(user)? == password && ["", user].contains(&acting_as);
                valid.then(|| (Step::LoggedIn(user.to_owned(), None), String::new()))
            }
            Self::ScramFirst(mechanism) => {
                let bare = message.strip_prefix("n,")?.split_once(',')?.1;
                let user = attribute(bare, "n=")?.replace("=2C", ",").replace("=3D", "=");
                let credential = credentials.scram_credential(&user, mechanism)?;
                let nonce = format!("{}{}", attribute(bare, "r=")?, uuid::Uuid::new_v4().simple());
                let reply = format!(
                    "r={nonce},s={},i={}",
                    BASE64_STANDARD.encode(&credential.salt),
                    credential.iterations
                );
                let transcript = format!("{bare},{reply}");
                Some((
                    Step::Continue(Self::ScramFinal { mechanism, user, credential, nonce, transcript }),
                    reply,
                ))
            }
            Self::ScramFinal { mechanism, user, credential, nonce, transcript } => {
                let (unproven, proof) = message.rsplit_once(",p=")?;
                let transcript = format!("{transcript},{unproven}");
                let key = |name: &str| mechanism.sign(&credential.salted_password, name.as_bytes());
                let client_key = key("Client Key");
                let signature = mechanism.sign(&mechanism.hash(&client_key), transcript.as_bytes());
                let expected: Vec<_> = client_key.iter().zip(signature).map(|(a, b)| a ^ b).collect();
                // Kafka matches only the end of the nonce, because older librdkafka repeats its own part.
                let valid = attribute(unproven, "r=")?.ends_with(&nonce)
                    && BASE64_STANDARD.decode(proof).ok()? == expected;
                let verifier =
                    BASE64_STANDARD.encode(mechanism.sign(&key("Server Key"), transcript.as_bytes()));
                valid.then(|| (Step::LoggedIn(user, None), format!("v={verifier}")))
            }
            Self::Bearer => {
                let (_, token) =
                    message.split('\x01').find_map(|part| part.strip_prefix("auth="))?.split_once(' ')?;
                Some(match token_subject(token.trim(), now) {
                    Some((user, left)) => (Step::LoggedIn(user, Some(left)), String::new()),
                    None => (Step::Continue(Self::BearerRefused), INVALID_TOKEN.to_owned()),
                })
            }
            Self::BearerRefused => None,
        }
    }
}

fn attribute<'a>(message: &'a str, prefix: &str) -> Option<&'a str> {
    message.split(',').find_map(|part| part.strip_prefix(prefix))
}

/// The subject of an unexpired JSON web token, and its time left. Its signature is not checked.
fn token_subject(token: &str, now: i64) -> Option<(String, i64)> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    let subject = claims["sub"].as_str().filter(|subject| !subject.is_empty())?;
    let left = ((claims["exp"].as_f64()? * 1000.0) as i64).saturating_sub(now);
    (left > 0).then(|| (subject.to_owned(), left))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn logs_in(mechanism: &str, messages: &[&str], credentials: &mut Credentials) -> Option<String> {
        let mut exchange = Exchange::start(mechanism)?;
        for message in messages {
            match exchange.step(message.as_bytes(), credentials, 5000)?.0 {
                Step::Continue(next) => exchange = next,
                Step::LoggedIn(user, _) => return Some(user),
            }
        }
        None
    }

    #[test]
    fn a_bearer_token_counts_until_it_expires() {
        let with_expiry = |seconds: u32| {
            let claims = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"app","exp":{seconds}}}"#));
            logs_in(
                "OAUTHBEARER",
                &[&format!("n,,\x01auth=Bearer e30.{claims}.\x01\x01"), "\x01"],
                &mut Credentials::default(),
            )
        };
        assert_eq!([with_expiry(6), with_expiry(5)], [Some("app".to_owned()), None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn nothing_logs_in_without_the_password(messages in ["(n,,|n=app|app|,r=|,p=|c=biws|auth=Bearer |[\\x00\\x01,=.Aé]){0,9}"; 2]) {
            let mut credentials = Credentials::default();
            credentials.passwords.insert("app".into(), "secret".into());
            let stored = ScramCredential { salt: "salt".into(), salted_password: "salted".into(), iterations: 1 };
            credentials.scram.insert("app".into(), [(Scram::Sha256, stored.clone()), (Scram::Sha512, stored)].into());
            for mechanism in MECHANISMS.split(',') {
                for first in [&messages[0], "n,,n=app,r=A"] {
                    prop_assert_eq!(logs_in(mechanism, &[first, &messages[1]], &mut credentials), None);
                }
            }
        }
    }
}
