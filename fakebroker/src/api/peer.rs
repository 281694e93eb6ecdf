//! What is known about the other end of a connection.

use std::net::IpAddr;

use crate::acl::Identity;
use crate::group::Group;
use crate::sasl::{Exchange, Step};
use crate::server::Shared;
use crate::state::State;

pub(crate) struct Peer {
    pub broker: i32,
    pub listener: usize,
    pub identity: Identity,
    pub(super) login: Login,
    pub(super) connection: u64,
    /// Whether it may have a share session, which ends with the connection.
    pub(super) has_shared: bool,
    /// Set by the first login. A later one may not change who the client is.
    has_logged_in: bool,
    /// When the client must have logged in again, on the timer clock.
    pub(super) session_end: Option<i64>,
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
        let login = if sasl { Login::Awaited } else { Login::NotNeeded };
        Self {
            broker,
            listener,
            identity,
            login,
            connection: fastrand::u64(..),
            has_shared: false,
            has_logged_in: false,
            session_end: None,
        }
    }

    pub fn disconnect(&self, shared: &Shared) {
        if self.has_shared {
            let mut state = shared.lock();
            state
                .groups
                .values_mut()
                .filter_map(Group::shares)
                .for_each(|shares| shares.disconnect(self.connection));
            state.stirred = true;
        }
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
            Step::LoggedIn(user, token_life) => {
                let principal = format!("User:{user}");
                if self.has_logged_in && principal != self.identity.principal {
                    return None;
                }
                (self.identity.principal, self.has_logged_in) = (principal, true);
                let longest: i64 = state.configs.broker("connections.max.reauth.ms");
                let life = token_life.into_iter().chain((longest > 0).then_some(longest)).min();
                self.session_end = life.map(|life| state.now.timer.saturating_add(life));
                Login::Done
            }
        };
        Some(reply)
    }
}
