//! The SASL login on a new connection.

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest, SaslHandshakeResponse};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};
use secrecy::ExposeSecret;

use super::login::Login;
use super::oauth::OAuth;
use crate::{ClientConfig, Connection, Error, Result};

/// Logs in, if the configuration asks for it. Gives the session's lifetime, if the broker limits it.
pub async fn log_in(connection: &Connection, config: &ClientConfig) -> Result<Option<Duration>> {
    let Some(login) = config.security.login.as_deref() else { return Ok(None) };
    let mut exchange = Exchange { connection, config, login, lifetime: None };
    exchange.agree_on_mechanism().await?;
    match login {
        Login::Plain { user, password } => {
            exchange.say(format!("\0{user}\0{}", password.expose_secret()).into()).await?;
        }
        Login::Scram { user, password, .. } => exchange.scram(user, password.expose_secret()).await?,
        Login::OAuth(oauth) => {
            let outcome = exchange.oauth(oauth).await;
            if matches!(outcome, Err(Error::Login { .. })) {
                oauth.forget_token().await;
            }
            outcome?;
        }
    }
    Ok(exchange.lifetime)
}

pub(super) fn offered(answer: &SaslHandshakeResponse) -> String {
    answer.mechanisms.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
}

struct Exchange<'a> {
    connection: &'a Connection,
    config: &'a ClientConfig,
    login: &'a Login,
    lifetime: Option<Duration>,
}

impl Exchange<'_> {
    async fn agree_on_mechanism(&self) -> Result<()> {
        let mechanism = self.login.mechanism();
        let answer =
            self.connection.send(&SaslHandshakeRequest::default().with_mechanism(mechanism.into())).await?;
        let without_sasl = if self.config.security.tls.is_some() { "SSL" } else { "PLAINTEXT" };
        match ResponseError::try_from_code(answer.error_code) {
            None => Ok(()),
            Some(ResponseError::UnsupportedSaslMechanism) => Err(self.refused(format!(
                "this listener does not offer {mechanism}. Set sasl.mechanism to one that it does: {}",
                offered(&answer)
            ))),
            Some(_) => Err(self.refused(format!(
                "this listener takes no SASL login. Use the port of one that does, or security.protocol={without_sasl}"
            ))),
        }
    }

    async fn scram(&mut self, user: &str, password: &str) -> Result<()> {
        let name = Mechname::parse(self.login.mechanism().as_bytes()).expect("the names are fixed");
        let mut session = SASLConfig::with_credentials(None, user.to_owned(), password.to_owned())
            .and_then(|config| SASLClient::new(config).start_suggested(&[name]))
            .map_err(|cause| self.refused(format!("cannot start SCRAM: {cause}")))?;
        let mut heard: Option<Vec<u8>> = None;
        loop {
            let mut message = Vec::new();
            // The last step sends nothing: it checks the broker's proof that it knows the password too.
            let state = session.step(heard.as_deref(), &mut message);
            if state.map_err(|cause| self.refused(format!("SCRAM failed: {cause}")))?.is_finished() {
                return Ok(());
            }
            heard = Some(self.say(message).await?);
        }
    }

    async fn oauth(&mut self, oauth: &OAuth) -> Result<()> {
        let message = oauth.first_message().await.map_err(|failure| {
            let (cluster, address) = (self.config.label.clone(), self.connection.address().to_owned());
            match failure.passes {
                true => Error::Unreachable { cluster, address, cause: failure.cause },
                false => Error::Login { cluster, address, cause: failure.cause },
            }
        })?;
        // A broker that refuses a token first says why, and gives its error only once that is acknowledged.
        if !self.say(message).await?.is_empty() {
            self.say(vec![1]).await?;
            return Err(self.refused("the token was refused".to_owned()));
        }
        Ok(())
    }

    async fn say(&mut self, message: Vec<u8>) -> Result<Vec<u8>> {
        let answer =
            self.connection.send(&SaslAuthenticateRequest::default().with_auth_bytes(message.into())).await?;
        if let Some(code) = ResponseError::try_from_code(answer.error_code) {
            let said = answer.error_message.map_or_else(|| code.to_string(), |text| text.to_string());
            let fix = match self.login.user() {
                Some(user) => format!("Check the password of user {user}"),
                None => "Check the token's issuer, audience, scope and expiry".to_owned(),
            };
            return Err(self.refused(format!("{}. {fix}", said.trim_end_matches('.'))));
        }
        if answer.session_lifetime_ms > 0 {
            self.lifetime = Some(Duration::from_millis(answer.session_lifetime_ms as u64));
        }
        Ok(answer.auth_bytes.into())
    }

    fn refused(&self, cause: String) -> Error {
        Error::Login {
            cluster: self.config.label.clone(),
            address: self.connection.address().to_owned(),
            cause,
        }
    }
}
