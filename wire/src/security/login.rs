//! Which SASL mechanism a properties file asks for, and with which credentials.

use secrecy::SecretString;

use super::jaas::Jaas;
use super::oauth::OAuth;
use crate::{Properties, Result};

pub const JAAS: &str = "sasl.jaas.config";
const MECHANISM: [&str; 2] = ["sasl.mechanism", "sasl.mechanisms"];
const SUPPORTED: &str = "expected PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER";

pub enum Login {
    Plain { user: String, password: SecretString },
    Scram { mechanism: &'static str, user: String, password: SecretString },
    OAuth(OAuth),
}

impl Login {
    pub fn plain(user: &str, password: &str) -> Self {
        Self::Plain { user: user.to_owned(), password: password.into() }
    }

    pub fn from_properties(file: &Properties) -> Result<Self> {
        let key = file.first(&MECHANISM).unwrap_or(MECHANISM[0]);
        let named = file.get(&MECHANISM)?.map(|name| name.to_uppercase().replace('_', "-"));
        let jaas = read_jaas(file)?;
        let mechanism = match (named.as_deref(), jaas.module.as_str()) {
            (Some("PLAIN"), _) | (None, "PlainLoginModule") => "PLAIN",
            (Some("SCRAM-SHA-256"), _) => "SCRAM-SHA-256",
            (Some("SCRAM-SHA-512"), _) => "SCRAM-SHA-512",
            (Some("OAUTHBEARER"), _) | (None, "OAuthBearerLoginModule") => {
                return OAuth::from_properties(file, &jaas).map(Self::OAuth);
            }
            (None, "Krb5LoginModule") => {
                return Err(file.error(JAAS, format!("GSSAPI is not supported: {SUPPORTED}")));
            }
            (None, _) => return Err(file.error(key, format!("it is missing: {SUPPORTED}"))),
            (Some(_), _) => {
                let written =
                    file.raw(key).and_then(|value| value.split_whitespace().next()).unwrap_or_default();
                return Err(file.error(key, format!("{written} is not supported: {SUPPORTED}")));
            }
        };
        if jaas.options.get("tokenauth").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return Err(file.error(JAAS, "delegation tokens (tokenauth) are not supported: use a SCRAM user"));
        }
        let credential = |option: &str, property: &str| {
            let found =
                jaas.options.get(option).cloned().map_or_else(|| file.get(&[property]), |v| Ok(Some(v)))?;
            found.ok_or_else(|| {
                file.error(JAAS, format!("{mechanism} needs `{option}=\"...\"` here, or {property}"))
            })
        };
        let (user, password) =
            (credential("username", "sasl.username")?, credential("password", "sasl.password")?);
        Ok(match mechanism {
            "PLAIN" => Self::plain(&user, &password),
            _ => Self::Scram { mechanism, user, password: password.into() },
        })
    }

    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Plain { .. } => "PLAIN",
            Self::Scram { mechanism, .. } => mechanism,
            Self::OAuth(_) => "OAUTHBEARER",
        }
    }

    pub fn user(&self) -> Option<&str> {
        match self {
            Self::Plain { user, .. } | Self::Scram { user, .. } => Some(user),
            Self::OAuth(_) => None,
        }
    }
}

fn read_jaas(file: &Properties) -> Result<Jaas> {
    let parse = |text: &str| Jaas::parse(text).map_err(|cause| file.error(JAAS, cause));
    match file.raw(JAAS).unwrap_or_default() {
        "" => Ok(Jaas::default()),
        whole if whole.starts_with("${") => parse(&file.resolve(JAAS, whole)?),
        // Parsed before it is resolved, so that a secret may hold quotes and backslashes.
        text => {
            let mut jaas = parse(text)?;
            for value in jaas.options.values_mut() {
                *value = file.resolve(JAAS, value)?;
            }
            Ok(jaas)
        }
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn read(bytes: &[u8]) -> Result<(&'static str, String, String)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let login = Login::from_properties(&Properties::load(file.path())?)?;
        let (Login::Plain { user, password } | Login::Scram { user, password, .. }) = &login else {
            panic!()
        };
        Ok((login.mechanism(), user.clone(), password.expose_secret().to_owned()))
    }

    #[test]
    fn a_jaas_value_may_span_lines_and_hold_separators() {
        let text = "# from C:\\users\\ops\nsasl.mechanism=scram-sha-512\nsasl.jaas.config=x.ScramLoginModule required \\ \n  username=\"ana\" \\\n  password=\"p;q=r #s\";";
        assert_eq!(read(text.as_bytes()).unwrap(), ("SCRAM-SHA-512", "ana".into(), "p;q=r #s".into()));
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let text = "\u{feff}sasl.mechanism : PLAIN \r\n\r\nsasl.jaas.config = x.PlainLoginModule required username='ana' password='süß'; \r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(read(bytes).unwrap(), ("PLAIN", "ana".into(), "süß".into()));
        }
    }

    #[test]
    fn librdkafka_names_are_read() {
        let text = b"sasl.mechanisms=SCRAM-SHA-256\nsasl.username=ana\nsasl.password=pw\n";
        assert_eq!(read(text).unwrap(), ("SCRAM-SHA-256", "ana".into(), "pw".into()));
    }

    #[test]
    fn a_referenced_password_may_hold_quotes() {
        let secrets = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&secrets, "pw=a\"b\n").unwrap();
        let text = format!(
            "sasl.jaas.config=x.PlainLoginModule required username=\"${{env:CARGO_PKG_NAME}}\" password=\"${{file:{}:pw}}${{x\";",
            secrets.path().display()
        );
        assert_eq!(read(text.as_bytes()).unwrap(), ("PLAIN", "cutover-wire".into(), "a\"b${x".into()));
    }

    #[test]
    fn refusals_name_the_line_and_the_cause_but_no_secret() {
        for (text, expected) in [
            (
                &b"\nsasl.jaas.config=x.PlainLoginModule required\nusername=\"a\"\npassword=\"hunter2\";"[..],
                ":2: sasl.jaas.config: the JAAS value ends early",
            ),
            (b"sasl.mechanism=GSSAPI\nsasl.password=hunter2", ":1: sasl.mechanism: GSSAPI is not supported"),
            (b"sasl.mechanism=AWS_MSK_IAM", "AWS_MSK_IAM is not supported"),
            (
                b"sasl.mechanism=PLAIN\nsasl.username=a\nsasl.password=hunter2${env:NO_SUCH_NAME}",
                "NO_SUCH_NAME is not set",
            ),
            (b"sasl.mechanism=PLAIN\nsasl.password=hunter2\xfc", ":2: this line is not UTF-8"),
        ] {
            let message = read(text).unwrap_err().to_string();
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        }
    }
}
