//! What is known about the other end of a connection.

use std::net::IpAddr;

use crate::acl::Identity;
use crate::sasl::{Exchange, Step};
use crate::state::State;

pub(crate) struct Peer {
    pub broker: i32,
    pub listener: usize,
    pub identity: Identity,
    pub(super) login: Login,
}

pub(super) enum Login {
    NotNeeded,
    Awaited,
    /// After SaslHandshake v0 the tokens come `bare`, without a request around them.
    Exchanging {
        exchange: Exchange,
        bare: bool,
    },
    Done,
    Failed,
}

impl Peer {
    pub fn new(broker: i32, listener: usize, ip: IpAddr, sasl: bool) -> Self {
        let identity =
            Identity { principal: "User:ANONYMOUS".to_owned(), host: ip.to_canonical().to_string() };
        Self { broker, listener, identity, login: if sasl { Login::Awaited } else { Login::NotNeeded } }
    }

    pub fn is_logged_in(&self) -> bool {
        matches!(self.login, Login::NotNeeded | Login::Done)
    }

    /// Takes the client's next SASL token and gives the reply, or `None` if the login has failed.
    pub(super) fn authenticate(&mut self, token: &[u8], state: &mut State) -> Option<String> {
        let Login::Exchanging { exchange, bare } = std::mem::replace(&mut self.login, Login::Failed) else {
            return None;
        };
        let (step, reply) = exchange.step(token, &mut state.credentials, state.now.log)?;
        self.login = match step {
            Step::Continue(exchange) => Login::Exchanging { exchange, bare },
            Step::LoggedIn(user) => {
                self.identity.principal = format!("User:{user}");
                Login::Done
            }
        };
        Some(reply)
    }
}
